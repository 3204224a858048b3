"""The markers and tiles of a JPEG 2000 codestream. OpenJPEG leaves missing tiles black."""

import math
import struct
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from impro import ImproError, Size
from impro_formats.jp2 import packets
from impro_formats.support import claims

START = b"\xff\x4f\xff\x51"
_SIZES, _CODING, _COMMENT, _TILE, _DATA = 0xFF51, 0xFF52, 0xFF64, 0xFF90, 0xFF93
# Quantisation, lengths and comments: none of them changes how packets are laid out.
_PLAIN = {_SIZES, _CODING, _COMMENT, 0xFF55, 0xFF57, 0xFF58, 0xFF5C, 0xFF5D}
_ENCODERS = (b"Created by", b"Creator", b"Kakadu", b"Kdu-", b"OpenJPH", b"AJP", b"Lavc")
_USUAL_PIXELS_PER_BYTE = 32
_END = 0xFFD9
_WITHOUT_LENGTH = range(0xFF30, 0xFF40)
_GRID, _GRID_AT = struct.Struct(">8I"), 8
_HOLE = bytes(64)  # the shortest run of zeros that may be a hole which a disk or a copy left


def truncated() -> ImproError:
    return ImproError("truncated or damaged: the JPEG 2000 data ends before the picture does")


class Depth(NamedTuple):
    """That of a component's samples."""

    bits: int
    is_signed: bool = False

    @staticmethod
    def from_byte(byte: int) -> "Depth":
        return Depth(byte % 128 + 1, byte >= 128)

    @staticmethod
    def holding(depths: Collection["Depth"]) -> "Depth":
        """The least that has room for the values of all these."""
        is_signed = any(each.is_signed for each in depths)
        return Depth(max(each.bits + (is_signed > each.is_signed) for each in depths), is_signed)

    @property
    def byte(self) -> int:
        return self.bits - 1 + 128 * self.is_signed

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.bits > 31:
            raise ImproError(f"JPEG 2000 of {self.bits} bits is not read")
        length = next(length for length in (1, 2, 4) if self.bits <= 8 * length)
        return np.dtype(f"{'i' if self.is_signed else 'u'}{length}")

    @property
    def maxval(self) -> int | None:
        return None if self.is_signed or self.bits > 16 else 2**self.bits - 1


class _Axis(NamedTuple):
    """Where the picture and its tiles lie on the codestream's grid, across or down."""

    stop: int
    start: int
    tile: int
    tile_start: int

    @property
    def length(self) -> int:
        return self.stop - self.start

    @property
    def tiles(self) -> int:
        return math.ceil((self.stop - self.tile_start) / self.tile)

    def divided_by(self, step: int) -> "_Axis":
        """The same tiles on the grid of components that have a sample at every so many places."""
        if step == 1:
            return self
        stop, start, tile, tile_start = (math.ceil(each / step) for each in self)
        if self.tiles == 1:
            return _Axis(stop, start, stop - tile_start, tile_start)
        if self.tile % step:
            raise ImproError("subsampled JPEG 2000 whose tiles differ in size is not read")
        return _Axis(stop, start, tile, tile_start)


