"""Finding people's heads in a thumbnail, so that a crop keeps them."""

import cv2
import numpy as np

from impro import Array, Size, kit, note

_CASCADE = "haarcascade_frontalface_alt2.xml"
_LEAST_VOTES, _CLEAR_VOTES = 3, 5  # overlapping hits
_GRAY_SPAN = 12  # of a and b, within which a picture counts as having no colour
_SKIN_PATCH = 11  # pixels: the side of the skin in the smallest face that the cascade finds


def map_heads(lab: Array, size: Size) -> Array:
    """A map of some size in which each clear, frontal face, with its hair, has a weight of 1.

    ``lab`` has L, a and b on the scale of bytes, with a and b around 0.
    """
    weights = np.zeros(size[::-1])
    if (cascade := kit.load_cascade(_CASCADE)) is None:
        note("faces were not sought, as another package's OpenCV has taken the place of IMPRO's")
        return weights
    left, top, width, height = _find_search_box(lab)
    if not width:
        return weights
    gray = lab[top : top + height, left : left + width, 0].astype(np.uint8)
    boxes, votes = cascade.detectMultiScale2(gray, 1.1, _LEAST_VOTES - 1)
    for box, count in zip(boxes, votes, strict=True):
        x, y, side = np.add(box[:3], (left, top, 0)) * size.width / lab.shape[1]
        rows = slice(max(round(y - 0.35 * side), 0), round(y + 1.15 * side))
        head = weights[rows, max(round(x - 0.1 * side), 0) : round(x + 1.1 * side)]
        head += min(count / _CLEAR_VOTES, 1) / head.size
    return weights


def _find_search_box(lab: Array) -> cv2.typing.Rect:
    """The box around all that may be skin. It halves the time, and spares most false faces."""
    if np.ptp(lab[..., 1:3]) < _GRAY_SPAN:
        return 0, 0, lab.shape[1], len(lab)
    a, b = lab[..., 1], lab[..., 2]
    is_warm = (a > 2) & (a < 45) & (b > -5) & (b < 45)
    patches = cv2.blur(is_warm.astype(np.float32), (_SKIN_PATCH, _SKIN_PATCH)) > 0.6
    margin = np.ones((2 * _SKIN_PATCH + 3,) * 2, np.uint8)
    return cv2.boundingRect(cv2.dilate(patches.astype(np.uint8), margin))
