"""Words follow the geometry, and none stays that the picture no longer shows."""

import pickle

import numpy as np
import pytest

import impro
from impro import Word, Words

ONE, TWO = Word("one", (40, 60), (100, 60), 16, 4), Word("two", (200, 150), (260, 150), 16, 4, "\n")


def sheet():
    """Each word is a bar of its own grey, which tells where it went."""
    pixels = np.zeros((200, 300), np.uint8)
    pixels[44:64, 40:100], pixels[134:154, 200:260] = 100, 200
    return impro.Image(pixels).with_words([ONE, TWO])


def after(line):
    return impro.Pipeline.parse(line)(sheet())


def corners(word):
    start, end = complex(*word.start), complex(*word.end)
    up = (end - start) / abs(end - start) * -1j
    points = [at + up * side for at in (start, end) for side in (word.ascent, -word.descent)]
    return np.array([(point.real, point.imag) for point in points])


@pytest.mark.parametrize(
    "line",
    [
        *("rotate 90", "rotate 180", "rotate 33", "rotate -4 --keep-size", "flip", "transpose"),
        *("flip vertical", "crop 250x150 --at 20,30", "pad 9", "pad 9 --color blue", "trim"),
        *("shift 7,-9", "resize 50%", "resize 400x120", "resize 199x300 --fit pad then rotate 90"),
        *("warp 1,0,0;0,1,0;0.0002,0,1", "rotate 20 --color transparent"),
    ],
)
def test_a_word_stays_on_its_pixels(line):
    image = after(line)
    assert image.metadata.words.text == "one two"
    red = np.atleast_3d(image.pixels)[..., 0].astype(int)
    for word, level in zip(image.metadata.words, (100, 200), strict=True):
        near = abs(red - level) < 3
        y, x = np.nonzero(near & np.roll(near, 1, 0) & np.roll(near, 1, 1) & np.roll(near, -1, 0))
        found = np.array([[x.min(), y.min()], [x.max(), y.max()]])
        expected = [corners(word).min(axis=0), corners(word).max(axis=0)]
        assert np.abs(found - expected).max() < 5


@pytest.mark.parametrize(
    "line",
    [
        *("gray", "rgb", "threshold 20%", "levels 0 200", "normalize", "sharpen", "invert"),
        *(
            "depth 16",
            "median 3",
            "open 2",
            "add 9",
            "clahe",
            "strip",
            "keep a then blur 9 then use a",
        ),
    ],
)
def test_a_step_that_leaves_print_legible_keeps_them(line):
    words = after(line).metadata.words
    assert (list(words), words.is_complete) == ([ONE, TWO], True)


@pytest.mark.parametrize(
    ("line", "left", "is_complete"),
    [
        ("crop 150x200 --at 0,0", "one", True),
        ("crop 240x200 --at 0,0", "one", True),
        ("crop 300x140 --at 0,58", "two", True),
        ("shift 80,0", "one", True),
        ("keep a then crop 9x9 then keep b then use a then overlay b --at 60,50", "two", True),
        ("text X --at 60,45 --size 20", "two", False),
        ("text X --at 60,45 --size 20 --opacity 0.3", "one two", True),
        *((line, "", False) for line in ("blur 4", "median 9", "erode 7", "noise 50%", "sobel")),
        *((line, "", False) for line in ("keep a then mask a", "shift 5,5 --wrap")),
        ("resize 20% then resize 500%", "", False),
        ("resize 10x2000", "", False),
    ],
)
def test_a_word_that_is_cut_or_hidden_goes(line, left, is_complete):
    words = after(line).metadata.words
    assert (words.text, words.is_complete) == (left, is_complete)


def test_each_tile_has_its_own():
    tiles = impro.Pipeline.parse("tiles 150x200").run(sheet())
    assert [tile.image.metadata.words.text for tile in tiles] == ["one", "two"]


def test_a_word_without_text_or_area_is_left_out_but_not_its_line_end():
    nothing = [ONE._replace(text=" "), ONE._replace(end=ONE.start), ONE._replace(ascent=np.nan)]
    words = Words([ONE, *nothing, TWO._replace(text=""), TWO])
    assert (words.text, len(words), words[-1]) == ("one\ntwo", 2, TWO)
    assert not impro.Pipeline.parse("flip")(sheet().with_words([])).metadata.words


def test_words_are_found_once_and_only_when_they_are_looked_at():
    calls = []
    words = Words.later(lambda: calls.append(1) or Words([ONE]))
    image = impro.Pipeline.parse("flip then gray then flip")(sheet().with_words(words))
    assert list(pickle.loads(pickle.dumps(image)).metadata.words) == list(words) == [ONE]
    assert calls == [1]


@pytest.mark.parametrize("paint", [0, 128, 255])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_word_shows_where_ink_and_paper_alternate(paint, dtype):
    pixels = np.full((200, 300), 255, np.uint8)
    pixels[48:60, 40:100:7] = pixels[138:150, 200:260:7] = 225
    assert Words([ONE, TWO]).shown_in(pixels.astype(dtype)).text == "one two"
    pixels[136:153, 199:261] = paint
    assert Words([ONE, TWO]).shown_in(pixels.astype(dtype)).text == "one"
