"""Giving the histogram another shape: equalize, clahe and match-histogram."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import Annotated

import cv2
import numpy as np

from impro import Array, Image, Range, arrays, by_curve, by_strips, convert, kit, operator, rowwise
from impro_ops.arguments import Positive


@operator(fields=(), keeps_words=True)
def equalize(image: Image) -> Image:
    """Flatten the histogram. Colour keeps its hues.

    Example: equalize
    Also: equalize histogram, histogram equalization
    """
    is_bytes = image.layout == "gray" and image.dtype == np.uint8 and image.maxval == 255
    if is_bytes and image.is_loaded and image.metadata.nodata is None:
        return image.with_samples(cv2.equalizeHist(image.pixels))
    is_joint = _has_hues(image)
    histograms = (kit.Histogram.of([image], pick) for pick in _make_pickers(image, is_joint))
    curves = [histogram.equalizing(image.maxval) for histogram in histograms]
    return _apply_curves(image, curves, is_joint)


@operator(fields=(), keeps_words=True)
def clahe(image: Image, *, limit: Positive = 2, grid: Annotated[int, Range(1, 256)] = 8) -> Image:
    """Equalise tile by tile, with limited contrast. Colour keeps its hues.

    Args:
        limit: How many times the mean count a level may have before it is cut.
        grid: Tiles along each side.

    Also: local contrast, adaptive histogram equalization, enhance local contrast

    Example: clahe --limit 4
    """
    local = kit.at_full_range(lambda a: cv2.createCLAHE(limit, (grid, grid)).apply(a), image)
    is_joint, curve = _has_hues(image), kit.guard_gaps(local, None)
    if image.has_alpha:
        image = image.with_values(kit.zero_hidden(image, kit.color_numbers(image)))
    if not is_joint:
        return image.with_values(kit.by_channel(curve, kit.color_numbers(image)))
    brightest = _pick_brightest(kit.color_numbers(image))
    return image.with_values_by(_scale_colors, brightest, curve(brightest))


@operator(fields=(), keeps_words=True)
def match_histogram(image: Image, reference: Image) -> Image:
    """Give each channel the histogram of another image's.

    Args:
        reference: A file, a template or a kept image.

    Example: match-histogram other.png
    Also: color transfer, histogram specification
    """
    is_paired = kit.require_real(reference).colors == kit.require_real(image).colors
    reference = by_strips(partial(kit.match_color_space, image), reference)
    reference = reference if is_paired else by_strips(kit.require_gray, reference)
    both = image.maxval and reference.maxval
    scale = convert.white(image) / convert.white(reference) if both else 1
    found = (kit.Histogram.of([reference.hold()], pick) for pick in _make_pickers(reference))
    wanted = [kit.Histogram(levels * float(scale), counts) for levels, counts in found]
    pairs = zip(_make_pickers(image), cycle(wanted))
    curves = [kit.Histogram.of([image], pick).matching(other) for pick, other in pairs]
    return _apply_curves(image, curves, is_joint=False)


def _has_hues(image: Image) -> bool:
    """Whether its channels are red, green and blue, which a step must change together."""
    if kit.require_real(image).layout not in ("rgb", "rgba"):
        return False
    return image.maxval is not None or kit.finite_range([image])[0] >= 0


def _make_pickers(image: Image, is_joint: bool = False) -> list[Callable[[Image], Array]]:
    """Make a function to pick each channel from a strip; or jointly, one for the brightest."""
    if is_joint:
        return [lambda strip: _pick_brightest(kit.color_samples(strip))]
    return [partial(kit.channel_samples, index=index) for index in range(image.colors)]


def _pick_brightest(colors: Array) -> Array:
    brightest = np.empty(colors.shape[:2], colors.dtype)

    def fill(brightest: Array, colors: Array) -> None:
        red, green, blue = arrays.planes_of(colors)
        np.maximum(np.maximum(red, green), blue, out=brightest)

    rowwise(fill, brightest, colors)
    return brightest


def _apply_curves(image: Image, curves: Sequence[kit.Kernel], is_joint: bool) -> Image:
    """Change each channel by its curve; or jointly, scale all three as their brightest is."""
    if image.colors == 1:
        return by_curve(curves[0], image)

    def apply(chunk: Image) -> Array:
        if is_joint:
            brightest = _pick_brightest(kit.color_numbers(chunk))
            return _scale_colors(chunk, brightest, curves[0](brightest))
        pairs = zip(curves, arrays.planes_of(kit.color_numbers(chunk)), strict=True)
        return arrays.joined([curve(plane).astype(kit.float_type(chunk)) for curve, plane in pairs])

    return by_strips(lambda strip: strip.with_values_by(apply), image)


def _scale_colors(image: Image, old: Array, new: Array) -> Array:
    """Scale the colours so that the brightest of each pixel goes from old to new."""
    values = image.values
    is_black = old == 0
    if is_black.any():  # black has no hue: it can only become grey
        values += arrays.repeated(is_black.view(np.uint8), 3)
        old = old + is_black
    with np.errstate(invalid="ignore"):
        values *= arrays.repeated(np.divide(new, old, dtype=values.dtype), 3)
    return values
