"""Repeating an unknown resize, so that its aliasing and its shift are not taken for a change.

Most resizes average over some box, which may be a single pixel, and then pick columns and rows.
Programs differ in which they pick, so that is found from the two pictures themselves. Others
interpolate without averaging, as OpenCV does, or average in linear light.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np
import PIL.Image

from impro import Array, Image, convert
from impro_ops.photos.deduplicating.fingerprints import measure_rms, shrink, to_luma

_LINES = 192  # so many rows are enough to choose the columns, and the other way round
_ROUNDS, _MOST_OFFSETS = 3, 256
_DRAFTS = (1, 2, 4, 8)  # a point, a linear filter, and what JPEG decoders shrink by
_REACH = 0.75  # of a new pixel


def resize_like(large: Array, small: Array) -> Array:
    """A rendered picture at the size of a smaller one, resized as that seems to have been."""
    target = to_luma(small)
    tries = _resize_in_every_way(large, target)
    return min(tries, key=lambda each: cv2.norm(to_luma(each), target))


def _resize_in_every_way(large: Array, target: Array) -> Iterator[Array]:
    size, source = (target.shape[1], target.shape[0]), to_luma(large)
    for filter in (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4):
        yield cv2.resize(large, size, interpolation=filter)
    yield np.asarray(PIL.Image.fromarray(large).resize(size, PIL.Image.Resampling.BOX))
    yield _shrink_in_linear_light(large, size)
    down, across = np.divide(source.shape, target.shape)
    boxes = [(side, side) for side in _DRAFTS if side < min(down, across)]
    boxes.append((max(round(across), 1), max(round(down), 1)))
    fits = [(*_find_lines(cv2.blur(source, box), target), box) for box in boxes]
    _, rows, columns, box = min(fits, key=lambda fit: fit[0])
    yield cv2.blur(large, box)[rows].take(columns, axis=1)


def _shrink_in_linear_light(large: Array, size: tuple[int, int]) -> Array:
    levels = Image(np.arange(256, dtype=np.uint8)[None])
    table = np.rint(convert.to_linear(levels).pixels.ravel() * 65535).astype(np.uint16)
    light = shrink(cv2.LUT(large, table), size)
    return np.searchsorted(table[:-1] / 2 + table[1:] / 2, light).astype(np.uint8)


def _find_lines(source: Array, target: Array) -> tuple[float, Array, Array]:
    """The rows and the columns of the source that give the target best, after the error left."""
    rows = _list_choices(len(source), len(target), 0)[0]
    for _ in range(_ROUNDS):
        columns = _choose_columns(source, target, rows)
        rows = _choose_columns(source.T, target.T, columns)
    return measure_rms(cv2.absdiff(source[rows].take(columns, axis=1), target)), rows, columns


def _choose_columns(source: Array, target: Array, rows: Array) -> Array:
    every = math.ceil(len(target) / _LINES)
    lines = np.ascontiguousarray(source[rows[::every]].T)
    wanted = np.ascontiguousarray(target[::every].T)
    choices = _list_choices(len(lines), len(wanted), math.ceil(_REACH * len(lines) / len(wanted)))
    errors = [cv2.absdiff(lines[choice], wanted).sum(axis=1) for choice in choices]
    return np.asarray(choices[np.argmin(errors, axis=0), np.arange(len(wanted))])


def _list_choices(length: int, count: int, reach: int) -> Array:
    """Choices x count: the line under each new pixel's centre, and then those within reach."""
    centres = ((np.arange(count) + 0.5) * length / count).astype(int)
    offsets = sorted(range(-reach, reach + 1, 2 * reach // _MOST_OFFSETS + 1), key=abs)
    return np.asarray(np.add.outer(offsets, centres).clip(0, length - 1))
