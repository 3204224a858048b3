"""A microscope's series as frames: channels are bands, and the other axes give z and t."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from numpy.typing import DTypeLike

from impro import Array, Image, LazyFrames, Metadata, ReadRequest, Resolution, Size, stack_fields
from impro_formats.support import stacks, whole
from impro_formats.support.hints import SeriesNumber, StackKind


class Series(NamedTuple):
    """Frames of one size from one place.

    Attributes:
        plane: ``plane(t, z)`` gives rows x columns x channels.
        microns: The size of a pixel across and down, and the distance between slices.
        seconds: Between two times.
    """

    size: Size
    dtype: DTypeLike
    channels: int
    is_rgb: bool
    times: int
    slices: int
    plane: Callable[[int, int], Array]
    names: Sequence[str | None] = ()
    colors: Sequence[tuple[int, ...]] = ()
    microns: Sequence[float | None] = (None, None, None)
    seconds: float | None = None


def frames(every: Sequence[Series], request: ReadRequest) -> LazyFrames:
    """With several series, the field series counts them."""
    for series in every:
        request.check((*series.size[::-1], series.channels), frames=series.times * series.slices)
    starts = [0, *accumulate(series.times * series.slices for series in every)]
    likes = [_one_pixel(series, number) for number, series in enumerate(every)]

    def frame(index: int) -> Image:
        number = bisect_right(starts, index) - 1
        series = every[number]
        place = stack_fields(index - starts[number], series.slices)
        plane = partial(series.plane, place["t"], place["z"])
        fields = dict(place) if starts[-1] > 1 else {}
        if len(every) > 1:
            fields["series"] = number
        return whole.deferred(likes[number], series.size, plane).with_fields(fields)

    return LazyFrames(starts[-1], frame)


def _one_pixel(series: Series, number: int) -> Image:
    x, y, z = (abs(step) if step and math.isfinite(step) else None for step in series.microns)
    blocks = [stacks.step_block("z", z, "um")] if z and series.slices > 1 else []
    if series.seconds and series.times > 1:
        blocks.append(stacks.step_block("t", series.seconds, "s"))
    is_named = len(series.names) == series.channels and all(series.names) and not series.is_rgb
    metadata = Metadata(
        resolution=Resolution(1 / x, 1 / (y or x), "um") if x else None,
        channel_names=tuple(map(str, series.names)) if is_named else None,
        channel_colors=tuple(series.colors) if len(series.colors) == series.channels else None,
        blocks=tuple(blocks),
        hints=(StackKind("ome"), SeriesNumber(number)),
    )
    layout = "rgb" if series.is_rgb and series.channels == 3 else "bands"
    return whole.one_pixel(series.channels, series.dtype, metadata, layout=layout)
