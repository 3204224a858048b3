"""Steps that move pixels."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from impro import (
    Array,
    Frames,
    Image,
    ImproError,
    Move,
    Point,
    Range,
    Size,
    UsageError,
    arrays,
    convert,
    hookimpl,
    operator,
)
from impro_ops.arguments import Color, Level, Matrix, exact, in_samples, not_negative, with_room_for
from impro_ops.resampling import (
    Interpolation,
    check_size,
    moved,
    overlapping,
    resized,
    warped,
)
from impro_ops.samples import flat
from impro_ops.scaling import Filter

Fit: TypeAlias = Literal["stretch", "inside", "cover", "pad"]

_BAND_BYTES = 1 << 25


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

    def word(self) -> str:
        return f"{exact(self.percent)}%" if self.percent else str(self)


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


@operator(needed_size=_needed_size, fields=())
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
        filter: `auto` shrinks pictures by Lanczos and data linearly, and enlarges cubically.
        enlarge: Leave a picture that is smaller already as it is.
        color: For the padding. Default: black, or transparent with alpha.

    Also: thumbnail, scale, resample, shrink, enlarge, downsample, sample, bin

    Example: resize 96x96 --fit pad
    """
    *_, width, height = image.metadata.extent or (0, 0, *image.size)
    full = Size(*(round(side * image.metadata.reduction) for side in (width, height)))
    scaled = _scaled_size(full, size, fit)
    result = resized(image, scaled if enlarge else Size(*map(min, scaled, full)), filter)
    if fit in ("cover", "pad") and size[0] and size[1]:
        box = Size(size[0], size[1])
        if fit == "pad":
            return pad(result, box, color=color)
        return crop(result, Size(min(box.width, result.width), min(box.height, result.height)))
    return result


