"""The invisible text that is laid over a page's picture, so that it can be searched and selected.

Viewers rebuild words and lines from the places of glyphs. So the words of a line get one direction
and one size, and leave a gap just where the text has a space. Points are complex numbers here, with
y upwards, so that dividing by a direction turns them into a line's own axes.
"""

from collections.abc import Iterator
from statistics import median_high
from typing import NamedTuple

import numpy as np

from impro import Array, Word, Words
from impro_formats.pdf import bidi
from impro_formats.pdf.glyphless import DESCENT, SPACE_WIDTH, WIDTH, GlyphlessFont, to_hex

FONT_NAME = "Words"
_UNITS_PER_HEIGHT = 40  # of a usual word. Places are whole numbers of these, which packs well.
# In heights of a word:
_LEVEL_RISE = 0.15  # along a word that is still laid level
_LEAST_STEP = 0.08  # up or down, that is worth following
_MOST_STRAY = 0.6  # from the line of the word before
_WIDEST_JOINED_GAP = 1.5
_TALLEST_IN_LINE = 1.7  # beside the median. A taller word, such as an initial, has its own size.


class _Word(NamedTuple):
    text: str
    start: complex
    end: complex
    ascent: float
    descent: float
    separator: str

    @property
    def height(self) -> float:
        return abs(self.ascent + self.descent)


def lay_out(words: Words, to_page: Array, font: GlyphlessFont) -> bytes:
    """The instructions for a picture's words. ``to_page`` maps its pixels to the page's points."""
    on_page = list(words.transform(np.diag([1, -1, 1]) @ to_page))
    if not on_page:
        return b""
    unit = float(
        f"{median_high(abs(w.ascent + w.descent) for w in on_page) / _UNITS_PER_HEIGHT:.2g}"
    )
    lines = _split_into_lines([_to_units(word, unit) for word in on_page])
    shown = (instruction for line in lines for instruction in _show_line(line, font))
    scale = np.format_float_positional(unit).encode()
    return b"\n".join([b"q %b 0 0 %b 0 0 cm BT 3 Tr" % (scale, scale), *shown, b"ET Q"])


def _to_units(word: Word, unit: float) -> _Word:
    start, end = (complex(x, -y) / unit for x, y in (word.start, word.end))
    return _Word(word.text, start, end, word.ascent / unit, word.descent / unit, word.separator)


def _split_into_lines(words: list[_Word]) -> Iterator[list[_Word]]:
    line: list[_Word] = []
    for word in words:
        if line and not _continues(line[-1], word):
            yield line
            line = []
        line.append(word)
    yield line


def _continues(last: _Word, word: _Word) -> bool:
    """Whether a word stands on the line of the one before it, and the same way up."""
    own, other = word.end - word.start, last.end - last.start
    is_alike = (own / other).real > 0 and (word.ascent > -word.descent) == (
        last.ascent > -last.descent
    )
    along = (own + other) / (abs(own + other) or 1)
    if last.separator == "\n" or not is_alike:
        return False
    strays = (abs((way / along).imag) for way in (own, word.start - last.end))
    return max(strays) < _MOST_STRAY * max(word.height, last.height)


