"""The whole stream as one image or one sequence."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from impro import Array, Frames, Image, ImproError, Layout, convert, operator
from impro_ops.samples import check_same_size, in_units_of, plain, real


@operator(fields=())
def mean(images: Iterable[Image]) -> Image:
    """Average the images, as floats on the first one's scale.

    Example: mean --by dir
    """
    first, arrays = _alike(images)
    white, total, count = first.maxval, np.zeros(1), 0
    for array in arrays:
        if first.alpha is not None:  # a transparent pixel has no colour to give
            array[..., :-1] *= array[..., -1:] / white
        total, count = total + array, count + 1
    total /= count
    if first.alpha is not None:
        total[..., :-1] *= white / np.maximum(total[..., -1:], 1e-9)
    return first.with_pixels(convert.quantize(total, first.values.dtype, white), white, copy=False)


@operator(fields=())
def sum(images: Iterable[Image]) -> Image:
    """Add the images up, as plain floats on the first one's scale."""
    first, arrays = _alike(convert.flatten(image, 0) for image in images)
    total = np.zeros(1)
    for array in arrays:
        total = total + array
    narrow = total.astype(first.values.dtype)
    is_whole = first.dtype.kind in "iu"
    return plain(first, total if is_whole and np.abs(total).max() > 2**24 else narrow)


@operator(fields=())
def max(images: Iterable[Image]) -> Image:
    """Take the brightest sample at each place, as in a maximum projection.

    Example: max --by file
    """
    return _extreme(images, np.fmax)


@operator(fields=())
def min(images: Iterable[Image]) -> Image:
    """Take the darkest sample at each place."""
    return _extreme(images, np.fmin)


@operator(fields=())
def stack(images: Iterable[Image]) -> Frames:
    """Make the images the frames of one sequence, to be written as one file."""
    return Frames(images)


@operator(fields=())
def merge(images: Iterable[Image]) -> Image:
    """Make the images the channels of one: three give RGB, other counts bands.

    A last image that `split` named alpha is alpha again.
    """
    first, *rest = images
    for image in rest:
        check_same_size(first, image)
    values = np.dstack([in_units_of(first, image) for image in (first, *rest)])
    has_alpha = bool(rest) and rest[-1].fields.get("channel") == "alpha"
    layouts: dict[tuple[int, bool], Layout] = {
        (3, False): "rgb",
        (4, True): "rgba",
        (2, True): "gray-alpha",
    }
    layout = layouts.get((values.shape[2], has_alpha), "bands")
    dtype, maxval = _common_type([first, *rest])
    scale = maxval / convert.white(first) if maxval else 1
    pixels = convert.quantize(values * scale, dtype, maxval)
    return first.with_pixels(pixels, maxval, layout=layout, copy=False)


def _common_type(images: list[Image]) -> tuple[np.dtype[np.generic], float | None]:
    """The type and range of the deepest image, so that none loses anything."""
    if any(image.maxval is None for image in images):
        return np.result_type(*(image.dtype for image in images)), None
    deepest = sorted(images, key=lambda image: (image.dtype.kind == "f", image.maxval))[-1]
    return deepest.dtype, deepest.maxval


def _extreme(images: Iterable[Image], pick: Callable[[Array, Array], Array]) -> Image:
    first, arrays = _alike(map(real, images))
    result = next(arrays)
    for array in arrays:
        result = pick(result, array)
    return first.with_pixels(convert.quantize(result, first.dtype, first.maxval), copy=False)


def _alike(images: Iterable[Image]) -> tuple[Image, Iterator[Array]]:
    """The first image, and the samples of each as floats on its scale."""
    stream = iter(images)
    first = next(stream, None)
    if first is None:
        raise ImproError("there are no images")

    def samples(image: Image) -> Array:
        check_same_size(first, image)
        name = image.origin.file or "an image"
        if image.channels != first.channels:
            raise ImproError(
                f"{name} is {image.layout}, not {first.layout}: "
                "put `gray`, `rgb` or `flatten` first"
            )
        if image.maxval is None and (first.maxval is not None or image.dtype != first.dtype):
            raise ImproError(f"{name} has another kind of samples: put `depth plain` first")
        scale = first.maxval / image.maxval if first.maxval and image.maxval else 1
        return np.asarray(image.pixels.astype(np.promote_types(image.dtype, float)) * scale)

    return first.with_metadata(duration=None), map(samples, chain([first], stream))
