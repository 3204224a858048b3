"""A PDF's searchable text, against Poppler, PDFium and qpdf."""

import re
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pikepdf
import PIL.Image
import pypdfium2 as pdfium
import pytest
from pikepdf import Dictionary, Name

import impro
from impro import Word
from kit import noise, plugin

LINES = b"BT /F 14 Tf 30 150 Td (Dear Ann) Tj 0 -40 Td (the code is ) Tj (secret) Tj ET "
TEXT = ["Dear", "Ann", "the", "code", "is", "secret"]
BOX = b" 100 105 46 18 re f "  # over the last word
LABEL = b" 1 g BT /F 14 Tf 102 110 Td (GONE) Tj ET "
SCAN = b" q 300 0 0 200 0 0 cm /Scan Do Q "


def document(marks=LINES, scan=None, **entries):
    """Write a.pdf, a page of 300x200 points."""
    pdf = pikepdf.new()
    page = pdf.add_blank_page(page_size=(300, 200))
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="off"))
    page.Resources = Dictionary(
        Font={"/F": font}, ExtGState={"/Half": {"/ca": 0.4}}, Properties={"/Off": layer}
    )
    if b"/Off" in marks:
        pdf.Root.OCProperties = {"/OCGs": [layer], "/D": {"/OFF": [layer]}}
    if scan is not None:
        picture = pdf.make_stream(scan.tobytes(), Subtype=Name.Image, BitsPerComponent=8)
        picture.Height, picture.Width, picture.ColorSpace = *scan.shape, Name.DeviceGray
        page.Resources.XObject = {"/Scan": picture}
    page.Contents = pdf.make_stream(marks)
    for key, value in entries.items():
        page[f"/{key}"] = value
    pdf.save("a.pdf")


def printed(marks=LINES):
    document(marks)
    with pdfium.PdfDocument("a.pdf") as pdf:
        return np.asarray(pdf[0].render(3).to_pil().convert("L"))


def searchable_scan(**entries):
    document(SCAN + b"3 Tr " + LINES, printed(), **entries)


def boxes(program, path):
    """Each word's left, top, right and bottom in points, as Poppler finds them."""
    listed = program(f"pdftotext -bbox -cropbox {path} -").decode()
    found = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', listed)
    return {text: np.array(box, float) for *box, text in found}


def text_of(program, path="b.pdf"):
    return re.sub("[\u202a-\u202c]", "", program(f"pdftotext -raw {path} -").decode()).split()


def with_line(texts, separator=" ", from_right=False):
    words, x = [], 0
    for text in texts:
        left = 1150 - x - 20 * len(text) if from_right else 50 + x
        words.append(Word(text, (left, 100), (left + 20 * len(text), 100), 30, 8, separator))
        x += 20 * len(text) + 12
    image = impro.Image(np.full((200, 1200), 255, np.uint8))
    return image.with_metadata(resolution=impro.Resolution(300, 300)).with_words(words)


@pytest.mark.parametrize(
    ("line", "separator", "from_right"),
    [
        ("Ærø (naïve) a\\b Ελλάδα Москва", " ", False),
        ("cafe\u0301 हिन्दी ภาษาไทย", " ", False),
        ("𠮷野家 😀😀 𐌰𐌱c", " ", False),
        ("日本語 の 文章 です。", "", False),
        ("שָׁלוֹם עולם ומלואו", " ", True),
        ("مرحبا بالعالم", " ", True),
    ],
)
@pytest.mark.parametrize("turn", [0, 1, 90])
def test_any_script_stays_text(program, line, separator, from_right, turn):
    image = with_line(line.split(), separator, from_right)
    impro.write(impro.Pipeline.parse(f"rotate {turn}")(image), "a.pdf")
    expected = separator.join(line.split())
    assert re.sub("[\u202a-\u202c]", "", program("pdftotext a.pdf -").decode()).strip() == expected
    with pdfium.PdfDocument("a.pdf") as pdf:
        found = pdf[0].get_textpage().get_text_range().strip()
    assert normalize("NFD", found) == normalize("NFD", expected)  # it swaps two marks on a letter
    program("qpdf --check a.pdf")


