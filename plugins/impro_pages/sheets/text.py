"""Where a picture shows text: strokes in all directions on an even ground."""

import cv2
import numpy as np

from impro import Array

_CELL = 8  # pixels
_WIDEST_STROKE = np.ones((11, 11), np.uint8)
_AROUND = np.ones((3, 3), np.uint8)
_FEWEST_CELLS = 5


def find_text(gray: Array) -> tuple[Array, Array]:
    """The places of dark text and those of light text, each n x 2, as shares of the picture."""
    size = np.maximum(np.array(gray.shape[::-1]) // _CELL, 1)
    gray = cv2.resize(gray, size * _CELL)
    dx, dy = (cv2.Sobel(gray, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    xx, xy, yy = (cv2.blur(_average(each), (2, 2)) for each in (dx * dx, dx * dy, dy * dy))
    is_no_line = np.hypot(xx - yy, 2 * xy) < 0.75 * (xx + yy)
    dark, light = _find_strokes(gray, 0.16, 14), _find_strokes(~gray, 0.3, 60)
    dark, light = (_drop_lone_cells(each & is_no_line) for each in (dark, light & ~dark))
    return (np.argwhere(dark)[:, ::-1] + 0.5) / size, (np.argwhere(light)[:, ::-1] + 0.5) / size


def _find_strokes(gray: Array, least_share: float, least_depth: int) -> Array:
    """The cells with thin dark marks on an even ground, which grain and weave do not have."""
    ground = cv2.morphologyEx(gray, cv2.MORPH_CLOSE, _WIDEST_STROKE)
    depth = ground - gray
    deepest = _greatest(depth)
    contrast = cv2.dilate(deepest, _AROUND)
    limit = cv2.resize(contrast // 7, gray.shape[::-1], interpolation=cv2.INTER_NEAREST)
    bare = cv2.blur(_average((depth <= limit).astype(np.float32)), (3, 3))
    level = _greatest(ground)
    unevenness = cv2.medianBlur(level - ~_greatest(~ground), 3)
    is_marked = deepest > np.maximum(least_share * level, least_depth)
    return np.asarray(is_marked & (bare > 0.42) & (unevenness < 0.12 * contrast))


def _drop_lone_cells(cells: Array) -> Array:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cells.astype(np.uint8))
    return np.asarray(cells & (stats[labels, cv2.CC_STAT_AREA] >= _FEWEST_CELLS))


def _average(plane: Array) -> Array:
    size = plane.shape[1] // _CELL, plane.shape[0] // _CELL
    return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_AREA))


def _greatest(plane: Array) -> Array:
    spread = cv2.dilate(plane, np.ones((_CELL, _CELL), np.uint8), anchor=(0, 0))
    return np.ascontiguousarray(spread[::_CELL, ::_CELL])
