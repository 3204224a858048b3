"""The samples of a PNG: by libpng at once, or for a huge picture a strip at a time."""

import io
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import BinaryIO

import imagecodecs
import numpy as np

from impro import Array, Image, ImproError, Size, from_rows

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_WHOLE_BYTES = 1 << 25
_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_PALETTE = 3
_NO_FILTER, _UP_FILTER = b"\0", 2
_TRUNCATED = "truncated: the PNG data ends before the picture does"


def chunks(file: BinaryIO, size: int) -> Iterator[tuple[bytes, int]]:
    """Each chunk's kind and length, with the file at its body."""
    file.seek(0)
    if file.read(len(SIGNATURE)) != SIGNATURE:
        raise ImproError("the PNG signature is missing or damaged")
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND":
        file.seek(position)
        length, kind = struct.unpack(">I4s", file.read(8).ljust(8, b"\xff"))
        position += 12 + length
        if position > size:
            raise ImproError(_TRUNCATED)
        yield kind, length


def packed(kind: bytes, body: bytes) -> bytes:
    checksum = zlib.crc32(body, zlib.crc32(kind))
    return b"".join([struct.pack(">I4s", len(body), kind), body, struct.pack(">I", checksum)])


def image(file: BinaryIO, size: int, found: Mapping[bytes, bytes]) -> Image:
    """The picture of a file with these chunks, to be decoded when it is needed."""
    width, height, bits, color, _, _, is_interlaced = struct.unpack(">IIBBBBB", found[b"IHDR"])
    tables = b"".join(packed(kind, found[kind]) for kind in (b"PLTE", b"tRNS") if kind in found)
    pixel_bytes = max(bits * {2: 3, 4: 2, 6: 4}.get(color, 1) // 8, 1)
    like = Image(_decoded(Size(1, 1), bits, color, bytes(1 + pixel_bytes), tables))
    is_as_stored = bits >= 8 and color != _PALETTE and b"tRNS" not in found and not is_interlaced
    if is_as_stored and width * height * pixel_bytes > _WHOLE_BYTES:
        strips = _Strips(file, size, width, width * pixel_bytes, bits, color)
        return from_rows(like, Size(width, height), strips.rows, sequential=True)

    def whole(top: int, bottom: int) -> Array:
        file.seek(0)
        return np.asarray(imagecodecs.png_decode(file.read()))

    return from_rows(like, Size(width, height), whole, block=height)


class _Strips:
    """Inflates some rows at a time, and has libpng unfilter them below the row before."""

    def __init__(
        self, file: BinaryIO, size: int, width: int, row_bytes: int, bits: int, color: int
    ) -> None:
        self._file, self._size, self._width, self._row_bytes = file, size, width, row_bytes
        self._form = bits, color

    def rows(self, top: int, bottom: int) -> Array:
        if top == 0:
            self._bodies, self._inflater = self._deflated(), zlib.decompressobj()
            self._above = bytes(self._row_bytes)
        parts, missing = [_NO_FILTER, self._above], (bottom - top) * (1 + self._row_bytes)
        while missing:
            data = self._inflater.unconsumed_tail or next(self._bodies, b"")
            parts.append(self._inflater.decompress(data, missing))
            if not data and not parts[-1]:
                raise ImproError(_TRUNCATED)
            missing -= len(parts[-1])
        rows = _decoded(Size(self._width, 1 + bottom - top), *self._form, b"".join(parts))[1:]
        self._above = _stored(rows[-1:]).tobytes()
        return rows

    def _deflated(self) -> Iterator[bytes]:
        for kind, length in chunks(self._file, self._size):
            if kind == b"IDAT":
                start, checksum = self._file.tell(), zlib.crc32(kind)
                for offset in range(0, length, 1 << 16):
                    self._file.seek(start + offset)
                    data = self._file.read(min(length - offset, 1 << 16))
                    checksum = zlib.crc32(data, checksum)
                    if offset + len(data) == length and self._file.read(4) != checksum.to_bytes(4):
                        raise ImproError("the PNG data is damaged: a checksum is wrong")
                    yield data


def _decoded(size: Size, bits: int, color: int, filtered: bytes, tables: bytes = b"") -> Array:
    opening = SIGNATURE + packed(b"IHDR", _header(size, bits, color)) + tables
    data = opening + packed(b"IDAT", zlib.compress(filtered, 0)) + packed(b"IEND", b"")
    return np.asarray(imagecodecs.png_decode(data))


def header(picture: Image) -> bytes:
    return _header(picture.size, 8 * picture.dtype.itemsize, _COLOR_TYPES[picture.channels])


def _header(size: Size, bits: int, color: int) -> bytes:
    return struct.pack(">IIBB3x", *size, bits, color)


def encoded(picture: Image) -> Iterator[bytes]:
    """The bodies of a picture's data chunks."""
    if picture.nbytes <= _WHOLE_BYTES:
        # A copy, because it takes no view, even of one row.
        data = imagecodecs.png_encode(picture.rows(0, picture.height).copy())
        whole = io.BytesIO(data)
        yield from (whole.read(n) for kind, n in chunks(whole, len(data)) if kind == b"IDAT")
        return
    deflater, above = zlib.compressobj(3), np.uint8(0)
    for strip in picture.strips():
        rows = _stored(strip.pixels)
        filtered = np.full((len(rows), 1 + rows.shape[1]), _UP_FILTER, np.uint8)
        filtered[0, 1:], filtered[1:, 1:], above = rows[0] - above, rows[1:] - rows[:-1], rows[-1]
        if body := deflater.compress(filtered.data):
            yield body
    yield deflater.flush()


def _stored(rows: Array) -> Array:
    """Rows as their big-endian bytes."""
    ordered = np.ascontiguousarray(rows, rows.dtype.newbyteorder("big"))
    return ordered.reshape(len(rows), -1).view(np.uint8)
