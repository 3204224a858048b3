"""Resizing with a filter.

OpenCV and Pillow resize only a whole array. A large picture goes to them in bands where those
stand alone. Otherwise it takes two passes: down its columns here, with their weights, and then
along each row.
"""

import math
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import cv2
import numpy as np

from impro import Array, Image, Size, with_rows
from impro_ops.samples import blended_samples, by_channel, from_weighted, weighted

Filter: TypeAlias = Literal["auto", "nearest", "area", "linear", "cubic", "lanczos"]

OPENCV_FILTERS = {
    "area": cv2.INTER_AREA,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
    "nearest": cv2.INTER_NEAREST,
}
WHOLE_SAMPLES, _BAND_SAMPLES = 1 << 23, 1 << 20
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
    if factor > 1:
        image = scaled(image, Size(image.width // factor, image.height // factor), "area")
    method = _Method.of(image.size, size, filter)
    # OpenCV rounds differently in arrays of other heights, so the bands follow from sizes alone.
    band = _lone_band(image, size, method)
    resized = partial(_in_one_pass if band else _in_two_passes, image, size, method)
    band = band or max(_BAND_SAMPLES * size.height // _samples(image, size), 1)
    if method.is_widened and image.height > 8 * size.height and band < size.height:
        image.hold()  # neighbouring bands share more rows than are kept at hand

    def rows(top: int, bottom: int) -> Array:
        bands = [resized(start, min(start + band, bottom)) for start in range(top, bottom, band)]
        return bands[0] if len(bands) == 1 else np.concatenate(bands)

    return with_rows(image, size, rows, block=band)


def _samples(image: Image, size: Size) -> int:
    return max(image.width, size.width) * max(image.height, size.height) * image.channels


def _lone_band(image: Image, size: Size, method: _Method) -> int | None:
    """How many rows of the result the libraries can make by themselves, if that is few enough."""
    samples = _samples(image, size)
    if samples <= WHOLE_SAMPLES:
        return size.height
    # In a reduction from 10 rows to 9, say, each 9 rows of the result need just their own 10.
    times = math.gcd(image.height, size.height)
    is_by_blocks = size.height == times and image.width % size.width == 0
    stands_alone = size.height <= image.height and not method.is_widened
    is_quick = method.shrinking == "linear" or is_by_blocks
    if stands_alone and is_quick and samples // times <= WHOLE_SAMPLES:
        return max(_BAND_SAMPLES * times // samples, 1) * size.height // times
    return None


def _in_one_pass(image: Image, size: Size, method: _Method, top: int, bottom: int) -> Array:
    strip = image.strip(top * image.height // size.height, bottom * image.height // size.height)
    return blended_samples(strip, lambda a: _resized(a, Size(size.width, bottom - top), method))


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


def _in_two_passes(image: Image, size: Size, method: _Method, top: int, bottom: int) -> Array:
    filter = method.shrinking if size.height < image.height else method.growing
    firsts, weights = _taps(image.height, size.height, top, bottom, filter, method.is_widened)
    along_rows = partial(_resized, size=Size(size.width, bottom - top), method=method)
    if filter == "linear" and weights.shape[1] == 2 and not image.has_alpha:  # needs no floats
        strip, firsts = image.strip(firsts[0], firsts[-1] + 2), firsts - firsts[0]
        return blended_samples(strip, lambda a: along_rows(_between(a, firsts, weights)))
    parts = (
        _mixed(image, firsts + start, weights[:, start : start + _ROWS_AT_A_TIME])
        for start in range(0, weights.shape[1], _ROWS_AT_A_TIME)
    )
    return from_weighted(image, by_channel(along_rows, sum(parts, start=next(parts)), together=4))


def _between(rows: Array, firsts: Array, weights: Array) -> Array:
    """`_mixed` for two rows each, in the samples' own type."""
    mixed = np.empty((len(firsts), *rows.shape[1:]), rows.dtype)
    for row, first, (upper, lower) in zip(mixed, firsts, weights.tolist(), strict=True):
        cv2.addWeighted(
            rows[first].reshape(1, -1),
            upper,
            rows[first + 1].reshape(1, -1),
            lower,
            0,
            row.reshape(1, -1),
        )
    return mixed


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
