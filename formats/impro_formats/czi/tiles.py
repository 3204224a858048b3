"""Whether the tiles of a CZI file hold the sizes that it lists. libCZI pads those that do not."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from impro import Size
from impro_formats.support import claims
from impro_formats.support.spans import Span

_DIRECTORY_PLACE = Span(84, 92)
_SEGMENT_HEADER_BYTES, _DIRECTORY_HEADER_BYTES, _LEAST_TILE_HEADER_BYTES = 32, 128, 256
_ENTRY, _DIMENSION = struct.Struct("<2xiq4xi6xi"), struct.Struct("<4s12xi")
_PIXEL_BYTES = {0: 1, 1: 2, 2: 4, 3: 3, 4: 6, 8: 12}  # by the kind of pixel
_RAW, _JPEG_XR, _ZSTD = 0, 4, (5, 6)
_ZSTD_START, _JPEG_XR_START = b"\x28\xb5\x2f\xfd", b"WMPHOTO\0"
_LEAST_SHARE = 0.9  # Zeiss's own tiles can be a row or a column short


def check_tiles(file: BinaryIO) -> None:
    """Look at one tile of each size and kind."""
    for (size, kind, coding), (start, entry_bytes) in dict(_listed(file)).items():
        file.seek(start + _SEGMENT_HEADER_BYTES)
        described, length = struct.unpack("<i4xq", file.read(16))
        file.seek(max(entry_bytes + 16, _LEAST_TILE_HEADER_BYTES) - 16 + described, 1)
        held = _pixels(file.read(1024), length, _PIXEL_BYTES.get(kind, 1), coding)
        if held is not None and held < _LEAST_SHARE * size.width * size.height:
            raise claims.overstated(size, f"that tile has {held:,} pixels")


def _listed(file: BinaryIO) -> Iterator[tuple[tuple[Size, int, int], tuple[int, int]]]:
    """Each tile's stored size, kind of pixel and coding; then its place and its entry's length."""
    file.seek(int.from_bytes(_DIRECTORY_PLACE.read(file), "little") + _SEGMENT_HEADER_BYTES)
    for _ in range(int.from_bytes(file.read(_DIRECTORY_HEADER_BYTES)[:4], "little")):
        kind, start, coding, count = _ENTRY.unpack(file.read(_ENTRY.size))
        sizes = dict(_DIMENSION.iter_unpack(file.read(count * _DIMENSION.size)))
        size = Size(sizes.get(b"X\0\0\0", 0), sizes.get(b"Y\0\0\0", 0))
        yield (size, kind, coding), (start, _ENTRY.size + count * _DIMENSION.size)


def _pixels(opening: bytes, length: int, pixel_bytes: int, coding: int) -> int | None:
    """How many a tile's data holds, if its start tells."""
    if coding == _RAW:
        return length // pixel_bytes
    if coding == _JPEG_XR and (header := opening.partition(_JPEG_XR_START)[2]):
        width, height = struct.unpack_from(">4xHH" if header[2] & 128 else ">4xII", header)
        return int((width + 1) * (height + 1))
    if coding in _ZSTD and (header := opening.partition(_ZSTD_START)[2]):
        is_one_segment = header[0] >> 5 & 1
        if count := (is_one_segment, 2, 4, 8)[header[0] >> 6]:
            stated = int.from_bytes(header[2 - is_one_segment :][:count], "little")
            return (stated + (256 if count == 2 else 0)) // pixel_bytes
    return None
