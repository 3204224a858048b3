"""Images whose rows are left for later: from a file, through geometry, or through a reach.

Outside a run, and for a picture that is one strip, each of these computes its result at once.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from impro.arguments import Size
from impro.errors import PluginError
from impro.image import ANY_CHANGE, Image
from impro.memory import Spool
from impro.metadata import Change, Move
from impro.notes import listening
from impro.rows import MakeRows, Rows, is_one_strip, strip_height
from impro.samples import Array, checked_maxval, frozen
from impro.scope import Scope, at_once, current_scope


def from_rows(
    like: Image, size: Size, make: MakeRows, *, block: int = 1, sequential: bool = False
) -> Image:
    """An image whose rows are read or drawn when they are needed.

    Args:
        like: Gives all but the size and the samples. One pixel is enough.
        size: The width and height.
        make: ``make(top, bottom)`` gives those rows, in an array that it hands over.
        block: They are asked for in multiples of so many rows: the height, if they come only
            all at once. 0 says that any rows can be had again at no cost, as from a raw file.
        sequential: They are asked for in order, and a second pass starts from the top again.
    """
    return _deferred(like, size, _checked(make, like, size), block, is_sequential=sequential)


def with_rows(
    image: Image,
    size: Size,
    make: MakeRows,
    *,
    block: int = 1,
    change: Change = ANY_CHANGE,
    move: Move | None = None,
) -> Image:
    """`Image.with_pixels` for geometry: the same kind of samples, made when they are needed.

    ``make(top, bottom)`` gives those rows of the result, from the ``image.rows`` that they
    need. ``block`` is as for `from_rows`; 0 says that it only cuts rows out. ``change``
    and ``move`` are as for `Image.with_pixels`.
    """
    if _is_small(image, size):
        new = image.replace(pixels=_checked(make, image, size)(0, size[1]))
    else:
        new = _deferred(image, size, _checked(make, image, size), block, image)
    return image.with_samples_of(new, change, move)


def by_strips(
    function: Callable[..., Image], image: Image, *others: Image, reach: int = 0
) -> Image:
    """``function(image, *others)``, applied to each strip when that is needed.

    The function must keep the size, and look at most ``reach`` rows up and down. The other
    images are cut alike.
    """
    images, size = (image, *others), image.size
    if _is_small(image, size) or any(other.size != size for other in others):
        return _in_place(function(*images), image)
    like = _in_place(_tried(function, images, min(2 * reach + 2, size.height)), image)
    if like.fields != image.fields:  # it measures, for which a strip is not enough
        return _in_place(function(*images), image)
    kind = _kind(like)

    def make(top: int, bottom: int) -> Array:
        start, stop = max(top - reach, 0), min(bottom + reach, size.height)
        part = function(*(each.strip(start, stop) for each in images))
        if part.size != (size.width, stop - start):
            raise PluginError("it declares a reach but changes the size")
        if _kind(part) != kind:
            raise PluginError("it declares a reach, but its strips differ in type or range")
        return part.pixels[top - start : bottom - start]

    # With strips this high, the margins add at most half to the work.
    return _deferred(like, size, make, max(4 * reach, 1), image)


def parked(image: Image, spool: Spool) -> Image:
    """The same image, made fit to wait among thousands: its samples lie in the spool, if at all."""
    if image.kept:
        image = image.replace(kept={name: parked(kept, spool) for name, kept in image.kept.items()})
    if (indices := image.metadata.indices) is not None and _is_anchored(indices):
        image = image.with_metadata(indices=parked(indices, spool))
    if not _is_anchored(image):
        return image
    stored = spool.put(image.pixels)
    if isinstance(stored, np.ndarray):
        return image.replace(pixels=stored, stored=image.stored)
    rows = Rows(stored.shape, stored.dtype, lambda t, b: stored[t:b], Scope(spool), step=0)
    return image.replace(samples=rows, stored=image.stored)


def viewed(image: Image) -> Image:
    """The same image for a reader whose `Image.pixels` must not outlast it."""
    samples = image.samples
    return (
        image.replace(samples=samples.view(), stored=image.stored)
        if isinstance(samples, Rows)
        else image
    )


def _deferred(
    like: Image,
    size: Size,
    make: MakeRows,
    block: int,
    source: Image | None = None,
    is_sequential: bool = False,
) -> Image:
    width, height = size
    scope = current_scope()
    if scope is None:
        return like.replace(pixels=make(0, height))
    row_bytes: float = width * _pixel_bytes(like)
    if source:  # a strip is small, and so is the part of the source that it needs
        row_bytes = max(row_bytes, source.nbytes / (height if block else source.height))
        if isinstance(source.samples, Rows) and source.samples.step and not source.is_loaded:
            block = block or 1
    step = block and max(strip_height(row_bytes) // block, 1) * block
    rows = Rows((height, width, *like.shape[2:]), like.dtype, make, scope, step)
    rows.is_sequential, rows.strip_bytes = is_sequential, step * row_bytes
    rows.is_anchored = source is not None and _is_anchored(source)
    return like.replace(samples=rows)


def _in_place(result: Image, source: Image) -> Image:
    """A function that works on strips has not moved the pixels, whatever it says."""
    changed = result.metadata.changed
    if Change.ASTRAY not in changed or Change.ASTRAY in source.metadata.changed:
        return result
    return (
        result.with_metadata(changed=changed & ~Change.ASTRAY)
        if result.size == source.size
        else result
    )


def _is_small(image: Image, size: Size) -> bool:
    """Whether leaving work for later would gain nothing. A long sequence is not small."""
    largest = max(image.nbytes, math.prod(size) * _pixel_bytes(image))
    return current_scope() is None or is_one_strip(largest * image.origin.frames)


def _is_anchored(image: Image) -> bool:
    return image.is_loaded or (isinstance(image.samples, Rows) and image.samples.is_anchored)


def _tried(function: Callable[..., Image], images: Sequence[Image], rows: int) -> Image:
    """The header of a function's result. A few black rows tell it without decoding anything."""
    black = (i.replace(pixels=np.zeros((min(rows, 8), *i.shape[1:]), i.dtype)) for i in images)
    with at_once(), listening(len), np.errstate(all="ignore"):
        try:
            return function(*black)
        except Exception:  # perhaps it only refuses black, or so few rows
            return function(*(image.strip(0, rows) for image in images))


def _checked(make: MakeRows, like: Image, size: Size) -> MakeRows:
    dtype, maxval, row = like.dtype, like.maxval, (size[0], *like.shape[2:])

    def checked(top: int, bottom: int) -> Array:
        rows, shape = frozen(make(top, bottom), copy=False), (bottom - top, *row)
        if (rows.dtype, rows.shape) != (dtype, shape):
            raise PluginError(f"rows came as {rows.dtype} {rows.shape}, not as {dtype} {shape}")
        checked_maxval(rows, maxval)
        return rows

    return checked


def _pixel_bytes(image: Image) -> int:
    return image.channels * image.dtype.itemsize


def _kind(image: Image) -> tuple[Any, ...]:
    return image.dtype, image.channels, image.maxval, image.layout
