"""Turning, mirroring and warping: rotate, flip, transpose and warp."""

import math
from typing import Literal

import numpy as np

from impro import Array, Image, Move, Size, UsageError, arrays, kit, operator
from impro_ops.arguments import Matrix

_MOST_ASPECT = 5


@operator(fields=())
def rotate(
    image: Image,
    degrees: float,
    *,
    keep_size: bool = False,
    filter: kit.Interpolation = "cubic",
    color: kit.Color | None = None,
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
        return _turn(image, swaps=turns in (1, 3), down=turns in (2, 3), across=turns in (1, 2))
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix, old = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), np.array(image.size)
    # A fax's pixels are not square. The turn is one on paper, so that they keep their size.
    pixel = _find_pixel_shape(image)
    new_pixel = pixel[::-1] if abs(sin) > abs(cos) and not keep_size else pixel
    matrix[:2, :2] *= pixel / new_pixel[:, None]
    new = old if keep_size else np.ceil(np.abs(matrix[:2, :2]) @ old - 1e-6).astype(int)
    matrix[:2, 2] = (new - 1) / 2 - matrix[:2, :2] @ ((old - 1) / 2)
    return kit.warp(image, matrix, Size(*new.tolist()), filter, color)


def _find_pixel_shape(image: Image) -> Array:
    """A pixel's width and height in any unit. Sides too unlike to be a picture's count as equal."""
    resolution = image.metadata.resolution
    aspect = resolution.x / resolution.y if resolution else 1
    return np.array([1, aspect if 1 / _MOST_ASPECT <= aspect <= _MOST_ASPECT else 1])


@operator(fields=())
def flip(image: Image, direction: Literal["horizontal", "vertical"] = "horizontal") -> Image:
    """Mirror the picture.

    Args:
        direction: Horizontal swaps left and right; vertical, top and bottom.

    Also: flop, mirror

    Example: flip vertical
    """
    return _turn(image, down=direction == "vertical", across=direction == "horizontal")


@operator(fields=())
def transpose(image: Image) -> Image:
    """Swap rows and columns.

    Example: transpose
    """
    return _turn(image, swaps=True)


def _to_3x3(matrix: Matrix) -> Array:
    rows = np.array(matrix, float)
    if rows.shape not in ((2, 3), (3, 3)):
        raise UsageError("MATRIX must have 2 rows of 3 (affine) or 3 rows of 3 (perspective)")
    square = np.vstack([rows, [0, 0, 1]])[:3]
    if abs(np.linalg.det(square)) < 1e-12:
        raise UsageError("MATRIX flattens the picture to a line")
    return square


@operator(check=_to_3x3, fields=())
def warp(
    image: Image,
    matrix: Matrix,
    *,
    size: Size | None = None,
    filter: kit.Interpolation = "cubic",
    color: kit.Color | None = None,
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
    return kit.warp(image, _to_3x3(matrix), size or image.size, filter, color)


def _turn(image: Image, *, swaps: bool = False, down: bool = False, across: bool = False) -> Image:
    """Swap the axes, and then mirror down or across, as `arrays.turned` does."""
    width, height = image.size[::-1] if swaps else image.size

    def make_rows(source: Image, top: int, bottom: int) -> Array:
        if swaps:
            top, bottom = 0, source.height
        elif down:
            top, bottom = height - bottom, height - top
        return arrays.turned(source.rows(top, bottom), swaps=swaps, down=down, across=across)

    move = Move(0, 1, 0, 1, 0, 0) if swaps else Move()
    move = move.then(Move(xx=-1, x0=width)) if across else move
    move = move.then(Move(yy=-1, y0=height)) if down else move
    return kit.rearrange(image, Size(width, height), make_rows, move, block=height if swaps else 1)
