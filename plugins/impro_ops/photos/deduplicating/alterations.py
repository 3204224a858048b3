"""Slight edits, which hide among the errors of resizing and coding until those are taken out.

A resize filters and shifts all of a picture alike, so least squares can repeat it. Coding then
leaves errors that are alike wherever the detail is. Neither crops, adds contrast or marks a place.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from impro import Array, Size
from impro_ops.photos.deduplicating.fingerprints import measure_rms, shrink, to_luma

_MOST_PIXELS, _MOST_SAMPLES = 200_000, 20_000
_LEAST_SIDE, _BLUR, _BORDER = 24, 1.5, 3  # pixels; programs treat the border in their own ways
_MOST_STRETCH = 1.5  # pixels: programs round the size, and a row picked by nearest is half one off
_MOST_CONTRAST, _DETAIL_SHARE = 0.01, 0.15
_ROUNDING, _CLIPPING = 0.25, 1  # levels
_TILES, _MOST_SPOT = 5, 3.3


class Alteration(NamedTuple):
    """How a picture differs from another, beyond resizing and coding.

    Attributes:
        is_cropped: Whether what it shows is wider or taller.
        is_retouched: Whether it has another contrast, or differs far more at one place than most.
    """

    is_cropped: bool
    is_retouched: bool


def choose_size(*sizes: tuple[int, ...]) -> Size:
    """The size at which pictures of these widths and heights are compared."""
    width, height = map(min, *sizes)
    scale = min(math.sqrt(_MOST_PIXELS / (width * height)), 1)
    return Size(math.ceil(width * scale), math.ceil(height * scale))


def find_alteration(source: Array, copy: Array) -> Alteration:
    """Compare two rendered pictures of any sizes."""
    size = choose_size(source.shape[1::-1], copy.shape[1::-1])
    if min(size) < _LEAST_SIDE:
        return Alteration(False, False)
    source, copy = shrink(source, size), shrink(copy, size)
    is_clipped = _find_clipped(source) | _find_clipped(copy)
    source, copy = (to_luma(each).astype(np.float32) for each in (source, copy))
    inner = np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER]
    detail = source - cv2.blur(source, (3, 3))
    difference, mean = _blur(copy - source)[inner], _blur((source + copy) / 2)
    tone = mean - mean.mean()
    across, down = (cv2.Sobel(mean, -1, x, 1 - x, scale=1 / 8) for x in (1, 0))
    xs, ys = (np.linspace(-0.5, 0.5, side, dtype=np.float32) for side in size)
    edits = [across * xs, down * ys[:, None], tone]
    # A shift, a softer or sharper filter, and averaging in linear light, which brightens detail.
    resizing = [across, down, *(cv2.Sobel(mean, -1, x, 2 - x) for x in (0, 2)), _blur(abs(detail))]
    weights, fitted = _fit([each[inner] for each in edits + resizing], difference)
    # Aliasing, and ringing that is cut off at white, change the tones of text and fine pattern.
    spread = tone.std() + _ROUNDING
    allowed = _MOST_CONTRAST + _DETAIL_SHARE * (measure_rms(detail) / spread) ** 3
    has_other_contrast = (abs(weights[2]) - allowed) * spread > _ROUNDING
    rest = difference - fitted
    has_spot = _has_spot(rest, detail[inner], is_clipped[inner])
    stretch = max(abs(weights[:2]))
    is_cropped = stretch > _MOST_STRETCH and measure_rms(fitted) > measure_rms(rest)
    return Alteration(bool(is_cropped), bool(has_other_contrast or has_spot))


def _find_clipped(rendered: Array) -> Array:
    return np.asarray(cv2.inRange(rendered[..., :3], (2, 2, 2), (253, 253, 253)) == 0)


def _has_spot(difference: Array, detail: Array, is_clipped: Array) -> bool:
    """Whether one place differs far more than others with as much detail."""
    error = _measure_local_rms(difference, 7)
    usual = _fit([_measure_local_rms(detail, 11)], error)[1].clip(0)
    # Where a colour is cut off, its errors no longer cancel out.
    usual += _ROUNDING + _CLIPPING * _measure_local_rms(is_clipped.astype(np.float32), 11)
    strips = np.array_split(error / usual, _TILES)
    peaks = [tile.max() for strip in strips for tile in np.array_split(strip, _TILES, axis=1)]
    # A palette or a coarse coding has peaks too, but in many tiles.
    return bool(max(peaks) > _MOST_SPOT * max(np.quantile(peaks, 0.7), 1))


def _fit(terms: list[Array], target: Array) -> tuple[Array, Array]:
    """The weights by which the terms and a constant add up to the target best, and that sum."""
    planes = np.array([*terms, np.ones_like(target)]).reshape(-1, target.size)
    every = target.size // _MOST_SAMPLES + 1
    rows = planes[:, ::every].astype(np.float64)
    # The identity keeps the weights near 0 where a flat picture leaves them open.
    weights = np.linalg.solve(rows @ rows.T + np.eye(len(rows)), rows @ target.ravel()[::every])
    return weights, (weights.astype(np.float32) @ planes).reshape(target.shape)


def _blur(plane: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(plane, (9, 9), _BLUR))


def _measure_local_rms(plane: Array, side: int) -> Array:
    return np.asarray(np.sqrt(cv2.sqrBoxFilter(plane, -1, (side, side)).clip(0)))
