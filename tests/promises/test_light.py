"""Linear light and HDR mean the same after any line, in any format.

Expected values come from the formulas of IEC 61966-2-1, SMPTE ST 2084 and ITU-R BT.2408.
"""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import OpenEXR
import png
import pytest

import impro
from kit import load, photo, save

PQ_WHITE, HLG_WHITE = 0.5807, 0.75  # the signals for 203 nits
ACES = (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, 0.32168, 0.33767)


def save_exr(path, pixels, names="RGB", **header):
    pixels = np.asarray(pixels, np.float32)
    planes = {name: pixels[..., at].copy() for at, name in enumerate(names)}
    OpenEXR.File({"type": OpenEXR.scanlineimage} | header, planes).write(path)


def load_exr(path, names="RGB"):
    planes = OpenEXR.File(path, separate_channels=True).channels()
    return np.dstack([planes[name].pixels for name in names])


def flat(*pixel):
    return np.full((48, 64, len(pixel)), pixel, np.float32)


def save_hdr_png(path, signal, transfer=16):
    rows = np.rint(flat(*signal) * 65535).astype(int).reshape(48, -1)
    with open(path, "wb") as file:
        png.Writer(64, 48, greyscale=False, bitdepth=16).write(file, rows.tolist())
    header, *rest = png.Reader(bytes=Path(path).read_bytes()).chunks()
    with open(path, "wb") as file:
        png.write_chunks(file, [header, (b"cICP", bytes([9, transfer, 0, 1])), *rest])


def png_samples(path):
    return imagecodecs.png_decode(Path(path).read_bytes()) / 65535


def png_chunks(path):
    return dict(png.Reader(bytes=Path(path).read_bytes()).chunks())


@pytest.mark.parametrize("target", ["png", "jpg", "webp", "bmp", "gif", "ppm", "avif", "jp2"])
def test_middle_grey_in_linear_light_is_118(cli, target):
    save_exr("a.exr", flat(0.18, 0.18, 0.18))
    cli(f"read a.exr then write a.{target}")
    image = impro.read(f"a.{target}")
    assert image.metadata.color_space == impro.SRGB
    assert image.values * 255 / image.maxval == pytest.approx(117.6, abs=1)


def test_writing_exr_converts_the_other_way_but_leaves_numbers_and_masks(cli):
    save("a.png", np.full((8, 8, 3), 118, np.uint8))
    cli("read a.png then write a.exr then depth plain then write plain.exr")
    assert load_exr("a.exr") == pytest.approx(0.1812, abs=1e-4)
    assert load_exr("plain.exr") == pytest.approx(118)


@pytest.mark.parametrize("alpha", [0, 0.125, 0.5, 1])
@pytest.mark.parametrize("step", ["flip", "resize 50%", "blur 1"])
def test_alpha_is_multiplied_in_once_even_for_a_glow(cli, alpha, step):
    save_exr("a.exr", flat(0.25, 0.5, 3, alpha), "RGBA")
    cli(f"read a.exr then {step} then write b.exr")
    assert load_exr("b.exr", "RGBA")[9, 9] == pytest.approx([0.25, 0.5, 3, alpha], abs=1e-5)


def test_a_glow_shows_where_alpha_cannot_be_kept(cli):
    save_exr("a.exr", flat(0.18, 0.18, 0.18, 0), "RGBA")
    assert "flatten black" in cli("read a.exr then write a.jpg then write a.png").err
    assert load("a.jpg") == pytest.approx(118, abs=1)
    assert png_samples("a.png")[0, 0] * 255 == pytest.approx([117.6] * 3 + [0], abs=0.1)


def test_a_highlight_changes_no_meaning_and_is_not_clipped(cli):
    pixels = flat(0.18, 0.18, 0.18, 1)
    pixels[0, 0, :3] = 40
    save_exr("a.exr", pixels, "RGBA")
    done = cli("read a.exr then multiply 0.5 then write b.exr")
    assert not done.err
    assert load_exr("b.exr", "RGBA") == pytest.approx(pixels * [0.5, 0.5, 0.5, 1])
    cli("read a.exr then write a.png")
    assert np.rint(png_samples("a.png")[0, :2] * 255).tolist() == [[255] * 4, [118] * 3 + [255]]


@pytest.mark.parametrize(
    "step", ["gamma 1", "denoise", "median 3", "rotate 90", "split then merge"]
)
def test_steps_keep_light_above_white(cli, step):
    save_exr("a.exr", flat(0.2, 5, 900))
    cli(f"read a.exr then {step} then write b.exr")
    assert load_exr("b.exr")[9, 9] == pytest.approx([0.2, 5, 900], rel=1e-3)


