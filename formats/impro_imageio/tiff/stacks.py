"""What ImageJ and OME say about a stack beyond its samples, read and written back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tifffile

from impro import Image, Resolution

_MICRONS = {"micron", "microns", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "\\u00B5m"}
_IMAGEJ_TYPES = ("uint8", "uint16", "int16", "float32")
_OME_STEPS = {
    "z": ("PhysicalSizeZ", "PhysicalSizeZUnit"),
    "t": ("TimeIncrement", "TimeIncrementUnit"),
}
_IMAGEJ_STEPS = {"z": ("spacing", "zunit"), "t": ("finterval", "tunit")}


class Stack(NamedTuple):
    """``steps`` holds, for z and t, the flavour's own keys for the distance between frames."""

    is_ome: bool = False
    steps: dict[str, dict[str, Any]] = {}  # noqa: RUF012 (never changed)
    channel_names: tuple[str, ...] = ()
    series: int = 0


def of(image: Image) -> Stack:
    stack: Stack = image.metadata.native.get("tiff_stack", Stack())
    return stack


def describe(tiff: tifffile.TiffFile, index: int) -> tuple[Stack, Resolution | None]:
    """The description of one series, and its pixel size."""
    if tiff.is_ome:
        from xml.etree import ElementTree

        pixels = ElementTree.fromstring(tiff.ome_metadata or "").findall(".//{*}Pixels")[index]
        names = tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel"))
        x, y = (float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "XY")
        unit = _unit(pixels.get("PhysicalSizeXUnit", "um"))
        stack = Stack(True, _steps(_OME_STEPS, pixels.attrib), names if all(names) else (), index)
        return stack, Resolution(1 / x, 1 / (y or x), unit) if x > 0 else None
    told = tiff.imagej_metadata or {}
    stack, unit = Stack(False, _steps(_IMAGEJ_STEPS, told)), _unit(str(told.get("unit", "pixel")))
    return stack, None if unit == "pixel" else Resolution(*tiff.pages.first.resolution, unit)


def is_ome(images: Sequence[Image]) -> bool:
    """OME if the source was, or if ImageJ cannot hold the samples."""
    first = images[0]
    suits_imagej = first.dtype.name in _IMAGEJ_TYPES and (
        first.layout != "rgb" or first.maxval == 255
    )
    return of(first).is_ome or not suits_imagej


def description(images: Sequence[Image]) -> dict[str, Any]:
    """tifffile's ``metadata`` for these frames, with only what is still true of them."""
    first, ome = images[0], is_ome(images)
    stack = of(first)
    told: dict[str, Any] = {"axes": "TZYXS" if first.layout == "rgb" else "TZCYX"}
    for axis, keys in stack.steps.items() if stack.is_ome == ome else ():
        places = sorted({image.fields.get(axis, 0) for image in images})
        if places == list(range(places[0], places[0] + len(places))):
            told |= keys
    resolution = first.metadata.resolution
    if not ome:
        return told | ({"unit": resolution.unit} if resolution else {})
    if resolution:
        unit = {"um": "\N{MICRO SIGN}m", "inch": "in"}.get(resolution.unit, resolution.unit)
        told |= {"PhysicalSizeX": 1 / resolution.x, "PhysicalSizeXUnit": unit}
        told |= {"PhysicalSizeY": 1 / resolution.y, "PhysicalSizeYUnit": unit}
    if first.layout != "rgb" and len(stack.channel_names) == first.channels:
        told["Channel"] = {"Name": list(stack.channel_names)}
    return told


def _steps(keys: dict[str, tuple[str, str]], told: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {axis: {key: told[key] for key in pair if key in told} for axis, pair in keys.items()}


def _unit(name: str) -> str:
    return "um" if name in _MICRONS else "inch" if name == "in" else name
