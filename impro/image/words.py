"""The words that a picture shows, with their places."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np

from impro.arrays import Array
from impro.image.measures import Size

_SEPARATORS = ("", " ", "\n")  # from the weakest to the strongest
_LEAST_HEIGHT = 4  # in pixels, of a word that has shrunk and can still be made out
# How much of a word may be cut off or covered: at either end in heights, and above and below.
_SPARE_END, _SPARE_HEIGHT = 0.15, 0.3


class Word(NamedTuple):
    """A word and its place, in pixels from the picture's top left corner.

    Attributes:
        text: Its characters, in the order in which they are read.
        start: The x and y of its baseline's left end, as the letters stand, in any script. For a
            word that is written downwards, the top of the line through its middle.
        end: The baseline's other end.
        ascent: How far it reaches above the baseline. In a mirror image this is negative.
        descent: How far it reaches below, with the same sign.
        separator: What follows it: a space, a newline at a line's end, or nothing, as in Chinese.
    """

    text: str
    start: tuple[float, float]
    end: tuple[float, float]
    ascent: float
    descent: float = 0
    separator: Literal["", " ", "\n"] = " "


class Words(Sequence[Word]):
    """Some `Word`s in reading order, held compactly. Those without text or area are left out."""

    __slots__ = ("_places", "_separators", "_texts")

    def __init__(self, words: Iterable[Word] = ()) -> None:
        every = list(words)
        texts = [word.text.replace("\0", "").strip() for word in every]
        places = np.reshape([(*w.start, *w.end, w.ascent, w.descent) for w in every], (-1, 6))
        separators = np.array([_SEPARATORS.index(word.separator) for word in every], np.uint8)
        has_area = (places[:, :2] != places[:, 2:4]).any(axis=1) & (places[:, 4] != -places[:, 5])
        is_sound = (
            has_area & np.isfinite(places).all(axis=1) & np.array(list(map(bool, texts)), bool)
        )
        self._fill(texts, places, separators, is_sound)

    def _fill(self, texts: list[str], places: Array, separators: Array, kept: Array) -> None:
        """Hold some of these words. Each takes the strongest separator up to the next one."""
        self._texts: str = "\0".join(compress(texts, kept))
        self._places: Array = places[kept].astype(np.float32)
        self._separators: Array = np.maximum.reduceat(separators, np.flatnonzero(kept))

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Word]:
        rows = zip(self._texts.split("\0"), self._places.tolist(), self._separators, strict=False)
        for text, (x0, y0, x1, y1, ascent, descent), index in rows:
            yield Word(text, (x0, y0), (x1, y1), ascent, descent, _SEPARATORS[index])

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Words) and (self is other or list(self) == list(other))

    def __hash__(self) -> int:
        return hash(self._texts)

    def __repr__(self) -> str:
        return f"<{len(self)} words>"

    @property
    def text(self) -> str:
        """All the words, with their separators between them."""
        return "".join(word.text + word.separator for word in self).rstrip()

    def transform(self, matrix: Array) -> "Words":
        """The words under a 3x3 map from their places to new ones, which may have perspective."""
        start, end, up = self._find_axes()
        middle = (start + end) / 2
        points = np.stack([start, end, middle, middle + up]) @ matrix[:, :2].T + matrix[:, 2]
        with np.errstate(all="ignore"):
            start, end, middle, above = points[..., :2] / points[..., 2:]
            growth = np.sum((above - middle) * _find_up(start, end), axis=1, keepdims=True)
        places = np.hstack([start, end, self._places[:, 4:] * growth])
        return self._select(np.isfinite(places).all(axis=1), places)

    def within(self, size: Size) -> "Words":
        """The words that a picture of this size shows whole."""
        corners = self._find_cores()
        return self._select(np.all((corners >= -0.5) & (corners <= np.add(size, 0.5)), axis=(0, 2)))

    def outside(self, boxes: Iterable[Sequence[float]]) -> "Words":
        """The words that none of some boxes covers, even in part: left, top, width and height."""
        corners, (start, _, up) = self._find_cores(), self._find_axes()
        least, most = corners.min(axis=0), corners.max(axis=0)
        heights = np.sum((corners - start) * up, axis=2)
        is_clear = np.ones(len(self), bool)
        for left, top, width, height in boxes:
            half = np.array([width, height]) / 2
            middle = np.add((left, top), half)
            level, reach = np.sum((middle - start) * up, axis=1), np.abs(up) @ half
            is_apart = np.any((least >= middle + half) | (most <= middle - half), axis=1)
            is_apart |= level - reach >= heights.max(axis=0)
            is_clear &= is_apart | (level + reach <= heights.min(axis=0))
        return self._select(is_clear)

    def taller_than(self, height: float) -> "Words":
        """The words whose ascent and descent add up to more than so many pixels."""
        return self._select(np.abs(self._places[:, 4] + self._places[:, 5]) > height)

    def _find_axes(self) -> tuple[Array, Array, Array]:
        start, end = self._places[:, :2].astype(float), self._places[:, 2:4].astype(float)
        return start, end, _find_up(start, end)

    def _find_cores(self) -> Array:
        """4 x n x 2: the corners of the part of each word without which it cannot be read."""
        start, end, up = self._find_axes()
        ascent, descent = self._places[:, 4:5], self._places[:, 5:]
        height, length = ascent + descent, np.hypot(*(end - start).T)[:, None]
        inset = (end - start) * np.minimum(_SPARE_END * np.abs(height) / length, 0.4)
        sides = ascent - _SPARE_HEIGHT * height, _SPARE_HEIGHT * height - descent
        return np.stack([at + up * side for at in (start + inset, end - inset) for side in sides])

    def _select(self, kept: Array, places: Array | None = None) -> "Words":
        if places is None and kept.all():
            return self
        new = object.__new__(Words)
        places = self._places if places is None else places
        new._fill(self._texts.split("\0"), places, self._separators, kept)
        return new


def follow(words: Words, matrix: Array, size: Size) -> tuple[Words, bool]:
    """The words that still show after a 3x3 map to a picture of some size.

    Also tells whether any were lost by shrinking, which hides a word as blurring does.
    """
    shown = words.transform(matrix).within(size)
    area = abs(np.linalg.det(matrix / (matrix[2, 2] or 1)))
    legible = shown.taller_than(_LEAST_HEIGHT) if area < 0.9 else shown
    return legible, len(legible) < len(shown)


def _find_up(start: Array, end: Array) -> Array:
    """The unit vectors at right angles to baselines, to the side where upright letters stand."""
    x, y = (end - start).T
    return np.asarray(np.stack([y, -x], axis=1) / np.hypot(x, y)[:, None])
