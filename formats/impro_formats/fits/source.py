"""Where in its FITS file a frame lay."""

from dataclasses import dataclass

from impro import Hint


@dataclass(frozen=True)
class Source(Hint):
    """The header and data unit that a frame came from, and its place there.

    Attributes:
        unit: Its number in the file, or None for a frame of another format.
        outer_axes: The lengths of the axes that count frames, the slowest first.
        place: The frame's index on each of those.
        has_channel_axis: Whether the third axis counted colours or bands.
        height: How many rows the frame had.
        is_spectrum: Whether the unit had only one axis.
    """

    survives_strip = True
    unit: int | None = None
    has_bare_primary: bool = False
    is_top_down: bool = False
    outer_axes: tuple[int, ...] = ()
    place: tuple[int, ...] = ()
    has_channel_axis: bool = False
    height: int = 0
    is_spectrum: bool = False
