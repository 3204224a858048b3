"""Steps that change samples where they stand. They leave alpha alone."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import cycle
from typing import Annotated, Literal

import cv2
import numpy as np

from impro import (
    Array,
    Change,
    Frames,
    Image,
    ImproError,
    Range,
    UsageError,
    by_strips,
    convert,
    hookimpl,
    operator,
)
from impro_ops.arguments import Level, Side, in_samples
from impro_ops.folds import Histogram, Moments, counted_in, finite_range
from impro_ops.samples import (
    REFLECT,
    Kernel,
    around_gaps,
    as_mask,
    by_channel,
    floats,
    gray,
    mapped,
    plain,
    real,
    shown,
)

Positive = Annotated[float, Range(above=0)]


@operator(fields=())
def equalize(image: Image) -> Image:
    """Flatten the histogram. Colour keeps its hues.

    Example: equalize
    """
    is_bytes = image.layout == "gray" and image.dtype == np.uint8 and image.maxval == 255
    if is_bytes and image.is_loaded and image.metadata.nodata is None:
        return image.with_pixels(cv2.equalizeHist(image.pixels), copy=False, change=Change.VALUES)
    is_joint = _has_hues(image)
    curves = [
        Histogram.of([image], plane).equalizing(image.maxval) for plane in _planes(image, is_joint)
    ]
    return by_strips(lambda strip: _on_brightness(strip, curves, is_joint), image)


@operator(fields=())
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

    is_joint = _has_hues(image)
    image = image.with_values(shown(image, image.values)) if image.has_alpha else image
    return _on_brightness(image, [around_gaps(local, None)] * image.colors, is_joint)


@operator(fields=())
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
    return by_strips(lambda strip: _stretched(strip, low, high, 1), image)


@operator(fields=())
def standardize(image: Image) -> Image:
    """Scale to a mean of 0 and a standard deviation of 1, as plain floats."""
    moments = Moments.of(real(image), visible_only=True)
    mean, std = (moments.mean, moments.std or 1) if moments.count else (0, 1)

    def standardized(strip: Image) -> Image:
        values = strip.values
        values -= np.float64(mean)
        values /= np.float64(std)
        return plain(strip, shown(strip, values))

    return by_strips(standardized, image)


def _check_levels(black: Level, white: Level) -> None:
    if black.is_percent == white.is_percent and black.number >= white.number:
        raise UsageError("BLACK must be below WHITE")


@operator(reach=0, check=_check_levels, fields=())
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


@operator(reach=0, fields=())
def gamma(image: Image, value: Positive) -> Image:
    """Raise each fraction of white to the power 1 / VALUE.

    Args:
        value: Above 1 brightens, below 1 darkens.

    Example: gamma 2.2
    """
    return _stretched(image, 0, convert.white(image), value)


@operator(reach=0, fields=())
def log(image: Image) -> Image:
    """Lift the shadows: log(1 + 255 x) / log(256) of each fraction x of white.

    Plain numbers become log(1 + |x|), with their sign.

    Example: log
    """
    if (white := image.maxval) is None:
        return plain(image, np.sign(floats(image)) * np.log1p(np.abs(floats(image))))
    return mapped(image, lambda values: white * np.log1p(values * (255 / white)) / np.log(256))


@operator(reach=0, fields=())
def invert(image: Image) -> Image:
    """Make the negative. Plain integers are mirrored within their type, plain floats negated.

    Example: invert
    """
    if (white := image.maxval) is None:
        return image.with_pixels(~image.pixels if image.dtype.kind in "iu" else -image.pixels)
    return mapped(image, lambda values: white - values)


@operator(fields=())
def match_histogram(image: Image, reference: Image) -> Image:
    """Give each channel the histogram of another image's.

    Args:
        reference: A file, a template or a kept image.

    Example: match-histogram other.png
    """
    is_paired = real(reference).colors == real(image).colors
    reference = reference if is_paired else by_strips(gray, reference)
    both = image.maxval and reference.maxval
    scale = convert.white(image) / convert.white(reference) if both else 1
    wanted = [Histogram.of([reference.hold()], plane) for plane in _planes(reference)]
    curves = [
        Histogram.of([image], plane).matching(Histogram(other.levels * float(scale), other.counts))
        for plane, other in zip(_planes(image), cycle(wanted))
    ]
    return by_strips(lambda strip: _on_brightness(strip, curves, is_joint=False), image)


@operator(fields=())
def threshold(
    image: Image,
    level: Literal["otsu", "adaptive"] | Level,
    *,
    window: Side = 31,
    offset: Level | None = None,
) -> Image:
    """Make a mask: brightness above the level becomes white, the rest black.

    Args:
        level: A sample value; a percentage of white; `otsu`, chosen from the histogram; or
            `adaptive`, the mean around each pixel.
        window: For `adaptive`: the side of the square to average.
        offset: For `adaptive`: how far below that mean still counts as white. Default: 2% of
            white, or of the span of plain numbers.

    Example: threshold otsu
    """
    if level == "adaptive":
        below = _usual_offset(image) if offset is None else in_samples(offset, image)
        return by_strips(partial(_above_mean, window=window, below=below), image, reach=window // 2)
    image = by_strips(gray, image) if real(image).colors > 1 else image
    at = Histogram.of([image]).otsu_level() if level == "otsu" else in_samples(level, image)
    has_gaps = image.metadata.nodata is not None
    # Against a whole number, integer samples are compared without a float copy.
    at = int(np.floor(at)) if image.dtype.kind in "iu" else at
    return by_strips(
        lambda strip: as_mask(strip, (strip.values if has_gaps else strip.color) > at), image
    )


def _usual_offset(image: Image) -> float:
    low, high = (0, image.maxval) if image.maxval else finite_range([real(image).hold()])
    return (high - low) * 2 / 100


def _above_mean(image: Image, window: int, below: float) -> Image:
    image = gray(image)
    mean = partial(cv2.blur, ksize=(window, window), borderType=REFLECT)
    counted = counted_in(image)
    if counted is None:
        return as_mask(image, image.color > mean(image.color.astype(float)) - below)
    around = mean(np.where(counted, image.color, 0).astype(float))
    around /= np.maximum(mean(counted.astype(float)), 0.5 / window**2)
    return as_mask(image, counted & (image.color > around - below))


@operator(fields=())
def dither(image: Image) -> Image:
    """Reduce each channel to black and white, by Floyd-Steinberg error diffusion.

    Example: dither
    """
    import PIL.Image

    def diffuse(plane: Array) -> Array:
        return np.asarray(PIL.Image.fromarray(plane).convert("1").convert("L"), bool)

    values = shown(image, image.values)  # hidden colours must leave no error to their neighbours
    samples = convert.quantize(values * (255 / convert.white(image)), np.uint8)
    return as_mask(image, by_channel(diffuse, samples))


@operator(reach=0, fields=())
def depth(image: Image, bits: Literal[8, 16, "float", "plain"]) -> Image:
    """Change the sample type, scaling so that white stays white.

    Args:
        bits: `float` runs from 0 to 1. `plain` keeps the values, as floats with no declared
            range, so that later steps clip nothing; it drops alpha.

    Example: depth 16
    """
    if bits == "plain" or (bits == "float" and image.maxval is None):
        return plain(image, shown(image, floats(image)))
    dtype, maxval = {8: (np.uint8, 255), 16: (np.uint16, 65535), "float": (np.float32, 1.0)}[bits]
    return convert.rescale(image, dtype, maxval)


def _has_hues(image: Image) -> bool:
    """Whether its channels are red, green and blue, which a step must change together."""
    if real(image).layout not in ("rgb", "rgba"):
        return False
    return image.maxval is not None or finite_range([image])[0] >= 0


def _planes(image: Image, is_joint: bool = False) -> list[Callable[[Image], Array]]:
    """What picks each colour channel from a strip; or jointly, the brightest of the three."""
    if is_joint:
        return [lambda strip: reduce(np.maximum, np.moveaxis(strip.pixels[..., :3], 2, 0))]
    return [partial(_plane, index=index) for index in range(image.colors)]


def _plane(image: Image, index: int) -> Array:
    return np.atleast_3d(image.pixels)[..., index]


def _on_brightness(image: Image, curves: Sequence[Kernel], is_joint: bool) -> Image:
    """Change each channel by its curve; or jointly, scale all three as their brightest is."""
    source = image if image.metadata.nodata is None else image.replace(pixels=image.values)
    planes = [plane(source) for plane in _planes(image, is_joint)]
    if not is_joint:
        return image.with_values(
            np.dstack([curve(p) for curve, p in zip(curves, planes, strict=True)])
        )
    (brightest,), values = planes, image.values
    values[brightest == 0] = 1  # black has no hue: it can only become grey
    with np.errstate(invalid="ignore"):
        values *= (curves[0](brightest) / np.where(brightest == 0, 1, brightest))[..., None]
    return image.with_values(values)


def _magnitudes(image: Image) -> Array:
    return np.abs(image.color) if image.dtype.kind == "c" else image.color


def _range(images: Sequence[Image], clip: float) -> tuple[float, float]:
    if not clip:
        return finite_range(images, _magnitudes)
    histogram = Histogram.of(images, _magnitudes)
    if not histogram.counts.size:
        return 0, 0
    low, high = histogram.percentile(clip), histogram.percentile(100 - clip)
    return (low, high) if low < high else (histogram.percentile(0), histogram.percentile(100))


def _stretched(image: Image, low: float, high: float, gamma: float) -> Image:
    def fraction(values: Array) -> Array:
        return np.asarray(np.clip((values - low) / (high - low or 1), 0, 1) ** (1 / gamma))

    if (white := image.maxval) is None:
        values = fraction(_magnitudes(image).astype(float))
        return image.with_pixels(values.astype(np.float32), 1.0, copy=False, change=Change.VALUES)
    return mapped(image, lambda values: fraction(values) * white)


@hookimpl
def impro_operators() -> list[Callable[..., object]]:
    return [
        *(equalize, clahe, normalize, standardize, levels, gamma, log, invert),
        *(match_histogram, threshold, dither, depth),
    ]
