"""HEIC, AVIF, JPEG XL, JPEG 2000, raw and what imageio reads, against their makers' programs."""

import shutil
from itertools import product
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import rawpy
import tifffile

import impro
from impro import convert
from kit import apart, load, noise, photo, save, tree

P3 = (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
WIDE = convert.profile_of(impro.ColorSpace.from_gamma(1.8, P3), 3)
DECODERS = {"avif": "avifdec {} {}", "jxl": "djxl {} {}", "jp2": "opj_decompress -i {} -o {}"}


def tagged(path, orientation=1):
    """A photo with a wide profile, an artist, a position and XMP."""
    tags = PIL.Image.Exif()
    tags[274], tags[315], tags[0x8825] = orientation, "Bo", {1: "N", 2: (48.0, 51.0, 0.0)}
    xmp = (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        b'<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" dc:source="Attic"/>'
        b"</rdf:RDF></x:xmpmeta>"
    )
    save(path, photo(), exif=tags, xmp=xmp, icc_profile=WIDE, quality=98, subsampling=0)
    return impro.read(path)


@pytest.mark.parametrize("name", ["RGB_8__29x100.heif", "RGBA_10__29x100.heif", "arrow.heic"])
def test_heic_samples(more, program, name):
    program(f"heif-convert {more}/pillow_heif/{name} a.png")
    image = impro.read(more / "pillow_heif" / name)
    assert image.maxval == (1023 if "_10_" in name else 255)
    assert apart(image, impro.read("a.png").pixels if "arrow" not in name else load("a.png")) < 0.01


def test_a_phones_folder_becomes_jpeg_upright_and_with_its_tags(cli, more, exiftool):
    Path("in").mkdir()
    for name in ("arrow.heic", "L_exif_xmp_iptc.heic", "zPug_3.heic", "L_12__29x100.heif"):
        shutil.copy(more / "pillow_heif" / name, "in")
    assert "does not write heic" in cli("read in then write out/").err
    assert tree("out") == [
        *("L_12__29x100.png", "L_exif_xmp_iptc.jpg", "arrow.jpg"),
        *(f"zPug_3-{frame}.jpg" for frame in range(3)),
    ]
    arrow, other = exiftool("out/arrow.jpg", "out/L_exif_xmp_iptc.jpg")
    assert (arrow["IFD0:Orientation"], arrow["File:ImageWidth"]) == (1, 3024)
    assert arrow["ICC_Profile:ProfileDescription"] == "Display P3"
    assert {"IFD0", "XMP-dc", "IPTC"} <= {name.partition(":")[0] for name in other}


@pytest.mark.parametrize("name", ["hopper.avif", "transparency.avif", "rot1mir0.avif"])
def test_avif_samples(more, name):
    with PIL.Image.open(more / "pillow" / name) as picture:
        expected = np.asarray(PIL.ImageOps.exif_transpose(picture))
    assert apart(impro.read(more / "pillow" / name), expected) < 0.003


@pytest.mark.parametrize(
    "line",
    [
        "avifenc a.jpg b",
        "avifenc -d 10 a.jpg b",
        "cjxl a.jpg b",
        "cjxl a.png b -d 1",
        "cjxl a.png b -d 0",
        "heif-enc -q 95 a.png -o b",
    ],
)
def test_a_wide_gamut_photo_looks_the_same_whatever_its_name(program, line):
    source = tagged("a.jpg")
    save("a.png", source.pixels, icc_profile=WIDE)
    program(line)
    image = impro.read("b")
    assert apart(convert.to_srgb(image), convert.to_srgb(source)) < 0.025
    assert image.metadata.icc == WIDE


@pytest.mark.parametrize("line", ["cjxl a.jpg b", "avifenc --irot 3 a.jpg b"])
def test_it_comes_out_upright_and_stays_so(cli, program, line):
    upright = tagged("a.jpg", 6)
    program(line)
    cli("read b then write c.jpg")
    assert apart(impro.read("c.jpg"), upright) < 0.03


@pytest.mark.parametrize("suffix", DECODERS)
@pytest.mark.parametrize("steps", ["invert", "depth 16 then invert"])
def test_tags_and_profile_are_written_but_no_position(cli, exiftool, suffix, steps):
    source = tagged("a.jpg", 6)
    cli(f"read a.jpg then {steps} then write b.{suffix}")
    tags, image = exiftool(f"b.{suffix}"), impro.read(f"b.{suffix}")
    assert (tags["IFD0:Artist"], tags["XMP-dc:Source"]) == ("Bo", "Attic")
    assert "GPS" not in str(tags)
    assert b"Bo" in image.metadata.exif and b"Attic" in image.metadata.xmp
    expected = convert.to_srgb(image.with_metadata(color_space=impro.ColorSpace.from_icc(WIDE)))
    assert apart(convert.to_srgb(image), expected) < 0.002  # JPEG XL keeps a profile's gist
    assert (image.maxval > 255) == ("16" in steps)
    assert apart(image, 255 - source.pixels) < 0.025


@pytest.mark.parametrize("suffix", DECODERS)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("depth", [8, 16])
def test_what_is_written_opens_in_the_formats_own_decoder(cli, program, suffix, channels, depth):
    save("a.png", pixels := photo(channels=channels))
    cli(f"read a.png then depth {depth} then write b.{suffix}")
    program(DECODERS[suffix].format(f"b.{suffix}", "c.png"))
    expected = convert.to_rgb(impro.Image(pixels))
    for path in ("c.png", f"b.{suffix}"):
        assert apart(convert.to_rgb(impro.read(path)), expected) <= (
            0.025 if suffix == "avif" else 1e-6
        )


@pytest.mark.parametrize("suffix", ["avif", "jxl"])
def test_animations_keep_their_timing(cli, suffix):
    frames = [PIL.Image.fromarray(photo(seed=seed)) for seed in range(3)]
    frames[0].save("a.png", save_all=True, append_images=frames[1:], duration=[100, 250, 40])
    cli(f"read a.png then write b.{suffix}")
    again = list(impro.read_all(f"b.{suffix}"))
    assert [image.metadata.duration for image in again] == [100, 250, 40]
    assert apart(impro.read(f"b.{suffix}", frame=1), np.asarray(frames[1])) < 0.025


def test_animated_samples(more):
    lights = list(impro.read_all(more / "testdata/cropped_traffic_light.jxl"))
    assert [image.metadata.duration for image in lights] == [3000, 1000, 3000, 1000]
    assert [image.layout for image in impro.read_all(more / "pillow/star.avifs")] == ["rgba"] * 5


def test_high_dynamic_range_looks_right_on_an_ordinary_screen(cli, program):
    save(
        "a.png", np.array([[0, 97, 148, 255]], np.uint8).repeat(16, 0).repeat(16, 1)
    )  # 0, 26, 203 nits
    program("avifenc -d 10 --cicp 9/16/9 a.png b.avif")
    cli("read b.avif then write c.png then write c.jpg then write c.tif")
    for path in ("c.png", "c.jpg", "c.tif"):
        assert apart(*(convert.for_display(impro.read(each)) for each in (path, "b.avif"))) < 0.01
    black, gray, paper, peak = (
        convert.for_display(impro.read("b.avif")).pixels[8, 8::16].reshape(4, -1)[:, 0]
    )
    assert black < 3 and abs(gray - 100) < 6 and 220 < paper < peak


@pytest.mark.parametrize("options", ["", "-r 20", "-t 16,16"])
@pytest.mark.parametrize("suffix", ["jp2", "j2k"])
def test_jpeg_2000_at_twelve_bits(cli, program, options, suffix):
    Path("a.ppm").write_bytes(
        b"P6\n40 33\n4095\n" + noise(33, 40, 3, dtype=">u2", top=4095).tobytes()
    )
    program(f"opj_compress -n 3 -i a.ppm -o b.{suffix} {options}")
    program(f"opj_decompress -i b.{suffix} -o c.ppm")
    cli(f"read b.{suffix} then flip then flip then write d.{suffix}")
    assert apart(impro.read(f"d.{suffix}"), impro.read("c.ppm")) == 0
    assert Path(f"d.{suffix}").read_bytes()[:4] == Path(f"b.{suffix}").read_bytes()[:4]


def test_jpeg_2000_keeps_the_resolution(cli):
    save("a.tif", dpi=(300, 1200))
    cli("read a.tif then write b.jp2")
    with PIL.Image.open("b.jp2") as picture:
        assert picture.info["dpi"] == pytest.approx((300, 1200))


@pytest.mark.parametrize("name", ["hopper.psd", "hopper.qoi", "hopper.ras", "hopper.ico"])
def test_samples_through_imageio(more, name):
    assert apart(impro.read(more / "pillow" / name), load(more / "pillow" / name)) == 0


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        *product(["tga", "sgi", "sun", "ico", "xpm", "dds"], ["-colors 16", "-alpha set"]),
        *product(["tga", "sgi", "sun", "pcx", "psd"], ["", "-colorspace gray"]),
    ],
)
def test_imagemagicks_files_are_recognised_by_content(cli, program, suffix, options):
    save("a.png", photo(16, 16))
    program(f"convert a.png {options} b.{suffix}")
    program(f"convert b.{suffix}[0] -auto-orient png32:c.png")
    Path("in").mkdir(), Path(f"b.{suffix}").rename("in/b")
    cli("read in then flatten then rgb then write out/")
    assert apart(impro.read("out/b.png"), load("c.png")[..., :3]) < 0.01


