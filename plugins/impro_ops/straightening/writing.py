"""What on a page is writing, as opposed to paper, pictures, shadows and a scanner's marks."""

import cv2
import numpy as np

from impro import Array

_STROKE, _LETTER = 11, 17  # pixels: the widest stroke, and the size of a small letter
_FAINTEST_INK, _COARSEST_GRAIN = 6, 20  # levels
_MARGIN = 0.04  # of each side, where a scanner leaves its marks
_RULE_WEIGHT = 0.1  # of a straight stroke, where a letter has 1
_FAINTEST_WEIGHTED = 0.25  # levels, after weighing
_LEAST_INK = 200  # pixels of letters: a page number and some dust have fewer


def find_ink(page: Array) -> Array | None:
    """Weigh each pixel of a small grey page by how much it looks like writing. None if blank."""
    detail = cv2.subtract(page, cv2.blur(page, (_STROKE, _STROKE)), dtype=cv2.CV_32F)[::2, ::2]
    if (detail * detail * detail).sum() > 0:  # ink is the rarer side, whatever surrounds the page
        page = ~page
    paper = cv2.morphologyEx(page, cv2.MORPH_CLOSE, _make_square(_STROKE))
    depth = cv2.subtract(paper, page)
    grain = min(1.5 * float(np.median(depth[::4, ::4])), _COARSEST_GRAIN)
    ink = np.maximum(depth.astype(np.float32) - (grain + _FAINTEST_INK), 0)
    contrast = cv2.dilate(depth, _make_square(_LETTER))[::4, ::4].astype(np.float32) + 1
    # Writing lies on even paper, unlike the details of a picture or the edge of a shadow.
    unevenness = cv2.morphologyEx(paper[::4, ::4], cv2.MORPH_GRADIENT, _make_square(5))
    isotropy = _rate_isotropy(ink)
    weights = isotropy / (1 + (unevenness / (0.3 * contrast)) ** 2)
    weights /= np.sqrt(contrast + 30)  # so that faint writing counts beside black marks
    weights *= np.outer(*(_fade_ends(side) for side in weights.shape))
    ink *= cv2.resize(weights, page.shape[::-1])
    # Straight strokes count for so little here that a ruled page has enough, and a crease has not.
    amount = 16 * (isotropy[ink[::4, ::4] > _FAINTEST_WEIGHTED] ** 2).sum()
    return ink if amount >= _LEAST_INK else None


def is_plain(page: Array) -> bool:
    """Whether nearly all of a page is smooth, as bare paper is and a soft photo is not."""
    small = cv2.resize(page, (48, 48), interpolation=cv2.INTER_AREA)
    steps = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, _make_square(3))
    return bool(np.quantile(steps, 0.7) <= _FAINTEST_INK)


def _make_square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


def _fade_ends(length: int) -> Array:
    places = np.arange(length, dtype=np.float32)
    return np.asarray(np.minimum(np.minimum(places, places[::-1]) / (_MARGIN * length + 1), 1))


def _rate_isotropy(ink: Array) -> Array:
    """Tell letters, whose edges point all ways, from creases and streaks. At a quarter the size."""
    dx, dy = cv2.Scharr(ink, -1, 1, 0), cv2.Scharr(ink, -1, 0, 1)
    xx, xy, yy = (
        cv2.blur(product, (_LETTER, _LETTER))[::4, ::4] for product in (dx * dx, dx * dy, dy * dy)
    )
    return np.asarray(np.clip(4 * (xx * yy - xy * xy) / ((xx + yy) ** 2 + 1), _RULE_WEIGHT, 1))
