"""Single words and lines of lettering, found strictly enough to tell them from a desk's pattern."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from impro import Array

A_FEW_WORDS, A_FEW_LINES = 40, 400  # their length, in the pixels of a scene
_WIDEST_STROKE = np.ones((11, 11), np.uint8)
_WIDEST_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_LEAST_CONTRAST = 36
_SHORTEST_CONTOUR = 24  # pixels
_SCALES = 3


class Lettering(NamedTuple):
    """Runs of letters, each as a rectangle.

    Attributes:
        centers: Places, n x 2.
        directions: Unit vectors along each, n x 2.
        lengths: Along that direction.
        heights: Across it.
        is_light: Whether each is lighter than its ground.
    """

    centers: Array
    directions: Array
    lengths: Array
    heights: Array
    is_light: Array

    def find_corners(self) -> Array:
        """The rectangles' corners, 4 x n x 2."""
        along = self.directions * self.lengths[:, None] / 2
        across = self.directions[:, ::-1] * (-1, 1) * self.heights[:, None] / 2
        return np.array([self.centers + a * along + b * across for a in (-1, 1) for b in (-1, 1)])


def find_lettering(gray: Array, is_wanted: Array, scale: float) -> Lettering:
    """The lettering in a part of grey bytes, of any size and direction, with places scaled."""
    rows = []
    for _ in range(_SCALES):
        for is_light in (False, True):
            for center, along, *size in _find_runs(~gray if is_light else gray, is_wanted):
                rows.append((*(center + 0.5) * scale, *along, *np.multiply(size, scale), is_light))
        gray, is_wanted, scale = cv2.pyrDown(gray), is_wanted[::2, ::2], scale * 2
    table = np.reshape(rows, (-1, 7))
    return Lettering(table[:, :2], table[:, 2:4], table[:, 4], table[:, 5], table[:, 6] > 0)


def _find_runs(gray: Array, is_wanted: Array) -> Iterator[tuple[Array, Array, int, int]]:
    """The centre, direction, length and height of each run of dark letters."""
    depth = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, _WIDEST_STROKE)
    is_ink = (depth > cv2.dilate(depth, _WIDEST_STROKE) // 2) & (depth > _LEAST_CONTRAST // 2)
    runs = cv2.morphologyEx((is_ink & is_wanted).view(np.uint8), cv2.MORPH_CLOSE, _WIDEST_GAP)
    for contour in cv2.findContours(runs, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(contour) < _SHORTEST_CONTOUR:
            continue
        a, b, c, _ = cv2.boxPoints(cv2.minAreaRect(contour))
        short, long = sorted((b - a, c - b), key=lambda side: side @ side)
        height, length = np.hypot(*short), np.hypot(*long)
        if 3 <= height <= length / 1.8 and cv2.contourArea(contour) > 0.42 * height * length:
            box = (a + c) / 2, long / length, round(length), round(height)
            if _is_lettering(gray, *box):
                yield box


def _is_lettering(gray: Array, center: Array, along: Array, length: int, height: int) -> bool:
    """Whether a box has strokes across it, one after another, and bare ground beside it."""
    size = np.array([length + 1, height + 9])
    turn = np.array([along, (-along[1], along[0])]).T
    matrix = np.column_stack([turn, center - turn @ (size - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    box = cv2.warpAffine(gray, matrix, size, None, flags, cv2.BORDER_REPLICATE).astype(np.float32)
    body, margins = box[4:-4], np.stack([box[:2], box[-2:]])
    grounds = margins.mean(axis=(1, 2))
    contrast = grounds.min() - np.partition(body.ravel(), body.size // 20)[body.size // 20]
    if contrast < max(_LEAST_CONTRAST, 1.5 * np.ptp(grounds)):
        return False
    grain = abs(np.diff(margins[..., ::3])).mean(axis=(1, 2)) / contrast
    strokes = abs(np.diff(body.mean(axis=0))).sum() / (2 * contrast)
    is_crossed = abs(np.diff(body)).sum() > 0.5 * abs(np.diff(box, axis=0)).sum()
    is_bare = grain.min() < 0.03 and grain.max() < 0.12
    return bool(is_bare and is_crossed and strokes > max(1.6, 0.42 * length / height))
