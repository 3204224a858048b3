"""The words that a picture shows, with their places."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, Final, Literal, NamedTuple

import numpy as np

from impro.arrays import Array
from impro.image.legibility import find_blotted
from impro.image.measures import Size

WORDS_NAME = "searchable text"  # what a note calls them
_SEPARATORS: Final = ("", " ", "\n")  # from the weakest to the strongest
# In pixels, of a word that has shrunk and can still be made out: its height, and a letter's width.
_LEAST_SIZE = 7, 1.5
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


class _Table(NamedTuple):
    texts: str  # with a NUL between them
    places: Array  # n x 6: start, end, ascent and descent
    separators: Array
    is_complete: bool

    def select(self, kept: Array) -> "_Table":
        """Some of the words. Each takes the strongest separator up to the next one."""
        texts = "\0".join(compress(self.texts.split("\0"), kept))
        separators = np.maximum.reduceat(self.separators, np.flatnonzero(kept))
        return _Table(texts, self.places[kept].astype(np.float32), separators, self.is_complete)


class Words(Sequence[Word]):
    """Some `Word`s in reading order, held compactly. Those without text or area are left out."""

    __slots__ = ("_content",)

    def __init__(self, words: Iterable[Word] = (), is_complete: bool = True) -> None:
        every = list(words)
        texts = [word.text.replace("\0", "").strip() for word in every]
        places = np.reshape([(*w.start, *w.end, w.ascent, w.descent) for w in every], (-1, 6))
        places = places.astype(np.float32)
        separators = np.array([_SEPARATORS.index(word.separator) for word in every], np.uint8)
        is_sound = _have_area(places) & np.array(list(map(bool, texts)), bool)
        table = _Table("\0".join(texts), places, separators, is_complete)
        self._content: _Table | Callable[[], Words] = table.select(is_sound)

    @staticmethod
    def later(find: Callable[[], "Words"]) -> "Words":
        """Words that are found when something first looks at them, if anything does."""
        return _wrap(find)

    def loaded(self) -> "Words":
        """The same words, found now."""
        return _wrap(self._table)

    @property
    def _table(self) -> _Table:
        content = self._content
        self._content = table = content if isinstance(content, _Table) else content()._table
        return table

    def __reduce__(self) -> tuple[Any, ...]:
        return _wrap, (self._table,)

    def __len__(self) -> int:
        return len(self._table.places)

    def __iter__(self) -> Iterator[Word]:
        texts, places, separators, _ = self._table
        rows = zip(texts.split("\0"), places.tolist(), separators.tolist(), strict=False)
        for text, (x0, y0, x1, y1, ascent, descent), index in rows:
            yield Word(text, (x0, y0), (x1, y1), ascent, descent, _SEPARATORS[index])

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Words) and (self is other or list(self) == list(other))

    def __hash__(self) -> int:
        return hash(self._table.texts)

    def __repr__(self) -> str:
        return f"<{len(self)} words>"

    @property
    def text(self) -> str:
        """All the words, with their separators between them."""
        return "".join(word.text + word.separator for word in self).rstrip()

    @property
    def is_complete(self) -> bool:
        """False once words were given up that the picture may still show. `write` says so."""
        return self._table.is_complete

    def transform(self, matrix: Array) -> "Words":
        """The words under a 3x3 map from their places to new ones, which may have perspective."""
        places = self._find_places_under(matrix)
        return _wrap(self._table._replace(places=places).select(_have_area(places)))

    def outside(self, box: Sequence[float], is_opaque: bool = True) -> "Words":
        """The words that a box does not cover, even in part: left, top, width and height.

        Unless it ``is_opaque``, the others may still show, and so count as given up.
        """
        corners, (start, _, up) = self._find_cores(), self._find_axes()
        half = np.divide(box[2:], 2)
        middle = np.add(box[:2], half)
        heights = np.sum((corners - start) * up, axis=2)
        level, reach = np.sum((middle - start) * up, axis=1), np.abs(up) @ half
        is_beside = (corners.min(axis=0) >= middle + half) | (corners.max(axis=0) <= middle - half)
        is_above, is_below = level - reach >= heights.max(0), level + reach <= heights.min(0)
        return self._select(is_beside.any(axis=1) | is_above | is_below, is_loss=not is_opaque)

    def shown_in(self, pixels: Array) -> "Words":
        """The words that are not blank or blotted out in a picture. Others count as given up."""
        if not self:
            return self
        (start, end, up), (ascent, descent) = self._find_axes(), self._table.places[:, 4:].T
        lift, texts = up * (ascent - descent)[:, None] / 2, self._table.texts.split("\0")
        is_blotted = find_blotted(pixels, texts, start + lift, end + lift, abs(ascent + descent))
        return self._select(~is_blotted, is_loss=True)

    def _find_axes(self) -> tuple[Array, Array, Array]:
        places = self._table.places.astype(float)
        return places[:, :2], places[:, 2:4], _find_up(places[:, :2], places[:, 2:4])

    def _find_places_under(self, matrix: Array) -> Array:
        start, end, up = self._find_axes()
        middle = (start + end) / 2
        points = np.stack([start, end, middle, middle + up]) @ matrix[:, :2].T + matrix[:, 2]
        with np.errstate(all="ignore"):
            start, end, middle, above = points[..., :2] / points[..., 2:]
            growth = np.sum((above - middle) * _find_up(start, end), axis=1, keepdims=True)
            return np.hstack([start, end, self._table.places[:, 4:] * growth]).astype(np.float32)

    def _find_cores(self) -> Array:
        """4 x n x 2: the corners of the part of each word without which it cannot be read."""
        start, end, up = self._find_axes()
        ascent, descent = self._table.places[:, 4:5], self._table.places[:, 5:]
        height, length = ascent + descent, np.hypot(*(end - start).T)[:, None]
        inset = (end - start) * np.minimum(_SPARE_END * np.abs(height) / length, 0.4)
        sides = ascent - _SPARE_HEIGHT * height, _SPARE_HEIGHT * height - descent
        return np.stack([at + up * side for at in (start + inset, end - inset) for side in sides])

    def _measure_letters(self) -> Array:
        """n x 2: each word's height, and the mean width of its letters."""
        texts, places = self._table.texts.split("\0")[: len(self)], self._table.places
        widths = np.hypot(*(places[:, 2:4] - places[:, :2]).T) / list(map(len, texts))
        return np.stack([np.abs(places[:, 4] + places[:, 5]), widths], axis=1)

    def _select(self, kept: Array, is_loss: bool = False) -> "Words":
        if kept.all():
            return self
        table = self._table.select(kept)
        return _wrap(table._replace(is_complete=False) if is_loss else table)