class Codestream:
    """What lies from ``start`` to ``stop`` in some bytes.

    Attributes:
        depths: That of each component.
        steps: How far apart each component's samples lie, across and down.
        has_comment: Whether it says more than which program wrote it.
        end: Where its last marker ends.
    """

    def __init__(self, data: bytes, start: int, stop: int) -> None:
        self._file, self._start = data, start
        self._data, self._position = memoryview(data)[:stop], start + 2
        listed = self._segments(until=_TILE)
        comments = (bytes(body[2:]) for marker, body in listed if marker == _COMMENT)
        self.has_comment = any(text and not text.startswith(_ENCODERS) for text in comments)
        self._header = dict(listed)
        self._is_plain = self._header.keys() <= _PLAIN
        self._tiles: dict[int, list[memoryview]] = defaultdict(list)
        self._stated_parts: dict[int, int] = defaultdict(int)
        while self._marker() == _TILE:
            self._pass_tile_part()
        if not self._tiles or not (self._marker() == _END or self._lacks_only_its_end()):
            raise truncated()
        self.end = self._position + 2
        sizes = self._header[_SIZES]
        grid = _GRID.unpack_from(sizes, 2)
        self._axes = [_Axis(*grid[::2]), _Axis(*grid[1::2])]
        self.depths = [Depth.from_byte(byte) for byte in sizes[36::3]]
        self.steps = list(zip(sizes[37::3], sizes[38::3], strict=True))
        if len(set(self.steps)) == 1:
            self._axes = list(map(_Axis.divided_by, self._axes, self.steps[0]))
            self.steps = [(1, 1)] * len(self.steps)

    @property
    def size(self) -> Size:
        return Size(*(axis.length for axis in self._axes))

    def starts_at_a_multiple_of(self, steps: tuple[int, int]) -> bool:
        return not any(axis.start % step for axis, step in zip(self._axes, steps, strict=True))

    def has_tiles_in_multiples_of(self, steps: tuple[int, int]) -> bool:
        """Whether every edge of a tile lies at such a multiple."""
        return not any(
            place % step
            for axis, step in zip(self._axes, steps, strict=True)
            for place in (axis if axis.tiles > 1 else axis[:2])
        )

    def without_common_step(self) -> bytes:
        """Its bytes, closed, and with a grid that is no finer than all the components are."""
        grid = _GRID.pack(*(each for pair in zip(*self._axes, strict=True) for each in pair))
        listed = zip(self.depths, self.steps, strict=True)
        components = b"".join(bytes([depth.byte, *steps]) for depth, steps in listed)
        sizes = grid + len(self.depths).to_bytes(2) + components
        rest = self._data[self._start + _GRID_AT + len(sizes) : self._position]
        return b"".join([self._data[self._start :][:_GRID_AT], sizes, rest, _END.to_bytes(2)])

    def check(self) -> None:
        """Refuse it if its tiles are not those of the size that it states."""
        size, count = self.size, math.prod(axis.tiles for axis in self._axes)
        if len(self._tiles) < count:
            raise claims.overstated(
                size, f"has {len(self._tiles):,} of the {count:,} tiles for that"
            )
        # One tile can be of any size, and a flat one takes few bytes. Only its packets tell.
        least = claims.least_bytes(size.width * size.height, _USUAL_PIXELS_PER_BYTE)
        is_doubtful = len(self._data) < least
        is_simple = self._is_plain and count == 1 and not any(axis.start for axis in self._axes)
        coding = bytes(self._header[_CODING])
        is_followed = (
            is_simple and set(self.steps) == {(1, 1)} and packets.can_be_followed(size, coding)
        )
        if is_followed and (is_doubtful or self._file.find(_HOLE, self._start, self.end) >= 0):
            if not packets.add_up(b"".join(self._tiles[0]), size, len(self.depths), coding):
                raise claims.overstated(size, "its data does not add up to that")
        elif len(self._data) < claims.least_bytes_believed(
            math.prod(min(axis.length, axis.tile) for axis in self._axes)
        ):
            raise claims.overstated(size, f"has only {len(self._data):,} bytes for that")

    def _lacks_only_its_end(self) -> bool:
        """Whether it stops just after all the parts that each tile says it has."""
        is_whole = all(0 < self._stated_parts[n] <= len(parts) for n, parts in self._tiles.items())
        return is_whole and self._position == len(self._data) and any(self._data[-len(_HOLE) :])

    def _marker(self) -> int:
        return int.from_bytes(self._data[self._position : self._position + 2])

    def _segments(self, until: int) -> list[tuple[int, memoryview]]:
        found = []
        while (marker := self._marker()) != until and marker >= 0xFF00:
            if marker in _WITHOUT_LENGTH:
                self._position += 2
                continue
            start = self._position + 4
            self._position += 2 + int.from_bytes(self._data[start - 2 : start])
            found.append((marker, self._data[start : self._position]))
        return found

    def _pass_tile_part(self) -> None:
        start = self._position
        if start + 12 > len(self._data):
            raise truncated()
        number, length, parts = struct.unpack_from(">4xHIxB", self._data, start)
        self._stated_parts[number] = max(self._stated_parts[number], parts)
        self._position += 12
        self._is_plain &= dict(self._segments(until=_DATA)).keys() <= _PLAIN - {_CODING}
        # The last may state no length, and run up to the closing marker.
        end = start + length if length else self._file.find(_END.to_bytes(2), self._position)
        if end < self._position:
            raise truncated()
        self._tiles[number].append(self._data[self._position + 2 : end])
        self._position = end
