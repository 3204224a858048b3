"""OpenEXR. Its numbers pass as they are stored: linear light, usually multiplied by alpha."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import OpenEXR

from impro import Array, Block, Image, ImproError, Layout, Metadata, ReadRequest, threads

_NAMES: dict[Layout, str] = {"gray": "Y", "gray-alpha": "YA", "rgb": "RGB", "rgba": "RGBA"}
_ATTRIBUTES = "OpenEXR attributes"
_LUMA = (0.2126, 0.7152, 0.0722)
_BEST_RATIO = 4096


def read(file: BinaryIO, request: ReadRequest) -> Iterator[Image]:
    """Each part is a frame. Only their samples tell whether 1 is white."""
    headers = [part.header for part in OpenEXR.File(file, header_only=True).parts]
    for header in headers:
        width, height = map(int, np.subtract(*header["dataWindow"][::-1], dtype=np.int64) + 1)
        shape = height, width, len(header["channels"])
        request.admit(
            shape, np.float32, frames=len(headers), least_bytes=height * width // _BEST_RATIO
        )
        if "deep" in str(header.get("type")):
            raise ImproError("IMPRO does not read deep OpenEXR")
    file.seek(0)
    parts = OpenEXR.File(file, separate_channels=True, num_threads=threads()).parts
    if len(parts) < len(headers):
        raise ImproError("the OpenEXR data is truncated or damaged")
    for part in parts:
        yield _image({name: channel.pixels for name, channel in part.channels.items()}, part.header)


def _image(planes: dict[str, Array], header: dict[str, Any]) -> Image:
    if {"Y", "RY", "BY"} <= planes.keys():
        planes = _from_chroma(planes.pop("Y"), planes.pop("RY"), planes.pop("BY")) | planes
    layout: Layout = next(
        (name for name, own in _NAMES.items() if set(own) == planes.keys()), "bands"
    )
    names = sorted(planes, key=lambda name: (name.rpartition(".")[0], _order(name)))
    is_whole = all(plane.dtype == np.uint32 for plane in planes.values())
    pixels = np.stack(
        [planes[n] for n in names], 2, dtype=np.uint32 if is_whole else np.float32, casting="unsafe"
    )
    white = 1.0 if not is_whole and 0 <= pixels.min() <= pixels.max() <= 1 else None
    texts = {k: v for k, v in header.items() if isinstance(v, str) and k not in ("name", "type")}
    is_named = layout == "bands" or ("A" in planes and not white)
    metadata = Metadata(
        channel_names=tuple(names) if is_named else None,
        blocks=(Block(_ATTRIBUTES, texts, ("exr",)),) if texts else (),
    )
    return Image(
        pixels, white, layout="bands" if is_named else layout, metadata=metadata, copy=False
    )


def _order(name: str) -> tuple[int, str]:
    return "RGBYA".find(last) % 6 if len(last := name.rpartition(".")[2]) == 1 else 6, name


def _from_chroma(luma: Array, *differences: Array) -> dict[str, Array]:
    import cv2

    red, blue = (
        (cv2.resize(d.astype(np.float32), luma.shape[::-1]) + 1) * luma for d in differences
    )
    return {"R": red, "G": (luma - _LUMA[0] * red - _LUMA[2] * blue) / _LUMA[1], "B": blue}


def write(file: BinaryIO, images: Sequence[Image]) -> None:
    (image,) = images
    names = image.metadata.channel_names or _NAMES.get(image.layout) or ()
    if len(set(names)) != image.channels:
        names = tuple(f"{band:03}" for band in range(image.channels))
    pixels = np.atleast_3d(image.rows(0, image.height))
    planes = {name: np.ascontiguousarray(pixels[..., at]) for at, name in enumerate(names)}
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    header |= image.metadata.block(_ATTRIBUTES) or {}
    OpenEXR.File(header, planes, num_threads=threads()).write(file)
