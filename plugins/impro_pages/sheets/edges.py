"""Laying a side exactly on the sheet's edge, in the picture at its full size."""

import cv2
import numpy as np

from impro import Array
from impro_pages.sheets import lines as geometry

_REACH = 0.01  # how far the edge is sought to each side, as a share of the picture's longer side
_PLACES, _NEIGHBORS = 100, 5
_FEWEST_PLACES = 8


def refine_side(picture: Array, sides: Array, index: int, text: Array, doubt: float) -> Array:
    """A side on its edge, and just far enough inside for no desk to show, short of any text.

    ``doubt`` is how far off the side may be, as a share of the picture's longer side.
    """
    side = sides[index]
    places, blur = _find_edge(picture, sides, index)
    if len(places) < 2 * _FEWEST_PLACES:
        return np.asarray(side)
    side = geometry.fit_line(places, side[:2])
    offsets = geometry.distances(side, places)
    is_near = np.abs(offsets) <= max(5 * np.median(np.abs(offsets)), 1)
    side = geometry.fit_line(places[is_near], side[:2], cv2.DIST_L2)
    ends = geometry.walk_side(picture, sides, index, _PLACES)[[0, -1]]
    ends = geometry.places_beside(sides[index], ends, np.array(0))
    if geometry.distances(side, ends).min() < -max(doubt * max(picture.shape), 3):
        return np.asarray(sides[index])  # it has followed something printed
    waviness = np.quantile(geometry.distances(side, places[is_near]), 0.95)
    room = geometry.distances(side, text)
    room = room[room > 0].min(initial=np.inf) - _REACH * max(picture.shape)
    return np.asarray(side - (0, 0, np.clip(waviness, 0, max(room, 0)) + blur))


def _find_edge(picture: Array, sides: Array, index: int) -> tuple[Array, float]:
    """Places on the edge near a side, and half the width over which it is blurred."""
    along = geometry.walk_side(picture, sides, index, _PLACES)
    if len(along) < _FEWEST_PLACES:
        return np.empty((0, 2)), 0
    reach = max(_REACH * max(picture.shape), 5)
    across = np.arange(round(reach), -2.5 * reach, -1.0)  # from the paper outwards
    spread = (along[:, None] + np.linspace(-reach, reach, _NEIGHBORS) / 2).ravel()
    samples = geometry.sample_beside(picture, sides[index], spread, across)
    profiles = np.sort(samples.reshape(len(across), len(along), _NEIGHBORS, -1), axis=2)
    profiles = profiles[:, :, _NEIGHBORS // 2]
    sigma = max(reach / 25, 0.6)
    profiles = cv2.GaussianBlur(profiles, (1, 0), 0.1, sigmaY=sigma).reshape(profiles.shape)
    slopes = np.linalg.norm(np.gradient(profiles, axis=0), axis=2)
    noise = 2.5 * np.quantile(slopes[across > -reach], 0.3, axis=0) + 0.3
    slopes_there = slopes * _find_search_range(profiles.mean(axis=2), slopes > noise, across, reach)
    before, middle, after = slopes[:-2], slopes[1:-1], slopes[2:]
    # A shadow or a pattern beyond the edge may be stronger than the edge itself.
    least = np.maximum(0.5 * slopes_there.max(axis=0), noise)
    is_peak = (middle > before) & (middle >= after) & (slopes_there[1:-1] > least)
    found = np.flatnonzero(is_peak.any(axis=0))
    if not len(found):
        return np.empty((0, 2)), 0
    rows = is_peak.argmax(axis=0)[found]
    before, middle, after = (each[rows, found] for each in (before, middle, after))
    offsets = across[rows + 1] - (before - after) / (2 * (before - 2 * middle + after))
    # A bell's height over its curvature is its variance, of which some comes from this function.
    variance = np.median(middle / (2 * middle - before - after)) - sigma**2 - 1
    blur = min(1.5 * np.sqrt(max(variance, 0.1)), reach / 3)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(offsets, 3, "edge"), 7)
    agrees = (abs(around - offsets[:, None]) < 1 + reach / 8).sum(axis=1) >= 5  # unlike noise
    return geometry.places_beside(sides[index], along[found], offsets)[agrees], float(blur)


def _find_search_range(levels: Array, is_steep: Array, across: Array, reach: float) -> Array:
    """Where in each profile the edge may be: near the side, or past a bar printed close to it."""
    near = (across > -reach)[:, None]
    inner, outer = np.maximum.accumulate(levels), np.maximum.accumulate(levels[::-1])[::-1]
    is_ink = (levels < 0.75 * outer) & (outer > 0.8 * inner) & near
    gradients = np.gradient(levels, axis=0)
    falls = _find_rows_past(is_ink) & is_ink.any(axis=0) & is_steep & (gradients < 0)
    gradients *= falls
    has_margin = gradients.min(axis=0) < -0.15 * inner[-1] / reach
    # A printed bar has a margin of one width all along, unlike a pattern on the desk.
    ends = gradients.argmin(axis=0)[has_margin]
    if len(ends) < max(0.15 * len(has_margin), 2) or np.median(abs(np.diff(ends))) > 1 + reach / 20:
        has_margin[:] = False
    is_print = cv2.dilate((is_ink & (across > 0.3 * reach)[:, None]).astype(np.uint8), None) > 0
    return np.where(has_margin, falls, near & _find_rows_past(is_print))


def _find_rows_past(marks: Array) -> Array:
    """In each column, the rows after the last mark."""
    return np.asarray(~np.logical_or.accumulate(marks[::-1])[::-1])
