"""From the glyphs of a page to the words of its picture."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from unicodedata import east_asian_width

import numpy as np

from impro import Array, Size, Word, Words
from impro_formats.pdf import placement
from impro_formats.pdf.glyphs import Glyph, list_glyphs

_LOWEST_WORD = 3  # in pixels, below which the picture cannot show one
# In font sizes:
_TALLEST_CELL = 1.5  # mathematical fonts claim far more
_USUAL_SIDES = -0.25, 0.8


class _Extent(NamedTuple):
    """Where a glyph's cell lies from some origin: along its baseline, and across it."""

    start: float
    end: float
    bottom: float
    top: float


def read_scan(page: Any, bounds: Sequence[float], pixels: Array) -> Words:
    """The words of the invisible text over a page's only picture, which has these bounds."""
    glyphs = list_glyphs(page)
    size = Size(*pixels.shape[1::-1])
    return _assemble(page, glyphs, [False] * len(glyphs), bounds, size).shown_in(pixels)


def read_drawn(page: Any, size: Size) -> tuple[Words, bool]:
    """The words that a page shows, and whether they must yet be sought in its pixels."""
    from impro_formats.pdf.visibility import find_hidden

    if not (glyphs := list_glyphs(page)):
        return Words(), False
    are_hidden, has_scan = find_hidden(page, glyphs)
    return _assemble(page, glyphs, are_hidden.tolist(), page.get_bbox(), size), has_scan


def _assemble(
    page: Any, glyphs: list[Glyph], are_hidden: list[bool], bounds: Sequence[float], size: Size
) -> Words:
    """The words within some bounds, on a picture of those. One hidden letter hides a word."""
    to_pixels = placement.map_to_pixels(page, bounds, size)
    lowest = _LOWEST_WORD / np.abs(to_pixels[:2, :2]).max()
    words, is_complete = [], True
    for start, stop in _split_into_words(glyphs):
        own, flags = glyphs[start:stop], are_hidden[start:stop]
        is_downwards = any(
            _stands_below(*glyphs[n : n + 2])
            for n in (start - 1, start)
            if 0 <= n < len(glyphs) - 1
        )
        word = _make_word(own, is_downwards and len(own) == 1)
        letters = [flag for glyph, flag in zip(own, flags, strict=True) if glyph.text.isalnum()]
        is_shown = not (any(letters) or all(flags)) and all(_lies_in(g, bounds) for g in own)
        if not is_shown or abs(word.ascent + word.descent) < lowest:
            word, is_complete = word._replace(text=""), False  # its separator still counts
        words.append(word)
    return Words(words, is_complete).transform(to_pixels @ np.diag([1, -1, 1]))


def _split_into_words(glyphs: list[Glyph]) -> Iterator[tuple[int, int]]:
    """Each word's first glyph and the one after its last. In CJK, every character is a word."""
    start = 0
    for stop, glyph in enumerate(glyphs, start=1):
        if glyph.separator or stop == len(glyphs) or not _are_joined(glyph, glyphs[stop]):
            yield start, stop
            start = stop


def _are_joined(one: Glyph, other: Glyph) -> bool:
    if _is_wide(one) or _is_wide(other) or abs(one.along - other.along) > 0.3:
        return False
    height = max(abs(one.size), abs(other.size), *(_measure_shorter_side(g) for g in (one, other)))
    return abs(((other.origin - one.origin) / one.along).imag) < 0.8 * height


def _measure_shorter_side(glyph: Glyph) -> float:
    left, bottom, right, top = glyph.cell
    return min(right - left, top - bottom)


def _is_wide(glyph: Glyph) -> bool:
    return east_asian_width(glyph.text[0]) in "WF"


def _stands_below(one: Glyph, other: Glyph) -> bool:
    """Whether a glyph follows another in a column that is written downwards."""
    if one.separator or not (_is_wide(one) and one.size):
        return False
    step = (other.origin - one.origin) / one.along / one.size
    return abs(step.real) < 0.3 and -1.6 < step.imag < -0.5


def _lies_in(glyph: Glyph, bounds: Sequence[float]) -> bool:
    left, bottom, right, top = glyph.cell
    x, y = (left + right) / 2, (bottom + top) / 2
    return bounds[0] <= x <= bounds[2] and bounds[1] <= y <= bounds[3]


def _make_word(glyphs: list[Glyph], is_downwards: bool) -> Word:
    """A word in the page's units, but with y downwards as in a picture."""
    origin, along, size = glyphs[0].origin, glyphs[0].along, glyphs[0].size
    starts, ends, bottoms, tops = zip(*(_measure(glyph, origin) for glyph in glyphs), strict=True)
    first, last = complex(min(starts)), complex(max(ends))
    ascent, descent = (max(tops), -min(bottoms)) if size > 0 else (min(bottoms), -max(tops))
    if is_downwards:
        middle, reach = (first + last + 1j * (ascent - descent)) / 2, size / 2
        first, last, ascent, descent = middle + 1j * reach, middle - 1j * reach, reach, reach
    start, end = (origin + point * along for point in (first, last))
    text, separator = "".join(glyph.text for glyph in glyphs), glyphs[-1].separator
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    places = (start.real, -start.imag), (end.real, -end.imag)
    return Word(text, *places, ascent, descent, separator)


def _measure(glyph: Glyph, origin: complex) -> _Extent:
    """PDFium gives an upright box around a turned cell. Its middle and its size tell the cell's."""
    left, bottom, right, top = glyph.cell
    cos, sin = abs(glyph.along.real), abs(glyph.along.imag)
    middle = (complex(left + right, bottom + top) / 2 - glyph.origin) / glyph.along
    if min(cos, sin) < 1e-3:
        width = right - left if cos > sin else top - bottom
    else:
        width = 2 * abs(middle.real)
    height = abs((right - left + top - bottom) / (cos + sin) - width)
    below, above = middle.imag - height / 2, middle.imag + height / 2
    inked = (glyph.ink[3] - glyph.ink[1]) * cos + (glyph.ink[2] - glyph.ink[0]) * sin
    if inked < _TALLEST_CELL * abs(glyph.size) < height:
        below, above = sorted(side * glyph.size for side in _USUAL_SIDES)
    shift = (glyph.origin - origin) / glyph.along
    start = shift.real + middle.real - width / 2
    return _Extent(start, start + width, shift.imag + below, shift.imag + above)
