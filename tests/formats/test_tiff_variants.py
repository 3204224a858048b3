"""What TIFF's tags mean for its samples, and what is refused."""

import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import skimage.color
import tifffile

import impro
from kit import noise, photo, strips_of

GEO_KEYS = (34735, "H", 4, (1, 1, 0, 0), True)


def retag(path, **values):
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        for name, value in values.items():
            tiff.pages.first.tags[name].overwrite(value)


def by_hand(strips, width, height, **told):
    """A TIFF of these strips, with tags that tifffile would not write."""
    lengths = [len(strip) for strip in strips]
    told = {"BitsPerSample": 8, "RowsPerStrip": height, "StripByteCounts": lengths} | told
    told |= {"ImageWidth": width, "ImageLength": height}
    told["StripOffsets"] = np.cumsum([8, *lengths[:-1]])
    body, entries = b"".join(strips), b""
    for code, value in sorted((tifffile.TIFF.TAGS[name], value) for name, value in told.items()):
        numbers = np.ravel(value)
        is_fraction = numbers.dtype.kind == "f"
        stored = np.c_[numbers * 1e4, np.full(len(numbers), 1e4)] if is_fraction else numbers
        data = stored.round().astype("<u4").tobytes()
        if len(data) > 4:
            body, data = body + data, struct.pack("<I", 8 + len(body))
        entries += struct.pack("<HHI", code, 5 if is_fraction else 4, len(numbers)) + data
    directory = struct.pack("<H", len(told)) + entries + bytes(4)
    Path("a.tif").write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory)
    return "a.tif"


@pytest.mark.parametrize("largest", [4000, 5000])
def test_another_programs_largest_sample_is_never_white(largest):
    samples = np.array([[0, largest]], np.uint16)
    tifffile.imwrite("a.tif", samples, extratags=[(281, "H", 1, 4095, True)])
    assert impro.read("a.tif").maxval == 65535


@pytest.mark.parametrize("brightest", [0.9, 7])
def test_floats_keep_their_alpha_whatever_their_values(cli, brightest):
    samples = np.array([[[0.1, 0.2, brightest, 0.5]]], np.float32)
    tifffile.imwrite("a.tif", samples, photometric="rgb", extrasamples=["unassalpha"])
    cli("read a.tif then flip then write b.tif then write b.png")
    for image in map(impro.read, ["a.tif", "b.tif"]):
        assert (image.layout, image.maxval) == ("rgba", 1)
        assert np.array_equal(image, samples)


def test_a_maps_floats_with_an_alpha_band_stay_numbers():
    samples = np.array([[[812.5, 255]]], np.float32)
    tifffile.imwrite(
        "a.tif", samples, planarconfig="contig", extrasamples=[2], extratags=[GEO_KEYS]
    )
    assert (impro.read("a.tif").layout, impro.read("a.tif").maxval) == ("bands", None)


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
def test_linear_light_survives_a_tiff(cli, name):
    samples = np.array([[[0.18, 12, -0.01]]], np.float32)
    light = impro.Metadata(color_space=impro.ColorSpace("linear"))
    impro.write(impro.Image(samples, impro.Headroom(1), metadata=light), name)
    image = impro.read(name)
    assert np.array_equal(image, samples)
    assert isinstance(image.maxval, impro.Headroom)
    tifffile.imwrite("c.tif", samples, photometric="rgb", iccprofile=image.metadata.icc)
    cli("read c.tif then depth 8 then write c.png")
    assert PIL.Image.open("c.png").getpixel((0, 0)) == (118, 255, 0)


@pytest.mark.parametrize(
    ("dtype", "stored", "seen"), [("u4", 1, 2**32 - 2), ("i2", 5, -6), ("f4", 0.25, 0.75)]
)
def test_min_is_white_in_types_without_a_range(dtype, stored, seen):
    tifffile.imwrite("a.tif", np.array([[stored]], dtype), photometric="miniswhite")
    assert impro.read("a.tif").pixels.item() == seen


