"""Whether two thumbnails, or two planes, differ by more than coding and resizing explain."""

import math

import cv2
import numpy as np

from impro import Array, kit
from impro_ops.photos.deduplicating.fingerprints import Thumbnail, measure_rms, shrink_alike

# All in levels of a byte, but for the shares.
_SPOT, _CLOSE_SPOT = 4, 7.5  # coding shows more in a close look
_SPOT_SHARE = 0.3  # of the detail at that place
_LEAST_TONE, _MOST_TONE, _TONE_SHARE = 0.8, 2.0, 0.03  # a third of a stop is a share of 0.11
_CONTRAST, _CONTRAST_SHARE = 1.2, 0.04
_PATCH = 10
_CAST, _HUE, _HUE_PATCH = 2.5, 4, 14
_SATURATION, _SATURATION_SHARE = 1.0, 0.15
_FINE_SIDE = 128
_STRIP_PIXELS = 500_000
_TILE, _MOST_SHIFT = 256, 0.25  # pixels


def look_alike(one: Thumbnail, other: Thumbnail, slack: float = 1) -> bool:
    """Whether they agree in tone, colour, alpha and detail. ``slack`` multiplies the limits."""
    # Coding shows more in the cells of a tiny picture, above all in their colour.
    smallest = min(each.height * each.planes.shape[1] for each in (one, other))
    coarseness = max(_FINE_SIDE / math.sqrt(smallest), 1)
    if not _agree_in_tone(one, other, slack, coarseness):
        return False
    if not _agree_in_color(one, other, slack, coarseness):
        return False
    pairs = [shrink_alike(one.luma, other.luma)]
    if one.alpha is not None or other.alpha is not None:
        alphas = shrink_alike(_get_alpha(one), _get_alpha(other))
        if abs(alphas[0].mean() - alphas[1].mean()) > _MOST_TONE * slack:
            return False
        pairs.append(alphas)
    return all(_agree_in_detail(*pair, _SPOT * slack) for pair in pairs)


def agree_closely(one: Array, other: Array) -> bool:
    """Whether two whole planes of one size show the same at every place."""
    count = min(math.ceil(one.size / _STRIP_PIXELS), len(one))
    strips = zip(np.array_split(one, count), np.array_split(other, count), strict=True)
    return all(kit.parallel_map(lambda pair: _agree_in_detail(*pair, _CLOSE_SPOT), strips))


def has_moved(one: Array, other: Array) -> bool:
    """Whether many tiles of two planes lie a part of a pixel apart, as when a camera shakes."""
    side = int(np.clip(min(one.shape) // 3, 1, _TILE))
    tops, lefts = (np.linspace(0, length - side, 4).astype(int) for length in one.shape)
    tiles = [np.s_[top : top + side, left : left + side] for top in tops for left in lefts]
    return sum(_is_shifted(one[tile], other[tile]) for tile in tiles) >= len(tiles) // 4


def _is_shifted(one: Array, other: Array) -> bool:
    """Whether a shift explains most of the difference, by Lucas and Kanade's least squares."""
    one, other = (cv2.GaussianBlur(each.astype(np.float32), None, 1) for each in (one, other))
    difference = (one - other).ravel()
    both = one + other
    slopes = np.array([cv2.Sobel(both, -1, x, 1 - x, scale=1 / 16).ravel() for x in (0, 1)])
    shift = np.linalg.solve(slopes @ slopes.T + np.eye(2), slopes @ difference)
    is_explained = measure_rms(shift @ slopes) > 0.5 * measure_rms(difference)
    return bool(is_explained and np.hypot(*shift) > _MOST_SHIFT)


def _agree_in_tone(one: Thumbnail, other: Thumbnail, slack: float, coarseness: float) -> bool:
    first, second = (each.cells[..., 0].ravel().astype(np.float32) for each in (one, other))
    difference, level = first - second, (first + second) / 2
    # An edit of tone changes all the cells of one level alike, where noise averages out.
    bands = np.argsort(level, kind="stable").reshape(4, -1)
    allowed = np.clip(_TONE_SHARE * level.mean(), _LEAST_TONE, _MOST_TONE)
    by_band = difference[bands].mean(axis=1)
    contrast = abs(first.std() - second.std()) / max(_CONTRAST_SHARE * level.std(), _CONTRAST)
    patch = np.abs(difference).max() / _PATCH
    return bool(max(measure_rms(by_band) / allowed, max(contrast, patch) / coarseness) <= slack)


def _agree_in_color(one: Thumbnail, other: Thumbnail, slack: float, coarseness: float) -> bool:
    difference = (one.cells[..., 1:].astype(np.float32) - other.cells[..., 1:]).reshape(-1, 2)
    cast, most = np.abs(difference.mean(axis=0)).max(), np.abs(difference).max()
    weak, strong = sorted(
        measure_rms(each.cells[..., 1:] - np.float32(128)) for each in (one, other)
    )
    saturation = (strong - weak) / max(_SATURATION_SHARE * weak, _SATURATION)
    worst = max(cast / _CAST, measure_rms(difference) / _HUE, most / _HUE_PATCH, saturation)
    if worst <= slack * coarseness:
        return True
    # A grey copy of a picture is a copy, but flat grey is no copy of flat red.
    is_one_gray = one.is_gray or other.is_gray
    return bool(is_one_gray and np.ptp(one.cells[..., 0]) > _PATCH)


def _get_alpha(thumbnail: Thumbnail) -> Array:
    alpha = thumbnail.alpha
    return np.full_like(thumbnail.luma, 255) if alpha is None else alpha


def _agree_in_detail(one: Array, other: Array, levels: float) -> bool:
    """Whether no place in two planes differs by much of the detail that it has."""
    if cv2.norm(one, other, cv2.NORM_INF) <= levels:
        return True
    difference = keep_detail(cv2.subtract(one, other, dtype=cv2.CV_32F))
    if cv2.norm(difference, cv2.NORM_INF) <= levels:  # as for most copies, at half the work
        return True
    side, one, other = math.sqrt(one.size), keep_detail(one), keep_detail(other)
    gain = np.clip(np.sqrt((cv2.norm(one) + side) / (cv2.norm(other) + side)), 0.5, 2)
    differing = cv2.sqrBoxFilter(cv2.addWeighted(one, 1 / gain, other, -gain, 0), -1, (7, 7))
    if differing.max() <= levels**2:
        return True
    detail = cv2.blur((one / np.float32(gain)) ** 2 + (other * np.float32(gain)) ** 2, (7, 7)) / 2
    excess = np.sqrt(differing.clip(0)) - _SPOT_SHARE * np.sqrt(detail.clip(0))
    return bool(excess.max() <= levels)


def keep_detail(plane: Array) -> Array:
    """A plane without its broad shading, and without the finest grain, which coding alters."""
    values = plane.astype(np.float32, copy=False)
    return np.asarray(cv2.GaussianBlur(values, (7, 7), 1) - cv2.GaussianBlur(values, (15, 15), 2.5))
