"""OpenEXR. Its numbers pass as they are stored, in linear light. Only alpha is divided out."""

import io
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any, BinaryIO, TextIO

import numpy as np
import OpenEXR

from impro import (
    Array,
    Block,
    Change,
    Image,
    ImproError,
    Layout,
    LazyFrames,
    Metadata,
    ReadRequest,
    appended_data,
    threads,
)
from impro_formats.exr.parts import parts_of
from impro_formats.support import whole

_NAMES: dict[Layout, str] = {"gray": "Y", "gray-alpha": "YA", "rgb": "RGB", "rgba": "RGBA"}
_LAYOUTS = {tuple(names): layout for layout, names in _NAMES.items()}
_USUAL_ORDER = tuple("RGBYA")
_ATTRIBUTES, _WINDOWS, _SITE = "OpenEXR attributes", "OpenEXR data window", "GPS position"
_STORAGE = (
    *("channels", "compression", "lineOrder", "type", "tiles", "chunkCount", "preview"),
    *("version", "dwaCompressionLevel"),
)
_DEFAULTS = {"name": "", "pixelAspectRatio": 1, "screenWindowCenter": 0, "screenWindowWidth": 1}
_LUMA = (0.2126, 0.7152, 0.0722)
_BEST_RATIO = 4096
_PRINTING = threading.Lock()


class _MuteHere:
    """Stands in for `sys.stdout`: nothing for the thread that made it, the real one for others."""

    def __init__(self) -> None:
        self._thread, self._muted, self._real = threading.get_ident(), io.StringIO(), sys.stdout

    def write(self, text: str) -> int:
        return self._stream().write(text)

    def flush(self) -> None:
        self._stream().flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def _stream(self) -> TextIO:
        is_muted = threading.get_ident() == self._thread or self._real is None
        return self._muted if is_muted else self._real


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    """Each part is a frame. Only their samples tell whether 1 is white."""
    headers = [part.header for part in OpenEXR.File(file, header_only=True).parts]
    for header in headers:
        first, last = header["dataWindow"]
        width, height = map(int, np.subtract(last, first, dtype=np.int64) + 1)
        shape, least = (height, width, len(header["channels"])), height * width // _BEST_RATIO
        request.admit(shape, np.float32, least_bytes=least)
        if "deep" in str(header.get("type")):
            raise ImproError("IMPRO does not read deep OpenEXR")
    parts = parts_of(file, len(headers))
    extras = appended_data(file, max(part.end(file) for part in parts))

    def frame(index: int) -> Image:
        file.seek(0)
        alone = parts[index].alone(file) if len(parts) > 1 else file
        with _PRINTING, redirect_stdout(_MuteHere()):  # it prints what it fails at, among the rows
            decoded = OpenEXR.File(alone, separate_channels=True, num_threads=threads()).parts
        if not decoded:
            raise ImproError("the OpenEXR data is truncated or damaged")
        planes = {name: channel.pixels for name, channel in decoded[0].channels.items()}
        return _image(planes, decoded[0].header, extras)

    return LazyFrames(len(parts), frame)


def _image(planes: dict[str, Array], header: dict[str, Any], extras: tuple[Block, ...]) -> Image:
    if {"Y", "RY", "BY"} <= planes.keys():
        planes = _from_chroma(planes.pop("Y"), planes.pop("RY"), planes.pop("BY")) | planes
    names = sorted(planes, key=_order)
    is_whole = all(plane.dtype == np.uint32 for plane in planes.values())
    dtype = np.uint32 if is_whole else np.result_type(np.float32, *planes.values())
    pixels = np.stack([planes[name] for name in names], 2, dtype=dtype)
    white = None if is_whole else whole.white_of_floats(pixels)
    layout = _LAYOUTS.get(tuple(names), "bands")
    if "A" in names and not white:  # alpha means nothing without a white
        layout = "bands"
    if layout in ("gray-alpha", "rgba") and np.all(pixels <= pixels[..., -1:]):
        pixels[..., :-1] /= np.maximum(pixels[..., -1:], np.finfo(np.float32).tiny)
    if not is_whole and any(plane.dtype == np.uint32 for plane in planes.values()):
        extras += (Block("whole numbers"),)
    channel_names = tuple(names) if layout == "bands" else None
    metadata = Metadata(channel_names=channel_names, blocks=(*_blocks(header), *extras))
    return Image(pixels, white, layout=layout, metadata=metadata, copy=False)


def _blocks(header: dict[str, Any]) -> Iterator[Block]:
    told = {name: value for name, value in header.items() if name not in _STORAGE}
    windows = {name: told.pop(name) for name in ("dataWindow", "displayWindow")}
    site = {name: told.pop(name) for name in ("latitude", "longitude", "altitude") if name in told}
    for name, usual in _DEFAULTS.items():
        if np.all(told.get(name) == usual):
            del told[name]
    if "tiles" in header and header["tiles"].mode != OpenEXR.ONE_LEVEL:
        yield Block.attachment("pyramid")
    if told:
        yield Block(_ATTRIBUTES, told, ("exr",))
    if site:
        yield Block(_SITE, site, ("exr",), is_location=True, is_private=True)
    if windows["dataWindow"][0].any() or not np.array_equal(*windows.values()):
        yield Block(_WINDOWS, windows, ("exr",), Change.MOVED, is_precious=True)


def _order(name: str) -> tuple[str, int, str]:
    """Layer by layer: the colours, alpha, other single letters, and then the rest."""
    layer, _, channel = name.rpartition(".")
    if channel in _USUAL_ORDER:
        return layer, _USUAL_ORDER.index(channel), name
    return layer, 5 if len(channel) == 1 else 6, name


def _from_chroma(luma: Array, red_difference: Array, blue_difference: Array) -> dict[str, Array]:
    import cv2

    def color(difference: Array) -> Array:
        return np.asarray((cv2.resize(difference.astype(np.float32), luma.shape[::-1]) + 1) * luma)

    red, blue = color(red_difference), color(blue_difference)
    return {"R": red, "G": (luma - _LUMA[0] * red - _LUMA[2] * blue) / _LUMA[1], "B": blue}


def write(file: BinaryIO, images: Sequence[Image]) -> None:
    (image,) = images
    names = image.metadata.channel_names or _NAMES.get(image.layout) or ()
    if len(set(names)) != image.channels:
        names = tuple(f"{band:03}" for band in range(image.channels))
    pixels = np.atleast_3d(image.rows(0, image.height))
    planes = {name: np.ascontiguousarray(pixels[..., at]) for at, name in enumerate(names)}
    if image.has_alpha:
        planes |= {name: planes[name] * pixels[..., -1] for name in names[:-1]}
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    for name in (_ATTRIBUTES, _WINDOWS, _SITE):
        header |= image.metadata.block(name) or {}
    OpenEXR.File(header, planes, num_threads=threads()).write(file)