def test_without_a_photometric_tag_zero_is_black():
    assert impro.read(by_hand([b"\0\x10"], 2, 1)).pixels.tolist() == [[0, 16]]


def test_a_predictor_left_over_from_a_compression_is_ignored():
    path = by_hand([b"\5\5"], 2, 1, Predictor=2, PhotometricInterpretation=1)
    assert np.array_equal(impro.read(path), PIL.Image.open(path))


def test_a_predictor_wraps_around_at_the_stored_depth():
    told = {"BitsPerSample": 4, "Predictor": 2, "Compression": 8, "PhotometricInterpretation": 1}
    assert impro.read(by_hand([zlib.compress(b"\xf3")], 2, 1, **told)).pixels.tolist() == [[15, 2]]


def test_five_six_five():
    told = {"BitsPerSample": (5, 6, 5), "SamplesPerPixel": 3, "PhotometricInterpretation": 2}
    image = impro.read(by_hand([b"\xff\xff"], 1, 1, **told))
    assert image.pixels.tolist() == [[[image.maxval] * 3]]


def test_a_last_strip_that_was_filled_up():
    rows = noise(8, 5)
    strips = [zlib.compress(rows[:4].tobytes()), zlib.compress(rows[4:].tobytes())]
    path = by_hand(strips, 5, 6, RowsPerStrip=4, Compression=8, PhotometricInterpretation=1)
    assert np.array_equal(impro.read(path), rows[:6])


@pytest.mark.parametrize("is_planar", [False, True])
@pytest.mark.parametrize("coding", [1, 8])
def test_subsampled_ycbcr_of_an_odd_size_in_studio_range(is_planar, coding):
    stored = skimage.color.rgb2ycbcr(photo(12, 10)).round().astype(np.uint8)
    luma, chroma = stored[..., 0], stored[::2, ::2, 1:]
    blocks = np.dstack([luma.reshape(6, 2, 5, 2).swapaxes(1, 2).reshape(6, 5, 4), chroma])
    parts = [blocks[:3], blocks[3:]]
    if is_planar:
        parts = [luma[:6, :9], luma[6:11, :9], *chroma.transpose(2, 0, 1).reshape(4, 3, 5)]
    strips = [zlib.compress(part.tobytes()) if coding == 8 else part.tobytes() for part in parts]
    told = {"SamplesPerPixel": 3, "PhotometricInterpretation": 6, "RowsPerStrip": 6}
    told |= {"ReferenceBlackWhite": [16.0, 235, 128, 240, 128, 240], "Compression": coding}
    path = by_hand(strips, 9, 11, PlanarConfiguration=1 + is_planar, **told)
    expected = skimage.color.ycbcr2rgb(np.dstack([luma, chroma.repeat(2, 0).repeat(2, 1)]) * 1.0)
    assert np.abs(impro.read(path).pixels - 255 * expected[:11, :9].clip(0, 1)).max() < 2


def test_log_luv_is_linear_light():
    light = np.array([[[0.18] * 3, [40] * 3]], np.float32)
    pixels = [struct.pack(">HBB", int(256 * (np.log2(y) + 64)), 86, 194) for y in (0.18, 40)]
    runs = b"".join(bytes([2, *plane]) for plane in zip(*pixels, strict=True))
    told = {"PhotometricInterpretation": 32845, "Compression": 34676, "SamplesPerPixel": 3}
    image = impro.read(by_hand([runs], 2, 1, BitsPerSample=16, SampleFormat=2, **told))
    assert image.pixels == pytest.approx(light, rel=0.04)  # its chroma has 8 bits
    assert image.metadata.color_space.transfer == "linear"


