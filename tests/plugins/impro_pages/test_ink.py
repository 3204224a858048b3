import cv2
import numpy as np
import pytest
from sklearn.metrics import f1_score

from impro import Image, Metadata, Resolution, Word, Words
from impro_pages import ink
from impro_pages.binarization import levels
from printed import FONTS, LINES, print_page

PRINT, BOXES = print_page()
COVER = 1 - PRINT / 255
Y, X = np.indices(PRINT.shape)


def scan(page, noise=0.008):
    grain = np.random.default_rng(0).normal(0, noise, page.shape)
    return np.uint8(np.clip(cv2.GaussianBlur(page, None, 0.7) + grain, 0, 1) * 255)


def find_ink(pixels):
    return ink(Image(pixels)).pixels == 0


def score(pixels, cover=COVER):
    return f1_score((cover > 0.45).ravel(), find_ink(pixels).ravel())


BACK = cv2.GaussianBlur(np.roll(COVER, 30, axis=0)[:, ::-1], None, 2)
WORN = {
    "faint": 0.9 * (1 - 0.15 * COVER),
    "faint beside dark": 0.9 * (1 - np.where(Y < 190, 0.9, 0.25) * COVER),
    "fading light": (0.25 + 0.7 * X / 1100) * (1 - 0.8 * COVER),
    "hard shadow": np.clip((X + Y - 700) / 20, 0.4, 0.9) * (1 - 0.8 * COVER),
    "stain": (0.9 - 0.35 * np.exp(-((np.hypot(X - 500, Y - 220) / 90) ** 4))) * (1 - 0.8 * COVER),
    "showing through": 0.9 * (1 - 0.3 * BACK) * (1 - 0.8 * COVER),
    "scanner's border": np.where((X < 25 + Y / 40) | (Y > 560), 0.04, 0.9 * (1 - 0.8 * COVER)),
    "binding": np.where(abs(X - 1030) < 22, 0.15, 0.9 * (1 - 0.8 * COVER)),
    "negative": 0.1 + 0.8 * COVER,
}


@pytest.mark.parametrize("wear", WORN)
def test_the_print_is_found_on_a_worn_page(wear):
    assert score(scan(WORN[wear])) > 0.88


def test_a_blank_page_stays_blank():
    assert not find_ink(scan(0.5 + 0.4 * X / 1100, noise=0.015)).any()


@pytest.mark.parametrize("level", [0, 0.2, 0.45])
@pytest.mark.parametrize("shape", [(24, 800), (60, 60), (180, 700)])
def test_a_solid_area_stays_solid(level, shape):
    page, box = 0.9 * (1 - COVER), np.s_[370 : 370 + shape[0], 150 : 150 + shape[1]]
    page[box] = level
    assert find_ink(scan(page))[box].mean() > 0.97


@pytest.mark.parametrize("level", [0, 0.5])
@pytest.mark.parametrize("width", [2, 6, 14])
def test_a_rule_far_from_any_text_stays(level, width):
    page, rule = 0.9 * (1 - COVER), np.s_[480 : 480 + width, 50:1050]
    page[rule] = level
    assert find_ink(scan(page))[rule].mean() > 0.95


def test_a_bubble_filled_in_pencil_is_black_and_an_empty_one_is_not():
    page = 0.9 * (1 - COVER)
    cv2.circle(page, (300, 450), 25, 0.6, cv2.FILLED)
    for x in (300, 400):
        cv2.circle(page, (x, 450), 25, 0.3, 2)
    found = find_ink(scan(page, noise=0.02))[435:465]
    assert (found[:, 285:315].mean(), found[:, 385:415].mean()) == (1, 0)


@pytest.mark.parametrize("tint", [0.3, 0.55, 0.8])
def test_black_print_on_a_tinted_label_is_read_off_it(tint):
    page = np.full(PRINT.shape, 0.95)
    page[65:125, 55:900] = tint
    assert score(scan(page * (1 - COVER))) > 0.85


@pytest.mark.parametrize("tint", [0.5, 0.7])
def test_a_figure_in_a_small_tinted_cell_stays_legible(tint):
    figure, page = 1 - print_page(["7"])[0] / 255, np.full(PRINT.shape, 0.95)
    page[62:126, 52:116] = tint
    within = np.s_[66:122, 56:112]
    found = find_ink(scan(page * (1 - figure)))[within]
    assert f1_score((figure[within] > 0.45).ravel(), found.ravel()) > 0.85


def test_a_page_out_of_focus_keeps_its_print():
    found = find_ink(scan(cv2.GaussianBlur(0.9 * (1 - 0.4 * COVER), None, 2)))
    assert found[COVER > 0.9].mean() > 0.9
    assert found.mean() < 2.5 * COVER.mean()


def test_large_bold_type_is_not_hollow():
    bold, _ = print_page(["BOLD"], 400, FONTS / "DejaVuSans-Bold.ttf", (1500, 2400))
    assert score(scan(0.1 + 0.8 * bold / 255), 1 - bold / 255) > 0.98


def test_a_banner_keeps_its_white_lettering():
    cover = COVER.copy()
    cover[:135] = 1 - cover[:135]
    assert score(scan(0.95 - 0.85 * cover), cover) > 0.95


def test_the_box_among_bold_type(cli, data):
    source = data / "faults" / "box.png"
    cli(f"read {source} then ink then write a.png")
    before, after = cv2.imread(source, 0), cv2.imread("a.png", 0)
    assert np.mean(after[before < 60] == 0) > 0.995
    assert np.mean(after[before > 220] == 255) > 0.995


@pytest.mark.parametrize("kind", ["rgb", "16 bits", "12 bits in 16", "plain floats", "clear paper"])
def test_each_sample_type_gives_the_same_ink(kind):
    page = scan(1 - 0.8 * COVER, noise=0)
    pixels = {
        "rgb": np.dstack([page] * 3),
        "16 bits": page * np.uint16(257),
        "12 bits in 16": page * np.uint16(16),
        "plain floats": page * np.float32(7),
        "clear paper": np.dstack([page * 0, ~page]),
    }[kind]
    assert np.mean(find_ink(pixels) != find_ink(page)) < 1e-3


def test_black_and_white_stays_as_it_is():
    page = np.where((PRINT < 128) | (X < 30), 0, 255).astype(np.uint8)
    assert np.array_equal(ink(Image(page)).pixels, page)


def test_bands_leave_no_seam(monkeypatch):
    page = scan(np.tile(WORN["showing through"], (2, 1)))
    monkeypatch.setattr(levels, "_BAND_PIXELS", 10 * page.size)
    whole = find_ink(page)
    monkeypatch.setattr(levels, "_BAND_PIXELS", 1)
    assert np.mean(find_ink(page) != whole) < 0.01 * whole.mean()


def test_words_and_resolution_stay():
    words, resolution = Words([Word(LINES[0], (72, 108), (900, 108), 30)]), Resolution(204, 98)
    result = ink(Image(PRINT, metadata=Metadata(resolution=resolution)).with_words(words))
    assert (result.metadata.words, result.metadata.resolution) == (words, resolution)