@pytest.mark.parametrize("target", ["pfm", "hips", "fits", "npy"])
def test_formats_for_data_keep_the_numbers_of_linear_light(cli, target):
    save_exr("a.exr", flat(0.18, 5, -0.5))
    cli("read a.exr then write b.tif")
    cli(f"read b.tif then write c.{target}")
    assert impro.read(f"c.{target}").pixels[9, 9] == pytest.approx([0.18, 5, -0.5])


def test_the_primaries_of_an_exr_count_and_stay(cli):
    save_exr("a.exr", flat(0.4397, 0.0898, 0.0175), chromaticities=ACES)  # sRGB's red, by ACES
    cli("read a.exr then flip then write a.png then write b.exr then write a.tif")
    assert png_samples("a.png")[0, 0] == pytest.approx([1, 0, 0], abs=0.005)
    assert OpenEXR.File("b.exr").header()["chromaticities"] == pytest.approx(ACES)
    cli("read a.tif then srgb then write b.png")
    assert png_samples("b.png")[0, 0] == pytest.approx([1, 0, 0], abs=0.01)


def test_an_exr_shows_its_display_window(cli):
    def window(*corners):
        return tuple(np.array(corner, np.int32) for corner in corners)

    pixels = np.random.default_rng(0).random((48, 64, 3), np.float32)
    windows = {"dataWindow": window((-4, 2), (59, 49)), "displayWindow": window((0, 0), (49, 39))}
    save_exr("a.exr", pixels, **windows)
    expected = np.pad(pixels[:38, 4:54], [(2, 0), (0, 0), (0, 0)])
    assert np.array_equal(impro.read("a.exr").pixels, expected)


@pytest.mark.parametrize("layer", ["", "ViewLayer.Combined."])
def test_a_render_with_depth_becomes_its_colours(cli, layer):
    names = [*(layer + letter for letter in "RGBA"), "Z"]
    save_exr("a.exr", flat(0.09, 0.09, 0.09, 0.5, 70), names)
    cli("read a.exr then flip then write a.png then write b.exr")
    assert png_samples("a.png")[0, 0] * 255 == pytest.approx([117.6] * 3 + [127.5], abs=0.1)
    assert np.array_equal(load_exr("b.exr", names), load_exr("a.exr", names))


@pytest.mark.parametrize(
    ("axes", "turned"),
    [
        ("-Y 2 +X 3", lambda a: a),
        ("+Y 2 +X 3", np.flipud),
        ("-Y 2 -X 3", np.fliplr),
        ("+X 2 +Y 3", np.rot90),
        ("-X 2 -Y 3", lambda a: np.rot90(a, -1)),
    ],
)
def test_radiance_is_linear_light_and_upright(axes, turned):
    levels = np.arange(130, 136, dtype=np.uint8).reshape(2, 3)
    pixels = np.dstack([levels] * 3 + [np.full_like(levels, 130)])
    header = f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n{axes}\n"
    Path("a.hdr").write_bytes(header.encode() + pixels.tobytes())
    image = impro.read("a.hdr")
    assert (image.metadata.color_space.transfer, image.maxval) == ("linear", 1)
    assert np.array_equal(image.pixels[..., 0], turned(levels) / 64)


@pytest.mark.parametrize(("transfer", "white"), [(16, PQ_WHITE), (18, HLG_WHITE)])
@pytest.mark.parametrize(
    "drawing",
    ["text III --size 90% --at center", "pad 4 --color white", "overlay white.png"],
)
def test_white_is_drawn_at_203_nits(cli, transfer, white, drawing):
    save_hdr_png("a.png", (0.2, 0.2, 0.2), transfer)
    save("white.png", np.full((9, 9), 255, np.uint8))
    cli(f"read a.png then {drawing} then write b.png")
    assert png_chunks("b.png")[b"cICP"] == bytes([9, transfer, 0, 1])
    assert png_samples("b.png").max() == pytest.approx(white, abs=0.002)


@pytest.mark.parametrize("between", ["png", "tif", "jp2"])
def test_pq_comes_back_from_formats_that_can_say_so(cli, between):
    save_hdr_png("a.png", (0.7, 0.5, 0.3))
    cli(f"read a.png then resize 50% then strip then write b.{between}")
    cli(f"read b.{between} then write c.png then write c.exr")
    assert png_chunks("c.png")[b"cICP"] == bytes([9, 16, 0, 1])
    assert png_samples("c.png")[0, 0] == pytest.approx([0.7, 0.5, 0.3], abs=1e-4)
    assert load_exr("c.exr")[0, 0] * 203 == pytest.approx([620.9, 92.25, 10.04], rel=0.005)