def test_lab_under_a_stated_d65():
    told = {"SamplesPerPixel": 3, "PhotometricInterpretation": 8, "WhitePoint": [0.3127, 0.329]}
    image = impro.read(by_hand([struct.pack("Bbb", 102, 30, -70)], 1, 1, **told))
    assert image.pixels == pytest.approx(255 * skimage.color.lab2rgb([[[40.0, 30, -70]]]), abs=1)


def test_photoshops_saved_selections_are_no_bands(cli):
    samples = np.array([[[10, 20, 30, 51, 9]]], np.uint8)
    told = {"photometric": "rgb", "extrasamples": [1, 0], "planarconfig": "contig"}
    tifffile.imwrite("a.tif", samples, extratags=[(34377, "B", 4, b"8BIM", True)], **told)
    assert impro.read("a.tif").pixels.tolist() == [[[50, 100, 150, 51]]]
    assert "further channels" in cli("read a.tif then flip then write a.tif --overwrite", 1).err
    tifffile.imwrite("b.tif", samples[..., :4], **told | {"extrasamples": [0]})
    assert impro.read("b.tif").layout == "bands"


def test_a_cameras_thumbnail_is_no_frame():
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(photo(150, 200), metadata=None)
        tiff.write(photo(120, 160), metadata=None, software=False)
    assert len(list(impro.read_all("a.tif"))) == 2
    software, exif = struct.pack("<HH", 305, 2), struct.pack("<HH", 34665, 4)
    data = bytearray(Path("a.tif").read_bytes())
    place = data.index(software)
    data[place : place + 12] = exif + struct.pack("<II", 1, len(data))
    Path("a.tif").write_bytes(data + bytes(6))
    assert impro.read("a.tif").size == (200, 150)


def test_sparse_tiles_of_floats_are_no_data(cli):
    tiles = iter([np.ones((16, 16), np.float32), None])
    gap = [(42113, "s", 0, "-3.4028234663852886e+38", True)]
    tifffile.imwrite("a.tif", tiles, shape=(16, 32), dtype="f4", tile=(16, 16), extratags=gap)
    assert cli("read a.tif then stats --json").rows[0]["mean"] == 1


@pytest.mark.parametrize(
    ("told", "name"),
    [
        ({"Compression": 32809}, "THUNDERSCAN"),
        ({"PhotometricInterpretation": 5, "SamplesPerPixel": 4, "InkSet": 2}, "other inks"),
    ],
)
def test_rare_variants_are_refused_by_name(cli, told, name):
    assert name in cli(f"read {by_hand([bytes(4)], 1, 1, **told)} then stats", status=1).err


CODINGS = ["group3", "group4", "tiff_ccitt", "jpeg", "tiff_lzw", "tiff_adobe_deflate"]


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("steps", ["stats", "crop 8x8 --at 0,0 then stats", "frames 0 then stats"])
def test_a_hole_in_a_later_strip_of_a_later_page_is_refused(cli, coding, steps):
    page = PIL.Image.fromarray(noise(256, 256)).convert("1" if coding in CODINGS[:3] else "L")
    page.save("a.tif", compression=coding, save_all=True, append_images=[page], strip_size=4096)
    with strips_of(4096):
        cli(f"read a.tif then {steps}")
        with tifffile.TiffFile("a.tif") as tiff:
            start = tiff.pages[1].dataoffsets[-1] + 500
        with open("a.tif", "r+b") as file:
            file.seek(start), file.write(bytes(400))
        assert "damaged" in cli(f"read a.tif then {steps}", status=1).err


@pytest.mark.parametrize("coding", ["jpeg", "zlib", "lzw", "jpeg2000", "zstd", "packbits"])
def test_a_zeroed_second_half_is_refused_under_a_crop(cli, coding):
    tifffile.imwrite(file := io.BytesIO(), photo(192, 192), compression=coding, tile=(64, 64))
    data = file.getvalue()
    Path("a.tif").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with strips_of(4096):
        cli("read a.tif then crop 8x8 --at 0,0 then stats", status=1)


