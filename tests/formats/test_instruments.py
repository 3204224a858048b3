"""Scientific files give measured values, with their channels, places and sizes."""

from pathlib import Path

import imagecodecs
import liffile
import nd2
import numpy as np
import OpenEXR
import pydicom
import pytest
import tifffile
from astropy.io import fits
from pydicom import uid
from pydicom.encaps import encapsulate
from pylibCZIrw import czi

import impro
import impro_ops as ops
from kit import apart, light_of, load, noise, photo, save, tree


@pytest.mark.parametrize("name", ["CT_small", "MR_small_jp2klossless", "SC_rgb_rle_2frame"])
def test_dicom_samples(more, name):
    stored = pydicom.dcmread(path := more / f"pydicom/{name}.dcm")
    images = list(impro.read_all(path))
    expected = pydicom.pixels.apply_modality_lut(stored.pixel_array, stored)
    assert np.array_equal(np.squeeze(images), expected)
    assert 1 / images[0].metadata.resolution.per("mm").x == pytest.approx(stored.PixelSpacing[1])


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (
            uid.JPEGLosslessSV1,
            lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=12),
        ),
        (uid.DeflatedExplicitVRLittleEndian, None),
    ],
)
def test_dicom_as_scanners_code_it(more, syntax, encode):
    stored, frames = (
        pydicom.dcmread(more / "pydicom/CT_small.dcm"),
        noise(3, 20, 30, dtype="u2", top=4095),
    )
    stored.set_pixel_data(frames, "MONOCHROME2", 12)
    stored.RescaleSlope, stored.PixelSpacing, stored.file_meta.TransferSyntaxUID = (
        0.5,
        [2, 4],
        syntax,
    )
    if encode:
        stored.PixelData = encapsulate([bytes(encode(frame)) for frame in frames])
        stored["PixelData"].VR = "OB"
    stored.save_as("a")
    images = list(impro.read_all("a"))
    assert np.array_equal(images, frames * 0.5 - 1024)
    assert (images[2].fields["z"], images[0].metadata.resolution) == (2, (0.25, 0.5, "mm"))


def test_nothing_of_the_patient_reaches_another_format(cli, more):
    stored = pydicom.dcmread(path := more / "pydicom/CT_small.dcm")
    assert "does not write dicom" in cli(f"read {path} then write out/").err
    targets = " then ".join(
        f"write out/a.{suffix}" for suffix in ("fits", "hips", "exr", "ome.tif")
    )
    said = cli(f"read {path} then {targets} then normalize then write out/a.png then info").out
    everything = b"".join(
        [said.encode(), *(Path("out", name).read_bytes() for name in tree("out"))]
    )
    for secret in (stored.PatientName.family_name, stored.PatientID, stored.SOPInstanceUID):
        assert secret.encode() not in everything
    assert tifffile.imread("out/CT_small.tif").min() == -896


def test_fits_is_upright_both_ways(cli, more, program):
    assert np.array_equal(impro.read(path := more / "pillow/hopper.fits"), load(path))
    save("a.png", pixels := photo(channels=1))
    cli("read a.png then write a.fits"), program("ffmpeg -v error -i a.fits b.png")
    assert np.array_equal(load("b.png"), pixels)


def test_fits_scale_cubes_extensions_and_header(cli):
    cube = fits.PrimaryHDU(noise(2, 3, 5, 7, dtype="int16"))
    cube.header.update(BSCALE=0.5, BZERO=10, OBJECT="M31", CRPIX1=3.0)
    table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1])])
    fits.HDUList([cube, table, fits.CompImageHDU(noise(9, 8, dtype="uint16"))]).writeto("a.fits")
    *planes, last = impro.read_all("a.fits")
    assert np.array_equal(planes, fits.getdata("a.fits").reshape(6, 5, 7)[:, ::-1])
    assert (planes[4].fields, last.maxval) == ({"z": 1, "t": 1}, 65535)
    (
        cli("read a.fits then flip vertical then write b.fits"),
        cli("read a.fits then add 1 then write c.fits"),
    )
    with fits.open("b.fits") as units:
        units.verify("exception")
        assert np.array_equal(units[0].data, fits.getdata("a.fits")[:, :, ::-1])
        assert np.array_equal(units[1].data, last)
        assert (units[0].header["OBJECT"], units[0].header["CRPIX1"]) == ("M31", 3)
    assert fits.getval("c.fits", "CRPIX1") == 3


