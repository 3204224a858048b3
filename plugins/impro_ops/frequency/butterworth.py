"""Filters by frequency, in cycles per pixel: lowpass, highpass, bandpass and bandreject."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from impro import Array, Image, Range, UsageError, arrays, kit, operator, rowwise
from impro_ops.frequency.transforms import run_transform

Cutoff = Annotated[float, Range(above=0, max=0.5)]
Order = Annotated[int, Range(1, 20)]


@operator(fields=())
def lowpass(image: Image, cutoff: Cutoff, *, order: Order = 2) -> Image:
    """Keep the low frequencies (Butterworth).

    Args:
        cutoff: The frequency, in cycles per pixel, that is halved.
        order: Higher cuts more sharply, and rings more.

    Example: lowpass 0.06
    """
    return kit.neighborhood(
        image, _make_kernel(lambda f: _lowpass_gain(f, cutoff, order)), reach=None
    )


@operator(fields=())
def highpass(image: Image, cutoff: Cutoff, *, order: Order = 2) -> Image:
    """Keep the high frequencies, as plain floats around 0.

    Args:
        cutoff: The frequency, in cycles per pixel, that is halved.
        order: Higher cuts more sharply, and rings more.

    Example: highpass 0.06
    """
    return _keep_detail(image, lambda f: 1 - _lowpass_gain(f, cutoff, order))


def _check_band(low: float, high: float) -> None:
    if low >= high:
        raise UsageError("LOW must be below HIGH")


@operator(check=_check_band, fields=())
def bandpass(image: Image, low: Cutoff, high: Cutoff, *, order: Order = 2) -> Image:
    """Keep a band of frequencies, as plain floats around 0.

    Args:
        low: Where it starts, in cycles per pixel.
        high: Where it ends.
        order: Higher cuts more sharply, and rings more.

    Example: bandpass 0.05 0.15
    """
    return _keep_detail(image, lambda f: 1 - _notch_gain(f, low, high, order))


@operator(check=_check_band, fields=())
def bandreject(image: Image, low: Cutoff, high: Cutoff, *, order: Order = 2) -> Image:
    """Remove a band of frequencies, such as a periodic pattern.

    Args:
        low: Where it starts, in cycles per pixel.
        high: Where it ends.
        order: Higher cuts more sharply, and rings more.

    Example: bandreject 0.05 0.15
    Also: notch, band stop, remove stripes
    """
    return kit.neighborhood(
        image, _make_kernel(lambda f: _notch_gain(f, low, high, order)), reach=None
    )


def _lowpass_gain(frequency: Array, cutoff: float, order: int) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + (frequency / cutoff) ** (2 * order)))


def _notch_gain(frequency: Array, low: float, high: float, order: int) -> Array:
    """The gain is 1 far from the band, one half at its two ends, and 0 at their geometric mean."""
    with np.errstate(divide="ignore"):
        return _lowpass_gain(frequency / np.abs(frequency**2 - low * high), 1 / (high - low), order)


def _keep_detail(image: Image, gain: Callable[[Array], Array]) -> Image:
    kernel = kit.guard_gaps(_make_kernel(gain), None)
    return kit.with_numbers(image, kernel(kit.colors_on_black(image)))


def _make_kernel(gain: Callable[[Array], Array]) -> kit.Kernel:
    """Make a kernel that weighs the cosine transform, which is to filter with reflected borders."""

    def kernel(array: Array) -> Array:
        coefficients = run_transform(
            "dctn", array.astype(np.promote_types(array.dtype, np.float32))
        )
        down, across = (np.arange(side) / (2 * side) for side in array.shape[:2])

        def weigh(chunk: Array, down: Array) -> None:
            weights = gain(np.sqrt(down[:, None] ** 2 + across**2)).astype(chunk.dtype)
            chunk *= arrays.repeated(weights, chunk[0, 0].size)

        rowwise(weigh, coefficients, down)
        return run_transform("idctn", coefficients)

    return kernel
