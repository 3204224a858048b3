"""BMP. Pillow reads every variant; imagecodecs writes, because Pillow's alpha does not survive."""

import struct
from collections.abc import Sequence
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from impro import Image, ReadRequest
from impro_imageio import pillow

_RUN_LENGTH_CODES = (1, 2)
_PIXELS_PER_BYTE = 128  # of run-length coding
_INCHES_PER_METRE = 1 / 0.0254


def read(file: BinaryIO, request: ReadRequest) -> list[Image]:
    head = file.read(30).ljust(30, b"\0")
    file.seek(0)
    picture = BmpImageFile(file)
    (width, height), (start, header_bytes) = picture.size, struct.unpack_from("<II", head, 10)
    (bits,) = struct.unpack_from("<H", head, 24 if header_bytes == 12 else 28)
    least: float = start + height * (width * bits // 8)
    if picture.info.get("compression") in _RUN_LENGTH_CODES:
        least = pillow.least_bytes(width * height, _PIXELS_PER_BYTE)
    request.admit((height, width, 4), np.uint8, least_bytes=least)
    metadata = pillow.metadata_of(picture)
    if picture.mode in ("L", "RGB", "RGBA"):
        return [Image(np.asarray(picture), metadata=metadata, copy=False)]
    return pillow.frames(picture, 1, metadata, gray=True)


def write(file: BinaryIO, images: Sequence[Image]) -> None:
    (image,) = images
    dpi = (image.metadata.resolution and image.metadata.resolution.dpi) or (0, 0)
    encoded = bytearray(imagecodecs.bmp_encode(np.ascontiguousarray(image.pixels)))
    struct.pack_into(
        "<ii", encoded, 38, *(min(round(d * _INCHES_PER_METRE), 2**31 - 1) for d in dpi)
    )
    file.write(encoded)
