"""Where steps meet their kernels: alpha, gaps, rounding, and the types that OpenCV lacks."""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np

from impro import Array, Change, Image, ImproError, by_strips, convert, note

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


def around_gaps(kernel: Kernel, reach: int | None) -> Kernel:
    """For a kernel that NaN or infinity would ruin far and wide: it sees neither.

    Its result is NaN within its reach of one. With no reach, the gaps are filled and put back.
    """

    def guarded(array: Array) -> Array:
        if array.dtype.kind not in "fc" or np.isfinite(array).all():
            return kernel(array)
        gaps = ~np.isfinite(array)
        if reach is None:
            return np.where(gaps, array, kernel(filled(array)))
        square = np.ones((2 * reach + 1,) * 2, np.uint8)
        reached = by_channel(lambda plane: cv2.dilate(plane, square), gaps.view(np.uint8))
        return np.where(reached, np.nan, kernel(np.where(gaps, 0, array)))

    return guarded


def filled(array: Array) -> Array:
    """Floats in which each sample that is not finite has the value of the nearest that is."""
    from scipy import ndimage

    def fill(plane: Array) -> Array:
        gaps = ~np.isfinite(plane)
        if gaps.all() or not gaps.any():
            return np.where(gaps, 0, plane)
        nearest = ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
        return np.asarray(plane[tuple(nearest)])

    return by_channel(fill, array)


def visible(image: Image) -> Array:
    """The colour samples as floats, on black, for a kernel that must not see hidden colours."""
    if not image.has_alpha:
        return floats(image)
    return weighted(image)[..., :-1].reshape(image.color.shape)


def on_color(image: Image, kernel: Kernel) -> Image:
    """An OpenCV kernel applied to the colour samples. Alpha stays as it is."""
    return image.with_samples_of(image.replace(pixels=_on_color(image, kernel)), Change.VALUES)


def blended(image: Image, kernel: Kernel) -> Image:
    """A kernel that mixes neighbours. They count by their opacity, so that no fringe forms."""
    return image.with_pixels(blended_samples(image, kernel), copy=False, change=Change.MIXED)


def blended_samples(image: Image, kernel: Kernel) -> Array:
    if image.has_alpha:
        return from_weighted(image, kernel(weighted(image)))
    return _on_color(image, kernel)


def _on_color(image: Image, kernel: Kernel) -> Array:
    dtype, maxval = image.dtype, image.maxval
    is_native = dtype in _OPENCV_TYPES and image.metadata.nodata is None
    result = by_channel(kernel, image.color if is_native else floats(image), together=4)
    if result.dtype != dtype or not is_native:
        result = quantized(result, image)
    elif maxval not in (None, convert.full_range(dtype)):
        result = np.clip(result, 0, dtype.type(maxval))
    return np.dstack([result, image.pixels[..., -1]]) if image.has_alpha else result


def quantized(values: Array, image: Image) -> Array:
    """`Image.quantized`, but quicker for bytes."""
    is_bytes = image.dtype == np.uint8 and image.maxval == 255 and image.metadata.nodata is None
    if not is_bytes or values.dtype != np.float32:
        return image.quantized(values)
    flat = np.clip(values, 0, 255).reshape(len(values), -1)
    return np.asarray(cv2.convertScaleAbs(flat)).reshape(values.shape)


def weighted(image: Image) -> Array:
    """All the channels as floats, with the colours multiplied by their opacity."""
    samples = image.pixels.astype(np.promote_types(image.dtype, np.float32))
    if image.metadata.nodata is not None:
        np.atleast_3d(samples)[..., : image.colors] = np.atleast_3d(image.values)
    if image.has_alpha:
        samples[..., :-1] *= samples[..., -1:] / convert.white(image)
    return samples


def from_weighted(image: Image, mixed: Array) -> Array:
    """Samples like the image's, from a mixture of `weighted` ones."""
    if image.has_alpha:
        maxval = convert.white(image)
        mixed[..., :-1] *= maxval / np.maximum(mixed[..., -1:], maxval * 1e-7)
    return quantized(mixed, image)


def clipped(image: Image, values: Array, step: str) -> Image:
    """`Image.with_values`, with a note if some do not fit the range."""
    limits = np.iinfo(image.dtype) if image.dtype.kind in "iu" else None
    low, high = (
        (0, image.maxval) if image.maxval else (limits.min, limits.max) if limits else (0, 0)
    )
    slack = 0.5001 if limits else 1e-6 * high
    flat = values.reshape(len(values), -1)
    if values.dtype == np.int16:
        least, greatest, _, _ = cv2.minMaxLoc(flat)
    else:
        least, greatest = np.fmin.reduce(flat.real, None), np.fmax.reduce(flat.real, None)
    if high and (least < low - slack or greatest > high + slack):
        note(f"{step}: some samples were clipped; put `depth plain` first to keep them")
    if values.dtype == np.int16 and image.maxval == 255 and not image.has_alpha:
        bytes_ = np.clip(values, 0, 255).astype(np.uint8)
        return image.with_pixels(bytes_, copy=False, change=Change.VALUES)
    return image.with_values(values)


def mapped(image: Image, curve: Kernel) -> Image:
    """A function of each colour sample alone, through a table where the type is small."""
    if image.dtype not in (np.uint8, np.uint16) or image.metadata.nodata is not None:
        return image.with_values(curve(floats(image)))
    levels = np.arange(np.iinfo(image.dtype).max + 1, dtype=float)
    table = convert.quantize(curve(levels), image.dtype, image.maxval)
    return on_color(image, lambda a: cv2.LUT(a, table) if a.dtype == np.uint8 else table[a])


