"""Changes of range and layout, shared by writing, which needs them, and the colour steps."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from impro.errors import ImproError
from impro.image import Image
from impro.samples import Array, full_range, quantize

__all__ = [
    "apply_palette",
    "flatten",
    "for_display",
    "full_range",
    "quantize",
    "rescale",
    "to_gray",
    "to_rgb",
    "to_srgb",
    "white",
]

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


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
    factor = maxval / white(image)
    if image.dtype.kind == "u" and image.dtype.itemsize <= 2:
        pixels = quantize(np.arange(white(image) + 1) * factor, dtype, maxval)[image.pixels]
    else:
        pixels = quantize(image.pixels * factor, dtype, maxval)
    return image.with_pixels(pixels, maxval, copy=False)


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
    return image.with_metadata(palette=None).with_pixels(colors, 255, layout="rgb", copy=False)


def to_gray(image: Image) -> Image:
    """Luma by the weights of BT.601, or the mean of bands. Alpha stays."""
    image = apply_palette(image)
    if image.colors == 1:
        return image
    if image.layout == "bands":
        return image.with_values(image.values.mean(axis=2))
    if image.layout == "rgb" and image.dtype == np.uint8:
        import cv2

        return image.with_pixels(cv2.cvtColor(image.pixels, cv2.COLOR_RGB2GRAY), copy=False)
    values = image.values
    green = values[..., 1]  # measured from green, a grey pixel stays exactly itself
    return image.with_values(green + (values - green[..., None]) @ _LUMA)


def to_rgb(image: Image) -> Image:
    """Three colour channels. Alpha stays."""
    image = apply_palette(image)
    if image.layout == "bands":
        if image.channels != 3:
            raise ImproError(f"{image.channels} bands are not colours: put `channel` first")
        return image.replace(layout="rgb")
    if image.colors == 3:
        return image
    order = [0, 0, 0] if image.alpha is None else [0, 0, 0, 1]
    return image.with_pixels(np.take(np.atleast_3d(image.pixels), order, axis=2), copy=False)


def flatten(image: Image, background: ArrayLike = 1.0) -> Image:
    """The picture without alpha, over a background given in fractions of white."""
    if image.alpha is None:
        return image
    maxval = white(image)
    cover = (image.alpha / np.float32(maxval))[..., None]
    behind = np.asarray(background, np.float32) * maxval
    mixed = np.atleast_3d(image.values) * cover + behind * (1 - cover)
    return image.with_pixels(quantize(mixed, image.dtype, maxval), copy=False)


def to_srgb(image: Image) -> Image:
    """The same colours in sRGB, through the ICC profile, which is then dropped."""
    profile = image.metadata.icc
    if profile is None:
        return image
    image = image.with_metadata(icc=None)
    is_gray = image.colors == 1
    if profile[16:20] != (b"GRAY" if is_gray else b"RGB ") or image.layout == "bands":
        return image  # viewers ignore a profile of the wrong kind too
    levels = np.linspace(0, 65535, 9).astype(np.uint16)
    probe = levels[None] if is_gray else np.stack(np.meshgrid(*[levels] * 3), -1).reshape(1, -1, 3)
    if np.abs(_through(profile, probe) - probe.astype(int)).mean() < 128:
        return image  # one of the many editions of sRGB: leave the samples as they are
    scale = 65535 / white(image)
    return image.with_values(_through(profile, quantize(image.values * scale, np.uint16)) / scale)


def _through(profile: bytes, samples: Array) -> Array:
    import imagecodecs

    space = "gray" if samples.ndim == 2 else "rgb"
    try:
        srgb = imagecodecs.cms_profile("srgb")
        colors = imagecodecs.cms_transform(
            samples, profile, srgb, colorspace=space, outcolorspace="rgb", intent=1
        )
    except RuntimeError as error:
        raise ImproError("the ICC profile is damaged: put `strip` first to drop it") from error
    return np.asarray(colors[..., 1] if space == "gray" else colors)


def for_display(image: Image) -> Image:
    """Any image as 8-bit grey or sRGB on white; plain numbers are stretched over their range."""
    image = apply_palette(image)
    if image.layout == "bands":
        image = to_rgb(image) if image.channels == 3 else to_gray(image)
    if image.maxval is None:
        values = np.log1p(np.abs(image.values)) if image.dtype.kind == "c" else image.values
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
        stretched = (values - low) * (255 / (high - low) if high > low else 0)
        return image.with_pixels(quantize(stretched, np.uint8), 255, copy=False)
    return rescale(flatten(to_srgb(image)), np.uint8, 255)


def notebook_picture(image: Image) -> bytes:
    """The PNG that a notebook shows for an image."""
    from imagecodecs import png_encode

    return bytes(png_encode(for_display(image).pixels.copy()))
