"""An image with a second image or a number.

Two images combine as fractions of their own maxval; a number is in sample units.
"""

from typing import Annotated

import numpy as np

from impro import (
    Array,
    Change,
    Image,
    ImproError,
    Point,
    Range,
    UsageError,
    by_strips,
    convert,
    note,
    operator,
    with_rows,
)
from impro_ops.resampling import overlapping
from impro_ops.samples import (
    check_same_size,
    clipped,
    gray,
    in_colors_of,
    in_units_of,
    open_to_gaps_of,
    plain,
    real,
)


@operator(reach=0, fields=())
def add(image: Image, other: float | Image) -> Image:
    """Add an image or a number.

    Args:
        other: A number in sample units, a file, a template or a kept image.

    Example: add 60
    """
    image, left, right = _operands(image, other, as_fraction=False)
    return clipped(image, _quietly(np.add, left, right), "add")


@operator(reach=0, fields=())
def subtract(image: Image, other: float | Image) -> Image:
    """Subtract an image or a number.

    Args:
        other: A number in sample units, a file, a template or a kept image.

    Example: subtract other.png
    """
    image, left, right = _operands(image, other, as_fraction=False)
    return clipped(image, _quietly(np.subtract, left, right), "subtract")


@operator(reach=0, fields=())
def multiply(image: Image, other: float | Image) -> Image:
    """Multiply by a number, or by another image's fractions of white.

    Args:
        other: A number, a file, a template or a kept image.

    Example: multiply other.png
    """
    image, left, right = _operands(image, other, as_fraction=True)
    return clipped(image, _quietly(np.multiply, left, right), "multiply")


def _check_divisor(other: object) -> None:
    if isinstance(other, int | float) and other == 0:
        raise UsageError("it cannot divide by 0")


@operator(reach=0, check=_check_divisor, fields=())
def divide(image: Image, other: float | Image) -> Image:
    """Divide by a number or by an image, as in flat-field correction.

    Dividing by an image gives the ratio as plain floats: 1 where the two are equally bright,
    and 0 where the divisor is 0.

    Args:
        other: A number, a file, a template or a kept image.

    Example: divide 2
    """
    image, left, right = _operands(image, other, as_fraction=False)
    if not isinstance(other, Image):
        return clipped(image, left / right, "divide")
    if not right.all():
        note("divide: where the divisor is 0, the result is 0")
    ratio = _quietly(np.divide, left, np.where(right == 0, 1, right))
    return plain(image, np.where(right == 0, 0, ratio))


@operator(reach=0, fields=())
def difference(image: Image, other: float | Image) -> Image:
    """Take the absolute difference from an image or a number.

    Args:
        other: A number in sample units, a file, a template or a kept image.

    Example: difference other.png
    """
    image, left, right = _operands(image, other, as_fraction=False)
    return clipped(image, np.abs(_quietly(np.subtract, left, right)), "difference")


@operator(reach=0, fields=())
def mask(image: Image, other: Image, *, transparent: bool = False) -> Image:
    """Keep the picture where a mask is white, and fade it to black where that is dark.

    Args:
        other: The mask: a file, a template or a kept image. Of plain numbers, all but 0 keep.
        transparent: Fade to transparent instead.

    Example: mask other.png
    """
    check_same_size(image, other)
    levels = convert.flatten(gray(other), 0)
    keep = levels.values / levels.maxval if levels.maxval else (levels.pixels != 0) & ~levels.gaps
    if not transparent:
        return image.with_values(
            _quietly(np.multiply, np.atleast_3d(image.values), keep[..., None])
        )
    image = convert.to_rgb(image) if image.layout == "bands" else image
    white = convert.white(image)
    alpha = convert.quantize(
        keep * (white if image.alpha is None else image.alpha), image.dtype, white
    )
    return image.with_pixels(np.dstack([image.color, alpha]), copy=False, change=Change.MIXED)


@operator(fields=())
def overlay(
    image: Image,
    other: Image,
    *,
    at: Point | None = None,
    opacity: Annotated[float, Range(0, 1)] = 1,
) -> Image:
    """Lay another image on top, through its alpha.

    Args:
        other: A file, a template or a kept image.
        at: Where its top left corner goes. Default: centred.
        opacity: From 0, unseen, to 1.

    Example: overlay other.png --opacity 0.5
    """
    image, other = (by_strips(convert.apply_palette, each) for each in (image, other))
    if image.colors != other.colors:
        image, other = (by_strips(convert.to_rgb, each) for each in (image, other))
    other = by_strips(lambda strip: convert.to_profile(strip, image.metadata.icc), other)
    white, other_white, colors = convert.white(image), convert.white(other), image.colors
    x, y = at or ((image.width - other.width) // 2, (image.height - other.height) // 2)

    def rows(top: int, bottom: int) -> Array:
        result = np.atleast_3d(image.rows(top, bottom)).copy()
        place, above = overlapping(result, other, Point(x, y - top))
        below, above = place.astype(np.promote_types(image.dtype, np.float32)), above / other_white
        cover = opacity * (above[..., -1:] if other.has_alpha else 1.0)
        shows = (1 - cover) * (below[..., -1:] / white if image.has_alpha else 1.0)
        total = cover + shows
        mixed = above[..., :colors] * white * cover + below[..., :colors] * shows
        below[..., :colors], below[..., colors:] = mixed / np.maximum(total, 1e-9), total * white
        place[:] = convert.quantize(below, image.dtype, white)
        return result

    return with_rows(image, image.size, rows, change=Change.MIXED)


def _quietly(operation: np.ufunc, left: Array, right: Array) -> Array:
    """Infinity less infinity is NaN, and needs no warning."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(operation(left, right))


def _operands(image: Image, other: float | Image, as_fraction: bool) -> tuple[Image, Array, Array]:
    """The image whose kind the result has, and the two sides."""
    left = np.atleast_3d(image.values)
    if not isinstance(other, Image):
        return image, left, np.asarray(other, left.dtype)
    check_same_size(image, other)
    other = other if image.dtype.kind == "c" else real(other)
    values = (
        in_colors_of(image, other).values / (other.maxval or 1)
        if as_fraction
        else in_units_of(image, other)
    )
    right = np.atleast_3d(values)
    if right.shape[2] not in (1, left.shape[2]) and (left.shape[2], right.shape[2]) != (1, 3):
        raise ImproError(
            f"{left.shape[2]} channels do not pair with {right.shape[2]}: "
            "put `gray` or `channel` first"
        )
    return open_to_gaps_of(image, other), left, right
