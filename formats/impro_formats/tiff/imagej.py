"""What ImageJ says about a picture or a stack, read and written back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tifffile

from impro import Block, Change, Hint, Image, Metadata, Resolution
from impro_formats.support import stacks
from impro_formats.support.hints import StackKind

TYPES = ("uint8", "uint16", "int16", "float32")
TABLE, INVERTED = "look-up table", "inverted look-up table"
_TABLES, _RANGES, _LABELS = "look-up tables", "display ranges", "slice labels"
_CALIBRATION = ("cf", "vunit", "zeroclip", *(f"c{n}" for n in range(10)))
_GROUPS = {
    "ImageJ calibration of values": (_CALIBRATION, Change.VALUES),
    "ImageJ display range": (("min", "max"), Change.VALUES | Change.CHANNELS),
    "ImageJ origin": (("xorigin", "yorigin", "zorigin"), Change.MOVED),
    "ImageJ selections": (("ROI", "Overlays", "Plot"), Change.MOVED),
    "ImageJ info": (("Info", "Properties"), Change.NONE),
}
_PRECIOUS = ("ImageJ origin", "ImageJ selections")
_DISPLAY = ("mode", "fps", "loop")
_OTHERS = "further ImageJ entries"
_KNOWN = {
    *("images", "channels", "slices", "frames", "hyperstack", "order", "axes"),
    *("unit", "yunit", "zunit", "tunit", "spacing", "finterval", *_DISPLAY),
    *(key for keys, _ in _GROUPS.values() for key in keys),
}


@dataclass(frozen=True)
class _Display(Hint):
    """How ImageJ last showed a stack."""

    settings: tuple[tuple[str, Any], ...] = ()


def is_signed(told: dict[str, Any], dtype: Any) -> bool:
    """Whether unsigned samples are signed ones that ImageJ has raised by 32768."""
    return dtype == np.uint16 and [told.get(key) for key in ("cf", "c0", "c1")] == [0, -32768, 1]


def described(tiff: tifffile.TiffFile, metadata: Metadata, channels: int) -> Metadata:
    """The metadata that all the frames share."""
    told, page = dict(tiff.imagej_metadata or {}), tiff.pages.first
    if is_signed(told, page.dtype):
        told = {k: v - 32768 if k in ("min", "max") else v for k, v in told.items()}
        told = {key: value for key, value in told.items() if key not in _CALIBRATION}
    blocks = []
    for name, (keys, untrue_after) in _GROUPS.items():
        if found := {key: told[key] for key in keys if key in told}:
            blocks.append(Block(name, found, ("tiff",), untrue_after, name in _PRECIOUS))
    if others := {key: told[key] for key in told if key.islower() and key not in _KNOWN}:
        blocks.append(Block(_OTHERS, others, ("tiff",)))
    tables = told.get("LUTs", [])
    tables = tuple(tables if isinstance(tables, list) else [tables])
    if len(tables) == channels:
        blocks.append(Block(_TABLES, tables, ("tiff",), is_per_channel=True))
    if len(ranges := told.get("Ranges", ())) == 2 * channels:
        pairs = tuple(zip(ranges[::2], ranges[1::2], strict=True))
        blocks.append(Block(_RANGES, pairs, ("tiff",), Change.VALUES, is_per_channel=True))
    if page.colormap is not None:
        blocks.append(Block(TABLE, page.colormap, ("tiff",), Change.CHANNELS))
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        blocks.append(Block(INVERTED, True, ("tiff",), Change.CHANNELS))
    unit = stacks.unit_of(str(told.get("unit", "pixel")))
    if "spacing" in told:
        blocks.append(stacks.step_block("z", told["spacing"], str(told.get("zunit", unit))))
    if "finterval" in told:
        blocks.append(stacks.step_block("t", told["finterval"], str(told.get("tunit", "s"))))
    resolution = metadata.resolution
    if unit != "pixel":
        x, y = page.resolution
        down = stacks.unit_of(str(told.get("yunit", unit)))
        resolution = Resolution(x, Resolution(y, y, down).per(unit).y, unit)
    display = {key: told[key] for key in _DISPLAY if key in told}
    metadata = metadata.with_hint(StackKind("imagej")).with_hint(_Display(tuple(display.items())))
    blocks = [*metadata.blocks, *blocks]
    brightest = tuple(tuple(table[:, -1].tolist()) for table in tables)
    return metadata._replace(
        resolution=resolution,
        channel_colors=brightest if len(brightest) == channels else None,
        blocks=tuple(blocks),
    )


def of_frame(tiff: tifffile.TiffFile, metadata: Metadata, planes: Sequence[int]) -> Metadata:
    """With what is said of the planes that make one frame."""
    labels = (tiff.imagej_metadata or {}).get("Labels", [])
    labels = [labels] if isinstance(labels, str) else labels
    if max(planes) >= len(labels):
        return metadata
    texts = tuple(labels[number] for number in planes)
    own = Block(_LABELS, texts, ("tiff",), Change.FRAMES, is_per_channel=True)
    return metadata._replace(blocks=(*metadata.blocks, own))


def description(images: Sequence[Image]) -> dict[str, Any]:
    """tifffile's ``metadata`` for these frames, with only what is still true of them."""
    first, metadata = images[0], images[0].metadata
    told: dict[str, Any] = {"axes": "TZYXS" if first.layout == "rgb" else "TZCYX"}
    told |= metadata.hint(_Display).settings
    if first.layout != "bands":
        told.pop("mode", None)
    for name in (*_GROUPS, _OTHERS):
        told |= metadata.block(name) or {}
    if tables := metadata.block(_TABLES):
        told["LUTs"] = list(tables)
    if ranges := metadata.block(_RANGES):
        told["Ranges"] = tuple(end for pair in ranges for end in pair)
    labels = [image.metadata.block(_LABELS) for image in images]
    if all(labels):
        told["Labels"] = [label for frame in labels for label in frame]
    if metadata.resolution:
        told["unit"] = metadata.resolution.unit
    if spacing := stacks.step(images, "z"):
        told["spacing"] = spacing[0]
        if spacing[1] != told.get("unit", "pixel"):
            told["zunit"] = spacing[1]
    if interval := stacks.step(images, "t"):
        told["finterval"] = interval[0]
        if interval[1] != "s":
            told["tunit"] = interval[1]
    return {key: _ascii(value) if key.islower() else value for key, value in told.items()}


def only_here(metadata: Metadata) -> list[str]:
    """The names of the blocks that OME has no place for."""
    names = (*_GROUPS, _OTHERS, _TABLES, _RANGES, _LABELS, TABLE, INVERTED)
    return [block.name for block in metadata.blocks if block.name in names]


def _ascii(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return "".join(letter if letter.isascii() else f"\\u{ord(letter):04X}" for letter in value)
