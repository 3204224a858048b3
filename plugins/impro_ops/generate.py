"""Steps that start a pipeline with a test pattern."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np

from impro import Array, Image, Range, Size, convert, hookimpl, operator
from impro_ops.arguments import Color, with_room_for
from impro_ops.resampling import check_size

_SIZE = Size(256, 256)


@operator()
def blank(size: Size = _SIZE, *, color: Color | None = None) -> Image:
    """Make a picture of one colour.

    Args:
        color: A name, a code such as "#ff8000", transparent, or a grey level. Default: black.

    Example: blank 160x120 --color teal
    """
    check_size(*size)
    image, pixel = with_room_for(color, Image(np.zeros((1, 1), np.uint8)))
    return Image(np.full((size[1], size[0], image.channels), pixel), copy=False)


@operator()
def gradient(
    size: Size = _SIZE, *, direction: Literal["horizontal", "vertical", "radial"] = "horizontal"
) -> Image:
    """Make a ramp from black to white: rightward, downward or outward.

    Example: gradient 160x120
    """
    x, y = _grid(size)
    radial = np.hypot(x - x.max() / 2, y - y.max() / 2)
    ramp = {"horizontal": x, "vertical": y, "radial": radial}[direction]
    return _picture(np.broadcast_to(ramp / (ramp.max() or 1), radial.shape))


@operator()
def checkers(size: Size = _SIZE, *, cell: Annotated[int, Range(1)] = 16) -> Image:
    """Make a chequerboard whose top left square is black.

    Args:
        cell: The side of a square.

    Example: checkers 160x120 --cell 20
    """
    x, y = _grid(size)
    return _picture((x // cell + y // cell) % 2)


@operator()
def grating(
    size: Size = _SIZE,
    *,
    period: Annotated[float, Range(2)] = 16,
    angle: float = 0,
    phase: float = 0,
) -> Image:
    """Make a sine wave.

    Args:
        period: In pixels.
        angle: Clockwise, in degrees; 0 gives upright bars.
        phase: In degrees.

    Example: grating 160x120 --angle 30
    """
    x, y = _grid(size)
    along = x * np.cos(np.radians(angle)) + y * np.sin(np.radians(angle))
    return _picture(0.5 + 0.5 * np.sin(2 * np.pi * along / period + np.radians(phase)))


@operator()
def zone_plate(size: Size = _SIZE) -> Image:
    """Make rings that narrow outward to the finest that pixels can show, to reveal aliasing.

    Example: zone-plate 160x120
    """
    x, y = _grid(size)
    squared = (x - x.max() / 2) ** 2 + (y - y.max() / 2) ** 2
    return _picture(0.5 + 0.5 * np.cos(np.pi * squared / max(size)))


def _grid(size: Size) -> tuple[Array, Array]:
    check_size(*size)
    return np.arange(size[0])[None, :], np.arange(size[1])[:, None]


def _picture(fractions: Array) -> Image:
    return Image(convert.quantize(fractions * 255, np.uint8), copy=False)


@hookimpl
def impro_operators() -> list[Callable[..., object]]:
    return [blank, gradient, checkers, grating, zone_plate]