def test_postscript_under_another_name_is_not_run(cli):
    Path("a.tga").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")
    assert "not in the format that its name says" in cli("read a.tga then stats", 1).err


def test_radiance():
    cv2.imwrite("a.hdr", pixels := noise(9, 12, 3, dtype="float32", top=20))
    assert impro.read("a.hdr").pixels == pytest.approx(pixels[..., ::-1], abs=0.2)


@pytest.mark.parametrize("name", ["pillow/hopper.Lab.tif", "image-tiff/ycbcr-cat.tif"])
def test_lab_and_subsampled_tiff(more, name):
    with PIL.Image.open(more / name) as picture:
        assert apart(impro.read(more / name), np.asarray(picture.convert("RGB"))) < 0.003


def test_raw_is_developed_upright_with_its_tags(cli, more, exiftool):
    shutil.copyfile(more / "tinydng/colorchart.dng", "a.dng")
    exiftool("-Orientation#=6", "-Artist=Bo", "-GPSLatitude=48", "a.dng")
    Path("a.dng").rename("photo.tif")
    with rawpy.imread("photo.tif") as raw:
        fixed = {"no_auto_bright": True, "adjust_maximum_thr": 0, "gamma": (2.4, 12.92)}
        expected = raw.postprocess(use_camera_wb=True, output_bps=16, **fixed)
    cli("read photo.tif then write out.tif then resize 100x then write small.jpg")
    assert np.array_equal(tifffile.imread("out.tif"), expected)
    tags = exiftool("small.jpg")
    assert (tags["IFD0:Artist"], "GPS" in str(tags)) == ("Bo", False)
    cli("read photo.tif then resize 100x then write quick.jpg")
    assert apart(load("quick.jpg"), load("small.jpg")) < 0.02
    assert "raw sensor data" in cli("read photo.tif then write photo.tif --overwrite", None).err
    assert Path("photo.tif").stat().st_size < 5e6


