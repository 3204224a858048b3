"""Cutting out rectangles: crop and tiles."""

import re
from collections.abc import Iterator
from typing import Annotated, NamedTuple, Self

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
    kit,
    operator,
)
from impro_ops.arguments import format_exactly
from impro_ops.geometry.framing import Framing, find_anchor, get_frame_reach

_LOADED_STRIP_BYTES = 1 << 25
_NUMBER = r"(\d{1,9}(?:\.\d*)?|\.\d{1,9})"


class Proportion(NamedTuple):
    """A width to a height, such as ``16:9``."""

    across: float
    down: float

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(f"{_NUMBER}:{_NUMBER}", text)
        if not match or not (float(match[1]) and float(match[2])):
            raise ValueError("a proportion, such as 16:9")
        return cls(float(match[1]), float(match[2]))

    def fit_into(self, room: Size) -> Size:
        """The largest size of this proportion, to the nearest pixel."""
        width = min(room.width, room.height * self.across / self.down)
        return _round_size(width, min(room.height, room.width * self.down / self.across))

    def word(self) -> str:
        return ":".join(map(format_exactly, self))

    def __str__(self) -> str:
        return self.word()


class Percentage(NamedTuple):
    """A part of the width and of the height, such as ``50%``."""

    number: float

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(f"{_NUMBER}%", text)
        if not match or not 0 < float(match[1]) <= 100:
            raise ValueError("a percentage of up to 100%")
        return cls(float(match[1]))

    def word(self) -> str:
        return f"{format_exactly(self.number)}%"

    def __str__(self) -> str:
        return self.word()


def _round_size(width: float, height: float) -> Size:
    return Size(max(1, int(width + 0.5)), max(1, int(height + 0.5)))


@operator(fields=(), frame_reach=get_frame_reach)
def crop(
    image: Image,
    size: Size | Proportion | Percentage,
    *,
    at: Framing | Point | None = None,
    sequence: Frames | bool = True,
) -> Image:
    """Cut out a rectangle.

    Args:
        size: 640x480; 16:9, for the largest rectangle of that proportion; or 50% of each side.
        at: A place such as top or bottom-left; `detail`, for where the picture has most to see; or
            the X,Y of its top left corner. Default: center.
        sequence: With `detail`, give each frame of a film or a stack a place of its own.

    Also: extract, shave, chop, aspect, ratio, square, smartcrop, gravity, cut, cut out, clip,
        region of interest, roi, selection

    Example: crop 80x60 --at 20,30
    """
    corner = at if isinstance(at, Point) else Point(0, 0)
    room = Size(image.width - corner.x, image.height - corner.y)
    if isinstance(size, Proportion):
        window = size.fit_into(room)
    elif isinstance(size, Percentage):
        window = _round_size(*(side * size.number / 100 for side in image.size))
    else:
        window = size
    if min(corner) < 0 or window.width > room.width or window.height > room.height:
        place = f" at {at}" if isinstance(at, Point) else ""
        raise ImproError(
            f"{size}{place} does not lie within {image.size}: put `pad` or `resize` first"
        )
    if not isinstance(at, Point):
        shares = window.width / image.width, window.height / image.height
        corner = find_anchor(image, shares, at, sequence).find_corner(window, image.size)
    return cut(image, window, corner)


def _check_overlap(size: Size, overlap: int) -> None:
    if overlap >= min(size):
        raise UsageError("--overlap must be smaller than the tiles")


@operator(check=_check_overlap, fields=("x", "y"))
def tiles(
    image: Image, size: Size, *, overlap: Annotated[int, Range(0, unit="pixels")] = 0
) -> Iterator[Image]:
    """Cut into tiles, row by row, each with its corner as the fields x and y.

    Args:
        size: Of a tile. Those at the right and bottom edges may be smaller.
        overlap: How many pixels neighbours share.

    Example: tiles 80x60
    Also: patches, split into tiles, cut into pieces
    """
    for y in range(0, max(image.height - overlap, 1), size.height - overlap):
        height = min(size.height, image.height - y)
        strip = cut(image, Size(image.width, height), Point(0, y))
        is_small = strip.nbytes <= _LOADED_STRIP_BYTES  # so that a row of tiles is read once
        strip = strip.loaded() if is_small else strip.hold()
        for x in range(0, max(image.width - overlap, 1), size.width - overlap):
            tile = cut(strip, Size(min(size.width, image.width - x), height), Point(x, 0))
            yield (tile.loaded() if is_small else tile).with_fields(x=x, y=y)


def cut(image: Image, size: Size, corner: Point) -> Image:
    def make_rows(source: Image, top: int, bottom: int) -> Array:
        return source.rows(corner.y + top, corner.y + bottom)[:, corner.x : corner.x + size.width]

    return kit.rearrange(image, size, make_rows, Move(x0=corner.x, y0=corner.y), block=0)
