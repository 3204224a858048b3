"""A picture looks as it did."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import png
import pytest
import tifffile
from PIL import ImageCms, ImageSequence, JpegImagePlugin

import impro
import impro_ops as ops
from kit import load, noise, photo, save

WIDE_GAMUT = imagecodecs.cms_profile("adobergb")


def as_shown(path):
    with PIL.Image.open(path) as picture:
        if profile := picture.info.get("icc_profile"):
            srgb = ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(
                picture, io.BytesIO(profile), srgb, outputMode="RGB"
            )
        return np.asarray(picture.convert("RGB")).astype(int)


@pytest.mark.parametrize("period", [2.1, 2.5, 3])
@pytest.mark.parametrize("size", ["7%", "23%", "25%", "40%"])
@pytest.mark.parametrize("angle", [0, 90])
def test_fine_stripes_shrink_to_flat_grey(period, size, angle):
    stripes = ops.grating("1000x400", period=period, angle=angle)
    assert ops.resize(stripes, size).values[3:-3, 3:-3].std() < 2


@pytest.mark.parametrize(
    "ending", ["write b.jpg", "srgb then write b.png", "write b.bmp", "write b.webp"]
)
@pytest.mark.parametrize("channels", [1, 3])
def test_a_linear_png_is_not_dark_elsewhere(cli, ending, channels):
    with open("a.png", "wb") as file:
        png.Writer(8, 8, greyscale=channels == 1, gamma=1.0).write(file, [[55] * 8 * channels] * 8)
    cli(f"read a.png then {ending}")
    assert np.abs(load(ending.split()[-1]).astype(int) - 128).max() <= 1
    assert "srgb" not in ending or "gamma" not in png.Reader("b.png").read()[3]


def test_a_linear_pngs_samples_stay_in_formats_for_data_and_its_tone_in_grey(cli):
    with open("a.png", "wb") as file:
        png.Writer(8, 8, greyscale=False, gamma=1.0).write(file, [[55] * 24] * 8)
    assert "gamma dropped" in cli("read a.png then write a.ppm then write a.tif").err
    cli("read a.png then gray then write gray.png")
    assert load("a.ppm").max() == load("a.tif").max() == load("gray.png").max() == 55
    assert abs(as_shown("a.tif").mean() - 128) <= 1
    assert abs(as_shown("gray.png").mean() - 128) <= 1


@pytest.mark.parametrize(
    "step", ["overlay logo.png", "pad 9 --color #c83c28 then crop 4x4 --at 0,0"]
)
def test_second_images_and_colours_take_the_pictures_profile(cli, step):
    save("a.png", photo(10, 10), icc_profile=WIDE_GAMUT)
    save("logo.png", np.full((10, 10, 3), (200, 60, 40), np.uint8))
    cli(f"read a.png then {step} then write b.png")
    assert np.abs(as_shown("b.png") - (200, 60, 40)).max() <= 2
    assert np.abs(load("b.png")[0, 0].astype(int) - (200, 60, 40)).max() > 10


def test_one_picture_under_two_profiles_is_one_picture(cli):
    save("a.png", photo() // 2 + 70, icc_profile=WIDE_GAMUT)
    cli("read a.png then depth 16 then srgb then write b.png")
    assert cli("read b.png then compare a.png --json").rows[0]["psnr"] > 50


@pytest.mark.parametrize(
    ("source", "options", "chroma"),
    [
        ("a.png", "--quality 91", 0),
        ("a.png", "", 2),
        ("full.jpg", "--quality 70", 0),
        ("a.jpg", "", 2),
    ],
)
def test_chroma_is_full_at_high_quality_and_where_the_source_had_it(cli, source, options, chroma):
    save("a.png", photo()), save("a.jpg", photo()), save("full.jpg", photo(), subsampling=0)
    cli(f"read {source} then flip then write b.jpg {options}")
    with PIL.Image.open("b.jpg") as picture:
        assert JpegImagePlugin.get_sampling(picture) == chroma


def test_trimming_an_animation_keeps_its_motion(cli):
    frames = np.full((6, 60, 80), 255, np.uint8)
    for index, frame in enumerate(frames):
        frame[20:30, 10 + 8 * index : 20 + 8 * index] = 0
    first, *rest = map(PIL.Image.fromarray, frames)
    first.save("a.gif", save_all=True, append_images=rest, duration=100)
    cli("read a.gif then trim then write b.gif")
    with PIL.Image.open("b.gif") as picture:
        shown = [np.asarray(frame.convert("L")) for frame in ImageSequence.Iterator(picture)]
    assert np.array_equal(shown, frames[:, 20:30, 10:60])
    assert {
        row["width"] for row in cli("read a.gif then trim --no-sequence then info --json").rows
    } == {10}


@pytest.mark.parametrize(("step", "side"), [(ops.erode, 7), (ops.dilate, 15), (ops.open, 11)])
def test_morphology_changes_a_shape_on_a_clear_ground(step, side):
    array = np.full((21, 21, 4), (0, 255, 0, 0), np.uint8)
    array[5:16, 5:16] = (255, 0, 0, 255)
    result = step(array, 5)
    assert result.pixels[result.alpha > 0].tolist() == [[255, 0, 0, 255]] * side**2


@pytest.mark.parametrize("depth", ["8", "16", "float"])
def test_convolve_tells_when_it_clips(cli, depth):
    line = f"grating 64x8 then depth {depth} then convolve {{}} then stats"
    assert "convolve: some samples were clipped" in cli(line.format("-1,0,1")).err
    assert cli(line.format("1,2,1 --normalize")).err == ""


def test_cmyk_without_a_profile_has_print_colours():
    PIL.Image.new("CMYK", (8, 8), (255, 0, 128, 0)).save("a.jpg")
    assert np.abs(impro.read("a.jpg").pixels.astype(int) - (0, 151, 145)).max() < 8


def test_a_bitmap_from_the_clipboard():
    save("a.dib", array := photo())
    assert Path("a.dib").read_bytes()[:2] != b"BM"
    assert np.array_equal(impro.read("a.dib"), array)


def test_ycbcr_tiffs(data):
    for path in (data / "formats/more/image-tiff").glob("*.tif"):
        with PIL.Image.open(path) as picture:
            assert np.array_equal(impro.read(path), picture.convert("RGB"))
    PIL.Image.fromarray(photo()).convert("YCbCr").save("a.tif", compression="tiff_lzw")
    assert np.abs(impro.read("a.tif").pixels - photo().astype(int)).max() <= 4


def test_a_member_of_an_ome_set_is_one_picture():
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(3)
    )
    for z in range(3):
        xml = (
            f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{z}">'
            '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint8" '
            'SizeX="6" SizeY="5" SizeZ="3" SizeC="1" SizeT="1" PhysicalSizeX="0.5">'
            '<Channel ID="Channel:0:0"/>'
            f"{planes}</Pixels></Image></OME>"
        )
        tifffile.imwrite(
            f"{z}.ome.tif", noise(5, 6, seed=z), description=xml, metadata=None, ome=False
        )
    for z in range(3):
        image = impro.read(f"{z}.ome.tif")
        assert np.array_equal(image, noise(5, 6, seed=z))
        assert image.metadata.resolution == (2, 2, "um")


def test_a_gain_map_is_no_second_photo(cli):
    picture, gain = PIL.Image.fromarray(photo()), PIL.Image.fromarray(photo(seed=1))
    gain.encoderinfo = {"comment": b"urn:iso:std:iso:ts:21496:-1"}
    picture.save("a.jpg", "MPO", save_all=True, append_images=[gain])
    assert "HDR gain map dropped" in cli("read a.jpg then flip then write out/").err
    assert [path.name for path in Path("out").iterdir()] == ["a.jpg"]
