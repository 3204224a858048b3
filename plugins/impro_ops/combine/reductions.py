"""Reducing a stream to one image, sample by sample: mean, sum, max and min."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice

import numpy as np

from impro import Array, Change, Image, ImproError, by_strips, convert, kit, operator, rowwise

_HELD_BYTES = 1 << 22  # about what a picture holds while it is read in strips
_EXACT_IN_FLOAT32 = 2**24


@operator(fields=(), stateless=True)
def mean(images: Iterable[Image]) -> Image:
    """Average the images, as floats on the first one's scale.

    Also: z project, projection, average, average projection, mean projection, average intensity,
        average frames, average images, evaluate-sequence

    Example: mean --by dir
    """
    return _reduce_stream(images, _average)


@operator(fields=(), stateless=True)
def sum(images: Iterable[Image]) -> Image:
    """Add the images up, as plain floats on the first one's scale.

    Also: sum slices, sum projection, z project, total
    """
    images = iter(images)
    first = next(images, None)
    total = _reduce_stream(chain([first] if first else [], images), _add_up)
    assert first
    is_wide = first.dtype.kind in "iu" and total.dtype != np.float32
    is_large = is_wide and np.abs(kit.finite_range([total.hold()])).max() > _EXACT_IN_FLOAT32
    dtype = total.dtype if is_large else kit.float_type(first)
    return by_strips(lambda s: s.wrap(convert.quantize(s.pixels, dtype, copy=False)), total)


@operator(fields=(), stateless=True)
def max(images: Iterable[Image]) -> Image:
    """Take the brightest sample at each place, as in a maximum projection.

    Also: z project, projection, maximum intensity, mip, max projection, max intensity projection

    Example: max --by file
    """
    return _reduce_stream(images, partial(_pick_extremes, pick=np.fmax))


@operator(fields=(), stateless=True)
def min(images: Iterable[Image]) -> Image:
    """Take the darkest sample at each place.

    Also: min projection, minimum intensity, z project
    """
    return _reduce_stream(images, partial(_pick_extremes, pick=np.fmin))


def _reduce_stream(
    images: Iterable[Image], reduce: Callable[[Image, Iterator[Image]], Image]
) -> Image:
    """Reduce a stream. A few large pictures go side by side in strips, which takes less memory."""
    stream = iter(images)
    if (first := next(stream, None)) is None:
        raise ImproError("there are no images")
    first = first.with_metadata(duration=None)
    every = (_require_alike(first, image) for image in chain([first], stream))
    # Totals for the whole picture take 8 bytes a sample.
    most_side_by_side = 0 if first.is_loaded else 8 * math.prod(first.shape) // _HELD_BYTES
    ahead = deque(islice(every, most_side_by_side + 1))
    if len(ahead) <= most_side_by_side:
        return by_strips(lambda *strips: reduce(strips[0], iter(strips)), *ahead)
    return reduce(first, chain((ahead.popleft() for _ in range(len(ahead))), every))


def _require_alike(first: Image, image: Image) -> Image:
    kit.require_same_size(first, image)
    name = image.origin.file or "an image"
    if image.channels != first.channels:
        raise ImproError(
            f"{name} is {image.layout}, not {first.layout}: put `gray`, `rgb` or `flatten` first"
        )
    if image.maxval is None and (first.maxval is not None or image.dtype != first.dtype):
        raise ImproError(f"{name} has another kind of samples: put `depth plain` first")
    return image


def _accumulate(update: Callable[..., None], first: Image, image: Image, *totals: Array) -> None:
    """Call ``update(samples, *totals)`` for each chunk of an image at a time.

    The samples are on the first image's scale, and weighted by alpha.
    """
    top = 0
    for strip in [image] if image.is_loaded else image.strips():
        strip = kit.match_color_space(first, strip)
        scale = first.maxval / strip.maxval if first.maxval and strip.maxval else 1
        samples = kit.premultiply(strip) if strip.has_alpha else kit.color_numbers(strip)
        samples = samples if scale == 1 else samples * np.float64(scale)
        rowwise(update, samples, *(total[top : top + strip.height] for total in totals))
        top += strip.height


def _sum_and_count(first: Image, images: Iterator[Image]) -> tuple[Array, Array]:
    """Return the sums, and how many samples went into each. Gaps are left out of both."""
    wide = np.promote_types(first.dtype, float)
    total, count = np.zeros(first.shape, np.float32 if kit.needs_no_floats(first) else wide), 0
    missing = np.zeros(first.shape, np.int32)  # its memory is taken only where it is written
    met_gaps = []

    def add(samples: Array, total: Array, missing: Array) -> None:
        if kit.may_have_gaps(first) and (is_gap := np.isnan(samples)).any():
            samples = np.where(is_gap, 0, samples)
            missing += is_gap
            met_gaps.append(True)
        with np.errstate(invalid="ignore"):  # infinity less infinity is NaN
            total += samples

    for count, image in enumerate(images, start=1):
        is_whole = kit.needs_no_floats(image) and image.maxval == first.maxval
        if not is_whole or image.has_alpha or count * 256**image.dtype.itemsize > _EXACT_IN_FLOAT32:
            total = total.astype(wide, copy=False)
        _accumulate(add, first, image, total, missing)
    if not met_gaps:
        return total, np.array(count)
    total[missing == count] = np.nan
    return total, np.maximum(count - missing, 1)


def _average(first: Image, images: Iterator[Image]) -> Image:
    total, counts = _sum_and_count(first, images)
    counts = np.broadcast_to(counts, total.shape)
    rowwise(lambda sums, count: np.divide(sums, count, out=sums), total, counts)
    template = first.wrap(np.zeros((1, 1, *first.shape[2:]), kit.float_type(first)))
    return first.with_samples(kit.samples_from_premultiplied(template, total), Change.MIXED)


def _add_up(first: Image, images: Iterator[Image]) -> Image:
    total, _ = _sum_and_count(first, images)
    total = total[..., :-1] if first.has_alpha else total
    return kit.with_numbers(first.with_metadata(nodata=None), total)


def _pick_extremes(first: Image, images: Iterator[Image], pick: np.ufunc) -> Image:
    if kit.needs_no_floats(first) and not first.has_alpha:
        start = 0 if pick is np.fmax else np.iinfo(first.dtype).max
        result = np.full(first.shape, start, first.dtype)
    else:
        result = np.full(first.shape, np.nan, kit.float_type(kit.require_real(first)))

    def keep(samples: Array, result: Array) -> None:
        is_finer = samples.dtype.kind == "f" and result.dtype.kind != "f"
        pick(result, np.rint(samples) if is_finer else samples, out=result, casting="unsafe")

    for image in images:
        _accumulate(keep, first, kit.require_real(image), result)
    return first.with_samples(kit.samples_from_premultiplied(first, result), Change.MIXED)
