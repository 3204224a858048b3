"""Shifts and tilts that are known are found, and removed."""

import numpy as np
import PIL.Image
import pytest
import skimage.data
import tifffile
from scipy import ndimage

import impro_ops as ops
from impro_workbench.samples import page
from kit import noise, run


@pytest.mark.parametrize("skew", [-14.2, -3.33, -0.25, 0, 0.07, 1.5, 8.8])
@pytest.mark.parametrize("dpi", [75, 200])
def test_the_skew_is_found_within_a_tenth_of_a_degree(skew, dpi):
    straight, fields = ops.deskew(page(1, skew, dpi))
    assert fields["skew"] == pytest.approx(skew, abs=0.1)
    assert ops.deskew(straight)[1]["skew"] == pytest.approx(0, abs=0.1)
    assert straight.pixels[:5, :5].min() > 150


@pytest.mark.parametrize(
    "changed",
    [
        lambda sheet: 255 - sheet,
        lambda sheet: (sheet > 120) * np.uint8(255),
        lambda sheet: np.pad(sheet, 40),
        lambda sheet: np.dstack([sheet, sheet, sheet // 2]).astype(np.uint16) * 257,
        lambda sheet: np.rot90(sheet),
        lambda sheet: sheet.astype(np.uint16) * 4,
    ],
    ids=["negative", "bilevel", "black surround", "deep colour", "on its side", "dim"],
)
def test_other_kinds_of_page(changed):
    assert ops.deskew(changed(page(2, 2.4)))[1]["skew"] == pytest.approx(2.4, abs=0.1)


@pytest.mark.parametrize("lower", [2, 5, 11])
def test_columns_whose_lines_do_not_meet(lower):
    sheet = page(3, 0)
    sheet[:, 380:] = np.roll(sheet[:, 380:], lower, axis=0)
    sheet[:, 365:395] = sheet[:1, 365:395]
    assert ops.deskew(sheet)[1]["skew"] == pytest.approx(0, abs=0.1)


def test_a_skew_beyond_the_limit_is_left():
    assert ops.deskew(page(0, 20))[1] == {"skew": 0}
    assert ops.deskew(page(0, 20), max_angle=30)[1]["skew"] == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("degrees", [17, 20, 23, 30])
def test_no_angle_is_made_up_for_a_real_page_beyond_the_limit(degrees):
    turned = ops.rotate(ops.resize(skimage.data.page(), "300%"), degrees, color="white")
    assert ops.deskew(turned)[1] == {"skew": 0}


def test_a_picture_without_lines_is_not_turned():
    assert ops.deskew(skimage.data.cell())[1] == {"skew": 0}


def test_a_blank_page_stays_as_it_is():
    blank = noise(400, 300, top=20) + 220
    straight, fields = ops.deskew(blank)
    assert fields == {"skew": 0}
    assert np.array_equal(straight.pixels, blank)


def shifted(dx, dy, seed=0):
    moved = ndimage.shift(skimage.data.camera().astype(float), (dy, dx))[80:-80, 60:-60]
    return (moved * 10 + 99 + noise(*moved.shape, dtype=float, top=60, seed=seed)).astype(np.uint16)


@pytest.mark.parametrize(("dx", "dy"), [(0, 0), (0.3, -0.6), (-12.75, 7.2), (55.5, -70.1)])
def test_a_shift_is_found_to_a_fraction_of_a_pixel(dx, dy):
    aligned, fields = ops.align(shifted(dx, dy, 1), reference := shifted(0, 0))
    assert (fields["dx"], fields["dy"]) == pytest.approx((dx, dy), abs=0.1)
    inner = np.s_[75:-75, 75:-75]
    assert np.abs(aligned.values - reference)[inner].mean() < 45


def test_hot_pixels_do_not_hold_a_picture_in_place():
    pair = shifted(30, -20) // 10, shifted(0, 0) // 10
    for frame in pair:
        frame[noise(*frame.shape, dtype=float) > 0.999] = 60000
    assert ops.align(*pair)[1] == pytest.approx({"dx": 30, "dy": -20}, abs=0.1)


def test_each_file_is_aligned_to_its_own_first_frame():
    for name, start in (("a", 0), ("b", 20)):
        frames = np.array([shifted(start + 2.5 * n, -n, n) for n in range(3)])
        tifffile.imwrite(f"{name}.tif", frames, photometric="minisblack")
    found = [(r.row["dx"], r.row["dy"]) for r in run("read a.tif b.tif then align first")]
    assert np.allclose(found, [(0, 0), (2.5, -1), (5, -2)] * 2, atol=0.1)


def test_crooked_scans_become_one_black_and_white_pdf(cli, program):
    for number in range(2):
        PIL.Image.fromarray(page(number, 3)).save(f"{number}.png", dpi=(100, 100))
    cli("read *.png then deskew then threshold sauvola then stack then write book.pdf")
    listed = [line.split() for line in program("pdfimages -list book.pdf").splitlines()[2:]]
    assert [(line[7], line[12]) for line in listed] == [(b"1", b"100")] * 2  # bits, and dpi
