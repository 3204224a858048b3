"""Leica's LIF. Each of its images, and each tile of one, is a series."""

from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import liffile
import numpy as np

from impro import Array, ImproError, LazyFrames, ReadRequest, Size
from impro_formats.support.series import Series, frames

_CHANNELS = "./Data/Image/ImageDescription/Channels/*"


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    images: list[Any] = [i for i in liffile.LifFile(file, squeeze=False).images if not i.is_flim]
    if any(i.memory_block.offset + i.memory_block.size > request.size for i in images):
        raise ImproError("truncated: the LIF data ends before the pictures do")
    if short := next((i for i in images if 0 < i.memory_block.size < i.nbytes), None):
        sizes = "x".join(map(str, short.shape))
        raise ImproError(f"truncated: the header promises {sizes}, more than its data can hold")
    return frames([series for image in images for series in _series(image)], request)


def _series(image: Any) -> Iterator[Series]:
    """The two innermost axes make the picture, so a scan in depth shows x and z."""
    sizes = dict(image.sizes)
    samples = sizes.pop("S", 1)
    *outer, down, across = sizes
    depth = next((axis for axis in "ZY" if axis in outer), "")
    others = {axis: sizes[axis] for axis in outer if axis not in ("T", "C", depth)}
    channels = sizes["C"] if "C" in outer else 1

    def step(axis: str, factor: float) -> float | None:
        places = image.coords.get(axis, ())
        return float(places[1] - places[0]) * factor if len(places) > 1 else None

    def plane(rest: dict[str, int], time: int, layer: int) -> Array:
        planes = []
        for channel in range(channels):
            place = rest | {"T": time, depth: layer, "C": channel}
            planes.append(image.frame(**{axis: place[axis] for axis in outer}))
        return np.dstack(planes)

    colors = [each.get("LUTName") for each in image.xml_element.iterfind(_CHANNELS)]
    for rest in np.ndindex(*others.values()):
        yield Series(
            Size(sizes[across], sizes[down]),
            image.dtype,
            channels * samples,
            is_rgb=samples == 3,
            times=sizes["T"] if "T" in outer else 1,
            slices=sizes.get(depth, 1),
            plane=partial(plane, dict(zip(others, rest, strict=True))),
            names=colors if len(set(colors)) == len(colors) else (),
            microns=[step(axis, 1e6) if axis in "XYZ" else None for axis in (across, down, depth)],
            seconds=step("T", 1),
        )
