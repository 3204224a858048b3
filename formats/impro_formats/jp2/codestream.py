"""The markers and tiles of a JPEG 2000 codestream. OpenJPEG leaves missing tiles black."""

import math
import struct
from collections import defaultdict

from impro import Size
from impro_formats.jp2 import packets
from impro_formats.support import claims

START = b"\xff\x4f\xff\x51"
_SIZES, _CODING, _COMMENT, _TILE, _DATA = 0xFF51, 0xFF52, 0xFF64, 0xFF90, 0xFF93
# Quantisation, lengths and comments: none of them changes how packets are laid out.
_PLAIN = {_SIZES, _CODING, _COMMENT, 0xFF55, 0xFF57, 0xFF58, 0xFF5C, 0xFF5D}
_ENCODERS = (b"Created by", b"Creator", b"Kakadu", b"Kdu-", b"OpenJPH", b"AJP", b"Lavc")
_USUAL_PIXELS_PER_BYTE = 32


class Codestream:
    """What lies from ``start`` in some bytes.

    Attributes:
        has_comment: Whether it says more than which program wrote it.
        end: Where its last marker ends.
    """

    def __init__(self, data: bytes, start: int) -> None:
        self._data, self._position = memoryview(data), start + 2
        listed = self._segments(until=_TILE)
        comments = (bytes(body[2:]) for marker, body in listed if marker == _COMMENT)
        self.has_comment = any(text and not text.startswith(_ENCODERS) for text in comments)
        self._header = dict(listed)
        self._is_plain = self._header.keys() <= _PLAIN
        self._tiles: dict[int, list[memoryview]] = defaultdict(list)
        while self._marker() == _TILE:
            self._pass_tile_part()
        self.end = self._position + 2

    def check(self) -> None:
        """Refuse it if its tiles are not those of the size that it states."""
        sizes = self._header[_SIZES]
        right, bottom, left, top, across, down, x, y = struct.unpack_from(">2x8I", sizes)
        size, count = (
            Size(right - left, bottom - top),
            -((x - right) // across) * -((y - bottom) // down),
        )
        if len(self._tiles) < count:
            raise claims.overstated(
                size, f"has {len(self._tiles):,} of the {count:,} tiles for that"
            )
        # One tile can be of any size, and a flat one takes few bytes. Only its packets tell.
        is_doubtful = len(self._data) < claims.least_bytes(right * bottom, _USUAL_PIXELS_PER_BYTE)
        is_simple = self._is_plain and count == 1 and not left and not top
        is_full_size = set(sizes[37::3]) == set(sizes[38::3]) == {1}  # in each component
        coding = bytes(self._header[_CODING])
        if is_doubtful and is_simple and is_full_size and packets.can_be_followed(size, coding):
            coded, components = b"".join(self._tiles[0]), len(sizes[36::3])
            if not packets.add_up(coded, size, components, coding):
                raise claims.overstated(size, "its data is that of another size")
        elif len(self._data) < claims.least_bytes_believed(
            math.prod(map(min, size, (across, down)))
        ):
            raise claims.overstated(size, f"has only {len(self._data):,} bytes for that")

    def _marker(self) -> int:
        return int.from_bytes(self._data[self._position : self._position + 2])

    def _segments(self, until: int) -> list[tuple[int, memoryview]]:
        found = []
        while (marker := self._marker()) != until and marker >= 0xFF00:
            start = self._position + 4
            self._position += 2 + int.from_bytes(self._data[start - 2 : start])
            found.append((marker, self._data[start : self._position]))
        return found

    def _pass_tile_part(self) -> None:
        start = self._position
        number, length = struct.unpack_from(">4xHI", self._data, start)
        self._position += 12
        self._is_plain &= dict(self._segments(until=_DATA)).keys() <= _PLAIN - {_CODING}
        # The last may state no length, and run up to the closing marker.
        end = max(start + length if length else len(self._data) - 2, self._position)
        self._tiles[number].append(self._data[self._position + 2 : end])
        self._position = end
