"""Telling copies of one picture from other pictures, among many."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from impro import Array, Image, Size, convert
from impro_ops.previews import alike_for_the_eye, shrunk

SIDE = 48

_COLOR_SIDE, _COARSE = 8, 5
_FAINT = 3.0  # levels: contrast below this is what coding alone leaves behind
# Two copies differ by at most so much of their contrast: in coarse shapes, in all, in detail.
_RADIUS, _DIFFERENCE, _DETAIL, _DETAIL_SLACK = 0.2, 0.25, 0.55, 0.015
_HUE, _GRAY, _FLAT_LEVELS = 7, 1.5, 6  # levels
_CANDIDATES = 64


class Fingerprint(NamedTuple):
    luma: Array
    chroma: Array


def fingerprint(image: Image) -> Fingerprint:
    (small,) = alike_for_the_eye([shrunk(image, Size(SIDE, SIDE), "area")])
    luma, *chroma = cv2.split(cv2.cvtColor(convert.to_rgb(small).pixels, cv2.COLOR_RGB2YCrCb))
    colors = cv2.resize(cv2.merge(chroma), (_COLOR_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    return Fingerprint(luma, colors)


def leaders(prints: Sequence[Fingerprint], order: Sequence[int]) -> Array:
    """For each picture, the first in some order that it is a copy of, or else itself.

    Each is compared with that one, so that a slow change over many pictures does not join them.
    A tree of their coarse shapes finds the few that are worth comparing.
    """
    from scipy.spatial import KDTree

    found = np.full(len(prints), -1)
    if not prints:
        return found
    coarse = np.array([cv2.dct(_shape(each))[:_COARSE, :_COARSE].ravel() / SIDE for each in prints])
    tree = KDTree(coarse)
    for index in order:
        if found[index] >= 0:
            continue
        found[index] = index
        near = np.array(tree.query_ball_point(coarse[index], _RADIUS))
        near = near[found[near] < 0]
        near, misses = near[np.argsort(np.square(coarse[near] - coarse[index]).sum(axis=1))], 0
        for other in near:
            if _are_copies(prints[index], prints[other]):
                found[other] = index
            elif (misses := misses + 1) >= _CANDIDATES:
                break
    return found


def _shape(each: Fingerprint) -> Array:
    """Its luma, whatever its brightness and contrast."""
    mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(each.luma))
    return np.asarray((each.luma.astype(np.float32) - mean) / np.float32(np.hypot(spread, _FAINT)))


def _are_copies(one: Fingerprint, other: Fingerprint) -> bool:
    colors = [each.chroma.astype(np.float32) - 128 for each in (one, other)]
    is_flat = min(one.luma.std(), other.luma.std()) < _FAINT
    has_gray = min(map(_size, colors)) < _GRAY and not is_flat
    if not has_gray and _size(colors[0] - colors[1]) > _HUE:
        return False
    if is_flat and abs(one.luma.mean() - other.luma.mean()) > _FLAT_LEVELS:
        return False
    shapes = _shape(one), _shape(other)
    if _size(shapes[0] - shapes[1]) > _DIFFERENCE:
        return False
    details = [cv2.GaussianBlur(s, None, 0.6) - cv2.GaussianBlur(s, None, 1.5) for s in shapes]
    return _size(details[0] - details[1]) <= _DETAIL * min(map(_size, details)) + _DETAIL_SLACK


def _size(values: Array) -> float:
    """The root mean square."""
    return float(cv2.norm(values)) / float(np.sqrt(values.size))
