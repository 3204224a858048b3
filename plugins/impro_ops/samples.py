"""Where steps meet their kernels: alpha, gaps, rounding, and the types that OpenCV lacks."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import cv2
import numpy as np

from impro import (
    Array,
    Change,
    Image,
    ImproError,
    Resolution,
    arrays,
    convert,
    note,
    rowwise,
)

Kernel: TypeAlias = Callable[[Array], Array]

REFLECT = cv2.BORDER_REFLECT  # d c b a | a b c d, as in scipy
# The types that OpenCV computes in, by its numbers for them.
DEPTHS = {
    np.dtype(np.uint8): cv2.CV_8U,
    np.dtype(np.uint16): cv2.CV_16U,
    np.dtype(np.int16): cv2.CV_16S,
    np.dtype(np.float32): cv2.CV_32F,
    np.dtype(np.float64): cv2.CV_64F,
}


def real(image: Image) -> Image:
    if image.dtype.kind == "c":
        raise ImproError("the samples are complex: put `spectrum` or `ifft` first")
    return image


def floats(image: Image) -> Array:
    return real(image).values


def may_have_gaps(image: Image) -> bool:
    return image.metadata.nodata is not None or image.dtype.kind in "fc"


def has_few_levels(image: Image) -> bool:
    """Whether its samples have 8 or 16 bits, and no sign."""
    return image.dtype.kind == "u" and image.dtype.itemsize <= 2


def is_simple(image: Image) -> bool:
    """Whether it has few levels, all of them data. Most pictures do, and need no floats."""
    return has_few_levels(image) and image.metadata.nodata is None


def float_type(image: Image) -> np.dtype[Any]:
    return np.promote_types(image.dtype, np.float32)


def numbers(image: Image) -> Array:
    """The colour samples, to be read but not changed: as they are, unless some hold no data."""
    if image.metadata.nodata is not None:
        return image.values
    return arrays.colors_of(image.pixels) if image.has_alpha else image.pixels


def flat(array: Array) -> Array:
    """The channels side by side, which is how OpenCV is quickest, and takes any number."""
    return array.reshape(len(array), -1)


def by_channel(kernel: Kernel, array: Array, together: int = 1) -> Array:
    """A kernel applied to at most so many channels at a time."""
    if array.ndim == 2 or array.shape[2] <= together:
        return kernel(array)
    return arrays.joined([kernel(plane) for plane in arrays.planes_of(array)])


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
    if image.has_alpha:
        return arrays.colors_of(weighted(image))
    return numbers(real(image)).astype(float_type(image), copy=False)


def renewed(image: Image, samples: Array, change: Change = Change.VALUES) -> Image:
    """The image with other samples of its own kind, which are known to lie in its range."""
    return image.with_samples_of(image.replace(pixels=samples), change)


def with_kind(image: Image, samples: Array, maxval: float) -> Image:
    """`renewed`, for samples of any type and range."""
    if image.metadata.nodata is not None:
        return image.with_pixels(samples, maxval, copy=False, change=Change.VALUES)
    like = image.with_pixels(samples[:1, :1].copy(), maxval, change=Change.VALUES)
    return image.with_samples_of(like.replace(pixels=samples), Change.VALUES)


def as_bytes(image: Image) -> Array:
    """The colour samples from 0 to 255. Gaps are 0."""
    if is_simple(image):
        return numbers(convert.rescale(image.with_metadata(palette=None), np.uint8, 255))
    return convert.quantize(numbers(image) * (255 / convert.white(image)), np.uint8)


def in_own_type(image: Image, kernel: Callable[..., object], *others: Array) -> Image:
    """For an image with no no-data value: ``kernel(samples, *others, result)`` fills the result.

    It gets a few rows at a time, `flat`, and with alpha, which is put back afterwards.
    """
    result = np.empty(image.shape, image.dtype)

    def fill(result: Array, samples: Array, *others: Array) -> None:
        kernel(flat(samples), *map(flat, others), flat(result))
        _keep_in_range(result, image)
        if image.has_alpha:
            result[..., -1] = samples[..., -1]

    rowwise(fill, result, image.pixels, *others)
    return renewed(image, result)


def blended(image: Image, kernel: Kernel, *, only_picks: bool = False) -> Image:
    """A kernel that mixes neighbours. They count by their opacity, so that no fringe forms.

    One that ``only_picks`` among them needs no floats for that.
    """
    if not (only_picks and image.has_alpha and is_simple(image)):
        return renewed(image, blended_samples(image, kernel), Change.MIXED)
    alpha, white = np.ascontiguousarray(image.pixels[..., -1]), convert.white(image)
    if alpha.min() == white:
        samples = kernel(image.pixels)
    elif image.dtype == np.uint8:  # whose products are exact in 16 bits
        products = np.multiply(image.pixels, _for_colors(alpha, white, image), dtype=np.uint16)
        samples = _divided(image, kernel(products), white**2)
    else:
        samples = blended_samples(image, kernel)
    return renewed(image, samples, Change.MIXED)


def blended_samples(image: Image, kernel: Kernel) -> Array:
    if image.has_alpha:
        return from_weighted(image, kernel(weighted(image)))
    dtype, maxval = image.dtype, image.maxval
    is_native = dtype in DEPTHS and image.metadata.nodata is None
    result = by_channel(kernel, image.pixels if is_native else floats(image), together=4)
    if result.dtype != dtype or not is_native:
        return image.quantized(result)
    if maxval not in (None, convert.full_range(dtype)):
        return np.asarray(result.clip(0, dtype.type(maxval)))
    return result


def weighted(image: Image) -> Array:
    """All the channels as new floats, with the colours multiplied by their opacity."""
    if not image.has_alpha:
        return image.values
    samples = np.empty(image.shape, float_type(image))

    white = convert.white(image)

    def weigh(floats: Array, stored: Array) -> None:
        if stored.dtype not in DEPTHS or image.metadata.nodata is not None:
            stored = np.dstack([image.replace(pixels=stored).values, stored[..., -1]])
        factors = _for_colors(np.ascontiguousarray(stored[..., -1]), white, image)
        cv2.multiply(flat(stored), flat(factors), flat(floats), 1 / white, DEPTHS[floats.dtype])

    rowwise(weigh, samples, image.pixels)
    return samples


def unweighted(image: Image, mixed: Array) -> Array:
    """A mixture of `weighted` samples, with its colours divided by their opacity again."""

    def unweigh(part: Array) -> None:
        white = convert.white(image)
        part /= _for_colors((part[..., -1] / white).clip(1e-7, np.inf), 1, image)

    if image.has_alpha:
        rowwise(unweigh, mixed)
    return mixed


def from_weighted(image: Image, mixed: Array) -> Array:
    """Samples like the image's, from a mixture of `weighted` ones, which is used up."""
    if image.has_alpha and is_simple(image) and mixed.dtype == np.float32:
        return _divided(image, mixed, convert.white(image))
    return image.quantized(unweighted(image, mixed), copy=False)


