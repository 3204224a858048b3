"""The characters of a page's text, and where PDFium places them."""

import ctypes
import math
from contextlib import closing
from typing import Any, Literal, NamedTuple

import pypdfium2.raw as api

_HYPHEN_AT_LINE_END = (2, 0xFFFE)


class Glyph(NamedTuple):
    """One character or ligature. Points are complex numbers in the page's own units, y upwards.

    Attributes:
        owner: The address of the text object that draws it.
        along: The direction of its baseline.
        size: Its font's size on the page. In a mirror image this is negative.
        cell: The left, bottom, right and top of the room that it takes in its line.
        ink: Those of its outline.
        separator: What follows it.
    """

    text: str
    owner: int
    origin: complex
    along: complex
    size: float
    cell: tuple[float, ...]
    ink: tuple[float, ...]
    separator: Literal["", " ", "\n"] = ""


def get_address(handle: Any) -> int:
    return ctypes.cast(handle, ctypes.c_void_p).value or 0


def list_glyphs(page: Any) -> list[Glyph]:
    """A page's glyphs in reading order, whether they show or not."""
    glyphs: list[Glyph] = []
    with closing(page.get_textpage()) as text_page:
        for index in range(text_page.count_chars()):
            code = api.FPDFText_GetUnicode(text_page.raw, index)
            text = "-" if code in _HYPHEN_AT_LINE_END else chr(code if code < 0x110000 else 0xFFFD)
            last = glyphs[-1] if glyphs else None
            if text.isspace() or text < " ":
                if last and last.separator != "\n" and text.isspace():
                    glyphs[-1] = last._replace(separator="\n" if text in "\r\n" else " ")
            elif glyph := _read_glyph(text_page.raw, index, text):
                glyph = glyph._replace(separator="\n") if code in _HYPHEN_AT_LINE_END else glyph
                if last and not last.separator and last[1:3] == glyph[1:3]:  # owner and origin
                    glyph = _join(glyphs.pop(), glyph)
                glyphs.append(glyph)
    return glyphs


def _read_glyph(text_page: Any, index: int, text: str) -> Glyph | None:
    matrix, cell = api.FS_MATRIX(), api.FS_RECTF()
    x, y, left, right, bottom, top = (ctypes.c_double() for _ in range(6))
    api.FPDFText_GetMatrix(text_page, index, matrix)
    api.FPDFText_GetCharOrigin(text_page, index, x, y)
    api.FPDFText_GetLooseCharBox(text_page, index, cell)
    api.FPDFText_GetCharBox(text_page, index, left, right, bottom, top)
    font_size = api.FPDFText_GetFontSize(text_page, index)
    along, up = complex(matrix.a, matrix.b) * font_size, complex(matrix.c, matrix.d) * font_size
    room, ink = (cell.left, cell.bottom, cell.right, cell.top), (left, bottom, right, top)
    outline = tuple(side.value for side in ink)
    if not (along and math.isfinite(abs(along) + abs(up) + sum(room) + sum(outline))):
        return None
    along /= abs(along)
    owner = get_address(api.FPDFText_GetTextObject(text_page, index))
    return Glyph(text, owner, complex(x.value, y.value), along, (up / along).imag, room, outline)


def _join(first: Glyph, second: Glyph) -> Glyph:
    """Characters at one place: a ligature, a surrogate pair, or a span with a text of its own."""
    text = (first.text + second.text).encode("utf-16", "surrogatepass")
    return second._replace(
        text=text.decode("utf-16", "surrogatepass"),
        cell=_unite(first.cell, second.cell),
        ink=_unite(first.ink, second.ink),
    )


def _unite(one: tuple[float, ...], other: tuple[float, ...]) -> tuple[float, ...]:
    return (*map(min, one[:2], other[:2]), *map(max, one[2:], other[2:]))