def plain(image: Image, numbers: Array) -> Image:
    """Numbers with no declared range, and so no alpha, in place of a picture."""
    if image.has_alpha:
        note("plain numbers have no alpha, so it was dropped")
    return image.with_pixels(numbers, None, copy=False, change=Change.VALUES)


def shown(image: Image, values: Array) -> Array:
    """Values for an image's colour samples, with 0 where it is wholly transparent."""
    if image.alpha is None:
        return values
    return np.where(image.alpha[..., None] == 0, 0, np.atleast_3d(values)).reshape(values.shape)


def gray(image: Image) -> Image:
    """One channel of stored samples, and alpha if there is one."""
    return real(image) if image.colors == 1 else convert.to_gray(real(image))


def displayed(image: Image) -> Image:
    """`convert.for_display`. Only plain numbers, which it stretches, are needed whole."""
    return by_strips(convert.for_display, image) if image.maxval else convert.for_display(image)


def as_mask(image: Image, is_white: Array) -> Image:
    """Black and white in the image's type and range, or in bytes where it has no range."""
    image = image.with_metadata(nodata=None)  # a gap is no object
    if image.has_alpha:
        image = image.with_values(is_white * convert.white(image))
    else:
        white = np.uint8(255) if image.maxval is None else image.dtype.type(image.maxval)
        image = image.with_pixels(is_white * white, copy=False, change=Change.VALUES)
    return image.with_metadata(exact=True, icc=None)


def labels_of(image: Image, is_certain: bool = False) -> Array | None:
    """The numbers of the objects, if the values say that they are labels, and no mere mask."""
    source = image.metadata.indices or image  # a palette only colours them
    if source.channels > 1 or source.dtype.kind == "c":
        return None
    numbers = np.where(source.gaps, 0, source.pixels)
    if numbers.min() < 0 or (numbers.dtype.kind == "f" and np.any(numbers % 1)):
        return None
    if is_certain:
        return numbers
    if not np.any((numbers != 0) & (numbers != numbers.max())):
        return None
    if image.metadata.exact and image.maxval is None:
        return numbers
    # Labels lie in patches. The levels of a picture, or of a mask's soft edges, are scattered.
    left, right = numbers[:, :-1], numbers[:, 1:]
    touching = (left != 0) & (right != 0)
    has_twin = np.zeros(numbers.shape, bool)
    has_twin[:-1, :-1] = (left == right)[:-1] & (numbers[:-1] == numbers[1:])[:, :-1]
    patches, levels = (np.unique(found[found != 0]).size for found in (numbers[has_twin], numbers))
    is_sharp = 5 * np.sum(touching & (left != right)) <= touching.sum()
    return numbers if is_sharp and (2 * patches >= levels or not touching.any()) else None


def objects(image: Image) -> Array:
    """1 where a mask or a label image has an object, as bytes."""
    levels = gray(image)
    is_object = (levels.color != 0) & ~levels.gaps
    if image.has_alpha:
        is_object &= image.alpha != 0
    found = levels.color[is_object]
    if found.size and found.min() != found.max():
        if (numbers := labels_of(image)) is None:
            raise ImproError("it needs a black and white mask: put `threshold` first")
        is_object = numbers != 0
    return np.asarray(is_object).view(np.uint8)


def channel_names(image: Image) -> list[str | int]:
    if image.layout == "bands":
        return list(image.metadata.channel_names or range(image.channels))
    colors: list[str | int] = ["gray"] if image.colors == 1 else ["red", "green", "blue"]
    return [*colors, "alpha"] if image.has_alpha else colors


def check_same_size(image: Image, other: Image) -> None:
    if (image.width, image.height) != (other.width, other.height):
        name = other.origin.file or "the other image"
        raise ImproError(
            f"{name} is {other.width}x{other.height}, not {image.width}x{image.height}: "
            "put `resize` or `crop` first"
        )
    ours, theirs = ([b.value for b in i.metadata.blocks if b.is_location] for i in (image, other))
    if ours and theirs and ours != theirs and image.metadata.move == other.metadata.move:
        note("pictures of different places on the earth were combined; the first one's place stays")


def open_to_gaps_of(image: Image, *others: Image) -> Image:
    """The image, in a form that can say where other images have no data."""
    stated = [other.metadata.nodata for other in others if other.metadata.nodata is not None]
    if not stated or image.metadata.nodata is not None:
        return image
    if image.dtype.kind in "iu" and convert.can_hold(image.dtype, image.maxval, stated[0]):
        return image.with_metadata(nodata=stated[0])
    wide = image.pixels.astype(np.promote_types(image.dtype, np.float32))
    return image.replace(pixels=wide).with_metadata(nodata=np.nan)


def in_colors_of(image: Image, other: Image) -> Image:
    """Another colour picture under this one's profile. Masks, grey and numbers are data."""
    pair = (image, other)
    are_photos = all(i.layout in ("rgb", "rgba") and i.maxval for i in pair)
    is_data = any(i.metadata.exact or i.metadata.icc_is_implied for i in pair)
    return convert.to_profile(other, image.metadata.icc) if are_photos and not is_data else other


def in_units_of(image: Image, other: Image) -> Array:
    """Another image's colour samples on this one's scale, where both declare one."""
    other = in_colors_of(image, other)
    both = image.maxval and other.maxval and image.maxval != other.maxval
    return other.values * (convert.white(image) / convert.white(other)) if both else other.values


def gaussian(array: Array, sigma: float) -> Array:
    side = 2 * gaussian_reach(sigma) + 1
    weights = cv2.getGaussianKernel(side, sigma)
    return np.asarray(cv2.sepFilter2D(array, -1, weights, weights, borderType=REFLECT))


def gaussian_reach(sigma: float) -> int:
    return int(4 * sigma + 0.5)
