"""Resampling along one axis, as products with a banded matrix of weights."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from impro import Array

_MADE_AT_A_TIME, _MOST_TAKEN = 16, 128  # rows; a piece of the matrix is then mostly weights
_UNTHREADED_PRODUCTS = (1 << 18) - 1


class Kernel(NamedTuple):
    """A filter. Widened as the picture shrinks, it is Pillow's; otherwise it is OpenCV's."""

    name: str
    is_widened: bool = False


class Piece(NamedTuple):
    """Some old rows' weights in some new rows."""

    old: slice
    new: slice
    weights: Array


@lru_cache(maxsize=8)
def pieces(old: int, new: int, top: int, bottom: int, kernel: Kernel) -> list[Piece]:
    """The matrix for rows ``top`` to ``bottom`` of ``new``, so cut that each old row is in one."""
    firsts, weights = taps(old, new, top, bottom, kernel)
    count, step = weights.shape[1], min(math.ceil(_MADE_AT_A_TIME * old / new), _MOST_TAKEN)
    step = old if old <= _MOST_TAKEN else step
    found = []
    for start in range(firsts[0], firsts[-1] + count, step):
        stop = min(start + step, firsts[-1] + count)
        made = slice(np.searchsorted(firsts, start - count, "right"), np.searchsorted(firsts, stop))
        places = np.arange(start, stop) - firsts[made, None]
        part = np.take_along_axis(weights[made], np.clip(places, 0, count - 1), axis=1)
        found.append(Piece(slice(start, stop), made, part * ((places >= 0) & (places < count))))
    return found


def mixed(rows: Callable[[slice], Array], matrix: list[Piece], has_gaps: bool) -> Array:
    """The new rows, from floats that ``rows`` gives a few at a time, and that may have gaps."""
    result = None
    for piece in matrix:
        old = rows(piece.old)
        flat, weights = old.reshape(len(old), -1), piece.weights.astype(old.dtype)
        product = _around_gaps(weights, flat) if has_gaps else _product(weights, flat)
        product = product.reshape(-1, *old.shape[1:])
        if len(matrix) == 1:
            return product
        if result is None:
            result = np.zeros((matrix[-1].new.stop, *old.shape[1:]), old.dtype)
        result[piece.new] += product
    assert result is not None
    return result


def _product(weights: Array, rows: Array) -> Array:
    """``weights @ rows``, in blocks too small for BLAS's threads, whose number alters rounding."""
    width = max(_UNTHREADED_PRODUCTS // max(weights.size, 1) // 16, 1) * 16
    end = rows.shape[1] // width * width
    product = np.empty((len(weights), rows.shape[1]), rows.dtype)

    def blocks(array: Array) -> Array:
        return array[:, :end].reshape(len(array), end // width, width).swapaxes(0, 1)

    if end:
        np.matmul(weights, blocks(rows), out=blocks(product))
    np.matmul(weights, rows[:, end:], out=product[:, end:])
    return product


def _around_gaps(weights: Array, rows: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        product = _product(weights, rows)
        # Even a weight of 0 spreads NaN, so one row tells whether there is any.
        if len(product) and not np.isfinite(product[0]).all():
            gaps = ~np.isfinite(rows)
            product = _product(weights, np.where(gaps, 0, rows))
            product[np.abs(weights) @ gaps > 1e-6] = np.nan
    return product


def taps(old: int, new: int, top: int, bottom: int, kernel: Kernel) -> tuple[Array, Array]:
    """For some new rows: the first old row that each needs, and the weights from there."""
    if old == new:
        return np.arange(top, bottom), np.ones((bottom - top, 1))
    (name, is_widened), scale = kernel, old / new
    stretch = max(scale, 1) if is_widened else 1
    lobes = {"linear": 1, "cubic": 2, "lanczos": 3 if is_widened else 4}
    radius = (scale + 1) / 2 if name == "area" else lobes[name] * stretch
    centres = (np.arange(top, bottom)[:, None] + 0.5) * scale - 0.5
    rows = np.floor(centres - radius).astype(int) + 1 + np.arange(math.ceil(2 * radius))
    distance = np.abs(rows - centres) / stretch
    if name == "area":
        weights = np.clip(radius - distance, 0, min(scale, 1))
    else:
        weights = _curve(kernel, distance, lobes[name]) * (distance < lobes[name])
    if is_widened:  # Pillow leaves out what lies beyond the edge, and OpenCV repeats the edge
        weights *= (rows >= 0) & (rows < old)
    count = min(rows.shape[1], old)
    firsts = np.clip(rows[:, :1], 0, old - count)
    places = np.arange(len(rows))[:, None] * count + np.clip(rows, 0, old - 1) - firsts
    inside = np.bincount(places.ravel(), weights.ravel(), len(rows) * count).reshape(-1, count)
    return firsts[:, 0], inside / inside.sum(axis=1, keepdims=True)


def _curve(kernel: Kernel, x: Array, lobes: int) -> Array:
    if kernel.name == "linear":
        return 1 - x
    if kernel.name == "lanczos":
        return np.asarray(np.sinc(x) * np.sinc(x / lobes))
    a = -0.5 if kernel.is_widened else -0.75  # Keys' cubic
    return np.where(x < 1, ((a + 2) * x - a - 3) * x * x + 1, a * (((x - 5) * x + 8) * x - 4))