@pytest.mark.parametrize("target", ["jpg", "webp", "ppm", "gif"])
def test_hdr_is_converted_for_formats_that_cannot_say_so(cli, target):
    save_hdr_png("a.png", (0.38,) * 3)  # a grey card: 26 nits, which is 0.128 of white
    cli(f"read a.png then write b.{target}")
    image = impro.read(f"b.{target}")
    assert image.metadata.color_space == impro.SRGB
    assert image.values * 255 / image.maxval == pytest.approx(100, abs=2)


@pytest.mark.parametrize("mixing", ["overlay b.png", "multiply 0 then add b.png"])
def test_mixing_converts_into_the_first_pictures_colours(cli, mixing):
    save_exr("a.exr", flat(2, 2, 2))
    save("b.png", np.full((48, 64, 3), 118, np.uint8))
    cli(f"read a.exr then {mixing} then write c.exr")
    assert load_exr("c.exr") == pytest.approx(0.1812, abs=1e-4)


def test_the_mean_of_a_render_and_its_own_export_is_that_picture(cli):
    save("a.png", photo())
    cli("read a.png then write b.exr")
    cli("read a.png b.exr then mean then depth 8 then write c.png")
    assert np.array_equal(load("c.png"), load("a.png"))


def test_alpha_alone_is_no_light(cli):
    save_exr("a.exr", flat(0.1, 0.1, 0.1, 0.25), "RGBA")
    cli("read a.exr then channel alpha then write a.png")
    assert png_samples("a.png") == pytest.approx(0.25, abs=1e-4)


def test_a_profile_for_hdr_stays_readable_by_little_cms():
    profile = impro.convert.profile_of(impro.ColorSpace.from_cicp(9, 16), 3)
    assert struct.unpack_from(">I", profile) == (len(profile),)
    grey = np.full((1, 1, 3), round(0.38 * 255), np.uint8)
    shown = imagecodecs.cms_transform(
        grey, profile, imagecodecs.cms_profile("srgb"), colorspace="rgb", outcolorspace="rgb"
    )
    assert shown == pytest.approx(100, abs=2)


def test_arithmetic_on_a_render_leaves_its_alpha_and_depth(cli):
    save_exr("a.exr", flat(0.72, 0.72, 0.72, 1, 70), "RGBAZ")
    cli("read a.exr then multiply 0.25 then write b.exr then write b.png")
    assert load_exr("b.exr", "RGBAZ")[0, 0] == pytest.approx([0.18, 0.18, 0.18, 1, 70])
    assert png_samples("b.png")[0, 0] * 255 == pytest.approx([117.6] * 3 + [255], abs=0.1)


@pytest.mark.parametrize("step", ["text Hi", "gray", "invert", "rgb"])
def test_a_render_is_not_replaced_by_its_colours(cli, step):
    save_exr("a.exr", flat(0.2, 0.2, 0.2, 1, 70), "RGBAZ")
    failed = cli(f"read a.exr then {step} then write a.exr --overwrite", 1)
    assert "further channels" in failed.err
    assert load_exr("a.exr", "Z") == pytest.approx(70)


def test_an_edited_exr_loses_the_position_that_a_converter_gave_it(cli):
    save_exr("a.exr", flat(0, 0, 0), owner="Bo", **{"GPS:Latitude": "48, 51, 27.72"})
    cli("read a.exr then flip then write b.exr")
    assert {"owner", "GPS:Latitude"} & OpenEXR.File("b.exr").header().keys() == {"owner"}


def test_hdr_is_flattened_on_paper_white(cli):
    save_hdr_png("a.png", (0.2, 0.2, 0.2))
    save("none.png", np.zeros((48, 64), np.uint8))
    cli("read a.png then mask none.png --transparent then write b.pdf")
    assert impro.read("b.pdf").values / 65535 == pytest.approx(PQ_WHITE, abs=0.001)


def test_grey_is_mixed_as_light_and_white_multiplies_by_one(cli):
    save_exr("a.exr", flat(0.18, 0.18, 0.18))
    save("grey.png", np.full((48, 64), 118, np.uint8))
    cli("read a.exr then add grey.png then write b.exr")
    assert load_exr("b.exr") == pytest.approx(0.3612, abs=1e-4)
    save_hdr_png("a.png", (0.4, 0.4, 0.4))
    save("white.png", np.full((48, 64, 3), 255, np.uint8))
    cli("read a.png then multiply white.png then write b.png")
    assert png_samples("b.png") == pytest.approx(0.4, abs=1e-4)
