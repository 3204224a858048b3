"""Shifts and tilts that are known are found, and removed."""

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
import pytest
import skimage.data
import tifffile
from scipy import ndimage

import impro_ops as ops
from impro import Image, Resolution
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


def turned(sheet, degrees, fill=255):
    """Turned clockwise by Pillow."""
    picture = PIL.Image.fromarray(sheet)
    return np.array(picture.rotate(-degrees, PIL.Image.Resampling.BICUBIC, fillcolor=fill))


def written(places, letters=8, size=14):
    """A white sheet with random letters at some places."""
    random, sheet = np.random.default_rng(0), PIL.Image.new("L", (827, 1169), 255)
    pen, font = PIL.ImageDraw.Draw(sheet), PIL.ImageFont.load_default(size)
    for place in places:
        pen.text(place, "".join(random.choice(list("aeinorsthdlpg  "), letters)), 0, font)
    return np.array(sheet)


def caption():
    return written([(150, 900), (150, 920)], letters=70)


def plate():
    sheet = caption()
    sheet[150:850, 90:740] = turned(np.tile(skimage.data.camera(), (2, 2)), 7)[150:850, 150:800]
    return sheet


def table():
    return written([(x, y) for x in range(90, 720, 80) for y in range(100, 1050, 22)], letters=6)


def form():
    sheet = written([(90, y - 18) for y in range(200, 1000, 90)], letters=12)
    sheet[200:1000:90, 200:740] = 0
    return sheet


def narrow_columns():
    starts = [(70, 100), (245, 103), (420, 108), (595, 98)]
    return written([(x, y + n * 14) for x, y in starts for n in range(65)], letters=28, size=10)


def vertical_writing():
    places = [(x, y) for x in range(100, 720, 30) for y in range(100, 1000 - x % 7 * 60, 13)]
    return written(places, letters=1)


def poster():
    return written([(70, y) for y in range(200, 900, 170)], letters=13, size=100)


@pytest.mark.parametrize("draw", [caption, plate, table, form, narrow_columns, vertical_writing])
@pytest.mark.parametrize("skew", [-6.3, 0, 0.3])
def test_layouts(draw, skew):
    assert ops.deskew(turned(draw(), skew))[1]["skew"] == pytest.approx(skew, abs=0.1)


def test_large_letters():
    assert ops.deskew(turned(poster(), 4))[1]["skew"] == pytest.approx(4, abs=0.2)


def test_a_scanners_marks_do_not_outweigh_a_little_text():
    sheet = turned(caption(), 2.2)
    sheet[:, :60] = sheet[:90] = sheet[:, 700:702] = 0
    sheet = (sheet * np.minimum(np.linspace(6, 0.2, 827), 1)).astype(np.uint8)
    assert ops.deskew(sheet)[1]["skew"] == pytest.approx(2.2, abs=0.1)


@pytest.mark.parametrize("skew", [-3, 0, 5])
def test_the_slant_of_handwriting_is_not_its_skew(skew):
    random, sheet = np.random.default_rng(1), PIL.Image.new("L", (1000, 700), 255)
    for line in range(90, 650, 75):
        for x in np.cumsum(random.uniform(8, 26, 50)) + 50:
            y, tall = line + random.normal(0, 1.5), random.choice([14, 14, 14, 45])
            stroke = [(x + tall / 6, y - tall), (x, y), (x + 9, y - 5)]
            PIL.ImageDraw.Draw(sheet).line(stroke, 40, 2)
    assert ops.deskew(turned(np.array(sheet), skew))[1]["skew"] == pytest.approx(skew, abs=0.3)


def test_a_crease_is_no_line_of_text():
    sheet = np.full((1169, 827), 240, np.uint8)
    sheet[500:502] = 170
    assert ops.deskew(turned(sheet, 3, 240))[1] == {"skew": 0}


def test_facing_pages_that_lean_apart_are_left():
    assert ops.deskew(np.hstack([page(0, 1), page(1, -3)]))[1] == {"skew": 0}


def test_a_level_page_is_not_resampled():
    assert np.array_equal(ops.deskew(page(4, 0))[0].pixels, page(4, 0))


@pytest.mark.parametrize(("skew", "expected"), [(5.04, 5), (-5.04, -5), (5.4, 0), (-40, 0)])
def test_the_limit_is_never_passed(skew, expected):
    assert ops.deskew(page(0, skew), max_angle=5)[1] == {"skew": expected}


def test_pages_that_are_left_are_named_unless_blank_or_level(cli):
    pages = {"steep": page(0, 20), "photo": skimage.data.camera(), "level": page(0, 0)}
    for name, pixels in (pages | {"blank": noise(400, 300, top=8) + 230}).items():
        PIL.Image.fromarray(pixels).save(f"{name}.png")
    steep, photo, level, blank = (
        cli(f"read {name}.png then deskew then write out/").err for name in (*pages, "blank")
    )
    assert "crooked by 20.0 degrees" in steep
    assert "no clear lines" in photo
    assert "deskew" not in level + blank


def test_a_fax_is_turned_on_paper_and_not_sheared():
    sheet = page(5, 0, 204)
    sheet[150:2200, 140:148] = 0
    squeezed = PIL.Image.fromarray(turned(sheet, 4, 200)).resize((1687, 1146))
    fax = Image((np.array(squeezed) > 120) * np.uint8(255))
    straight, fields = ops.deskew(fax.with_metadata(resolution=Resolution(204, 98)))
    assert fields["skew"] == pytest.approx(4, abs=0.1)
    assert straight.size == fax.size
    assert straight.metadata.resolution[:2] == pytest.approx((204, 98))
    assert set(np.unique(straight.pixels)) == {0, 255}
    assert not straight.pixels[100:1000, 143:145].any()  # the upright rule is upright again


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