def test_the_zeros_of_a_flat_picture_are_no_hole():
    flat = np.full((2000, 2000), 128, np.uint8)
    told = {"compression": "jpeg", "compressionargs": {"optimize": True}}
    tifffile.imwrite("a.tif", flat, rowsperstrip=1000, **told)
    assert bytes(400) in Path("a.tif").read_bytes()
    assert np.array_equal(impro.read("a.tif"), flat)


@pytest.mark.parametrize("has_subifds", [False, True])
def test_a_cut_in_a_pyramids_last_level_is_refused(cli, has_subifds):
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(photo(64, 64), tile=(16, 16), subifds=int(has_subifds), metadata=None)
        tiff.write(photo(32, 32), tile=(16, 16), subfiletype=1, metadata=None)
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:-100])
    assert "truncated" in cli("read a.tif then info", status=1).err


def test_zeros_in_the_list_of_tiles_make_no_sparse_file(cli):
    tifffile.imwrite("a.tif", noise(32, 32), tile=(16, 16), compression="zlib")
    retag("a.tif", TileOffsets=(0, 0, 0, 0))
    assert "gaps" in cli("read a.tif then stats", status=1).err


@pytest.mark.parametrize(
    "told",
    [
        {"resolution": (0.01, 0.01), "resolutionunit": "centimeter"},
        {"resolution": (1, 1), "resolutionunit": "centimeter"},
        {"resolution": (1, 1), "resolutionunit": "inch"},
        {"resolution": (1, 1), "resolutionunit": "none"},
        {"resolution": (1, 1), "imagej": True, "metadata": {"unit": "meter"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 1, "PhysicalSizeXUnit": "m"}},
    ],
)
def test_one_pixel_a_metre_is_no_calibration(cli, told):
    tifffile.imwrite("a.tif", np.pad(np.full((4, 4), 200, np.uint8), 2), **told)
    measure = "threshold otsu then regions --units --json"
    for steps in (measure, f"resize 200% then {measure}"):
        assert "put `calibrate` first" in cli(f"read a.tif then {steps}", status=1).err
    assert cli(f"read a.tif then calibrate 1m then {measure}").rows


def test_a_maps_metre_is_a_calibration(cli):
    told = {"resolution": (0.01, 0.01), "resolutionunit": "centimeter", "extratags": [GEO_KEYS]}
    tifffile.imwrite("a.tif", np.pad(np.full((4, 4), 200, np.uint8), 2), **told)
    assert cli("read a.tif then threshold otsu then regions --units --json").rows


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_a_transparency_mask_becomes_alpha_or_no_data(dtype):
    pixels, is_valid = noise(20, 30).astype(dtype), noise(20, 30, 3)[..., 2] > 99
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(pixels, metadata=None)
        tiff.write(is_valid, photometric="mask", subfiletype=4, metadata=None)
    image = impro.read("a.tif")
    assert np.array_equal(image.alpha > 0 if dtype == "uint8" else ~image.gaps, is_valid)
    assert np.array_equal(image.color[is_valid], pixels[is_valid])


def test_the_mask_of_lerc_is_no_data():
    heights = noise(16, 16).astype("f4")
    is_valid = heights > 99
    coded = imagecodecs.lerc_encode(heights, masks=is_valid, version=4)
    tifffile.imwrite("a.tif", iter([coded]), shape=(16, 16), dtype="f4", compression="lerc")
    assert np.array_equal(impro.read("a.tif"), np.where(is_valid, heights, np.nan), equal_nan=True)


def test_frames_of_two_times_are_not_written_as_one_volume(cli):
    tifffile.imwrite("a.ome.tif", np.zeros((2, 5, 8, 8), "u1"), metadata={"axes": "TZYX"})
    cli("read a.ome.tif then frames 2-6 then write b.ome.tif")
    with tifffile.TiffFile("b.ome.tif") as tiff:
        assert [series.shape for series in tiff.series] == [(3, 8, 8), (2, 8, 8)]
