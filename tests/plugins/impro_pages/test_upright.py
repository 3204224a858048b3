"""`upright`, on drawn pages whose turn is known."""

import textwrap

import numpy as np
import PIL.Image
import pytest
from PIL import ImageDraw
from skimage import data

from impro import Image, Resolution, Word, Words, kit
from impro_ops.geometry.rotating import rotate
from impro_pages import upright
from kit import load, save, strips_of

ENGLISH = (
    "The ferry left the harbour shortly after eight, with forty passengers and a load of timber. "
    "By noon the wind had turned, and the captain thought it better to wait behind the island. "
)
RUSSIAN = "Паром вышел из гавани утром, но к полудню ветер переменился, и капитан решил ждать. "
GREEK = (
    "Έφυγε νωρίς από το λιμάνι, όμως το μεσημέρι άλλαξε άνεμος και περιμέναμε στο νησί. "
    "Την επόμενη ημέρα βρήκαμε τους ψαράδες στην πλατεία, και μας έδειξαν τον δρόμο προς την πόλη. "
)
FIGURES = "12.47 3,905.12 27/04/1975 $64.20 731 52% 14:37 "


def draw_page(text=ENGLISH, size=20, lines=14):
    page = PIL.Image.new("L", (size * 34, size * 24), 255)
    words = np.random.default_rng(0).choice(text.split(), 200)
    wrapped = "\n".join(textwrap.wrap(" ".join(words), 46)[:lines])
    ImageDraw.Draw(page).text((size * 2, size * 2), wrapped, 0, kit.open_font(None, size))
    return np.asarray(page)


def photograph(page):
    crooked = np.asarray(PIL.Image.fromarray(page).rotate(6, PIL.Image.BICUBIC, fillcolor=255))
    light = np.linspace(0.3, 0.9, page.shape[1])
    grain = np.random.default_rng(0).normal(0, 3, page.shape)
    return ((crooked * 0.7 + 60) * light + grain).astype(np.uint8)


PAGES = {
    "english": draw_page,
    "capitals": lambda: draw_page(ENGLISH.upper()),
    "russian": lambda: draw_page(RUSSIAN),
    "greek": lambda: draw_page(GREEK),
    "figures": lambda: draw_page(FIGURES),
    "small": lambda: draw_page(size=11),
    "large": lambda: draw_page(size=90),
    "two lines": lambda: draw_page(lines=2),
    "white on black": lambda: 255 - draw_page(),
    "photographed": lambda: photograph(draw_page()),
}


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("kind", PAGES)
def test_a_page_is_turned_back(kind, quarters, caplog):
    page = PAGES[kind]()
    turned, fields = upright(np.rot90(page, quarters))
    assert fields["turn"] == 90 * quarters
    assert np.array_equal(turned, page)
    assert not caplog.text


@pytest.mark.parametrize(
    "convert",
    [
        lambda page: Image(page > 128),
        lambda page: Image(page * np.uint16(16)),
        lambda page: Image(page / 255, 1),
        lambda page: Image(np.where(page == 255, np.nan, page * 1e-3)),
        lambda page: Image(np.dstack([page, page, page // 2])),
        lambda page: Image(np.dstack([0 * page] * 3 + [255 - page])),
    ],
)
def test_every_sample_type_keeps_its_samples(convert):
    turned, _ = upright(convert(np.rot90(draw_page())))
    assert np.array_equal(turned, convert(draw_page()), equal_nan=True)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_fax_keeps_its_paper_size_and_its_words_as_under_rotate(quarters):
    lying = np.rot90(draw_page(size=28), quarters)
    fax = Image(lying[::2] > 128).with_metadata(resolution=Resolution(204, 98))
    fax = fax.with_words(Words([Word("ferry", (30, 40), (90, 40), 9)]))
    with strips_of(4000):
        turned, expected = upright(fax)[0], rotate(fax, 90 * quarters)
        assert np.array_equal(turned, expected)
    assert turned.metadata.resolution == expected.metadata.resolution
    assert list(turned.metadata.words) == list(expected.metadata.words)


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("picture", [data.page()[:20, :60], data.clock(), data.checkerboard()])
def test_a_picture_with_little_or_no_text_is_left_with_a_note(picture, quarters, caplog):
    lying = np.rot90(picture, quarters)
    assert np.array_equal(upright(lying)[0], lying)
    assert "which way is up" in caplog.text


@pytest.mark.parametrize("ornament", "♥☎⚑✂")
def test_a_repeated_ornament_does_not_turn_a_page(ornament):
    assert upright(draw_page(ornament * 46))[1]["turn"] == 0


def test_a_page_whose_halves_disagree_is_left_with_a_note(caplog):
    page = np.vstack([np.rot90(draw_page(), 2), draw_page()])
    assert upright(page)[1]["turn"] == 0
    assert "which way is up" in caplog.text


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 700)])
def test_a_blank_page_is_left_in_silence(shape, caplog):
    page = photograph(np.full(shape, 255, np.uint8))
    page[shape[0] // 2, shape[1] // 2] = 0 if min(shape) > 9 else page[0, shape[1] // 2]
    assert np.array_equal(upright(page)[0], page)
    assert not caplog.text


def test_the_note_names_the_file(cli):
    save("in/letter.png", np.rot90(draw_page(), 3))
    save("in/photo.png", data.camera())
    finished = cli("read in/ then upright then write out/")
    assert "photo.png" in finished.err
    assert "letter.png" not in finished.err
    assert np.array_equal(load("out/letter.png"), draw_page())
