"""Zeiss's CZI. Each scene is a series, with its tiles joined."""

import re
from functools import partial
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw import czi

from impro import Array, ImproError, LazyFrames, ReadRequest, Size
from impro_formats.czi.tiles import check_tiles
from impro_formats.support.series import Series, frames

_CHANNELS = ".//Information/Image/Dimensions/Channels/*"
_COLOR = re.compile("#[0-9A-Fa-f]{6,8}")
_TYPES = {
    "Gray8": "u1",
    "Gray16": "u2",
    "Gray32Float": "f4",
    "Bgr24": "u1",
    "Bgr48": "u2",
    "Bgr96Float": "f4",
}


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    opened: Any = czi.CziReader(file.name)
    check_tiles(file)
    extents, kinds = opened.total_bounding_box, list(opened.pixel_types.values())
    if unknown := set(kinds) - _TYPES.keys():
        raise ImproError(f"it has no pictures, or samples that cannot be read: {unknown.pop()}")
    dtype = np.result_type(*(_TYPES[kind] for kind in kinds))
    channels = sum(3 if kind.startswith("Bgr") else 1 for kind in kinds)
    root = ElementTree.fromstring(opened.raw_metadata)
    names = [each.get("Name") for each in root.iterfind(_CHANNELS)]
    codes = (each.findtext("Color", "") for each in root.iterfind(_CHANNELS))  # as #AARRGGBB
    colors = [tuple(bytes.fromhex(code[-6:])) for code in codes if _COLOR.fullmatch(code)]
    metres = (root.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") for axis in "XYZ")
    microns = [float(step or 0) * 1e6 for step in metres]
    seconds = float(root.findtext(".//Dimensions/T/Positions/Interval/Increment") or 0)
    # Views, phases and the like count as further series.
    others = {axis: extent[1] for axis, extent in extents.items() if axis not in "XYZTC"}

    def plane(scene: int | None, box: Any, rest: dict[str, int], time: int, depth: int) -> Array:
        places = (rest | {"T": time, "Z": depth, "C": channel} for channel in range(len(kinds)))
        planes = [opened.read(box, place, scene)[..., ::-1] for place in places]
        return np.concatenate(planes, axis=2, dtype=dtype)

    scenes = opened.scenes_bounding_rectangle_no_pyramid
    scenes = scenes or {None: opened.total_bounding_rectangle_no_pyramid}
    every = [
        Series(
            Size(box.w, box.h),
            dtype,
            channels,
            is_rgb=len(kinds) == 1,
            times=extents["T"][1],
            slices=extents["Z"][1],
            plane=partial(plane, scene, box, dict(zip(others, rest, strict=True))),
            names=names,
            colors=colors,
            microns=microns,
            seconds=seconds,
        )
        for scene, box in scenes.items()
        for rest in np.ndindex(*others.values())
    ]
    return frames(every, request)
