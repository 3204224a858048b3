"""A page keeps its size on paper and its name, and a document's pages share the cores."""

import re
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import impro
from impro.lazy.spill import Spool
from kit import noise, photo, plugin, save

A4, LETTER = (210, 297), (215.9, 279.4)


def sizes(program, path="b.pdf"):
    """Each page's width and height in millimetres, according to Poppler."""
    listed = program(f"pdfinfo -l 99 {path}").decode()
    return np.array(re.findall(r"size: +([\d.]+) x ([\d.]+) pts", listed), float) * 25.4 / 72


def blank(path, width, height, **options):
    save(path, np.full((height, width), 200, np.uint8), **options)


def fax():
    save("a.tif", noise(196, 204) > 99, dpi=(204, 98), compression="group4")  # one inch by two


@pytest.mark.parametrize(
    ("steps", "inches"),
    [
        *(
            (steps, (1, 2))
            for steps in ("stack", "resize 50%", "resize 99x50", "rotate 3 --keep-size")
        ),
        *((steps, (2, 1)) for steps in ("rotate 90", "transpose", "rotate 89.99")),
        ("rotate 30", (1.866, 2.232)),
        ("pad 408x294", (2, 3)),
        ("rotate 270 then crop 98x204", (1, 1)),
    ],
)
@pytest.mark.parametrize("through", ["tif", "pdf"])
def test_a_faxs_pixels_keep_their_size(cli, program, steps, inches, through):
    fax()
    cli(f"read a.tif then {steps} then write c.{through}")
    cli(f"read c.{through} then flip then write b.pdf")
    assert sizes(program)[0] / 25.4 == pytest.approx(inches, abs=0.015)


def test_a_fax_comes_out_of_a_pdf_as_it_went_in(cli):
    fax(), cli("read a.tif then write a.pdf")
    image = impro.read("a.pdf")
    assert np.array_equal(image.pixels > 0, impro.read("a.tif").pixels > 0)
    assert image.metadata.resolution.dpi == (204, 98)


@pytest.mark.parametrize("step", ["rotate 5 --keep-size", "warp 0.9962,-0.0872,0;0.0872,0.9962,0"])
def test_nearly_equal_resolutions_survive_a_turn(cli, program, step):
    blank("a.tif", 827, 1169, dpi=(100, 100.02))
    cli(f"read a.tif then {step} then write b.pdf")
    assert sizes(program)[0] == pytest.approx(A4, abs=0.3)


@pytest.mark.parametrize(
    ("paper", "sides"), [("a4", A4), ("Letter", LETTER), ("8.5x11in", LETTER), ("29.7x21cm", A4)]
)
def test_a_picture_is_fitted_whole_on_the_paper(cli, program, paper, sides):
    fax(), save("b.png", photo()), save("c.jpg", photo(90, 30))
    cli(f"read a.tif b.png c.jpg then stack then write b.pdf --paper {paper}")
    assert sizes(program) == pytest.approx(np.array([sides, sides[::-1], sides]), abs=0.01)
    assert re.findall(r"image +(\d+) +(\d+)", program("pdfimages -list b.pdf").decode()) == [
        *(("204", "196"), ("64", "48"), ("30", "90"))
    ]
    program("pdftoppm -r 25.4 -gray -png b.pdf page")
    for number, shape in enumerate((1 / 2, 4 / 3, 1 / 3), start=1):
        shown = np.asarray(PIL.Image.open(f"page-{number}.png").convert("L")) < 255
        y, x = np.nonzero(shown)
        assert np.ptp(x) / np.ptp(y) == pytest.approx(shape, rel=0.02)
        assert max(np.ptp(x) / shown.shape[1], np.ptp(y) / len(shown)) > 0.98
        assert x.min() + x.max() == pytest.approx(shown.shape[1], abs=3)


def test_the_paper_outlasts_another_run(cli, program):
    save("a.png", photo(64, 48)), cli("read a.png then write a.pdf --paper a4")
    assert not cli("read a.pdf then rotate 90 then write b.pdf").err
    assert sizes(program)[0] == pytest.approx(A4[::-1], abs=0.01)
    assert "page margins" in cli("read a.pdf then crop 9x9 then write c.pdf").err


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp"])
def test_other_formats_get_the_resolution(cli, suffix):
    tags = PIL.Image.Exif()
    tags[282] = tags[283] = 72
    blank("a.jpg", 850, 1000, exif=tags)
    cli(f"read a.jpg then write b.{suffix} --paper letter")
    with PIL.Image.open(f"b.{suffix}") as picture:
        assert picture.info["dpi"] == pytest.approx((100, 100), abs=0.02)
        assert picture.getexif().get(282) != 72


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("b.pdf --paper a44", "210x297mm"),
        ("b.pdf --paper 0x9mm", "sides"),
        ("b.gif --paper a4", "no use"),
    ],
)
def test_a_wrong_paper_is_refused(cli, words, message):
    assert message in cli(f"blank then write {words}", 2).err