@operator(fields=())
def crop(image: Image, size: Size, *, at: Point | None = None) -> Image:
    """Cut out a rectangle.

    Args:
        size: Its width and height.
        at: Its top left corner. Default: centred.

    Also: extract, shave, chop

    Example: crop 80x60 --at 20,30
    """
    width, height = size
    left, top = at or ((image.width - width) // 2, (image.height - height) // 2)
    if min(left, top) < 0 or left + width > image.width or top + height > image.height:
        raise ImproError(
            f"{width}x{height}{f' at {left},{top}' * bool(at)} does not lie within "
            f"{image.width}x{image.height}: put `pad` or `resize` first"
        )
    return _cut(image, Size(width, height), Point(left, top))


@operator(fields=())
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

    Also: border, extent, canvas size

    Example: pad 12 --color orange
    """
    if isinstance(margin, int):
        margin = Size(image.width + 2 * margin, image.height + 2 * margin)
    width, height = max(margin[0], image.width), max(margin[1], image.height)
    check_size(width, height, image)
    left, top = (width - image.width) // 2, (height - image.height) // 2
    if reflect:
        return _reflected(image, Size(width, height), Point(left, top))
    return _on_canvas(image, Size(width, height), Point(left, top), color)


@operator(check=lambda tolerance: not_negative(tolerance, "--tolerance"), fields=())
def trim(image: Image, *, tolerance: Level = Level(0), sequence: Frames | bool = True) -> Image:
    """Cut off a border that has the colour of the top left pixel.

    Args:
        tolerance: How far a sample may differ and still be border, as a value or a percentage.
        sequence: Give each frame of an animation or a stack a box of its own.

    Also: autocrop
    """
    moves = image.metadata.duration is not None or not image.fields.keys().isdisjoint("zt")
    if moves and isinstance(sequence, Frames):
        rows, columns = sequence.once(_common_content, image.size, tolerance)
    else:
        rows, columns = _content(image, tolerance)
    rows, columns = np.flatnonzero(rows), np.flatnonzero(columns)
    if not rows.size:
        return image
    size = Size(int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1)
    return _cut(image, size, Point(int(columns[0]), int(rows[0])))


def _common_content(frames: Frames, size: Size, tolerance: Level) -> tuple[Array, Array]:
    rows, columns = np.zeros(size.height, bool), np.zeros(size.width, bool)
    for own_rows, own_columns in (_content(f, tolerance) for f in frames if f.size == size):
        rows, columns = rows | own_rows, columns | own_columns
    return rows, columns


def _content(image: Image, tolerance: Level) -> tuple[Array, Array]:
    """Which rows and which columns hold more than border."""
    border, slack = np.atleast_3d(image.rows(0, 1))[0, 0], in_samples(tolerance, image)
    low, high = (np.tile(border, image.width) + np.float64(by) for by in (-slack, slack))
    if image.dtype.kind in "iu":  # so that samples are compared in their own type
        low, high = (convert.quantize(end, image.dtype) for end in (np.ceil(low), np.floor(high)))

    def content(strip: Image) -> tuple[Array, Array]:
        samples = flat(strip.pixels)
        if image.dtype.kind == "c":
            differs = np.abs(samples - (low + high) / 2) > slack
        else:
            differs = samples < low.astype(image.dtype)
            differs |= samples > high.astype(image.dtype)
        if image.dtype.kind in "fc":
            differs |= np.isnan(samples) != np.isnan(low)
        if image.has_alpha and border[-1] == 0:
            differs &= flat(arrays.repeated(strip.pixels[..., -1], image.channels)) != 0
        return differs.any(axis=1), differs.any(axis=0)

    in_rows, in_columns = [], np.zeros(image.width * image.channels, bool)
    for rows, columns in image.scan(content):
        in_rows.append(rows)
        in_columns |= columns
    return np.concatenate(in_rows), np.asarray(in_columns.reshape(image.width, -1).any(axis=1))


@operator(fields=())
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
        return _turned(image, swaps=turns in (1, 3), down=turns in (2, 3), across=turns in (1, 2))
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix, old = (
        np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]),
        np.array([image.width, image.height]),
    )
    new = old if keep_size else np.ceil(np.abs(matrix[:2, :2]) @ old - 1e-6).astype(int)
    matrix[:2, 2] = (new - 1) / 2 - matrix[:2, :2] @ ((old - 1) / 2)
    return warped(image, matrix, Size(*new.tolist()), filter, color)


@operator(fields=())
def flip(image: Image, direction: Literal["horizontal", "vertical"] = "horizontal") -> Image:
    """Mirror the picture.

    Args:
        direction: Horizontal swaps left and right; vertical, top and bottom.

    Also: flop, mirror

    Example: flip vertical
    """
    return _turned(image, down=direction == "vertical", across=direction == "horizontal")


@operator(fields=())
def transpose(image: Image) -> Image:
    """Swap rows and columns.

    Example: transpose
    """
    return _turned(image, swaps=True)


@operator(fields=())
def shift(image: Image, offset: Point, *, wrap: bool = False, color: Color | None = None) -> Image:
    """Move the picture by whole pixels within its canvas.

    Args:
        offset: How far right and down, as X,Y.
        wrap: Bring what leaves on one side back in on the other.
        color: For what is uncovered. Default: black, or transparent with alpha.

    Also: roll, translate

    Example: shift 30,-15
    """
    if not wrap:
        return _on_canvas(image, image.size, offset, color)

    def rows(source: Image, top: int, bottom: int) -> Array:
        start = (top - offset.y) % source.height
        stop = start + bottom - top
        parts = [source.rows(start, stop)]
        parts += [source.rows(0, stop - source.height)] if stop > source.height else []
        return np.roll(np.concatenate(parts), offset.x, axis=1)

    return moved(image, image.size, rows, None)


def _square(matrix: Matrix) -> Array:
    rows = np.array(matrix, float)
    if rows.shape not in ((2, 3), (3, 3)):
        raise UsageError("MATRIX must have 2 rows of 3 (affine) or 3 rows of 3 (perspective)")
    square = np.vstack([rows, [0, 0, 1]])[:3]
    if abs(np.linalg.det(square)) < 1e-12:
        raise UsageError("MATRIX flattens the picture to a line")
    return square


@operator(check=_square, fields=())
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

    Also: distort, affine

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
    for y in range(0, max(image.height - overlap, 1), size.height - overlap):
        height = min(size.height, image.height - y)
        band = _cut(image, Size(image.width, height), Point(0, y))
        is_at_hand = band.nbytes <= _BAND_BYTES  # so that a row of tiles is read once
        band = band.loaded() if is_at_hand else band.hold()
        for x in range(0, max(image.width - overlap, 1), size.width - overlap):
            tile = _cut(band, Size(min(size.width, image.width - x), height), Point(x, 0))
            yield (tile.loaded() if is_at_hand else tile).with_fields(x=x, y=y)


def _cut(image: Image, size: Size, corner: Point) -> Image:
    x, y = corner

    def rows(source: Image, top: int, bottom: int) -> Array:
        return source.rows(y + top, y + bottom)[:, x : x + size.width]

    return moved(image, size, rows, Move(x0=x, y0=y), block=0)


def _turned(
    image: Image, *, swaps: bool = False, down: bool = False, across: bool = False
) -> Image:
    """As `arrays.turned`."""
    width, height = image.size[::-1] if swaps else image.size

    def rows(source: Image, top: int, bottom: int) -> Array:
        if swaps:
            top, bottom = 0, source.height
        elif down:
            top, bottom = height - bottom, height - top
        return arrays.turned(source.rows(top, bottom), swaps=swaps, down=down, across=across)

    move = Move(0, 1, 0, 1, 0, 0) if swaps else Move()
    move = move.then(Move(xx=-1, x0=width)) if across else move
    move = move.then(Move(yy=-1, y0=height)) if down else move
    return moved(image, Size(width, height), rows, move, block=height if swaps else 1)


def _reflected(image: Image, size: Size, corner: Point) -> Image:
    (left, above), right = corner, corner.x + image.width
    places = np.pad(
        np.arange(image.height), (above, size.height - image.height - above), "symmetric"
    )
    columns = np.pad(np.arange(image.width), (left, size.width - right), "symmetric")

    def rows(source: Image, top: int, bottom: int) -> Array:
        wanted = places[top:bottom]
        old, wanted = source.rows(wanted.min(), wanted.max() + 1), wanted - wanted.min()
        canvas = np.empty((bottom - top, size.width, *old.shape[2:]), old.dtype)
        start, stop = np.clip([above - top, above + image.height - top], 0, len(canvas))
        if start < stop:
            canvas[start:stop, left:right] = old[wanted[start] : wanted[stop - 1] + 1]
        for margin in (slice(start), slice(stop, None)):
            canvas[margin, left:right] = old[wanted[margin]]
        for margin in (slice(left), slice(right, None)):
            canvas[:, margin] = canvas.take(left + columns[margin], axis=1)
        return canvas

    return moved(image, size, rows, Move(x0=-left, y0=-above))


def _on_canvas(image: Image, size: Size, corner: Point, color: Color | None) -> Image:
    image, fill = with_room_for(color, image)
    indices, palette = None, image.metadata.source_palette
    if image.metadata.indices and palette is not None and palette.shape[1] == len(fill):
        places = np.flatnonzero((palette == fill).all(axis=1))
        if places.size:
            indices = _on_canvas(image.metadata.indices, size, corner, Color("", Level(places[0])))

    ground = np.tile(fill, (size.width, 1))

    def rows(source: Image, top: int, bottom: int) -> Array:
        canvas = np.empty((bottom - top, size.width, source.channels), source.dtype)
        place, shown = overlapping(canvas, source, Point(corner.x, corner.y - top))
        x, y = max(corner.x, 0), max(corner.y - top, 0)
        canvas[:y] = canvas[y + len(place) :] = ground
        canvas[:, :x], canvas[:, x + place.shape[1] :] = ground[:x], ground[x + place.shape[1] :]
        place[:] = shown
        return canvas

    move = Move(x0=-corner.x, y0=-corner.y)
    return moved(image.with_metadata(indices=None), size, rows, move).with_metadata(indices=indices)


@hookimpl
def impro_operators() -> list[Callable[..., object]]:
    return [resize, crop, pad, trim, rotate, flip, transpose, shift, warp, tiles]
