"""Changes of range and layout, shared by writing, which needs them, and the colour steps."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from impro.arrays import blend, colors_of, looked_up, repeated, with_alpha
from impro.errors import ImproError
from impro.image import Image
from impro.metadata import Change
from impro.notes import note
from impro.parts import rowwise
from impro.samples import Array, can_hold, full_range, quantize, store

__all__ = [
    "LUMA",
    "SRGB_POINTS",
    "apply_palette",
    "as_real",
    "can_hold",
    "flatten",
    "for_display",
    "full_range",
    "profile",
    "quantize",
    "rescale",
    "to_gray",
    "to_profile",
    "to_rgb",
    "to_srgb",
    "white",
    "with_range",
]

SRGB_POINTS = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_FIXED_DATE = bytes.fromhex("07d0 0001 0001 0000 0000 0000")  # so that outputs can be reproduced
LUMA = (0.299, 0.587, 0.114)  # of red, green and blue, by BT.601
# By way of the differences from green, a grey pixel stays exactly itself.
_FROM_GREEN = np.array([[1.0, -1, 0], [0, 1, 0], [0, -1, 1]])
_LUMA_FROM_GREEN = np.array([[LUMA[0], 1, LUMA[2]]])


def white(image: Image) -> float:
    """The image's maxval, for work that cannot be done without one."""
    if image.maxval is None:
        first = "`spectrum` or `ifft`" if image.dtype.kind == "c" else "`normalize`"
        raise ImproError(f"{image.dtype} samples have no declared range: put {first} first")
    return image.maxval


def rescale(image: Image, dtype: DTypeLike, maxval: float) -> Image:
    """The same picture in another type and range."""
    if image.dtype == dtype and image.maxval == maxval:
        return image
    image = apply_palette(image)
    if image.dtype.kind == "u" and image.dtype.itemsize <= 2:
        table = _scaled_levels(image.dtype, white(image), np.dtype(dtype), maxval)
        pixels = looked_up(image.pixels, table)
    else:
        pixels, factor = np.empty(image.shape, dtype), maxval / white(image)

        def scale(scaled: Array, samples: Array) -> bool:
            is_quick = store(scaled, samples, maxval, factor)
            return not is_quick and scaled.dtype.kind != "f" and bool(np.isnan(samples.max()))

        if any(rowwise(scale, pixels, image.pixels)):
            note("whole numbers cannot be NaN, so those samples became 0")
    return with_range(image, pixels, maxval)


def with_range(image: Image, samples: Array, maxval: float) -> Image:
    """`Image.with_pixels`, for new values in the same places that are known to lie in a range."""
    if image.metadata.nodata is not None:
        return image.with_pixels(samples, maxval, copy=False, change=Change.VALUES)
    layout = image.layout if samples.shape[2:] == image.shape[2:] else None
    like = Image(samples[:1, :1].copy(), maxval, layout=layout, copy=False)
    return image.with_samples_of(like.replace(pixels=samples), Change.VALUES)


@lru_cache(maxsize=8)
def _scaled_levels(old: np.dtype[Any], white: float, new: np.dtype[Any], maxval: float) -> Array:
    return quantize(np.arange(256**old.itemsize) * (maxval / white), new, maxval)


def apply_palette(image: Image) -> Image:
    """The RGB picture that the samples and the colour map stand for; without a map, the image."""
    palette = image.metadata.palette
    if palette is None:
        return image
    index = image.pixels if image.channels == 3 else image.pixels[..., None]
    if image.channels not in (1, 3) or index.dtype.kind == "c":
        raise ImproError("the colour map does not suit these channels: put `strip` first")
    if not 0 <= index.min() <= index.max() < len(palette):
        raise ImproError(
            f"samples reach past the {len(palette)} entries of the colour map: "
            "put `strip` first to do without it"
        )
    colors = palette[index.astype(np.uint8), np.arange(3)]
    return image.with_metadata(palette=None).with_pixels(
        colors, 255, layout="rgb", copy=False, change=Change.VALUES
    )


