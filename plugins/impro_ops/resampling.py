"""Moving pixels, and what that does to the metadata."""

from typing import Literal, TypeAlias

import cv2
import numpy as np

from impro import Array, Image, ImproError, Size, convert
from impro_ops.arguments import Color, with_room_for
from impro_ops.samples import blended, by_channel, gaussian, real

Filter: TypeAlias = Literal["auto", "nearest", "area", "linear", "cubic", "lanczos"]
Interpolation: TypeAlias = Literal["nearest", "linear", "cubic", "lanczos"]

_OPENCV = {
    "area": cv2.INTER_AREA,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
    "nearest": cv2.INTER_NEAREST,
}
_MOST_PIXELS = 2**31 - 1
_LONGEST_WARPED_SIDE = 32766  # OpenCV's remapping holds coordinates in 16 bits


def check_size(width: float, height: float) -> None:
    if width * height > _MOST_PIXELS:
        raise ImproError(f"the result, {width:.0f}x{height:.0f}, would exceed 2 gigapixels")


def rearranged(image: Image, pixels: Array, scale: tuple[float, float] = (1, 1)) -> Image:
    """The same samples in other places: the colour map still holds, the region does not."""
    moved = image.with_metadata(palette=None).with_pixels(pixels, copy=False)
    return _placed(moved, image, scale).with_metadata(palette=image.metadata.palette)


def resized(image: Image, size: Size, filter: Filter) -> Image:
    check_size(*size)
    scale = (size.width / image.width, size.height / image.height)
    if scale == (1, 1):
        return image
    if filter == "nearest" or (filter == "auto" and _is_labels(image)):
        rows = ((np.arange(size.height) + 0.5) / scale[1]).astype(int)
        columns = ((np.arange(size.width) + 0.5) / scale[0]).astype(int)
        return rearranged(image, image.pixels[rows][:, columns], scale)
    result = blended(convert.apply_palette(image), lambda array: _resample(array, size, filter))
    return _placed(result, image, scale)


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
        return np.asarray(function(array, forward, size, flags=_OPENCV[filter], borderValue=value))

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


def _resample(array: Array, size: Size, filter: Filter) -> Array:
    height, width = array.shape[:2]
    # Whole blocks are averaged first, which is quick. It is also what JPEG does when it decodes
    # at a reduced size, so a picture comes out the same either way.
    factor = Size(width, height).reduction(size, (2, 4, 8, 16, 32, 64)) if filter == "auto" else 1
    if factor > 1:
        width, height = width // factor, height // factor
        array = cv2.resize(array, (width, height), interpolation=cv2.INTER_AREA)
    least = Size(min(width, size.width), min(height, size.height))
    if least != (width, height):
        if filter not in ("auto", "area"):
            return by_channel(lambda plane: _with_pillow(plane, size, filter), array)
        # So slight a reduction averages two neighbours either way, and linear is far quicker.
        is_slight = filter == "auto" and min(least[0] / width, least[1] / height) >= 0.85
        array = cv2.resize(array, least, interpolation=_OPENCV["linear" if is_slight else "area"])
    if least != size:
        array = cv2.resize(array, size, interpolation=_OPENCV.get(filter, cv2.INTER_CUBIC))
    return array


def _with_pillow(plane: Array, size: Size, filter: str) -> Array:
    """OpenCV's other filters alias when they shrink; Pillow widens them to match."""
    import PIL.Image

    resampling = PIL.Image.Resampling[
        {"linear": "BILINEAR", "cubic": "BICUBIC"}.get(filter, "LANCZOS")
    ]
    return np.array(PIL.Image.fromarray(plane.astype(np.float32)).resize(size, resampling))