def camera():
    tags = PIL.Image.Exif()
    tags[0x8769] = {0x829D: 1.8}  # the f-number
    return tags


@pytest.mark.parametrize(
    ("size", "options", "steps", "sides"),
    [
        ((1240, 1754), {}, "stack", A4),
        ((1650, 1275), {"dpi": (96, 96)}, "stack", LETTER[::-1]),
        ((1500, 2000), {"dpi": (72, 72)}, "stack", (210, 280)),
        ((1500, 2000), {"dpi": (72, 72)}, "resize 15%", (210, 280)),
        ((2100, 2800), {"dpi": (180, 180), "exif": camera()}, "rotate 90", (280, 210)),
        ((2100, 2800), {"dpi": (180, 180)}, "stack", (296.3, 395.1)),
        ((842, 1191), {"dpi": (72, 72)}, "stack", (297, 420)),
        ((1500, 2000), {}, "calibrate 0.35278mm", (529.2, 705.6)),
        ((72, 144), {}, "stack", (25.4, 50.8)),
    ],
)
def test_only_a_true_resolution_is_obeyed(cli, program, size, options, steps, sides):
    blank("a.jpg", *size, **options)
    cli(f"read a.jpg then {steps} then write b.pdf")
    assert sizes(program)[0] == pytest.approx(sides, abs=0.3)


FUSSY = """
import threading
MEETING = threading.Barrier(2, timeout=20)

def fussy(image: Image, *, fail: bool = False) -> Image:
    if image.pixels.max() == 0:
        if fail:
            raise ImproError("it is black")
        note("it is black")
    return image

def meet(image: Image) -> tuple[Image, dict]:
    MEETING.wait()
    return image, {"level": int(image.pixels.max())}
"""


def pages(path, *levels):
    Path(path).parent.mkdir(exist_ok=True)
    first, *rest = (PIL.Image.new("L", (400, 300), level) for level in levels)
    first.save(path, save_all=bool(rest), append_images=rest)


@pytest.mark.parametrize(
    "steps", ["fussy then stack", "stack then fussy", "stack then flip then fussy"]
)
def test_a_message_names_the_page(cli, steps):
    pages("in/a.png", 9), pages("in/b.png", 0), pages("in/c.tif", 0, 9, 0, 0)
    line = f"read in then {steps} then write b.pdf {plugin('p.py', FUSSY)}"
    assert "it is black (in/b.png; in/c.tif, pages 1, 3-4)" in cli(line).err
    failing = line.replace("fussy", "fussy --fail").replace("b.pdf", "c.pdf")
    assert "in/b.png: fussy: it is black" in cli(failing, 1).err


@pytest.mark.parametrize("name", ["b.pdf", "b.tif"])
def test_so_does_the_writers(cli, name):
    pages("in/a.png", 0), pages("in/c.tif", 0, 9)
    errors = cli(f"read in then stack then write {name} --compression group4", 1).err
    assert "in/c.tif, page 2: group4 holds only" in errors
    save("in/b.png", photo(channels=4))
    assert "flattened on white (in/b.png)" in cli("read in then stack then write c.pdf").err


def test_so_does_a_row(cli):
    pages("in/a.png", 1), pages("in/c.tif", 2, 3)
    rows = cli("read in then stack then flip then stats --json").rows
    assert [(row["file"], row["frame"], row.get("file_frame")) for row in rows] == [
        *(("in/a.png", 0, None), ("in/c.tif", 1, 0), ("in/c.tif", 2, 1))
    ]
    assert cli("read in then stack then max then stats --json").rows[0]["file"] == "max"


@pytest.mark.parametrize("name", ["a.tif", "a.pdf"])
def test_the_pages_of_one_file_are_worked_on_side_by_side_and_stay_in_order(cli, name):
    pages(name, 10, 20, 30, 40)
    rows = cli(f"read {name} then meet --jobs 2 --json {plugin('p.py', FUSSY)}").rows
    assert [row["level"] for row in rows] == [10, 20, 30, 40]


def test_a_bilevel_page_stays_so_among_photos(cli, program):
    save("in/a.jpg", photo()), save("in/c.jpg", photo())
    cli("read in/a.jpg then threshold otsu then write in/b.png")
    cli("read in then flip then stack then write b.pdf --quality 50")
    assert re.findall(r"(\w+) +no", program("pdfimages -list b.pdf").decode()) == [
        *("jpeg", "ccitt", "jpeg")
    ]


@pytest.mark.parametrize(("white", "stray"), [(1, 0), (255, 0), (255, 7), (0, 255)])
def test_a_page_that_waits_on_disk_comes_back_the_same(white, stray):
    page = (noise(300, 301) > 99) * np.uint8(white)
    page[101, 101] = stray
    (spool := Spool()).spill()
    assert np.array_equal(spool.put(page)[99:200], page[99:200])