def to_gray(image: Image) -> Image:
    """Luma by the weights of BT.601, or the mean of bands. Alpha stays."""
    image = apply_palette(image)
    if image.colors == 1:
        return image
    if image.layout == "bands":
        return image.with_values(image.values.mean(axis=2))
    import cv2

    if image.dtype == np.uint8 and image.metadata.nodata is None:
        luma = cv2.cvtColor(image.pixels, cv2.COLOR_RGB2GRAY)
        luma = luma if image.alpha is None else with_alpha(luma, image.alpha)
        return _toned_as(image, image.with_pixels(luma, copy=False, change=Change.VALUES))
    if image.dtype.kind == "c":
        return image.with_values(image.values @ LUMA)
    is_deep = image.dtype == np.uint16 and image.metadata.nodata is None
    wide = np.promote_types(image.dtype, np.float32)
    luma = np.empty(image.shape[:2], np.uint16 if is_deep else wide)

    def weigh(luma: Array, samples: Array) -> None:
        if is_deep:  # in floats, because OpenCV's weights for 16 bits are off by a level
            store(luma, cv2.cvtColor(samples.astype(wide), cv2.COLOR_RGB2GRAY), image.maxval)
        else:
            from_green = cv2.transform(image.replace(pixels=samples).values, _FROM_GREEN)
            cv2.transform(from_green, _LUMA_FROM_GREEN, luma)

    rowwise(weigh, luma, image.pixels, swell=2)
    return _toned_as(image, image.with_values(luma, copy=False))


def to_rgb(image: Image) -> Image:
    """Three colour channels. Alpha stays."""
    image = apply_palette(image)
    if image.layout == "bands":
        if image.channels != 3:
            raise ImproError(f"{image.channels} bands are not colours: put `channel` first")
        return image.replace(layout="rgb")
    if image.colors == 3:
        return image
    colors = repeated(image.color, 3)
    colors = colors if image.alpha is None else with_alpha(colors, image.alpha)
    return _toned_as(image, image.with_pixels(colors, copy=False, change=Change.NONE))


def _toned_as(source: Image, result: Image) -> Image:
    """Grey from colour, or colour from grey, with a profile that keeps it as light as it was."""
    gamma = _gamma(icc) if (icc := _usable_profile(source)) else None
    return result.with_metadata(icc=profile(result.colors == 1, gamma)) if gamma else result


def flatten(image: Image, background: ArrayLike = 1.0) -> Image:
    """The picture without alpha, over a background given in fractions of white."""
    if image.alpha is None:
        return image
    flat = np.empty(image.color.shape, image.dtype)
    behind = np.full(flat.shape[1:], np.asarray(background, np.float32) * white(image))

    def lay(flat: Array, samples: Array) -> None:
        part = image.replace(pixels=samples)
        mixed = blend(behind, part.values, samples[..., -1] / np.float32(white(image)))
        flat[:] = part.quantized(mixed, copy=False)

    rowwise(lay, flat, image.pixels, swell=4)
    return image.with_pixels(flat, copy=False, change=Change.MIXED)


def to_srgb(image: Image) -> Image:
    """The same colours in sRGB, through the ICC profile, which is then dropped."""
    return to_profile(image, None)


def to_profile(image: Image, icc: bytes | None) -> Image:
    """The same colours under another ICC profile. None, or one of the wrong kind, means sRGB."""
    if image.metadata.icc == icc:
        return image
    ours, result = _usable_profile(image), image.with_metadata(icc=icc, icc_is_implied=False)
    theirs = _usable_profile(result)
    if _are_alike(ours, theirs, image.colors == 1):
        return result  # such as two of the many editions of sRGB: leave the samples as they are
    if white(image) == full_range(image.dtype) and image.metadata.nodata is None:
        colors = colors_of(image.pixels) if image.has_alpha else image.pixels
        result = result.with_values(_through(ours, theirs, colors), copy=False)
    else:
        scale = 65535 / white(image)
        samples = _through(ours, theirs, quantize(image.values * scale, np.uint16))
        result = result.with_values(samples / np.float32(scale), copy=False)
    return result.replace(metadata=result.metadata.after(Change.COLORS)._replace(icc=icc))