def test_openexr(cli, more, program):
    image = impro.read(path := more / "libvips/sample.exr")
    luma = OpenEXR.File(str(path), separate_channels=True).channels()["Y"].pixels
    assert image.pixels @ [0.2126, 0.7152, 0.0722] == pytest.approx(luma.astype(float), abs=2e-3)
    planes = {name: noise(4, 6, dtype="float16", top=9, seed=at) for at, name in enumerate("RGBZ")}
    OpenEXR.File({"owner": "Bo"}, dict(planes)).write("a.exr")
    cli("read a.exr then flip then write b.exr")
    again = OpenEXR.File("b.exr", separate_channels=True)
    assert impro.read("a.exr").metadata.channel_names == tuple("RGBZ")
    assert all(np.array_equal(again.channels()[n].pixels, planes[n][:, ::-1]) for n in planes)
    assert again.header()["owner"] == "Bo"
    save("c.png", pixels := photo())
    cli("read c.png then write c.exr")
    floats = program("ffmpeg -v error -i c.exr -f rawvideo -pix_fmt gbrpf32le -")
    assert np.frombuffer(floats, "f4").reshape(3, 48, 64)[2] == pytest.approx(
        light_of(pixels[..., 0]), abs=1e-6
    )


def test_nd2_becomes_an_ome_stack(cli, more):
    cli(f"read {(path := more / 'pims_nd2/cluster.nd2')} then write out/")
    assert np.array_equal(tifffile.imread("out/cluster.tif"), nd2.imread(path))
    image = impro.read("out/cluster.tif", frame=13)
    assert image.fields == {"z": 3, "t": 1}
    assert image.metadata.channel_names == ("5-FAM/pH 9.0", "FM 4-64/2% CHAPS")
    assert 1 / image.metadata.resolution.x == pytest.approx(0.167809, abs=1e-6)
    assert image.metadata.block("slice spacing") == (0.5, "um")


def test_lif_with_three_series_that_scan_in_depth(cli, more):
    cli(f"read {(path := more / 'readlif/testdata_2channel_xz.lif')} then write out/")
    with tifffile.TiffFile("out/testdata_2channel_xz.tif") as tiff, liffile.LifFile(path) as lif:
        for ours, theirs in zip(tiff.series, lif.images, strict=True):
            assert np.array_equal(ours.asarray(), theirs.asarray())
    image = impro.read(path, frame=25)
    assert image.fields == {"z": 5, "t": 0, "series": 1}
    assert 1 / image.metadata.resolution.x == pytest.approx(0.14028, abs=1e-5)


def test_czi():
    planes = noise(2, 3, 2, 10, 12, dtype="uint16")
    with czi.create_czi("a.czi") as file:
        for t, z, c in np.ndindex(2, 3, 2):
            file.write(planes[t, z, c][..., None], plane={"T": t, "Z": z, "C": c})
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, scale_x=2e-7, scale_y=4e-7)
    images = list(impro.read_all("a.czi"))
    assert np.array_equal(images, np.moveaxis(planes, 2, -1).reshape(6, 10, 12, 2))
    assert (images[4].fields, images[4].metadata.channel_names) == (
        {"z": 1, "t": 1},
        ("DAPI", "GFP"),
    )
    assert images[0].metadata.resolution[:2] == pytest.approx((5, 2.5))
    with czi.create_czi("b.czi") as file:
        for scene in (0, 1):
            file.write(photo(seed=scene)[..., ::-1].copy(), location=(99 * scene, 0), scene=scene)
    assert apart(impro.read("b.czi", frame=1), photo(seed=1)) == 0


def test_channels_are_shown_in_the_files_own_colours(cli, more):
    with nd2.ND2File(path := more / "pims_nd2/cluster.nd2") as opened:
        colors = [channel.channel.color[:3] for channel in opened.metadata.channels]
    cli(f"read {path} then frames 0 then write a.ome.tif")
    tables = [np.outer(color, np.linspace(0, 1, 256)).astype(np.uint8) for color in colors]
    samples = tifffile.imread("a.ome.tif")
    tifffile.imwrite("b.tif", samples, imagej=True, metadata={"axes": "CYX", "LUTs": tables})
    codes = ",".join("#{:02x}{:02x}{:02x}".format(*color) for color in colors)
    for source in (path, "a.ome.tif", "b.tif"):
        image = impro.read(source, frame=0)
        assert np.array_equal(ops.composite(image), ops.composite(image, colors=codes))


def test_merged_channels_keep_their_names_and_colours(cli, more):
    path = more / "pims_nd2/cluster.nd2"
    cli(f"read {path} then split then max --by file,channel then merge --by file then write a.tif")
    merged, original = impro.read("a.tif").metadata, impro.read(path, frame=0).metadata
    assert merged.channel_names == original.channel_names
    assert merged.channel_colors == original.channel_colors


def test_a_sweep_claims_no_slice_spacing(cli, more):
    sweep = "each s=1,2 then blur {s} then max --by file,s"
    cli(f"read {more / 'pims_nd2/cluster.nd2'} then {sweep} then write a.ome.tif")
    assert "PhysicalSizeZ" not in tifffile.tiffcomment("a.ome.tif")
