"""The step `threshold`, and its ways to choose a level."""

import math
from functools import partial
from typing import Annotated, Literal

import cv2
import numpy as np

from impro import Array, Image, Range, arrays, by_strips, convert, kit, note, operator
from impro_ops.arguments import Side

_FLOAT_BINS, _FEWEST_NOISY_LEVELS = 256, 5


def _list_columns(level: object) -> list[str]:
    return ["level"] if isinstance(level, str) and level not in ("adaptive", "sauvola") else []


@operator(fields=("level",), columns=_list_columns, keeps_words=True)
def threshold(
    image: Image,
    level: Literal["otsu", "li", "triangle", "yen", "adaptive", "sauvola"] | kit.Level,
    *,
    window: Side = 31,
    offset: kit.Level | None = None,
    k: Annotated[float, Range(0, 1)] = 0.2,
    _3d: kit.Volume | None = None,
) -> Image:
    """Make a mask: brightness above the level becomes white, the rest black.

    Args:
        level: A sample value, or a percentage of white. `otsu`, `li`, `triangle` and `yen` choose
            one from the histogram, and give it as the field level. `adaptive` follows the mean
            around each pixel, and `sauvola`, for pages, the contrast there too.
        window: For `adaptive` and `sauvola`: the side of the square around a pixel.
        offset: For `adaptive`: how far below that mean still counts as white. Default: 2% of
            white, or of the span of plain numbers.
        k: For `sauvola`: more makes the ink thinner. Faint pencil needs about 0.05.
        _3d: Choose one level from the histogram of all the slices of a stack.

    Also: segment, binarize, make binary, convert to mask, auto threshold, monochrome, black and
        white, binary, foreground, local threshold, adaptive threshold

    Example: threshold otsu
    """
    if level == "adaptive":
        below = _choose_offset(image) if offset is None else offset.in_samples(image)
        return by_strips(
            partial(_mask_by_mean, window=window, below=below), image, reach=window // 2
        )
    if level == "sauvola":
        low, high = kit.black_and_white(image)
        above = partial(_mask_by_sauvola, window=window, k=k, span=(min(low, 0), high))
        return by_strips(above, image, reach=window // 2)
    image = _as_gray(image)
    if isinstance(level, str):
        cut = _3d.once(_choose_level, level) if _3d else _choose_level(image, level)
    else:
        cut = level.in_samples(image)
    # Against a whole number, integer samples are compared without a float copy.
    cut = int(np.floor(cut)) if image.dtype.kind in "iu" else cut
    mask = by_strips(partial(_mask_above, level=cut), image)
    return mask.with_fields(level=cut) if isinstance(level, str) else mask


def _as_gray(image: Image) -> Image:
    return by_strips(kit.require_gray, image) if kit.require_real(image).colors > 1 else image


def _choose_level(image: Image | kit.Volume, method: str) -> float:
    images = list(map(_as_gray, image.slices)) if isinstance(image, kit.Volume) else [image]
    histogram = kit.Histogram.of(images)
    choose = _METHODS.get(method) if len(histogram.levels) > 1 else None
    cut = (choose or kit.Histogram.otsu_level)(histogram)
    if _cuts_one_peak(histogram, cut):
        note(f"threshold: the histogram is one peak, so `{method}` may only split noise")
    return cut


def _cuts_one_peak(histogram: kit.Histogram, level: float) -> bool:
    """Whether the samples lie as noise does, and a level lies in their midst."""
    levels, counts = histogram.levels.astype(float), histogram.counts
    if len(levels) < _FEWEST_NOISY_LEVELS:
        return False
    with np.errstate(all="ignore"):
        shares = counts / counts.sum()
        mean = shares @ levels
        away = levels - mean
        squares = shares * away * away
        spread = np.sqrt(squares.sum())
        skewness, kurtosis = squares @ away / spread**3, (squares * away) @ away / spread**4
    is_normal = abs(skewness) < 0.6 and abs(kurtosis - 3) < 0.5
    return bool(is_normal and abs(level - mean) < spread)


def _mask_above(image: Image, level: float) -> Image:
    if not (kit.needs_no_floats(image) and image.maxval and 0 <= level <= image.maxval):
        return kit.with_mask(image, kit.color_numbers(image) > level)
    _, mask = cv2.threshold(image.color, level, image.maxval, cv2.THRESH_BINARY)
    return kit.with_mask(image, mask)


def _choose_offset(image: Image) -> float:
    low, high = kit.black_and_white(image)
    return (high - low) * 2 / 100


def _mask_by_mean(image: Image, window: int, below: float) -> Image:
    image = kit.require_gray(image)
    mean = partial(cv2.blur, ksize=(window, window), borderType=kit.REFLECT)
    counted = kit.find_counted(image)
    sums_fit_32_bits = window**2 * 256**image.dtype.itemsize < 2**31
    if counted is None and kit.needs_no_floats(image) and sums_fit_32_bits:
        square, border = (window, window), kit.REFLECT
        sums = cv2.boxFilter(image.color, cv2.CV_32S, square, normalize=False, borderType=border)
        bounds = np.arange(256**image.dtype.itemsize) * window**2 + math.ceil(below * window**2)
        bounds = convert.quantize(bounds, np.int32)
        return kit.with_mask(image, sums < arrays.looked_up(image.color, bounds))
    if counted is None:
        return kit.with_mask(image, image.color > mean(image.color.astype(float)) - below)
    around = mean(np.where(counted, image.color, 0).astype(float))
    around /= np.maximum(mean(counted.astype(float)), 0.5 / window**2)
    return kit.with_mask(image, counted & (image.color > around - below))


def _mask_by_sauvola(image: Image, window: int, k: float, span: tuple[float, float]) -> Image:
    """Sauvola and Pietikainen (2000): the mean around a pixel, lowered where contrast is low."""
    image = kit.require_gray(image)
    wide, counted = np.float32 if image.dtype == np.uint8 else float, kit.find_counted(image)
    values = np.subtract(image.color, span[0], dtype=wide)
    around = partial(cv2.blur, ksize=(window, window), borderType=kit.REFLECT)
    if counted is not None:
        values[~counted] = 0
    mean, spread = around(values), around(values * values)
    if counted is not None:
        share = np.maximum(around(counted.astype(wide)), 0.5 / window**2)
        mean, spread = mean / share, spread / share
    spread -= mean * mean
    level = np.sqrt(spread.clip(0, np.inf, out=spread), out=spread)
    level *= 2 * k / (span[1] - span[0] or 1)
    level += 1 - k
    level *= mean
    return kit.with_mask(image, values > level)


def _choose_li(histogram: kit.Histogram) -> float:
    """Li and Tam (1998): the least cross-entropy."""
    lowest = float(histogram.levels[0])
    levels = histogram.levels.astype(float) - lowest
    below, mass = np.cumsum(histogram.counts), np.cumsum(histogram.counts * levels)
    level, before, tolerance = mass[-1] / below[-1], -np.inf, np.diff(levels).min() / 2
    while abs(level - before) > tolerance:
        cut = np.searchsorted(levels, level, "right") - 1
        if not mass[cut]:
            break
        dark, bright = mass[cut] / below[cut], (mass[-1] - mass[cut]) / (below[-1] - below[cut])
        before, level = level, (dark - bright) / np.log(dark / bright)
    return float(level + lowest)


def _choose_triangle(histogram: kit.Histogram) -> float:
    """Zack and others (1977): farthest below the line from the peak to its longer tail's end."""
    levels, counts = _bin_evenly(histogram)
    if counts.argmax() < len(counts) - 1 - counts.argmax():
        levels, counts = levels[::-1], counts[::-1]
    peak = len(counts) - 1 - counts[::-1].argmax()
    return float(levels[np.argmax(counts[peak] * np.arange(peak) - peak * counts[:peak])])


def _choose_yen(histogram: kit.Histogram) -> float:
    """Yen and others (1995): the greatest correlation."""
    levels, counts = _bin_evenly(histogram)
    shares = counts / counts.sum()
    below, squares = np.cumsum(shares)[:-1], shares**2
    spreads = np.cumsum(squares)[:-1] * np.cumsum(squares[::-1])[-2::-1]
    return float(levels[np.argmax((below * (1 - below)) ** 2 / spreads)])


def _bin_evenly(histogram: kit.Histogram) -> tuple[Array, Array]:
    """Give the levels and counts of even bins: one for each whole number, or else 256."""
    levels, counts = histogram
    low, high = float(levels[0]), float(levels[-1])
    if levels.dtype.kind in "iu" and high - low < 2**16:
        return np.arange(low, high + 1), np.bincount(levels.astype(int) - int(low), counts)
    binned, edges = np.histogram(levels.astype(float), _FLOAT_BINS, weights=counts.astype(float))
    return (edges[:-1] + edges[1:]) / 2, binned


_METHODS = {"li": _choose_li, "triangle": _choose_triangle, "yen": _choose_yen}