@lru_cache(maxsize=16)
def profile(
    is_gray: bool, gamma: float | tuple[float, ...] | None, points: tuple[float, ...] | None = None
) -> bytes:
    """An ICC profile: sRGB's, but for a gamma, and the x and y of white, red, green and blue.

    In place of a gamma, a tuple gives the light for evenly spaced samples.
    """
    import imagecodecs

    ramp = np.linspace(0, 1, 1024, dtype=np.float32)
    curve = np.where(ramp < 0.04045, ramp / 12.92, ((ramp + 0.055) / 1.055) ** 2.4)
    if isinstance(gamma, tuple):
        curve, gamma = np.array(gamma, np.float32), None
    white_x, white_y, *primaries = points or SRGB_POINTS
    made = imagecodecs.cms_profile(
        "gray" if is_gray else "rgb",
        whitepoint=(white_x, white_y, 1.0),
        primaries=[v for i in (0, 2, 4) for v in (*primaries[i : i + 2], 1.0)],
        **({"gamma": gamma} if gamma else {"transferfunction": curve}),
    )
    return bytes(made[:24] + _FIXED_DATE + made[36:])


def _usable_profile(image: Image) -> bytes | None:
    """Viewers ignore a profile of the wrong kind too."""
    icc, kind = image.metadata.icc, b"GRAY" if image.colors == 1 else b"RGB "
    return icc if icc and icc[16:20] == kind and image.layout != "bands" else None


@lru_cache(maxsize=16)
def _are_alike(ours: bytes | None, theirs: bytes | None, is_gray: bool) -> bool:
    levels = np.linspace(0, 65535, 9).astype(np.uint16)
    probe = levels[None] if is_gray else np.stack(np.meshgrid(*[levels] * 3), -1).reshape(1, -1, 3)
    return ours == theirs or np.abs(_through(ours, theirs, probe) - probe.astype(int)).mean() < 128


@lru_cache(maxsize=16)
def _gamma(icc: bytes) -> float | None:
    """The gamma of a profile's greys, unless they look like sRGB's."""
    half = np.full((1, 1) if icc[16:20] == b"GRAY" else (1, 1, 3), 32768, np.uint16)
    try:
        shown = float(_through(icc, None, half).mean()) / 65535
    except ImproError:
        return None
    light = ((shown + 0.055) / 1.055) ** 2.4
    return round(-math.log2(light), 2) if abs(shown - 0.5) > 0.015 and shown < 0.99 else None


def _through(ours: bytes | None, theirs: bytes | None, samples: Array) -> Array:
    import imagecodecs

    space = "gray" if samples.ndim == 2 else "rgb"
    srgb = profile(True, None) if space == "gray" else imagecodecs.cms_profile("srgb")
    options: dict[str, Any] = {"colorspace": space, "outcolorspace": space, "intent": 1}
    colors = np.empty(samples.shape, samples.dtype)

    def transform(new: Array, old: Array) -> None:
        old = np.ascontiguousarray(old)
        new[:] = imagecodecs.cms_transform(old, ours or srgb, theirs or srgb, **options)

    try:
        rowwise(transform, colors, samples)
    except RuntimeError as error:
        raise ImproError("the ICC profile is damaged: put `strip` first to drop it") from error
    return colors


def as_real(image: Image) -> Image:
    """A complex image as the logarithms of its magnitudes, which is how one is looked at."""
    if image.dtype.kind != "c":
        return image
    return image.replace(pixels=np.log1p(np.abs(image.values)))


def for_display(image: Image) -> Image:
    """Any image as 8-bit grey or sRGB on white; plain numbers are stretched over their range."""
    image = as_real(apply_palette(image))
    if image.layout == "bands":
        image = to_rgb(image) if image.channels == 3 else to_gray(image)
    if image.maxval is None:
        values = image.values
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
        stretched = (values - low) * (255 / (high - low) if high > low else 0)
        return image.with_pixels(quantize(stretched, np.uint8), 255, copy=False)
    return rescale(flatten(to_srgb(image)), np.uint8, 255)
