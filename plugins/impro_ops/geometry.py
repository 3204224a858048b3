"""Steps that move pixels."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from impro import Array, Image, ImproError, Point, Range, Size, UsageError, hookimpl, operator
from impro_ops.arguments import Color, Level, Matrix, in_samples, not_negative, with_room_for
from impro_ops.resampling import Filter, Interpolation, check_size, rearranged, resized, warped

Fit: TypeAlias = Literal["stretch", "inside", "cover", "pad"]


class Extent(NamedTuple):
    """A size in which one side, or both, follow from the image: ``512x``, ``x512`` or ``50%``."""

    width: int | None = None
    height: int | None = None
    percent: float | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if (match := re.fullmatch(r"(\d*\.?\d+)%", text)) and float(match[1]) > 0:
            return cls(percent=float(match[1]))
        match = re.fullmatch(r"([1-9]\d*)?[xX]([1-9]\d*)?", text)
        if not match or not any(match.groups()):
            raise ValueError("must be like 128x128, 512x, x512 or 50%")
        return cls(*(int(side) if side else None for side in match.groups()))

    def __str__(self) -> str:
        return f"{self.percent:g}%" if self.percent else f"{self.width or ''}x{self.height or ''}"


def _scaled_size(full: Size, size: Extent | tuple[int, int], fit: Fit) -> Size:
    """The size of the whole picture after scaling, before any cropping or padding."""
    width, height, percent = Extent(*size)
    if width and height and fit == "stretch":
        return Size(width, height)
    factors = [new / old for new, old in zip((width, height), full, strict=True) if new]
    factor = percent / 100 if percent else max(factors) if fit == "cover" else min(factors)
    return Size(*(max(1, int(side * factor + 0.5)) for side in full))


def _needed_size(full: Size, size: Extent, fit: Fit, filter: Filter) -> Size | None:
    return _scaled_size(full, size, fit) if filter == "auto" else None


@operator(needed_size=_needed_size)
def resize(
    image: Image,
    size: Extent,
    *,
    fit: Fit = "stretch",
    filter: Filter = "auto",
    enlarge: bool = True,
    color: Color | None = None,
) -> Image:
    """Change the size, with anti-aliasing.

    Args:
        size: 128x128; 512x or x512, where the other side follows; or 50%.
        fit: How to meet both sides: distort; fit inside them; fill them and crop; or fit and pad.
        filter: `auto` averages areas, in two stages, when shrinking and is cubic when enlarging.
        enlarge: Leave a picture that is smaller already as it is.
        color: For the padding. Default: black, or transparent with alpha.

    Example: resize 96x96 --fit pad
    """
    reduction = image.metadata.reduction
    full = Size(image.width * reduction, image.height * reduction)
    scaled = _scaled_size(full, size, fit)
    result = resized(image, scaled if enlarge else Size(*map(min, scaled, full)), filter)
    if fit in ("cover", "pad") and size[0] and size[1]:
        box = Size(size[0], size[1])
        if fit == "pad":
            return pad(result, box, color=color)
        return crop(result, Size(min(box.width, result.width), min(box.height, result.height)))
    return result


@operator()
def crop(image: Image, size: Size, *, at: Point | None = None) -> Image:
    """Cut out a rectangle.

    Args:
        size: Its width and height.
        at: Its top left corner. Default: centred.

    Example: crop 80x60 --at 20,30
    """
    width, height = size
    left, top = at or ((image.width - width) // 2, (image.height - height) // 2)
    if min(left, top) < 0 or left + width > image.width or top + height > image.height:
        raise ImproError(
            f"{width}x{height}{f' at {left},{top}' * bool(at)} does not lie within "
            f"{image.width}x{image.height}: put `pad` or `resize` first"
        )
    return rearranged(image, image.pixels[top : top + height, left : left + width])


@operator()
def pad(
    image: Image,
    margin: Annotated[int, Range(0)] | Size,
    *,
    color: Color | None = None,
    reflect: bool = False,
) -> Image:
    """Add a border.

    Args:
        margin: Its width in pixels, or the least size WxH to centre the picture in.
        color: Default: black, or transparent with alpha.
        reflect: Mirror the picture into the border.

    Example: pad 12 --color orange
    """
    if isinstance(margin, int):
        margin = Size(image.width + 2 * margin, image.height + 2 * margin)
    width, height = max(margin[0], image.width), max(margin[1], image.height)
    check_size(width, height)
    left, top = (width - image.width) // 2, (height - image.height) // 2
    if reflect:
        sides = [(top, height - image.height - top), (left, width - image.width - left), (0, 0)]
        return rearranged(image, np.pad(image.pixels, sides[: image.pixels.ndim], "symmetric"))
    return _on_canvas(image, Size(width, height), Point(left, top), color)


@operator(check=lambda tolerance: not_negative(tolerance, "--tolerance"))
def trim(image: Image, *, tolerance: Level = Level(0)) -> Image:
    """Cut off a border that has the colour of the top left pixel.

    Args:
        tolerance: How far a sample may differ and still be border, as a value or a percentage.
    """
    pixels = np.atleast_3d(image.pixels).astype(np.promote_types(image.dtype, np.float32))
    differs = (np.abs(pixels - pixels[0, 0]) > in_samples(tolerance, image)).any(axis=2)
    if image.alpha is not None and image.alpha[0, 0] == 0:
        differs &= image.alpha != 0
    rows, columns = np.flatnonzero(differs.any(axis=1)), np.flatnonzero(differs.any(axis=0))
    if not rows.size:
        return image
    return rearranged(image, image.pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])


@operator()
def rotate(
    image: Image,
    degrees: float,
    *,
    keep_size: bool = False,
    filter: Interpolation = "cubic",
    color: Color | None = None,
) -> Image:
    """Turn clockwise, on a canvas that grows to fit. Right angles are exact.

    Args:
        degrees: The angle; negative turns the other way.
        keep_size: Keep the canvas, and lose the corners.
        filter: How to interpolate.
        color: For the new corners. Default: black, or transparent with alpha.

    Example: rotate 20
    """
    turns, rest = divmod(degrees % 360, 90)
    if rest == 0 and not (keep_size and turns % 2 and image.width != image.height):
        upright = transpose(image) if turns % 2 else image
        down, across = (-1 if turns in (2, 3) else 1), (-1 if turns in (1, 2) else 1)
        return rearranged(upright, upright.pixels[::down, ::across])
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix, old = (
        np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]),
        np.array([image.width, image.height]),
    )
    new = old if keep_size else np.ceil(np.abs(matrix[:2, :2]) @ old - 1e-6).astype(int)
    matrix[:2, 2] = (new - 1) / 2 - matrix[:2, :2] @ ((old - 1) / 2)
    return warped(image, matrix, Size(*new.tolist()), filter, color)


@operator()
def flip(image: Image, direction: Literal["horizontal", "vertical"] = "horizontal") -> Image:
    """Mirror the picture.

    Args:
        direction: Horizontal swaps left and right; vertical, top and bottom.

    Example: flip vertical
    """
    return rearranged(image, np.flip(image.pixels, int(direction == "horizontal")))


def transpose(image: Image) -> Image:
    """Swap rows and columns.

    Example: transpose
    """
    result = rearranged(image, np.swapaxes(image.pixels, 0, 1))
    old = image.metadata.resolution
    return result.with_metadata(resolution=old and old._replace(x=old.y, y=old.x))


@operator()
def shift(image: Image, offset: Point, *, wrap: bool = False, color: Color | None = None) -> Image:
    """Move the picture by whole pixels within its canvas.

    Args:
        offset: How far right and down, as X,Y.
        wrap: Bring what leaves on one side back in on the other.
        color: For what is uncovered. Default: black, or transparent with alpha.

    Example: shift 30,-15
    """
    if wrap:
        return rearranged(image, np.roll(image.pixels, offset, axis=(1, 0)))
    return _on_canvas(image, Size(image.width, image.height), Point(*offset), color)


def _square(matrix: Matrix) -> Array:
    rows = np.array(matrix, float)
    if rows.shape not in ((2, 3), (3, 3)):
        raise UsageError("MATRIX must have 2 rows of 3 (affine) or 3 rows of 3 (perspective)")
    square = np.vstack([rows, [0, 0, 1]])[:3]
    if abs(np.linalg.det(square)) < 1e-12:
        raise UsageError("MATRIX flattens the picture to a line")
    return square


@operator(check=_square)
def warp(
    image: Image,
    matrix: Matrix,
    *,
    size: Size | None = None,
    filter: Interpolation = "cubic",
    color: Color | None = None,
) -> Image:
    """Apply an affine or perspective map.

    Args:
        matrix: 2 or 3 rows of 3, taking a position (x, y, 1) to its place in the result.
        size: Of the result. Default: the same.
        filter: How to interpolate.
        color: For what is uncovered. Default: black, or transparent with alpha.

    Example: warp "1,0.3,0;0,1,0;0.002,0,1"
    """
    return warped(image, _square(matrix), size or Size(image.width, image.height), filter, color)


def _check_overlap(size: Size, overlap: int) -> None:
    if overlap >= min(size):
        raise UsageError("--overlap must be smaller than the tiles")


@operator(check=_check_overlap, fields=("x", "y"))
def tiles(image: Image, size: Size, *, overlap: Annotated[int, Range(0)] = 0) -> Iterator[Image]:
    """Cut into tiles, row by row, each with its corner as the fields x and y.

    Args:
        size: Of a tile. Those at the right and bottom edges may be smaller.
        overlap: How many pixels neighbours share.

    Example: tiles 80x60
    """
    width, height = size
    for y in range(0, max(image.height - overlap, 1), height - overlap):
        for x in range(0, max(image.width - overlap, 1), width - overlap):
            yield rearranged(image, image.pixels[y : y + height, x : x + width]).with_fields(
                x=x, y=y
            )


def _on_canvas(image: Image, size: Size, corner: Point, color: Color | None) -> Image:
    image, fill = with_room_for(color, image)
    canvas = np.full((size.height, size.width, image.channels), fill, image.dtype)
    shown = np.atleast_3d(image.pixels)[max(-corner.y, 0) :, max(-corner.x, 0) :]
    place = canvas[max(corner.y, 0) :, max(corner.x, 0) :][: shown.shape[0], : shown.shape[1]]
    place[:] = shown[: place.shape[0], : place.shape[1]]
    return rearranged(image, canvas)


@hookimpl
def impro_operators() -> list[Callable[..., object]]:
    return [resize, crop, pad, trim, rotate, flip, transpose, shift, warp, tiles]
