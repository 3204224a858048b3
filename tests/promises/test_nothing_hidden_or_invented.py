"""What a mask hides is gone, what is no data is not counted, and odd input is not misread."""

import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import png
import pytest

import impro
from kit import load, noise, photo, save


def test_a_transparent_mask_leaves_no_picture_under_it(cli):
    pixels = save("a.png", photo())
    keep = np.zeros(pixels.shape[:2], np.uint8)
    keep[:, :10] = 255
    save("keep.png", keep)
    cli("read a.png then mask keep.png --transparent then write b.png then write b.webp")
    for name in ("b.png", "b.webp"):
        assert np.array_equal(load(name)[:, :10, :3], pixels[:, :10])
        assert not load(name)[:, 10:].any()


@pytest.mark.parametrize("dtype", ["int16", "uint8", "float32"])
def test_what_a_masked_array_hides_is_no_data(dtype):
    numbers = (np.arange(600).reshape(20, 30) % 256).astype(dtype)
    masked = np.ma.masked_where(np.indices(numbers.shape)[0] < 3, numbers)
    (result,) = impro.Pipeline.parse("stats").run(masked)
    assert result.image.fields["mean"] == pytest.approx(masked.mean())
    assert np.array_equal(result.image.gaps, masked.mask)


def test_the_sum_of_infinity_and_one_is_infinity():
    images = [np.array([[np.inf, np.nan, 2]], np.float32), np.ones((1, 3), np.float32)]
    (result,) = impro.Pipeline.parse("sum").run(*images)
    assert result.image.pixels.tolist() == [[np.inf, 1, 3]]


@pytest.mark.parametrize("step", ["resize 64x64", "rotate 10"])
def test_mixing_a_palettes_colours_names_the_filter_for_classes(cli, step):
    classes = PIL.Image.fromarray(noise(20, 30) % 4).convert("P")
    classes.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    classes.save("a.png")
    assert "--filter nearest" in cli(f"read a.png then {step} then write b.png").err
    assert not cli(f"read a.png then {step} --filter nearest then write c.png").err
    assert len(PIL.Image.open("c.png").getcolors()) <= 4


@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 1_000_001, 3), "uint16"), ((1_000_003, 2), "uint8")]
)
def test_a_png_with_a_side_of_over_a_million(shape, dtype):
    pixels = (np.arange(np.prod(shape)).reshape(shape) // 7).astype(dtype)
    impro.write(pixels, "a.png")
    assert np.array_equal(impro.read("a.png").pixels, pixels)


def test_a_wrong_checksum_fails_a_png_whatever_part_the_steps_need(cli):
    rows = zlib.compress(bytes(6000 * 6001), 0)
    header = (6000).to_bytes(4) * 2 + bytes([8, 0, 0, 0, 0])
    with open("a.png", "wb") as file:
        png.write_chunks(file, [(b"IHDR", header), (b"IDAT", rows), (b"IEND", b"")])
    with open("a.png", "r+b") as file:
        file.seek(100)
        file.write(b"\xff")
    assert "checksum" in cli("read a.png then crop 90x9 --at 0,0 then write b.png", status=1).err


def test_a_damaged_palette_fails_a_png(cli):
    PIL.Image.fromarray(photo()).quantize(16).save("a.png")
    data = bytearray(Path("a.png").read_bytes())
    data[data.index(b"PLTE") + 9] ^= 0xFF
    Path("a.png").write_bytes(data)
    assert "checksum" in cli("read a.png then stats", status=1).err


@pytest.mark.parametrize("nodata", [0, -9999])
def test_a_float_result_that_equals_the_no_data_value_is_still_data(nodata):
    numbers = np.array([[nodata, nodata + 100, nodata + 400]], np.float32)
    image = impro.Image(numbers, metadata=impro.Metadata(nodata=nodata))
    result = impro.Pipeline.parse("subtract 100")(image)
    assert result.gaps.tolist() == [[True, False, False]]
    assert result.values[0, 1:] == pytest.approx([nodata, nodata + 300], rel=2e-6)
