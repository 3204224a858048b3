"""How a picture lies on a page."""

import math
from typing import Any

import numpy as np
import pypdfium2.raw as api

from impro import Resolution

POINTS_PER_INCH = 72
# For each orientation, the signs of the matrix that lays a picture on an upright page.
SIGNS = {
    1: (1, 0, 0, 1),
    2: (-1, 0, 0, 1),
    3: (-1, 0, 0, -1),
    4: (1, 0, 0, -1),
    5: (0, -1, -1, 0),
    6: (0, -1, 1, 0),
    7: (0, 1, 1, 0),
    8: (0, 1, -1, 0),
}
_SCAN_SHARE = 0.7  # of a page, that a picture must cover to stand for it
_SLACK_POINTS = 1
_QUARTER_TURN = np.array([[0, -1], [1, 0]])


def fills(thing: Any, page: Any) -> bool:
    if thing.type != api.FPDF_PAGEOBJ_IMAGE:
        return False
    left, bottom, right, top = thing.get_bounds()
    return bool((right - left) * (top - bottom) >= _SCAN_SHARE * math.prod(page.get_size()))


def leaves_margins(picture: Any, page: Any) -> bool:
    return bool(np.abs(np.subtract(picture.get_bounds(), page.get_bbox())).max() > _SLACK_POINTS)


def orientation(picture: Any, page: Any) -> int | None:
    """How it is turned on the page. None unless all of it shows, squarely and plainly."""
    inner, outer = picture.get_bounds(), page.get_bbox()
    reaches_out = max(np.subtract(inner, outer) * (-1, -1, 1, 1)) > _SLACK_POINTS
    is_clipped = api.FPDFClipPath_CountPaths(api.FPDFPageObj_GetClipPath(picture)) > 0
    if reaches_out or is_clipped or api.FPDFPageObj_HasTransparency(picture):
        return None
    matrix = np.reshape(picture.get_matrix().get()[:4], (2, 2))
    matrix = matrix @ np.linalg.matrix_power(_QUARTER_TURN, page.get_rotation() // 90)
    signs = tuple(np.sign(matrix.round(2)).flat)
    return next((turn for turn, own in SIGNS.items() if own == signs), None)


def resolution(picture: Any) -> Resolution:
    a, b, c, d, _, _ = picture.get_matrix().get()
    width, height = picture.get_px_size()
    sides = (width / math.hypot(a, b), height / math.hypot(c, d))
    return Resolution(*(round(POINTS_PER_INCH * side, 2) for side in sides))
