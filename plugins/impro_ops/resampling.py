"""Moving pixels, and what that does to the metadata."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import cv2
import numpy as np

from impro import Array, Image, ImproError, Point, Size, by_strips, convert, with_rows
from impro_ops import scaling
from impro_ops.arguments import Color, with_room_for
from impro_ops.samples import blended, gaussian, real
from impro_ops.scaling import OPENCV_FILTERS, Filter

Interpolation: TypeAlias = Literal["nearest", "linear", "cubic", "lanczos"]

_MOST_PIXELS = 2**31 - 1
_LONGEST_WARPED_SIDE = 32766  # OpenCV's remapping holds coordinates in 16 bits


def check_size(width: float, height: float) -> None:
    if width * height > _MOST_PIXELS:
        raise ImproError(f"the result, {width:.0f}x{height:.0f}, would exceed 2 gigapixels")


def moved(
    image: Image,
    size: Size,
    rows: Callable[[int, int], Array],
    scale: tuple[float, float] = (1, 1),
    block: int = 1,
) -> Image:
    """The same samples in other places: the colour map still holds, the region does not.

    ``rows(top, bottom)`` gives those rows of the result.
    """
    palette = image.metadata.palette
    if palette is None:
        return _placed(with_rows(image, size, rows, block=block), image, scale)
    result = with_rows(image.with_metadata(palette=None), size, rows, block=block)
    return _placed(result, image, scale).with_metadata(palette=palette)


def picked(image: Image, rows: Array, columns: Array, scale: tuple[float, float] = (1, 1)) -> Image:
    """The image at some of its rows and columns. Neighbours in ``rows`` must lie close."""

    def made(top: int, bottom: int) -> Array:
        first, last = rows[top:bottom].min(), rows[top:bottom].max()
        return np.take(image.rows(first, last + 1)[rows[top:bottom] - first], columns, axis=1)

    return moved(image, Size(len(columns), len(rows)), made, scale)


def overlapping(canvas: Array, image: Image, corner: Point) -> tuple[Array, Array]:
    """The part of a canvas that an image at this corner covers, and that image's samples there."""
    x, y = corner
    place = canvas[max(y, 0) : max(y + image.height, 0), max(x, 0) : max(x + image.width, 0)]
    if not place.size:
        return place, np.empty((*place.shape[:2], image.channels), image.dtype)
    top, left = max(-y, 0), max(-x, 0)
    return place, np.atleast_3d(image.rows(top, top + len(place)))[:, left : left + place.shape[1]]


def resized(image: Image, size: Size, filter: Filter) -> Image:
    check_size(*size)
    scale = (size.width / image.width, size.height / image.height)
    if scale == (1, 1):
        return image
    if filter == "nearest" or (filter == "auto" and _is_labels(image)):
        rows = ((np.arange(size.height) + 0.5) / scale[1]).astype(int)
        columns = ((np.arange(size.width) + 0.5) / scale[0]).astype(int)
        return picked(image, rows, columns, scale)
    colors = image if image.metadata.palette is None else by_strips(convert.apply_palette, image)
    return _placed(scaling.scaled(real(colors), size, filter), image, scale)


def warped(
    image: Image, matrix: Array, size: Size, filter: Interpolation, color: Color | None
) -> Image:
    """The image under a 3 x 3 map from its own pixel positions to the result's."""
    if max(*size, image.width, image.height) > _LONGEST_WARPED_SIDE:
        raise ImproError(
            f"it takes at most {_LONGEST_WARPED_SIDE} pixels a side: put `resize` first"
        )
    filter = "nearest" if _is_labels(image) else filter
    image, fill = with_room_for(color, convert.apply_palette(real(image)))
    scales = np.linalg.svd(matrix[:2, :2] / (matrix[2, 2] or 1), compute_uv=False)
    is_affine = not matrix[2, :2].any()
    shrinks = is_affine and filter != "nearest" and scales.max() < 0.9
    border = fill.astype(float)
    if image.alpha is not None:
        border[:-1] *= border[-1] / convert.white(image)

    def warp(array: Array) -> Array:
        if shrinks:  # interpolation alone would alias
            array = gaussian(array, min((1 / scales.max() - 1) / 2, 100))
        value = tuple(border[:4]) if array.ndim == 3 else (border[0],)
        function, rows = (cv2.warpAffine, 2) if is_affine else (cv2.warpPerspective, 3)
        forward = (matrix / matrix[2, 2] if is_affine else matrix)[:rows]
        return np.asarray(
            function(array, forward, size, flags=OPENCV_FILTERS[filter], borderValue=value)
        )

    result = blended(image, warp).with_metadata(region=None, resolution=None)
    resolution = image.metadata.resolution
    if resolution and is_affine and np.allclose(scales, scales[0]) and resolution.x == resolution.y:
        return result.with_metadata(resolution=resolution.scaled(scales[0], scales[0]))
    return result


def _is_labels(image: Image) -> bool:
    """A value between two labels would be a third object."""
    return image.metadata.exact and image.maxval is None and image.dtype.kind in "iu"


def _placed(result: Image, source: Image, scale: tuple[float, float]) -> Image:
    old = source.metadata
    if old.region is None and old.resolution is None:
        return result
    return result.with_metadata(
        region=None, resolution=old.resolution and old.resolution.scaled(*scale)
    )
