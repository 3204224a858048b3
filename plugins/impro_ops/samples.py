"""What operators share: alpha, rounding, and the types and channel counts that OpenCV lacks."""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np

from impro import Array, Image, ImproError, by_strips, convert

Kernel: TypeAlias = Callable[[Array], Array]

REFLECT = cv2.BORDER_REFLECT  # d c b a | a b c d, as in scipy
_OPENCV_TYPES = {np.dtype(name) for name in ("uint8", "uint16", "int16", "float32", "float64")}


def real(image: Image) -> Image:
    if image.dtype.kind == "c":
        raise ImproError("the samples are complex: put `spectrum` or `ifft` first")
    return image


def floats(image: Image) -> Array:
    return real(image).values


def by_channel(kernel: Kernel, array: Array, together: int = 1) -> Array:
    """A kernel applied to at most so many channels at a time."""
    if array.ndim == 2 or array.shape[2] <= together:
        return kernel(array)
    return np.dstack([kernel(np.ascontiguousarray(plane)) for plane in np.moveaxis(array, 2, 0)])


def on_color(image: Image, kernel: Kernel) -> Image:
    """An OpenCV kernel applied to the colour samples. Alpha stays as it is."""
    return image.with_pixels(_on_color(image, kernel), copy=False)


def blended(image: Image, kernel: Kernel) -> Image:
    """A kernel that mixes neighbours. They count by their opacity, so that no fringe forms."""
    return image.with_pixels(blended_samples(image, kernel), copy=False)


def blended_samples(image: Image, kernel: Kernel) -> Array:
    if image.has_alpha:
        return from_weighted(image, kernel(weighted(image)))
    return _on_color(image, kernel)


def _on_color(image: Image, kernel: Kernel) -> Array:
    dtype, maxval = image.dtype, image.maxval
    result = by_channel(kernel, image.color if dtype in _OPENCV_TYPES else floats(image), 4)
    if result.dtype != dtype:
        result = quantized(result, image)
    elif maxval not in (None, convert.full_range(dtype)):
        result = np.clip(result, 0, dtype.type(maxval))
    return np.dstack([result, image.pixels[..., -1]]) if image.has_alpha else result


def quantized(values: Array, image: Image) -> Array:
    """`convert.quantize` to an image's type and range; for bytes, in one pass."""
    if image.dtype != np.uint8 or image.maxval != 255 or values.dtype != np.float32:
        return convert.quantize(values, image.dtype, image.maxval)
    flat = np.clip(values, 0, 255).reshape(len(values), -1)
    return np.asarray(cv2.convertScaleAbs(flat)).reshape(values.shape)


def weighted(image: Image) -> Array:
    """All the channels as floats, with the colours multiplied by their opacity."""
    samples = image.pixels.astype(np.promote_types(image.dtype, np.float32))
    if image.has_alpha:
        samples[..., :-1] *= samples[..., -1:] / convert.white(image)
    return samples


def from_weighted(image: Image, mixed: Array) -> Array:
    """Samples like the image's, from a mixture of `weighted` ones."""
    if image.has_alpha:
        maxval = convert.white(image)
        mixed[..., :-1] *= maxval / np.maximum(mixed[..., -1:], maxval * 1e-7)
    return quantized(mixed, image)


def mapped(image: Image, curve: Kernel) -> Image:
    """A function of each colour sample alone, through a table where the type is small."""
    if image.dtype.name not in ("uint8", "uint16"):
        return image.with_values(curve(floats(image)))
    levels = np.arange(np.iinfo(image.dtype).max + 1, dtype=float)
    table = convert.quantize(curve(levels), image.dtype, image.maxval)
    return on_color(image, lambda a: cv2.LUT(a, table) if a.dtype == np.uint8 else table[a])


def plain(image: Image, numbers: Array) -> Image:
    """Numbers with no declared range, and so no alpha, in place of a picture."""
    return image.with_pixels(numbers, None, copy=False)


def gray(image: Image) -> Image:
    """One channel of stored samples, and alpha if there is one."""
    return real(image) if image.colors == 1 else convert.to_gray(real(image))


def displayed(image: Image) -> Image:
    """`convert.for_display`. Only plain numbers, which it stretches, are needed whole."""
    return by_strips(convert.for_display, image) if image.maxval else convert.for_display(image)


def as_mask(image: Image, is_white: Array) -> Image:
    """Black and white in the image's type and range, or in bytes where it has no range."""
    if image.maxval is None:
        image = image.with_pixels(is_white * np.uint8(255), copy=False)
    else:
        color = is_white * image.dtype.type(image.maxval)
        image = (
            image.with_pixels(color, copy=False)
            if image.alpha is None
            else image.with_values(color)
        )
    return image.with_metadata(exact=True, icc=None)


def holds_labels(image: Image) -> bool:
    """Whether plain integers number objects: then few neighbours are of two different ones."""
    samples = image.pixels
    if image.maxval is not None or image.dtype.kind not in "iu" or image.channels > 1:
        return False
    left, right = samples[:, :-1], samples[:, 1:]
    touching = (left != 0) & (right != 0)
    return bool(samples.min() >= 0 and 5 * np.sum(touching & (left != right)) <= touching.sum())


def objects(image: Image) -> Array:
    """1 where a mask or a label image has an object, as bytes."""
    samples = gray(image).color
    is_object = samples != 0
    if np.any(is_object & (samples != samples.max())) and not holds_labels(image):
        raise ImproError("it needs a black and white mask: put `threshold` first")
    if image.alpha is not None:
        is_object &= image.alpha != 0
    return np.asarray(is_object).view(np.uint8)


def check_same_size(image: Image, other: Image) -> None:
    if (image.width, image.height) != (other.width, other.height):
        name = other.origin.file or "the other image"
        raise ImproError(
            f"{name} is {other.width}x{other.height}, not {image.width}x{image.height}: "
            "put `resize` or `crop` first"
        )


def in_units_of(image: Image, other: Image) -> Array:
    """Another image's colour samples on this one's scale, where both declare one."""
    both = image.maxval and other.maxval and image.maxval != other.maxval
    return other.values * (convert.white(image) / convert.white(other)) if both else other.values


def gaussian(array: Array, sigma: float) -> Array:
    side = 2 * gaussian_reach(sigma) + 1
    weights = cv2.getGaussianKernel(side, sigma)
    return np.asarray(cv2.sepFilter2D(array, -1, weights, weights, borderType=REFLECT))


def gaussian_reach(sigma: float) -> int:
    return int(4 * sigma + 0.5)
