"""The Haar cascade detector, which finds upright, frontal faces."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from facepro.pictures import AnyPicture, Picture, stretch
from impro import Array, Size, UsageError, kit

_CASCADE = "haarcascade_frontalface_alt2.xml"
_SMALLEST_SIDE = 22  # pixels; the cascade's own window is 20
# Overlapping hits: real faces draw dozens, patterns in the background a handful.
_LEAST_VOTES, CLEAR_VOTES = 4, 10
_TIGHT_SIDE, _WINDOW_SIDE = 112, 128


class Box(NamedTuple):
    """Where a face is, and how many overlapping hits say so. It may reach past the edges."""

    x: int
    y: int
    width: int
    height: int
    votes: int = 0

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def is_clear(self) -> bool:
        return self.votes >= CLEAR_VOTES

    def scale(self, factor: float) -> "Box":
        x, y, width, height = (round(number * factor) for number in self[:4])
        return Box(x, y, width, height, self.votes)

    def grow(self, margin: int) -> "Box":
        width, height = self.width + 2 * margin, self.height + 2 * margin
        return Box(self.x - margin, self.y - margin, width, height)

    def clip_to(self, width: int, height: int) -> "Box":
        x, y = max(self.x, 0), max(self.y, 0)
        right, bottom = min(self.x + self.width, width), min(self.y + self.height, height)
        return Box(x, y, right - x, bottom - y, self.votes)

    def view_of(self, picture: Array) -> Array:
        """The part of a picture that the box covers, as a view."""
        x, y, width, height, _ = self.clip_to(*picture.shape[1::-1])
        return picture[y : y + max(height, 0), x : x + max(width, 0)]

    def cut(self, gray: Array) -> Array:
        """The box's part of a picture, whose edges repeat where the box reaches past them."""
        rows = np.clip(np.arange(self.y, self.y + self.height), 0, gray.shape[0] - 1)
        columns = np.clip(np.arange(self.x, self.x + self.width), 0, gray.shape[1] - 1)
        return gray[np.ix_(rows, columns)]


def find_faces(picture: AnyPicture) -> list[Box]:
    """Every face in a picture, from left to right."""
    reduced = Picture.from_any(picture)
    boxes = _suppress_overlaps([box for found in _search_by_size(reduced.gray) for box in found])
    if any(box.is_clear for box in boxes):  # then a lone few hits are more likely the wallpaper
        boxes = [box for box in boxes if box.votes > _LEAST_VOTES + 1]
    return sorted(_refine_box(box, reduced.gray).scale(1 / reduced.scale) for box in boxes)


def find_main_faces(gray: Array) -> list[Box]:
    """Find the largest face, then any that rival it. Doubtful ones count only if none is clear."""
    boxes: list[Box] = []
    for prepare in (np.asarray, cv2.equalizeHist):  # a dim face may show only once equalised
        for found in _search_by_size(prepare(gray)):
            boxes += found
            if any(box.is_clear for box in boxes):
                break
        if boxes:
            break
    return [_refine_box(box, gray) for box in keep_largest(_suppress_overlaps(boxes))]


def keep_largest(boxes: list[Box]) -> list[Box]:
    """The largest box, then those of half its area or more. Clear ones are preferred."""
    best = sorted([box for box in boxes if box.is_clear] or boxes, key=lambda box: -box.area)
    return [box for box in best if box.area >= best[0].area / 2]


def _search_by_size(gray: Array) -> Iterator[list[Box]]:
    """Search from large faces to small, because each halving of their size costs fourfold."""
    height, width = gray.shape
    short = min(height, width)
    if short < _SMALLEST_SIDE // 2 or max(height, width) > 20 * short:
        return
    # The cascade needs room around a face that fills its picture.
    scale = 1 if _TIGHT_SIDE / 2 <= short <= _TIGHT_SIDE else _TIGHT_SIDE / short
    small = stretch(gray, Size(round(width * scale), round(height * scale)))
    down, across = small.shape[0] // 4, small.shape[1] // 4
    padded = cv2.copyMakeBorder(small, down, down, across, across, cv2.BORDER_REPLICATE)
    found = _detect(padded, round(0.4 * min(small.shape)), 0)
    yield [box._replace(x=box.x - across, y=box.y - down).scale(1 / scale) for box in found]
    middle = max(short // 9, _SMALLEST_SIDE)
    yield _detect(gray, middle, round(0.7 * short))
    if middle > _SMALLEST_SIDE:
        yield _detect(gray, _SMALLEST_SIDE, round(1.6 * middle))


def _refine_box(box: Box, gray: Array) -> Box:
    """Detect the face again at one standard scale, so that its box depends on the face alone.

    A box is the mean of its hits, and a search that covers only some sizes skews that.
    """
    window = box.grow(box.width // 2)
    small = stretch(window.cut(gray), Size(_WINDOW_SIDE, _WINDOW_SIDE))
    found = _detect(small, _WINDOW_SIDE // 4, _WINDOW_SIDE * 4 // 5)
    if not found:
        return box
    best = max(found, key=lambda hit: hit.votes).scale(window.width / _WINDOW_SIDE)
    moved = best._replace(x=window.x + best.x, y=window.y + best.y, votes=box.votes)
    return moved if measure_overlap(moved, box) > min(moved.area, box.area) / 2 else box


def _load_cascade() -> Any:
    if (cascade := kit.load_cascade(_CASCADE)) is None:
        raise UsageError(
            "another package's OpenCV has taken the place of IMPRO's, and has no face cascades: "
            "run pip install --force-reinstall --no-deps opencv-contrib-python-headless"
        )
    return cascade


def _detect(gray: Array, smallest: int, largest: int) -> list[Box]:
    boxes, votes = _load_cascade().detectMultiScale2(
        gray, 1.1, _LEAST_VOTES - 1, minSize=(smallest,) * 2, maxSize=(largest,) * 2
    )
    return sorted(Box(*map(int, (*box, count))) for box, count in zip(boxes, votes, strict=True))


def _suppress_overlaps(boxes: list[Box]) -> list[Box]:
    """Of boxes that mostly overlap, keep the one with most votes."""
    kept: list[Box] = []
    for box in sorted(boxes, key=lambda box: -box.votes):
        if all(measure_overlap(box, other) < min(box.area, other.area) / 2 for other in kept):
            kept.append(box)
    return kept


def measure_overlap(a: Box, b: Box) -> int:
    """How many pixels two boxes share."""
    across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    down = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    return max(across, 0) * max(down, 0)
