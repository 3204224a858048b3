"""Photoshop's merged picture, by Pillow, and the tags among its resources."""

import io
import struct
from typing import NamedTuple

import numpy as np
from PIL.PsdImagePlugin import PsdImageFile

from impro import Array, Block, ColorSpace, Image, Metadata, ReadRequest, Resolution, Size, arrays
from impro.tags import exif, iptc
from impro_formats.support import whole

SIGNATURE = b"8BPS"

_HEADER = struct.Struct(">4sH6xHIIHH")
_GRAY, _RGB = 1, 3
_COLORS = {_GRAY: 1, _RGB: 3}
_RESOLUTION, _ICC, _EXIF, _XMP = 1005, 1039, 1058, 1060
_BEST_RATIO = 64
_DEEP_LAYERS = b"8BIMLr16"


class _Sections(NamedTuple):
    """What lies between the header and the merged picture.

    Attributes:
        layers: Their count, which is negative if the first spare channel is the transparency.
    """

    resources: dict[int, bytes]
    layers: int


def is_plain(data: bytes) -> bool:
    """Whether it is grey or RGB of 8 or 16 bits, which `picture` reads."""
    _, version, _, _, _, bits, mode = _HEADER.unpack_from(data)
    return version == 1 and bits in (8, 16) and mode in _COLORS


def picture(data: bytes, request: ReadRequest) -> Image:
    _, _, stored, height, width, bits, mode = _HEADER.unpack_from(data)
    request.check((height, width, stored), least_bytes=stored * height * width // _BEST_RATIO)
    # Beside opaque layers, a spare channel is a saved selection.
    has_alpha = stored > _COLORS[mode] and _sections(data).layers <= 0
    channels = _COLORS[mode] + has_alpha
    metadata = described(data)
    if stored > channels:
        metadata = metadata._replace(
            blocks=(*metadata.blocks, Block.attachment("further channels"))
        )
    like = whole.one_pixel(channels, f"u{bits // 8}", metadata)

    def samples() -> Array:
        # Pillow knows only 8 bits and some counts of channels. But the planes follow each other
        # row by row, so their bytes can pass for one tall grey picture.
        as_bytes = _HEADER.pack(SIGNATURE, 1, 1, stored * height, width * bits // 8, 8, _GRAY)
        tall = np.asarray(PsdImageFile(io.BytesIO(as_bytes + data[_HEADER.size :])))
        planes = tall.view(like.dtype.newbyteorder("big")).reshape(stored, height, width)
        return arrays.joined(list(planes[:channels].astype(like.dtype)))

    return whole.deferred(like, Size(width, height), samples)


def described(data: bytes) -> Metadata:
    resources, layers = _sections(data)
    across = down = 0
    if _RESOLUTION in resources:
        across, down = struct.unpack_from(">I4xI", resources[_RESOLUTION])
    block = resources.get(_EXIF)
    return Metadata(
        color_space=ColorSpace.from_icc(resources.get(_ICC)),
        exif=exif.with_orientation(block, 1) if block else None,  # Photoshop stores it upright
        xmp=resources.get(_XMP) or None,
        iptc=resources.get(iptc.RESOURCE) or None,
        resolution=Resolution(across / 65536, down / 65536) if across and down else None,
        blocks=(Block.attachment("layers"),) if abs(layers) > 1 else (),
    )


def _sections(data: bytes) -> _Sections:
    file = io.BytesIO(data)
    file.seek(_HEADER.size)
    _palette, resources, layers = (file.read(int.from_bytes(file.read(4))) for _ in range(3))
    if layers.startswith(bytes(4)):  # layers of 16 bits stand further on, under a key
        layers = layers.partition(_DEEP_LAYERS)[2]
    contents = {number: content for number, content, _ in iptc.resources(resources)}
    return _Sections(contents, int.from_bytes(layers[4:6], signed=True))
