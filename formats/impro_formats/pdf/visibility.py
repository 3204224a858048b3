"""Which glyphs of a page its reader cannot see: under a box, clipped, white on white and so on.

A PDF has too many ways to hide text to list them. So the page is drawn with and without its text,
and a glyph shows where the two differ.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from ctypes import c_uint
from typing import Any

import cv2
import numpy as np
import pypdfium2.raw as api

from impro import Array
from impro_formats.pdf import placement
from impro_formats.pdf.glyphs import Glyph, get_address

_PIXELS_PER_POINT, _FEWEST_PIXELS, _MOST_PIXELS = 2, 5e5, 8e6
_LEAST_CONTRAST = 16  # of 255
_MOST_COVERED = 0.9  # of the middle of a glyph's cell
_ROUNDS = 8  # so many texts may lie over each other
# Parts of a box, as shares of it. A glyph that shows has ink in each, and one half covered has not.
_INKED_PARTS = (0, 0, 1, 0.5), (0, 0.5, 1, 1), (0.15, 0, 0.85, 1)
_MIDDLE = 0.1, 0.3, 0.9, 0.7
_BESIDE = (0, -0.15, 1, 0.05), (0, 0.95, 1, 1.15)
_FEWEST_EDGES = 0.1  # as a share of the pixels in print


def find_hidden(page: Any, glyphs: Sequence[Glyph]) -> tuple[Array, bool]:
    """Which glyphs are hidden, and whether any others only stand for print in a picture.

    That is so of the text that OCR lays over a scan, or under it. The page is left changed.
    """
    marks = placement.list_marks(page)
    texts = {get_address(m.raw): n for n, m in enumerate(marks) if m.type == api.FPDF_PAGEOBJ_TEXT}
    pictures = [n for n, mark in enumerate(marks) if placement.is_picture(mark)]
    scans = [n for n in pictures if placement.Placement(marks[n], page).fills_page]
    owners = np.array([texts.get(glyph.owner, -1) for glyph in glyphs])
    stands_in = np.isin(owners, [n for n in texts.values() if _draws_nothing(marks[n])])
    _set_active((marks[n] for n in set(texts.values()) - set(owners)), False)  # as for false bold
    canvas, is_seen = _Canvas(page), np.zeros(len(glyphs), bool)
    if (is_drawn := ~stands_in & (owners >= 0)).any():
        boxes = canvas.place([glyph.ink for glyph in glyphs])
        is_thin = boxes[:, 1:] - boxes[:, :1] < 1  # a hairline may be drawn a pixel off
        boxes += is_thin * np.array([[-1], [1]])
        is_seen[is_drawn] = _find_seen(canvas, marks, owners[is_drawn], boxes[is_drawn])
    cells = canvas.place([glyph.cell for glyph in glyphs])
    is_under = is_drawn & (owners < (scans[-1] if scans else 0))
    if is_under.any() and not is_seen[is_under].any() and _lie_on_print(canvas, cells[is_under]):
        stands_in |= is_under
    if stands_in.any():
        _set_active(marks[: scans[-1] + 1] if scans else [marks[n] for n in pictures], False)
        is_seen |= stands_in & (
            _measure_share(canvas.find_opaque(), cells, _MIDDLE) < _MOST_COVERED
        )
    return ~is_seen, bool(stands_in.any())


class _Canvas:
    """Draws a page large enough to tell its glyphs apart."""

    def __init__(self, page: Any) -> None:
        area = math.prod(page.get_size())
        pixels = min(max(area * _PIXELS_PER_POINT**2, _FEWEST_PIXELS), _MOST_PIXELS)
        self._page, self._scale = page, math.sqrt(pixels / area)
        width, height = (math.ceil(side * self._scale) for side in page.get_size())
        self.shape = height, width
        self._to_pixels = placement.map_to_pixels(page, page.get_bbox(), (width, height))

    def place(self, boxes: Sequence[Sequence[float]]) -> Array:
        """n x 2 x 2: the top left and the bottom right pixel of boxes on the page."""
        corners = np.reshape(boxes, (-1, 2, 2)) @ self._to_pixels[:2, :2].T + self._to_pixels[:2, 2]
        return np.sort(corners, axis=1)

    def draw(self, ground: int = 255) -> Array:
        with closing(self._page.render(self._scale, fill_color=(*[ground] * 3, 255))) as bitmap:
            return np.array(bitmap.to_numpy()[..., :3])

    def find_opaque(self) -> Array:
        return ~_find_changes(self.draw(0), self.draw(255))


def _find_seen(canvas: _Canvas, marks: list[Any], owners: Array, boxes: Array) -> Array:
    whole, is_seen = canvas.draw(), np.zeros(len(owners), bool)
    for some in _split_into_rounds(owners, boxes, canvas.shape):
        _set_active((marks[n] for n in some), False)
        changes, are_off = _find_changes(whole, canvas.draw()), np.isin(owners, some)
        _set_active((marks[n] for n in some), True)
        is_seen[are_off] = _measure_share(changes, boxes[are_off], *_INKED_PARTS) > 0
    return is_seen


def _lie_on_print(canvas: _Canvas, cells: Array) -> bool:
    """Whether a picture has edges in these cells, and far fewer between their lines."""
    pixels = canvas.draw() // 3  # for a contrast three times the least
    edges = _find_changes(pixels, np.roll(pixels, 1, axis=1))
    within = _measure_share(edges, cells, _MIDDLE).mean()
    return bool(within > max(2 * _measure_share(edges, cells, *_BESIDE).mean(), _FEWEST_EDGES))


def _split_into_rounds(owners: Array, boxes: Array, shape: tuple[int, int]) -> list[list[int]]:
    """Sets of texts that do not overlap. A label on a box must not vouch for what lies under it."""
    inset = 0.3 * (boxes[:, 1] - boxes[:, 0])
    starts, stops = np.floor(boxes[:, 0] + inset), np.ceil(boxes[:, 1] - inset)
    cores = np.hstack([starts, stops]).clip(0, max(shape)).astype(int).tolist()
    areas = defaultdict(list)
    for owner, (left, top, right, bottom) in zip(owners.tolist(), cores, strict=True):
        areas[owner].append(np.s_[top:bottom, left:right])
    taken = np.zeros((_ROUNDS, *shape), bool)
    rounds: dict[int, list[int]] = defaultdict(list)
    for owner, parts in areas.items():
        free = (n for n in range(_ROUNDS) if not any(taken[n][part].any() for part in parts))
        if (number := next(free, None)) is not None:
            rounds[number].append(owner)
            for part in parts:
                taken[number][part] = True
    return list(rounds.values())


def _find_changes(one: Array, other: Array) -> Array:
    limit = (_LEAST_CONTRAST - 1,) * 3
    return np.asarray(cv2.inRange(cv2.absdiff(one, other), (0, 0, 0), limit) == 0)


def _measure_share(flags: Array, boxes: Array, *parts: tuple[float, ...]) -> Array:
    """For each box, the least share of pixels that are set in any of some parts of it."""
    sums = cv2.integral(flags.view(np.uint8))
    corners = boxes[:, 0] + np.reshape(parts, (-1, 2, 1, 2)) * (boxes[:, 1] - boxes[:, 0])
    limits = flags.shape[::-1]
    left, top = np.floor(corners[:, 0]).clip(0, limits).astype(int).T
    right, bottom = np.ceil(corners[:, 1]).clip(0, limits).astype(int).T
    counts = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return np.asarray(np.min(counts / np.maximum((right - left) * (bottom - top), 1), axis=1))


def _draws_nothing(text: Any) -> bool:
    red, green, blue, alpha = (c_uint(255) for _ in range(4))
    api.FPDFPageObj_GetFillColor(text, red, green, blue, alpha)
    return placement.is_hidden_text(text) or not alpha.value


def _set_active(marks: Iterable[Any], is_active: bool) -> None:
    for mark in marks:
        api.FPDFPageObj_SetIsActive(mark, is_active)