def _divided(image: Image, mixed: Array, opaque: float) -> Array:
    """`from_weighted` in one pass, for an image that `is_simple`. Alpha runs up to ``opaque``."""
    samples, white = np.empty(mixed.shape, image.dtype), convert.white(image)

    def divide(samples: Array, mixed: Array) -> None:
        alpha = mixed[..., -1].copy()
        least = 1e-3 if mixed.dtype.kind == "f" else 1  # so that what is clear is black
        divisors = _for_colors(cv2.max(alpha, np.full_like(alpha, least)), opaque, image)
        cv2.divide(flat(mixed), flat(divisors), flat(samples), white, DEPTHS[samples.dtype])
        _keep_in_range(samples, image)

    rowwise(divide, samples, mixed)
    return samples


def _keep_in_range(samples: Array, image: Image) -> None:
    """OpenCV stops only at the limit of the type."""
    if has_few_levels(image) and image.maxval not in (None, convert.full_range(image.dtype)):
        samples.clip(0, image.dtype.type(image.maxval), out=samples)


def _for_colors(plane: Array, for_alpha: float, image: Image) -> Array:
    return arrays.joined([plane] * image.colors + [np.full_like(plane, for_alpha)])


def note_clipping(step: str) -> None:
    note(f"{step}: some samples were clipped; put `depth plain` first to keep them")


