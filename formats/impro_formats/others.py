"""Whatever has no better library than imageio: Targa, icons, Photoshop, Sun raster and more."""

import io
import re
import struct
from typing import Any, BinaryIO

import imageio.v3 as imageio
import numpy as np

from impro import (
    Array,
    Block,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Resolution,
)
from impro_formats.catalogue.newer import THROUGH_IMAGEIO
from impro_formats.support import inks, lab

_DEEP_SGI = re.compile(rb"\x01\xda.\x02", re.DOTALL)
_PADDED_SUN = re.compile(rb"\x59\xa6\x6a\x95.{11}\x20.{7}[\0\1\3]\0{8}", re.DOTALL)


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    data = file.read()
    # Pillow would go by the content, and hand PostScript to another program.
    if not any(re.match(start, data, re.DOTALL) for _, _, start in THROUGH_IMAGEIO.values()):
        raise ImproError("damaged, or not in the format that its name says")
    if _DEEP_SGI.match(data):
        return LazyFrames(1, lambda _: _deep_sgi(data, request))
    if _PADDED_SUN.match(data):  # each pixel's unused byte comes first, and Pillow has it last
        data = data[:32] + data[33:] + b"\0"
    try:
        opened = imageio.imopen(io.BytesIO(data), "r", plugin="pillow")
    except OSError as error:
        raise ImproError("damaged, or a kind that cannot be read, such as 16 bits") from error
    is_photoshop = data.startswith(b"8BPS")  # whose merged picture has the number 1
    count = 1 if is_photoshop else opened.properties(index=...).n_images or 1

    def frame(index: int) -> Image:
        index += is_photoshop
        request.admit(opened.properties(index=index).shape, np.uint8)
        told = opened.metadata(index=index)
        mode = {"1": "L", "P": "RGBA", "PA": "RGBA"}.get(told["mode"])
        pixels = opened.read(index=index, mode=mode, writeable_output=False)
        if told["mode"] == "P" and pixels[..., 3].min() == 255:
            pixels = pixels[..., :3]
        return _image(pixels, told, is_animated=count > 1)

    return LazyFrames(count, frame)


def _image(pixels: Array, told: dict[str, Any], is_animated: bool) -> Image:
    icc, dpi = told.get("icc_profile") or None, told.get("dpi")
    blocks = [Block("smaller sizes")] if len(told.get("sizes", ())) > 1 else []
    if told["mode"] == "CMYK":
        pixels, icc, blocks = inks.to_rgb(pixels, icc), None, [inks.INKS]
    elif told["mode"] == "LAB":
        pixels, icc, blocks = lab.to_rgb(pixels, is_signed=True), None, [Block("Lab colours")]
    metadata = Metadata(
        icc=icc,
        resolution=Resolution(*dpi) if dpi and min(dpi) > 1 else None,
        duration=told.get("duration") if is_animated else None,
        blocks=tuple(blocks),
    )
    return Image(pixels, metadata=metadata)


def _deep_sgi(data: bytes, request: ReadRequest) -> Image:
    """Pillow would keep 8 of its 16 bits. Its planes follow the header, each from the bottom."""
    is_packed, width, height, channels = struct.unpack_from(">2xB3x3H", data)
    if is_packed:
        raise ImproError("run-length SGI of 16 bits cannot be read: save it uncompressed")
    request.check((height, width), least_bytes=2 * width * height * channels)
    planes = np.frombuffer(data, ">u2", width * height * channels, 512).reshape(-1, height, width)
    return Image(np.dstack(list(planes[:, ::-1])).astype(np.uint16))
