"""`duplicates`: frames of a burst and slight edits stay apart, and their copies are still found."""

import io

import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL import ImageDraw, ImageEnhance
from skimage import data as pictures

from kit import run, save

NEAREST = PIL.Image.Resampling.NEAREST


def list_groups():
    return [result.row["group"] for result in run("read . then duplicates")]


def add_noise(scene, levels, seed, dtype=np.uint8):
    noisy = scene + np.random.default_rng(seed).normal(0, levels, scene.shape)
    return noisy.round().clip(0, np.iinfo(dtype).max).astype(dtype)


def recode(picture, format, quality):
    picture.save(file := io.BytesIO(), format, quality=quality)
    return PIL.Image.open(file).convert("RGB")


@pytest.mark.parametrize("levels", [1.5, 5])
@pytest.mark.parametrize("qualities", [(85, 85), (98, 98), (90, 95)])
def test_jpegs_that_differ_in_noise_are_apart_each_with_its_copy(levels, qualities):
    for seed, quality in enumerate(qualities):
        save(f"{seed}.jpg", add_noise(pictures.chelsea(), levels, seed), quality=quality)
        PIL.Image.open(f"{seed}.jpg").reduce(2).save(f"{seed}.png")
    assert list_groups() == [1, 1, 2, 2]


def test_no_quality_of_jpeg_is_taken_for_noise():
    save("a.png", add_noise(pictures.coins(), 2, 0))
    for quality in range(80, 101, 2):
        PIL.Image.open("a.png").save(f"{quality}.jpg", quality=quality)
    assert set(list_groups()) == {1}


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_frames_with_a_black_ground_are_apart(suffix):
    scene = (pictures.cell() - 100.0).clip(0)
    for seed in range(2):
        PIL.Image.fromarray(add_noise(scene, 2, seed)).save(f"{seed}.{suffix}", quality=92)
    assert list_groups() == [1, 2]


def test_noise_that_only_16_bits_show_tells_frames_apart():
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        tifffile.imwrite(f"{name}.tif", add_noise(pictures.cell() * 200.0, 10, seed, np.uint16))
    assert list_groups() == [1, 1, 2]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("between", [("JPEG", 60), ("JPEG", 95), ("WEBP", 80)])
def test_a_coding_on_the_way_is_not_taken_for_noise(suffix, between):
    PIL.Image.fromarray(pictures.coffee()).save(f"a.{suffix}", quality=92)
    recode(PIL.Image.open(f"a.{suffix}"), *between).save(f"b.{suffix}", quality=90)
    assert list_groups() == [1, 1]


def mark_faintly(picture):
    mask = PIL.Image.new("L", picture.size)
    ImageDraw.Draw(mask).text((400, 60), "SAMPLE", 30, font_size=26)
    return PIL.Image.composite(PIL.Image.new("RGB", picture.size, "white"), picture, mask)


EDITS = {
    "crop": lambda picture: picture.crop((3, 2, picture.width - 3, picture.height - 2)),
    "mark": mark_faintly,
    "contrast": lambda picture: ImageEnhance.Contrast(picture).enhance(1.04),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_slight_edit_at_half_size_is_no_copy(edit):
    original = PIL.Image.fromarray(pictures.rocket())
    original.save("a.png")
    original.resize((320, 213), NEAREST).save("b.jpg", quality=85)
    EDITS[edit](original).resize((320, 213)).save("c.jpg", quality=85)
    assert list_groups() == [1, 1, 2]