def clipped(image: Image, values: Array, step: str) -> Image:
    """`Image.with_values` for an array that is handed over, with a note if it does not fit."""
    limits = np.iinfo(image.dtype) if image.dtype.kind in "iu" else None
    low, high = (
        (0, image.maxval) if image.maxval else (limits.min, limits.max) if limits else (0, 0)
    )
    slack = 0.5001 if limits else 1e-6 * high

    def overflows(part: Array) -> bool:
        return bool(least(part) < low - slack or greatest(part) > high + slack)

    if high and any(rowwise(overflows, values.real)):
        note_clipping(step)
    return image.with_values(values, copy=False)


def least(samples: Array) -> Any:
    """Of those that are not NaN."""
    return np.fmin.reduce(samples, None) if samples.dtype.kind == "f" else samples.min()


def greatest(samples: Array) -> Any:
    return np.fmax.reduce(samples, None) if samples.dtype.kind == "f" else samples.max()


def plain(image: Image, values: Array) -> Image:
    """Numbers with no declared range, and so no alpha, in place of a picture."""
    if image.has_alpha:
        note("plain numbers have no alpha, so it was dropped")
    return image.with_pixels(values, None, copy=False, change=Change.VALUES)


def shown(image: Image, values: Array) -> Array:
    """Values for an image's colour samples, with 0 where it is wholly transparent."""
    if image.alpha is None:
        return values
    is_hidden = arrays.repeated((image.alpha == 0).view(np.uint8), values.size // image.alpha.size)
    return np.where(is_hidden.view(bool).reshape(values.shape), 0, values)


def gray(image: Image) -> Image:
    """One channel of stored samples, and alpha if there is one."""
    return real(image) if image.colors == 1 else convert.to_gray(real(image))


def resolution(image: Image) -> Resolution:
    if (told := image.metadata.resolution) is None:
        raise ImproError("it does not say how large a pixel is: put `calibrate` first")
    # PNG and JPEG have no microns, and no scanner is as fine as this.
    return told.per("um") if told.unit in ("inch", "cm") and told.per("inch").x > 1e4 else told


def channel_names(image: Image) -> list[str | int]:
    if image.layout == "bands" or (image.channels == 1 and image.metadata.channel_names):
        labels = image.metadata.block("slice labels") or ()  # ImageJ's, which may be anything
        are_names = len({label for label in labels if label.isalnum()}) == image.channels
        return list(
            image.metadata.channel_names or (labels if are_names else range(image.channels))
        )
    colors: list[str | int] = ["gray"] if image.colors == 1 else ["red", "green", "blue"]
    return [*colors, "alpha"] if image.has_alpha else colors


def gaussian(array: Array, sigma: float, as_floats: bool = False) -> Array:
    """In floats, except for bytes: OpenCV is slow with 16 bits."""
    reach = gaussian_reach(sigma)
    if array.dtype != np.uint8:
        array = array.astype(np.promote_types(array.dtype, np.float32), copy=False)
    elif not as_floats:  # what lies further out is worth an eighth of a level
        reach = min(reach, math.ceil(3.3 * sigma - 0.5))
    weights = cv2.getGaussianKernel(2 * reach + 1, sigma)
    depth = cv2.CV_32F if as_floats and array.dtype == np.uint8 else -1
    return np.asarray(cv2.sepFilter2D(array, depth, weights, weights, borderType=REFLECT))


def gaussian_reach(sigma: float) -> int:
    return int(4 * sigma + 0.5)