def _show_line(line: list[_Word], font: GlyphlessFont) -> Iterator[bytes]:
    tallest = _TALLEST_IN_LINE * median_high(word.height for word in line)
    usual = [word for word in line if word.height <= tallest]
    side = 1 if line[0].ascent > -line[0].descent else -1
    ascent, descent = max(side * w.ascent for w in usual), max(side * w.descent for w in usual)
    along, is_slanted = _find_direction(line, ascent + descent)
    # From here on, each word is in the line's axes, and its letters stand upright in them.
    line = _to_visual_order([_turn(word, along, side) for word in line])
    pen, last_size = None, 0
    for word, following in zip(line, [*line[1:], None], strict=True):
        above, below = (word.ascent, word.descent) if word.height > tallest else (ascent, descent)
        size = max(round(above + below), 1)
        level = (word.start + word.end).imag / 2 - below + DESCENT * size
        if size != last_size:
            yield b"/%b %d Tf" % (FONT_NAME.encode(), last_size := size)
        if pen is None:
            pen = complex(word.start.real, level)
            up, origin = 1j * side * along, complex(pen.real, side * pen.imag) * along
            axes = along.real, along.imag, up.real, up.imag
            move = " ".join(f"{n:.5f}".rstrip("0").rstrip(".") for n in axes).encode()
            move += b" %d %d Tm" % (round(origin.real), round(origin.imag))
        else:
            rise = round(level - pen.imag) if abs(level - pen.imag) > _LEAST_STEP * size else 0
            step = complex(round(word.start.real - pen.real), rise)
            pen, move = pen + step, b"%d %d Td" % (step.real, step.imag)
        length = _find_end(word, following, size) - pen.real
        stretch = max(100 * length / (len(word.text) * WIDTH * size), 1)
        digits = 0 if word.separator and len(word.text) < 12 else 1
        yield b"%b %.*f Tz%b" % (move, digits, stretch, _show_word(word, is_slanted, font))


def _find_direction(line: list[_Word], height: float) -> tuple[complex, bool]:
    """A line's direction, and whether that is slanted. A slight slant becomes steps."""
    ways = [word.end - word.start for word in line]
    along = sum(ways) or ways[0]
    along /= abs(along)
    level = max((1 + 0j, 1j, -1 + 0j, -1j), key=lambda quarter: (along / quarter).real)
    rise = abs((along / level).imag) * max(height, *map(abs, ways))
    return (along, True) if rise > _LEVEL_RISE * height else (level, False)


def _turn(word: _Word, along: complex, side: int) -> _Word:
    start, end = (complex(at.real, side * at.imag) for at in (word.start / along, word.end / along))
    return _Word(word.text, start, end, side * word.ascent, side * word.descent, word.separator)


def _to_visual_order(line: list[_Word]) -> list[_Word]:
    """A line's words and letters from the left, each word with the separator on its right."""
    text = "".join(word.text for word in line)
    if not bidi.has_right_to_left(text):
        return line
    is_reversed = bidi.is_right_to_left(text)
    order = sorted(range(len(line)), key=lambda index: line[index].start.real)
    words = []
    for index, following in zip(order, [*order[1:], None], strict=True):
        word, separator = line[index], "\n" if following is None else " "
        if following is not None and abs(following - index) == 1:
            separator = line[min(index, following)].separator
        if is_reversed or bidi.has_right_to_left(word.text):
            word = word._replace(text=bidi.to_visual_order(word.text))
        words.append(word._replace(separator=separator))
    return words


def _find_end(word: _Word, following: _Word | None, size: float) -> float:
    """Where a word's glyphs end: at the next word if no space parts them, and else short of it."""
    start, end = word.start.real, word.end.real
    if following is None or following.start.real <= start:
        return end
    limit = following.start.real
    if not word.separator:
        return limit if limit - end < _WIDEST_JOINED_GAP * size else end
    return min(end, max(limit - 1.5 * SPACE_WIDTH * size, (start + limit) / 2))


def _show_word(word: _Word, is_slanted: bool, font: GlyphlessFont) -> bytes:
    space = " " if word.separator == " " else ""
    # Poppler cuts a word wherever its baseline has risen by half a point, unless it is one span.
    # In a span, PDFium loses what lies beyond the BMP, and misplaces marks in right-to-left text.
    is_plain = max(word.text) <= "\uffff" and (
        word.text.isalpha() or not bidi.has_right_to_left(word.text)
    )
    if not (is_slanted and is_plain):
        return b"%bTj" % font.encode(word.text + space)
    span = b"/Span<</ActualText<feff%b>>>BDC" % to_hex(word.text).encode()
    return (
        span + b"%bTj EMC" % font.encode(word.text) + (font.encode(space) + b"Tj" if space else b"")
    )
