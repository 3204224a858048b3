"""Nikon's ND2. Each position of the stage is a series."""

import io
import math
import warnings
from collections import defaultdict
from functools import partial
from typing import Any, BinaryIO

import nd2
import numpy as np

from impro import Array, LazyFrames, ReadRequest, Size
from impro_formats.support.series import Series, frames

warnings.filterwarnings("ignore", "ND2File file not closed")  # the file is IMPRO's to close

_DEFLATE_RATIO = 1032


class _Unmapped(io.RawIOBase):
    """A file that the library cannot map into memory, where each frame would stay once read."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.name = file, file.name

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    opened: Any = nd2.ND2File(_Unmapped(file))
    _check(opened, request)
    sizes, loops = opened.sizes, {loop.type: loop.parameters for loop in opened.experiment}
    places: dict[tuple[Any, ...], dict[tuple[int, int], int]] = defaultdict(dict)
    for index, place in enumerate(opened.loop_indices or [{}]):
        others = tuple(value for axis, value in place.items() if axis not in "TZ")
        places[others][place.get("T", 0), place.get("Z", 0)] = index
    size, channels = Size(sizes["X"], sizes["Y"]), sizes.get("C", 1) * sizes.get("S", 1)
    described = opened.metadata.channels or []
    is_known = described[0].volume.axesCalibrated if described else (False,) * 3
    steps = zip(opened.voxel_size(), is_known, strict=True)
    microns = [step if known else None for step, known in steps]

    def plane(indices: dict[tuple[int, int], int], time: int, depth: int) -> Array:
        stored = opened.read_frame(indices[time, depth]).reshape(-1, *size[::-1], sizes.get("S", 1))
        return np.concatenate(list(stored[..., ::-1]), axis=2)  # a camera's colours start with blue

    every = [
        Series(
            size,
            opened.dtype,
            channels,
            is_rgb=opened.is_rgb,
            times=sizes.get("T", 1),
            slices=sizes.get("Z", 1),
            plane=partial(plane, indices),
            names=[channel.channel.name for channel in described],
            colors=[channel.channel.color[:3] for channel in described],
            microns=microns,
            seconds=loops["TimeLoop"].periodMs / 1000 if "TimeLoop" in loops else None,
        )
        for indices in places.values()
    ]
    return frames(every, request)


def _check(opened: Any, request: ReadRequest) -> None:
    """The library gives black for a frame that is not there."""
    if opened.is_legacy:  # JPEG 2000, in which each frame states its size again
        return
    told, loops = opened.attributes, math.prod(loop.count for loop in opened.experiment)
    row_bytes = (told.widthPx or 0) * told.componentCount * told.bitsPerComponentInMemory // 8
    least = loops * told.heightPx * row_bytes
    least //= _DEFLATE_RATIO if told.compressionType == "lossless" else 1
    request.check((told.heightPx, told.widthPx or 1), frames=loops, least_bytes=least)
