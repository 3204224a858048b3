"""The step `compare`: PSNR, SSIM and differences."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

from impro import Array, Image, ImproError, kit, note, operator

_COMPARED_SAMPLES = 1 << 18


@dataclass
class Comparison:
    psnr: float
    ssim: float
    rmse: float
    max_difference: float


@operator()
def compare(image: Image, other: Image) -> Comparison:
    """Report PSNR in decibels, SSIM, and the differences in sample units.

    Equal images have an infinite PSNR, which JSON shows as null. Plain numbers are judged
    against the other image's range.

    Args:
        other: A file, a template or a kept image.

    Example: compare other.png
    Also: psnr, ssim, rmse, similarity, image quality, metric
    """
    kit.require_same_size(image, other)
    if kit.require_real(image).colors != kit.require_real(other).colors:
        raise ImproError(
            f"it is {image.layout} and the other {other.layout}: put `gray` or `rgb` first"
        )
    span = image.maxval or other.maxval or float(np.ptp(kit.finite_range([other.hold()]))) or 1
    side = min(7, (min(image.size) - 1) // 2 * 2 + 1)  # of SSIM's window, which must be odd
    squares, similarity, largest = [], [], []
    rows = max(_COMPARED_SAMPLES // (image.width * image.channels), 16)
    ours = theirs = np.empty((0, image.width, image.colors))
    for strip, other_strip in zip(image.strips(rows), other.strips(rows), strict=True):
        new = np.atleast_3d(kit.zero_hidden(strip, kit.require_real(strip).values))
        other_new = np.atleast_3d(kit.zero_hidden(other_strip, kit.match_range(strip, other_strip)))
        above = max(len(ours) - side + 1, 0)  # windows reach back into the strip before
        ours, theirs = np.vstack([ours[above:], new]), np.vstack([theirs[above:], other_new])
        with np.errstate(invalid="ignore"):
            difference = np.abs(ours - theirs)[-strip.height :]
        difference = difference[np.isfinite(difference)]
        squares.append((np.square(difference).sum(), difference.size))
        largest.append(difference.max(initial=0))
        if len(ours) >= side:
            windows = _compute_ssim(ours / span, theirs / span, side)
            similarity.append((np.nansum(windows), np.isfinite(windows).sum()))
    if sum(count for _, count in squares) < image.width * image.height * image.colors:
        note("compare: samples that are not finite, or hold no data, were left out")
    rmse = math.sqrt(_pool_mean(squares))
    psnr = 20 * math.log10(span / rmse) if rmse else math.inf
    return Comparison(psnr, _pool_mean(similarity), rmse, float(np.max(largest)))


def _pool_mean(sums_and_counts: list[tuple[Any, Any]]) -> float:
    total, count = map(sum, zip(*sums_and_counts, strict=True))
    return float(total / count) if count else math.nan


def _compute_ssim(x: Array, y: Array, side: int) -> Array:
    """Compute SSIM (Wang and others, 2004) for each whole window, of samples whose range is 1."""
    x, y = (np.where(np.isfinite(each), each, np.nan) for each in (x, y))
    edge, unbiased = side // 2, side**2 / max(side**2 - 1, 1)
    box_blur = kit.guard_gaps(partial(cv2.blur, ksize=(side, side)), edge)

    def average(array: Array) -> Array:
        means = kit.by_channel(box_blur, array)
        return means[edge : len(means) - edge, edge : means.shape[1] - edge]

    mean_x, mean_y = average(x), average(y)
    squares, product = mean_x**2 + mean_y**2, mean_x * mean_y
    variances = unbiased * (average(x * x + y * y) - squares)
    covariance = unbiased * (average(x * y) - product)
    luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
    return np.asarray(luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2))
