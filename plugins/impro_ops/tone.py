"""Steps that change samples where they stand. They leave alpha alone."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import cv2
import numpy as np

from impro import Array, Frames, Image, ImproError, Range, UsageError, convert, hookimpl, operator
from impro_ops import histograms
from impro_ops.arguments import Level, Side, in_samples
from impro_ops.samples import (
    REFLECT,
    Kernel,
    as_mask,
    by_channel,
    finite_range,
    floats,
    gray,
    in_units_of,
    mapped,
    plain,
    real,
)

Positive = Annotated[float, Range(above=0)]


def equalize(image: Image) -> Image:
    """Flatten the histogram. Colour keeps its hues.

    Example: equalize
    """
    if image.layout == "gray" and image.dtype == np.uint8 and image.maxval == 255:
        return image.with_pixels(cv2.equalizeHist(image.pixels), copy=False)
    return _on_brightness(image, lambda samples: histograms.equalized(samples, image.maxval))


@operator()
def clahe(image: Image, *, limit: Positive = 2, grid: Annotated[int, Range(1, 256)] = 8) -> Image:
    """Equalise tile by tile, with limited contrast. Colour keeps its hues.

    Args:
        limit: How many times the mean count a level may have before it is cut.
        grid: Tiles along each side.

    Example: clahe --limit 4
    """
    white = convert.white(image)
    dtype = np.uint8 if image.dtype == np.uint8 else np.uint16
    scale = np.iinfo(dtype).max / white

    def local(samples: Array) -> Array:
        full = convert.quantize(samples * np.float32(scale), dtype)
        return np.asarray(cv2.createCLAHE(limit, (grid, grid)).apply(full) / np.float32(scale))

    return _on_brightness(image, local)


@operator()
def normalize(
    image: Image,
    *,
    clip: Annotated[float, Range(0, 49)] = 0,
    sequence: Frames | None = None,
) -> Image:
    """Stretch the samples from black to white. Plain numbers become floats from 0 to 1.

    Args:
        clip: The percentage of samples to let saturate at each end.
        sequence: Take one range for all the frames of a file, so that they stay comparable.

    Example: normalize --clip 5
    """
    low, high = sequence.once(_range, clip) if sequence else _range([image], clip)
    if low == high and image.maxval is not None:
        return image
    return _stretched(image, low, high, 1)


def standardize(image: Image) -> Image:
    """Scale to a mean of 0 and a standard deviation of 1, as plain floats."""
    values = floats(image)
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    values -= finite.mean(dtype=float)
    values /= finite.std(dtype=float) or 1
    return plain(image, values)


def _check_levels(black: Level, white: Level) -> None:
    if black.is_percent == white.is_percent and black.number >= white.number:
        raise UsageError("BLACK must be below WHITE")


@operator(reach=0, check=_check_levels)
def levels(image: Image, black: Level, white: Level, *, gamma: Positive = 1) -> Image:
    """Stretch a chosen range from black to white. Plain numbers become floats from 0 to 1.

    Args:
        black: The sample value or percentage that becomes black.
        white: The one that becomes white.
        gamma: Above 1 brightens what lies between.

    Example: levels 20% 70%
    """
    low, high = in_samples(black, image), in_samples(white, image)
    if low >= high:
        raise ImproError(f"black, {low:g}, is not below white, {high:g}")
    return _stretched(real(image), low, high, gamma)


@operator(reach=0)
def gamma(image: Image, value: Positive) -> Image:
    """Raise each fraction of white to the power 1 / VALUE.

    Args:
        value: Above 1 brightens, below 1 darkens.

    Example: gamma 2.2
    """
    return _stretched(image, 0, convert.white(image), value)


@operator(reach=0)
def log(image: Image) -> Image:
    """Lift the shadows: log(1 + 255 x) / log(256) of each fraction x of white.

    Plain numbers become log(1 + |x|), with their sign.

    Example: log
    """
    if (white := image.maxval) is None:
        return plain(image, np.sign(floats(image)) * np.log1p(np.abs(floats(image))))
    return mapped(image, lambda values: white * np.log1p(values * (255 / white)) / np.log(256))


@operator(reach=0)
def invert(image: Image) -> Image:
    """Make the negative. Plain integers are mirrored within their type, plain floats negated.

    Example: invert
    """
    if (white := image.maxval) is None:
        return image.with_pixels(~image.pixels if image.dtype.kind in "iu" else -image.pixels)
    return mapped(image, lambda values: white - values)


def match_histogram(image: Image, reference: Image) -> Image:
    """Give each channel the histogram of another image's.

    Args:
        reference: A file, a template or a kept image.

    Example: match-histogram other.png
    """
    own = np.atleast_3d(real(image).color)
    is_paired = reference.color.shape[2:] == image.color.shape[2:]
    wanted = np.atleast_3d(in_units_of(image, real(reference) if is_paired else gray(reference)))
    channels = [
        histograms.matched(own[..., c], wanted[..., c * is_paired]) for c in range(own.shape[2])
    ]
    return image.with_values(np.dstack(channels))


@operator(reach=lambda level, window: {"otsu": None, "adaptive": window // 2}.get(level, 0))
def threshold(
    image: Image,
    level: Literal["otsu", "adaptive"] | Level,
    *,
    window: Side = 31,
    offset: Level = Level(2, is_percent=True),
) -> Image:
    """Make a mask: brightness above the level becomes white, the rest black.

    Args:
        level: A sample value; a percentage of white; `otsu`, chosen from the histogram; or
            `adaptive`, the mean around each pixel.
        window: For `adaptive`: the side of the square to average.
        offset: For `adaptive`: how far below that mean still counts as white.

    Example: threshold otsu
    """
    image = gray(image)
    if level == "adaptive":
        around = cv2.blur(image.color.astype(float), (window, window), borderType=REFLECT)
        return as_mask(image, image.color > around - in_samples(offset, image))
    at = histograms.otsu_level(image.color) if level == "otsu" else in_samples(level, image)
    # Against a whole number, integer samples are compared without a float copy.
    return as_mask(image, image.color > (int(np.floor(at)) if image.dtype.kind in "iu" else at))


def dither(image: Image) -> Image:
    """Reduce each channel to black and white, by Floyd-Steinberg error diffusion.

    Example: dither
    """
    import PIL.Image

    def diffuse(plane: Array) -> Array:
        return np.asarray(PIL.Image.fromarray(plane).convert("1").convert("L"), bool)

    samples = convert.quantize(image.values * (255 / convert.white(image)), np.uint8)
    return as_mask(image, by_channel(diffuse, samples))


@operator(reach=0)
def depth(image: Image, bits: Literal[8, 16, "float", "plain"]) -> Image:
    """Change the sample type, scaling so that white stays white.

    Args:
        bits: `float` runs from 0 to 1. `plain` keeps the values, as floats with no declared
            range, so that later steps clip nothing; it drops alpha.

    Example: depth 16
    """
    if bits == "plain" or (bits == "float" and image.maxval is None):
        return plain(image, floats(image))
    dtype, maxval = {8: (np.uint8, 255), 16: (np.uint16, 65535), "float": (np.float32, 1.0)}[bits]
    return convert.rescale(image, dtype, maxval)


def _on_brightness(image: Image, change: Kernel) -> Image:
    """Change grey, or each band; scale red, green and blue together by their brightest."""
    if real(image).color.ndim == 2 or image.layout == "bands" or image.color.min() < 0:
        return image.with_values(by_channel(change, image.color))
    red, green, blue = np.moveaxis(image.color, 2, 0)
    brightest = np.maximum(np.maximum(red, green), blue)
    values, wanted = image.values, change(brightest)
    values[brightest == 0] = 1  # black has no hue: it can only become grey
    values *= (wanted / np.where(brightest == 0, 1, brightest))[..., None]
    return image.with_values(values)


def _magnitudes(image: Image) -> Array:
    return np.abs(image.color) if image.dtype.kind == "c" else image.color


def _range(images: Sequence[Image], clip: float) -> tuple[float, float]:
    if clip:
        samples = np.concatenate([_magnitudes(image).ravel() for image in images])
        if (finite := samples[np.isfinite(samples)]).size:
            low, high = np.percentile(finite, [clip, 100 - clip])
            if low < high:
                return float(low), float(high)
    lows, highs = zip(*(finite_range(_magnitudes(image)) for image in images), strict=True)
    return min(lows), max(highs)


def _stretched(image: Image, low: float, high: float, gamma: float) -> Image:
    def fraction(values: Array) -> Array:
        return np.asarray(np.clip((values - low) / (high - low or 1), 0, 1) ** (1 / gamma))

    if (white := image.maxval) is None:
        values = np.nan_to_num(fraction(_magnitudes(image).astype(float)))
        return image.with_pixels(values.astype(np.float32), 1.0, copy=False)
    return mapped(image, lambda values: fraction(values) * white)


@hookimpl
def impro_operators() -> list[Callable[..., object]]:
    return [
        *(equalize, clahe, normalize, standardize, levels, gamma, log, invert),
        *(match_histogram, threshold, dither, depth),
    ]