@pytest.mark.parametrize("suffix", ["sgi", "psd"])
@pytest.mark.parametrize("packing", ["none", "rle"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bits_are_kept(program, suffix, packing, channels):
    pixels = noise(5, 7, channels, dtype="uint16").repeat(3, axis=1)
    Path("a.png").write_bytes(imagecodecs.png_encode(pixels))
    program(f"convert a.png -compress {packing} a.{suffix}")
    assert np.array_equal(np.atleast_3d(impro.read(f"a.{suffix}")), pixels)


@pytest.mark.parametrize("channels", [1, 3])
def test_run_length_sgi_of_16_bits(netpbm, channels):
    pixels = noise(5, 7, channels, dtype="uint16").repeat(3, axis=1)
    portable = netpbm("pngtopam", input=imagecodecs.png_encode(pixels))
    Path("a.sgi").write_bytes(packed := netpbm("pnmtosgi", "-rle", input=portable))
    assert packed[2:4] == bytes([1, 2])
    assert np.array_equal(np.atleast_3d(impro.read("a.sgi")), pixels)


@pytest.mark.parametrize(("suffix", "channels"), [("pcx", 4), ("psd", 4), ("psd", 2)])
@pytest.mark.parametrize("width", [1, 7, 8])
def test_alpha_is_kept(program, suffix, channels, width):
    pixels = save("a.png", noise(300, width, channels))
    program(f"convert a.png a.{suffix}")
    assert np.array_equal(impro.read(f"a.{suffix}"), pixels)


@pytest.mark.parametrize("name", ["a.psd", "a.sgi", "a.pcx"])
def test_a_cut_file_of_those_kinds_fails(cli, program, name):
    Path("a.png").write_bytes(imagecodecs.png_encode(noise(30, 30, 4, dtype="uint16")))
    program(f"convert a.png -compress rle {name}")
    Path(name).write_bytes(Path(name).read_bytes()[:-200])
    assert cli(f"read {name} then stats", 1).err.startswith(f"error: {name}: ")


@pytest.mark.parametrize("options", ["-depth 8", "-depth 16", "-colorspace cmyk"])
def test_photoshops_tags_are_kept_and_its_layers_named(cli, program, exiftool, options):
    save("a.png", photo())
    program(f"convert a.png a.png a.png {options} -units PixelsPerInch -density 300 a.psd")
    exiftool("-EXIF:Artist=Bo", "-XMP-dc:Source=Attic", "-IPTC:City=Rome", "a.psd")
    assert "layers" in cli("read a.psd then write b.png").err
    tags = exiftool("b.png")
    assert (tags["IFD0:Artist"], tags["XMP-dc:Source"], tags["IPTC:City"]) == (
        "Bo",
        "Attic",
        "Rome",
    )
    assert tags["PNG-pHYs:PixelsPerUnitX"] == round(300 / 0.0254)
