"""Resizing with a filter.

OpenCV and Pillow resize only a whole array. So a large picture is resized in two passes:
down its columns here, with the same weights, and then along each row by them.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import cv2
import numpy as np

from impro import Array, Image, Size, with_rows
from impro_ops.samples import blended, by_channel, from_weighted, weighted

Filter: TypeAlias = Literal["auto", "nearest", "area", "linear", "cubic", "lanczos"]

OPENCV_FILTERS = {
    "area": cv2.INTER_AREA,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
    "nearest": cv2.INTER_NEAREST,
}
WHOLE_SAMPLES = 1 << 23
_ROWS_AT_A_TIME = 64


class _Method(NamedTuple):
    """The filters for a side that shrinks and for one that grows.

    OpenCV's filters other than area alias when they shrink; Pillow widens its own to match.
    """

    shrinking: str
    growing: str
    is_widened: bool = False

    @classmethod
    def of(cls, old: Size, new: Size, filter: Filter) -> "_Method":
        least = min(new.width / old.width, new.height / old.height)
        if filter == "auto":
            # So slight a reduction averages two neighbours either way, and linear is far quicker.
            return cls("linear" if least >= 0.85 else "area", "cubic")
        return cls(filter, filter, is_widened=least < 1 and filter != "area")


def scaled(image: Image, size: Size, filter: Filter) -> Image:
    # Whole blocks are averaged first, which is quick. It is also what JPEG does when it decodes
    # at a reduced size, so a picture comes out the same either way.
    factor = image.size.reduction(size, (2, 4, 8, 16, 32, 64)) if filter == "auto" else 1
    source = image if factor == 1 else _block_means(image, factor)
    method = _Method.of(source.size, size, filter)
    if max(math.prod(source.size), math.prod(size)) * source.channels > WHOLE_SAMPLES:
        return with_rows(source, size, _in_two_passes(source, size, method))

    def whole(top: int, bottom: int) -> Array:
        return blended(source.strip(0, source.height), lambda a: _resized(a, size, method)).pixels

    return with_rows(source, size, whole, block=size.height)


def _block_means(image: Image, factor: int) -> Image:
    width = image.width // factor

    def rows(top: int, bottom: int) -> Array:
        size, strip = Size(width, bottom - top), image.strip(top * factor, bottom * factor)
        return blended(strip, lambda a: cv2.resize(a, size, interpolation=cv2.INTER_AREA)).pixels

    return with_rows(image, Size(width, image.height // factor), rows)


def _resized(array: Array, size: Size, method: _Method) -> Array:
    if method.is_widened:
        return by_channel(lambda plane: _with_pillow(plane, size, method.shrinking), array)
    height, width = array.shape[:2]
    least = Size(min(width, size.width), min(height, size.height))
    if least != (width, height):
        array = cv2.resize(array, least, interpolation=OPENCV_FILTERS[method.shrinking])
    if least != size:
        array = cv2.resize(array, size, interpolation=OPENCV_FILTERS[method.growing])
    return array


def _with_pillow(plane: Array, size: Size, filter: str) -> Array:
    import PIL.Image

    name = {"linear": "BILINEAR", "cubic": "BICUBIC", "lanczos": "LANCZOS"}[filter]
    picture = PIL.Image.fromarray(plane.astype(np.float32))
    return np.array(picture.resize(size, PIL.Image.Resampling[name]))


def _in_two_passes(image: Image, size: Size, method: _Method) -> Callable[[int, int], Array]:
    filter = method.shrinking if size.height < image.height else method.growing
    if method.is_widened and image.height > 8 * size.height:
        image.hold()  # neighbouring rows of the result share more than is kept at hand

    def rows(top: int, bottom: int) -> Array:
        firsts, weights = _taps(image.height, size.height, top, bottom, filter, method.is_widened)
        parts = (
            _mixed(image, firsts + start, weights[:, start : start + _ROWS_AT_A_TIME])
            for start in range(0, weights.shape[1], _ROWS_AT_A_TIME)
        )
        mixed, row_size = sum(parts, start=next(parts)), Size(size.width, bottom - top)
        return from_weighted(image, by_channel(lambda a: _resized(a, row_size, method), mixed, 4))

    return rows


def _mixed(image: Image, firsts: Array, weights: Array) -> Array:
    """For each row of weights, the weighted sum of the image's rows from its first on."""
    count = weights.shape[1]
    rows = weighted(image.strip(firsts[0], firsts[-1] + count))
    flat, mixed = rows.reshape(len(rows), -1), np.empty((len(firsts), rows[0].size), rows.dtype)
    for row, first, own in zip(mixed, firsts - firsts[0], weights.astype(rows.dtype), strict=True):
        np.einsum("i,ij->j", own, flat[first : first + count], out=row)  # BLAS varies with threads
    return mixed.reshape(-1, *rows.shape[1:])


def _taps(
    old: int, new: int, top: int, bottom: int, filter: str, is_widened: bool
) -> tuple[Array, Array]:
    """For some rows of the result: the first row that each needs, and the weights from there."""
    if old == new:
        return np.arange(top, bottom), np.ones((bottom - top, 1))
    scale = old / new
    stretch = max(scale, 1) if is_widened else 1
    lobes = {"linear": 1, "cubic": 2, "lanczos": 3 if is_widened else 4}
    radius = (scale + 1) / 2 if filter == "area" else lobes[filter] * stretch
    centres = (np.arange(top, bottom)[:, None] + 0.5) * scale - 0.5
    rows = np.floor(centres - radius).astype(int) + 1 + np.arange(math.ceil(2 * radius))
    distance = np.abs(rows - centres) / stretch
    if filter == "area":
        weights = np.clip(radius - distance, 0, min(scale, 1))
    else:
        weights = _curve(filter, distance, lobes[filter], is_widened) * (distance < lobes[filter])
    if is_widened:  # Pillow leaves out what lies beyond the edge, and OpenCV repeats the edge
        weights *= (rows >= 0) & (rows < old)
    count = min(rows.shape[1], old)
    firsts = np.clip(rows[:, :1], 0, old - count)
    inside = np.zeros((len(rows), count))
    np.add.at(inside, (np.arange(len(rows))[:, None], np.clip(rows, 0, old - 1) - firsts), weights)
    return firsts[:, 0], inside / inside.sum(axis=1, keepdims=True)


def _curve(filter: str, x: Array, lobes: int, is_pillows: bool) -> Array:
    if filter == "linear":
        return 1 - x
    if filter == "lanczos":
        return np.asarray(np.sinc(x) * np.sinc(x / lobes))
    a = -0.5 if is_pillows else -0.75  # Keys' cubic
    return np.where(x < 1, ((a + 2) * x - a - 3) * x * x + 1, a * (((x - 5) * x + 8) * x - 4))
