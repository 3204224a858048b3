"""Broad dark areas: which are solid ink, and which are only a ground."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from impro import Array
from impro_pages.binarization.cells import close_over, square

# Shares of the paper's brightness. Below the first an area may be solid. Below the second it is
# darker than shadows, stains and tints usually are.
DIM, _DEEP = 0.62, 0.33
_EDGE = 5  # cells within which a solid area's edge passes from paper to ink; also its least width
_LARGEST_MARK, _PALEST_MARK = 23, 0.8  # of a form's filled box: cells across, and its brightness
_OUTSKIRTS = 0.15  # of the picture's side


class DarkArea(NamedTuple):
    """A connected area of cells.

    Attributes:
        box: The rows and columns that hold it, with some to spare.
        inside: Booleans for that box.
        level: Its usual brightness.
        around: That of the paper beside it.
        is_solid: Whether it is ink. Otherwise it is a label's tint, or a band along the edge.
    """

    box: tuple[slice, slice]
    inside: Array
    level: float
    around: float
    is_solid: bool


def find_dark_areas(cells: Array, white: float) -> Iterator[DarkArea]:
    """Solid areas, tinted labels and dark bands. Shadows and stains are passed over.

    A solid area has a sharp edge. A shadow or a tint may have one too, but there is writing on it.
    """
    broad = close_over(cells, _EDGE)
    yield from _find_regions(cells, broad, white)
    yield from _find_marks(cells, broad)


def _find_regions(cells: Array, broad: Array, white: float) -> Iterator[DarkArea]:
    if broad.min() >= DIM * white:
        return
    lightest, darkest = cv2.dilate(broad, square(_EDGE)), cv2.erode(broad, square(_EDGE))
    is_lettered = _find_lettered(cells, white)
    for share in (DIM, _DEEP):
        is_dark = (broad < share * white).view(np.uint8)
        count, labels, boxes, _ = cv2.connectedComponentsWithStats(is_dark)
        is_rim = is_dark > cv2.erode(is_dark, square(3))
        contacts = _measure_contacts(labels, count)
        for label in range(1, count):
            box, (width, height) = _widen(boxes[label]), boxes[label, 2:4]
            inside = labels[box] == label
            if not (rim := inside & is_rim[box]).any():
                continue
            low, level, high = np.percentile(cells[box][inside], (1.5, 50, 70))
            around = float(np.median(lightest[box][rim]))
            is_sharp = np.mean(darkest[box][rim] < DIM * lightest[box][rim]) > 0.6
            is_deep, is_even = level < _DEEP * around, high - low < 0.12 * around
            is_printed = is_deep and level - low < 0.08 * around  # no binding or desk is so flat
            is_bare = low > min(0.7 * level, level - 0.08 * white)
            if not (contact := contacts[:, label]).any():
                is_tint = not is_bare and level > 0.2 * around
                if is_tint and _is_flat_rectangle(broad[box], inside, around):
                    yield DarkArea(box, inside, high, around, is_solid=False)
                    continue
                is_solid = is_deep or is_even
            elif is_lettered[box][inside].mean() > 0.5 and inside.sum() > width * height / 2:
                is_solid = is_printed
            elif contact.max() > 0.5:  # a margin, or a shadow
                if is_deep:
                    yield DarkArea(box, inside, level, around, is_solid=False)
                continue
            elif is_bare and _runs_along_edge(boxes[label], labels.shape):
                yield DarkArea(box, inside, low, around, is_solid=False)
                continue
            else:
                is_solid = is_printed
            if is_sharp and is_solid:
                yield DarkArea(box, inside, level, around, is_solid=True)


def _find_marks(cells: Array, broad: Array) -> Iterator[DarkArea]:
    """Boxes and bubbles that a pencil has filled: as pale as stains, but with a sharp edge."""
    paper = close_over(broad, _LARGEST_MARK)
    is_dark = (broad < cv2.convertScaleAbs(paper, alpha=_PALEST_MARK)).view(np.uint8)
    if not is_dark.any():
        return
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(is_dark)
    shorter, longer = np.sort(boxes[:, 2:4]).T
    is_round = (longer <= 1.4 * shorter) & (boxes[:, 4] > 0.65 * shorter * longer)
    is_round[0] = False  # the ground
    for label in np.flatnonzero(is_round & (shorter >= _EDGE) & (longer <= _LARGEST_MARK)):
        box = _widen(boxes[label])
        inside = labels[box] == label
        level, around = (float(np.median(each[box][inside])) for each in (broad, paper))
        rim = inside > cv2.erode(inside.view(np.uint8), square(3))
        steps = cv2.morphologyEx(broad[box], cv2.MORPH_GRADIENT, square(3))[rim]
        ring = cv2.dilate(inside.view(np.uint8), square(_EDGE)) > inside
        is_sharp = steps.size and np.median(steps) > 0.45 * (around - level)
        stands_free = np.percentile(broad[box][ring], 30) > level + 0.3 * (around - level)
        # A printed cell or badge is flat, as pencil is not, and what is written on it matters.
        is_flat = np.ptp(np.percentile(broad[box][inside], (20, 60))) < 0.012 * around
        darkest = cells[box][inside > rim].min(initial=255)
        is_label = is_flat and darkest < min(0.75 * level, level - 0.1 * around)
        if is_sharp and stands_free:
            yield DarkArea(box, inside, level, around, is_solid=not is_label)


def _widen(box: Array) -> tuple[slice, slice]:
    """The rows and columns of a left, top, width and height, with an edge to spare."""
    left, top, width, height = box[:4]
    rows = slice(max(top - _EDGE, 0), top + height + _EDGE)
    return rows, slice(max(left - _EDGE, 0), left + width + _EDGE)


def _is_flat_rectangle(broad: Array, inside: Array, around: float) -> bool:
    _, sides, _ = cv2.minAreaRect(cv2.findNonZero(inside.view(np.uint8)))
    darker, lighter = np.percentile(broad[inside], (25, 70))
    return bool(
        lighter - darker < 0.06 * around and inside.sum() > 0.85 * np.prod(np.add(sides, 1))
    )


def _measure_contacts(labels: Array, count: int) -> Array:
    """4 x count: the share of each side of the picture that each label takes."""
    sides = labels[0], labels[-1], labels[:, 0], labels[:, -1]
    return np.array([np.bincount(side, minlength=count) / len(side) for side in sides])


def _runs_along_edge(box: Array, shape: tuple[int, ...]) -> bool:
    """Whether a box spans most of the picture one way, and lies on its outskirts the other way."""
    start, extent = box[:2] / shape[::-1], box[2:4] / shape[::-1]
    is_outer = np.abs(start + extent / 2 - 0.5) > 0.5 - _OUTSKIRTS
    return bool(np.any(is_outer & (extent[::-1] > 0.6)))


def _find_lettered(cells: Array, white: float) -> Array:
    """Which cells belong to a dark area with light lettering, such as a banner."""
    is_dark = (cells < 0.55 * white).view(np.uint8)
    contours, tree = cv2.findContours(is_dark, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    found = np.zeros_like(is_dark)
    if tree is None:
        return found
    areas, parents = np.array([cv2.contourArea(each) for each in contours]), tree[0, :, 3]
    is_letter = (parents >= 0) & (areas < 0.02 * cells.size)
    letters = np.bincount(parents[is_letter], minlength=len(areas))
    covered = np.bincount(parents[is_letter], areas[is_letter], len(areas))
    for index in np.flatnonzero((letters >= 3) & (covered > 0.01 * areas)):
        cv2.drawContours(found, [contours[index]], 0, [1], cv2.FILLED)
    return found
