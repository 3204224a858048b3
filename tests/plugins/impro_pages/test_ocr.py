import io
import shutil
import sys
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

import impro
from impro import Image, Metadata, Resolution, Word, Words
from impro_pages import ocr
from impro_pages.recognition import page_text
from impro_pages.recognition.languages import Languages
from kit import missing
from printed import FONTS, LINES, print_page

PRINT, BOXES = print_page()
TEXT = "\n".join(LINES)
pytestmark = pytest.mark.usefixtures("tesseract")


def read_text(pixels, **options):
    return ocr(Image(np.ascontiguousarray(pixels)), **options)[1]["text"]


def test_the_text_is_a_field(cli):
    Pillow.fromarray(PRINT).save("a.png")
    assert cli("read a.png then ocr --json").rows[0]["text"] == TEXT


@pytest.mark.parametrize("kind", ["one bit", "16 bits", "negative", "half in shadow", "small"])
def test_pages_of_each_kind_are_read(kind):
    pixels = {
        "one bit": np.uint8(255) * (PRINT > 127),
        "16 bits": PRINT * np.uint16(16),
        "negative": ~PRINT,
        "half in shadow": np.uint8(PRINT * np.clip(np.linspace(-3, 4, 1100), 0.3, 1)),
        "small": cv2.resize(PRINT, None, fx=0.35, fy=0.35, interpolation=cv2.INTER_AREA),
    }[kind]
    assert read_text(pixels) == TEXT


def test_a_fax_is_read_in_its_true_proportions():
    fax = cv2.resize(PRINT, None, fx=1, fy=0.5, interpolation=cv2.INTER_AREA)
    image, fields = ocr(Image(fax, metadata=Metadata(resolution=Resolution(200, 100))))
    assert fields["text"] == TEXT
    assert image.metadata.words[0].start == pytest.approx((72, 54), abs=2)


def test_words_lie_where_they_are_printed():
    words = ocr(Image(PRINT))[0].metadata.words
    for word, (text, (left, top, right, bottom)) in zip(words, BOXES, strict=True):
        assert word.text == text
        assert (word.start[0], word.end[0]) == pytest.approx((left, right), abs=5)
        assert word.start[1] - word.ascent - 2 <= top < bottom <= word.start[1] + word.descent + 2


def test_a_page_number_and_a_lone_word_are_read():
    page = np.vstack([PRINT, np.roll(print_page(["47"])[0], 450, axis=1)])
    assert read_text(page) == f"{TEXT}\n47"
    assert read_text(print_page(["Invoice"])[0]) == "Invoice"


def test_a_line_that_the_engine_cuts_within_a_word_is_mended():
    def word(text, left, right, baseline, separator):
        return Word(text, (left, baseline), (right, baseline), 30, 8, separator)

    cut = [word("u", 0, 20, 50, "\n"), word("d", 0, 20, 100, "\n"), word("n", 24, 44, 50, " ")]
    cut += [
        word("jour", 60, 140, 50, "\n"),
        word("it", 23, 50, 100, "\n"),
        word("2", 90, 110, 100, "\n"),
    ]
    assert Words(page_text._join_split_lines(cut)).text == "un jour\ndit\n2"


@pytest.mark.parametrize(("is_terminal", "pages"), [(True, 2), (True, 1), (False, 2)])
def test_only_a_terminal_cuts_the_text_of_several_pages_short(is_terminal, pages):
    out = io.StringIO()
    out.isatty = lambda: is_terminal
    with closing(impro.RowWriter("table", out)) as rows:
        for _ in range(pages):
            rows.add({"text": f"{TEXT}\n{TEXT}"})
    assert ("twice over" not in out.getvalue()) == (is_terminal and pages > 1)


@pytest.mark.parametrize("grain", [0, 15])
def test_a_blank_page_has_no_text(cli, grain):
    paper = np.random.default_rng(0).normal(230, grain, (800, 600))
    Pillow.fromarray(np.uint8(cv2.GaussianBlur(paper, None, 1.2))).save("a.png")
    finished = cli("read a.png then ocr --json")
    assert (finished.rows[0]["text"], "could be read" in finished.err) == ("", False)


def test_a_page_that_cannot_be_read_is_named(cli):
    Pillow.fromarray(PRINT[::-1, ::-1]).save("turned.png")
    notes = cli("read turned.png then ocr").err
    assert "turned.png" in notes and "upright" in notes


@pytest.mark.parametrize(
    ("language", "line"),
    [("rus+eng", "Москва стоит на реке near London"), ("heb", "שלום לכל אנשי העיר")],
)
def test_other_scripts_reach_the_pdf_as_text(cli, program, tesseract, language, line):
    tesseract(language)
    page = Pillow.new("L", (1000, 300), 255)
    font = ImageFont.truetype(FONTS / "DejaVuSans.ttf", 44, layout_engine=ImageFont.Layout.BASIC)
    ImageDraw.Draw(page).text((80, 100), line[::-1] if language == "heb" else line, 0, font)
    page.save("a.png")
    (row, *_) = cli(f"read a.png then ocr --language {language} then write a.pdf --json").rows
    assert row["text"] == line
    assert line in program("pdftotext a.pdf -").decode()


def test_chinese_gains_no_spaces(tesseract):
    tesseract("chi_sim")
    if not (fonts := sorted(Path("/usr/share/fonts").rglob("wqy-microhei.ttc"))):
        missing("the font WenQuanYi Micro Hei")
    line = "今天天气很好我们一起去学校看书"
    assert read_text(print_page([line], 44, fonts[0])[0], language="chi_sim") == line


def test_a_viewer_finds_each_word_on_its_print(cli, program):
    Pillow.fromarray(PRINT).save("a.png", dpi=(144, 144))
    cli("read a.png then ink then ocr then crop 1000x500 --at 20,40 then write a.pdf")
    program("qpdf --check a.pdf")
    found = ElementTree.fromstring(program("pdftotext -bbox a.pdf -")).findall(".//{*}word")
    for word, (text, (left, top, right, bottom)) in zip(found, BOXES, strict=True):
        x0, y0, x1, y1 = (2 * float(word.get(key)) for key in ("xMin", "yMin", "xMax", "yMax"))
        assert word.text == text
        assert (x0 + 20, x1 + 20) == pytest.approx((left, right), abs=6)
        assert y0 < (top + bottom) / 2 - 40 < y1 < y0 + 50


def test_a_missing_language_is_refused_before_the_run_with_its_package(cli, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    Pillow.fromarray(PRINT).save("a.png")
    error = cli("read a.png then write b.png then ocr --language eng+chi_tra_vert", 2).err
    assert "apt install tesseract-ocr-chi-tra-vert" in error
    assert not Path("b.png").exists()


def test_a_missing_engine_names_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "tesserocr", None)
    assert "impro-platform[ocr]" in cli("checkers 9x9 then ocr", 2).err


@pytest.mark.parametrize("word", ["de", "german", "../eng", "eng+"])
def test_what_is_no_code_is_refused(cli, word):
    assert "such as deu" in cli(f"checkers 9x9 then ocr --language {word}", 2).err


def test_languages_come_from_a_named_folder(monkeypatch):
    shutil.copy(Languages(("eng",)).find_folder() / "eng.traineddata", "own.traineddata")
    Path("bad.traineddata").write_text("<html>")
    monkeypatch.setenv("TESSDATA_PREFIX", str(Path.cwd()))
    assert read_text(PRINT, language="own") == TEXT
    with pytest.raises(impro.UsageError, match=r"bad\.traineddata is damaged"):
        read_text(PRINT, language="bad")