def follow(words: Words, matrix: Array, size: Size) -> Words:
    """The words that show whole after a 3x3 map to a picture of some size.

    Shrinking hides a word as blurring does, so one that becomes too small to read is given up.
    """
    if not isinstance(words._content, _Table):
        return Words.later(lambda: follow(words.loaded(), matrix, size))
    words = words._select(_have_area(words._find_places_under(matrix)))
    moved = words.transform(matrix)
    corners = moved._find_cores()
    is_within = np.all((corners >= -0.5) & (corners <= np.add(size, 0.5)), axis=(0, 2))
    least = np.minimum(0.99 * words._measure_letters(), _LEAST_SIZE)
    is_legible = np.all(moved._measure_letters() >= least, axis=1)
    return moved._select(is_within)._select(is_legible[is_within], is_loss=True)


def give_up(words: Words | None) -> Words | None:
    """What remains of a picture's words after a change that they cannot follow."""
    return _ALL_GIVEN_UP if are_any(words) else None


def are_any(words: Words | None) -> bool:
    """Whether a picture may show words. Those that are yet to be found are not looked for."""
    if words is None:
        return False
    return not isinstance(words._content, _Table) or bool(words) or not words.is_complete


def _wrap(content: _Table | Callable[[], Words]) -> Words:
    words = object.__new__(Words)
    words._content = content
    return words


def _have_area(places: Array) -> Array:
    has_length = (places[:, :2] != places[:, 2:4]).any(axis=1)
    return np.asarray(has_length & (places[:, 4] != -places[:, 5]) & np.isfinite(places).all(1))


def _find_up(start: Array, end: Array) -> Array:
    """The unit vectors at right angles to baselines, to the side where upright letters stand."""
    x, y = (end - start).T
    return np.asarray(np.stack([y, -x], axis=1) / np.hypot(x, y)[:, None])


_ALL_GIVEN_UP = Words(is_complete=False)