def test_the_layer_is_invisible_and_small(program):
    texts = ["".join(chr(97 + n % 26) for n in row) for row in noise(500, 5)]
    places = [(60 + n % 10 * 110 + n * 7 % 9, 40 + n // 10 * 30) for n in range(500)]
    words = [
        Word(t, (x, y), (x + 80 + y % 7, y), 16, 4) for t, (x, y) in zip(texts, places, strict=True)
    ]
    blank = impro.Image(np.full((1600, 1200), 255, np.uint8))
    impro.write(blank, "a.pdf"), impro.write(blank.with_words(words), "b.pdf")
    assert Path("b.pdf").stat().st_size - Path("a.pdf").stat().st_size < 15 * len(words)
    assert text_of(program) == texts
    assert program("pdftoppm -r 40 a.pdf") == program("pdftoppm -r 40 b.pdf")


@pytest.mark.parametrize("make", [document, searchable_scan])
@pytest.mark.parametrize(
    "entries", [{}, {"Rotate": 90}, {"Rotate": 180, "CropBox": [10, 20, 290, 190]}]
)
def test_a_word_stays_where_it_was(cli, program, make, entries):
    make(**entries)
    cli("read a.pdf then gray then threshold 60% then stack then write b.pdf")
    old, new = boxes(program, "a.pdf"), boxes(program, "b.pdf")
    assert sorted(new) == sorted(TEXT)
    assert max(np.abs(old[word] - new[word]).max() for word in TEXT) < 4


@pytest.mark.parametrize("make", [document, searchable_scan])
@pytest.mark.parametrize(
    "steps", ["rotate 7", "rotate 130", "rotate 270 then pad 30", "resize 500x500 then rotate -2"]
)
def test_a_selection_covers_the_words_ink(cli, program, make, steps):
    make()
    steps = re.sub(r"((?:rotate|pad) \S+)", r"\1 --color white", steps)
    cli(f"read a.pdf then {steps} then write c.pdf --paper a5")
    cli("read c.pdf then gray then write b.pdf")
    assert sorted(text_of(program)) == sorted(TEXT)
    with pdfium.PdfDocument("b.pdf") as pdf:
        page = pdf[0]
        ink, text = np.asarray(page.render(2).to_pil().convert("L")) < 128, page.get_textpage()
        marked = np.zeros_like(ink)
        for index, character in enumerate(text.get_text_range()):
            left, bottom, right, top = (round(2 * side) for side in text.get_charbox(index))
            place = np.s_[len(ink) - top : len(ink) - bottom, left:right]
            marked[place] = True
            assert character.isspace() or ink[place].any()
    assert marked[ink].mean() > 0.97


@pytest.mark.parametrize(
    "how",
    [
        {"marks": LINES + BOX},
        {"marks": LINES + b"1 g" + BOX},
        {"marks": LINES + BOX + LABEL},
        {"marks": LINES + b"120 105 9 18 re f"},
        {"marks": LINES + b"18 w 100 114 m 146 114 l S"},
        {"marks": BOX + LINES},
        {"marks": b"0 0 100 200 re W n " + LINES},
        {"marks": LINES.replace(b"(secret)", b"1 g (secret)")},
        {"marks": LINES.replace(b"(secret)", b"3 Tr (secret)")},
        {"marks": LINES.replace(b"(secret) Tj", b"/OC /Off BDC (secret) Tj EMC") + LABEL[4:]},
        {"CropBox": [0, 0, 110, 200]},
        {"Annots": [Dictionary(Subtype=Name.Square, Rect=[99, 104, 147, 124], IC=[0, 0, 0])]},
        {"marks": LINES + b"46 0 0 18 100 105 cm /Scan Do", "scan": noise(9, 20)},
    ],
)
def test_what_a_page_hides_is_not_in_the_layer(cli, program, how):
    document(**how)
    assert "some searchable text dropped" in cli("read a.pdf then gray then write b.pdf").err
    assert [word for word in text_of(program) if word != "GONE"] == TEXT[:-1]


@pytest.mark.parametrize(
    ("painted", "marks"),
    [
        (BOX, SCAN + b"3 Tr " + LINES),
        (b"1 g" + BOX, SCAN + b"3 Tr " + LINES),
        (b"118 105 20 18 re f", SCAN + b"3 Tr " + LINES),
        (BOX, LINES + SCAN),
        (b"", SCAN + b"3 Tr " + LINES + b"0 Tr" + BOX + LABEL),
    ],
)
def test_nor_is_what_was_blacked_out_of_a_scan(cli, program, painted, marks):
    document(marks, printed(LINES + painted))
    cli("read a.pdf then gray then write b.pdf")
    assert [word for word in text_of(program) if word != "GONE"] == TEXT[:-1]


@pytest.mark.parametrize("cover", ["photo", "other page"])
def test_nor_is_text_under_a_picture_of_something_else(cli, program, cover):
    other = LINES.replace(b"30 150", b"20 143").replace(b"-40", b"-26")
    document(LINES + SCAN, noise(600, 900) if cover == "photo" else printed(other))
    cli("read a.pdf then gray then write b.pdf")
    assert not text_of(program)


@pytest.mark.parametrize("is_scan", [False, True])
def test_a_highlight_or_a_rule_hides_nothing(cli, program, is_scan):
    over = b"30 114 m 150 114 l S /Half gs 1 1 0 rg" + BOX
    document(SCAN + b"3 Tr " + LINES + over, printed()) if is_scan else document(LINES + over)
    assert "searchable text" not in cli("read a.pdf then gray then write b.pdf").err
    assert text_of(program) == TEXT


def test_a_word_that_fades_goes(cli, program):
    document(LINES.replace(b"(secret)", b"0.7 g (secret)"))
    assert "no longer show" in cli("read a.pdf then threshold 60% then write b.pdf").err
    assert text_of(program) == TEXT[:-1]


@pytest.mark.parametrize("steps", ["threshold 60%", "strip", "rotate 90 then stack --by file"])
def test_a_scan_that_keeps_its_text_may_replace_its_file(cli, program, steps):
    searchable_scan()
    assert not cli(f"read a.pdf then {steps} then write a.pdf --overwrite").err
    assert text_of(program, "a.pdf") == TEXT


@pytest.mark.parametrize(
    "rest",
    [
        "blur 3 then write b.pdf",
        "write b.png",
        "write out/ --format tiff",
        "montage then write b.pdf",
    ],
)
def test_a_loss_is_told(cli, rest):
    searchable_scan()
    assert "searchable text dropped" in cli(f"read a.pdf then {rest}").err


def test_words_are_read_only_for_what_can_use_them(cli, monkeypatch):
    searchable_scan()
    source = "@operator(reads_words=True)\ndef say(image: Image) -> dict:\n"
    option = plugin("p.py", source + "    return {'text': image.metadata.words.text}")
    assert (
        cli(f"read a.pdf then say --json {option}").rows[0]["text"]
        == "Dear Ann\nthe code is secret"
    )
    monkeypatch.setattr("impro_formats.pdf.words.list_glyphs", None)
    for rest in ("flip then stats", "flip then stack then write b.tif", "write b.pdf"):
        cli(f"read a.pdf then {rest}")


def test_a_jpeg_keeps_its_coding_under_its_words(program):
    PIL.Image.fromarray(printed()).save("a.jpg")
    impro.write(impro.read("a.jpg").with_words([Word("Dear", (90, 150), (180, 150), 30)]), "b.pdf")
    assert Path("a.jpg").read_bytes()[-999:] in Path("b.pdf").read_bytes()
    assert text_of(program) == ["Dear"]
