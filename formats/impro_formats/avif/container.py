"""The items and tracks of an AVIF file. The decoders tell only of those that they decode."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from impro import Block, Size, appended_data
from impro_formats.avif import av1
from impro_formats.support import claims
from impro_formats.support.bits import Bits
from impro_formats.support.boxes import box_spans, boxes

_STRUCTURE = (b"ftyp", b"meta", b"moov", b"mdat", b"free", b"skip")
_PICTURES = (b"av01", b"grid", b"iovl", b"iden", b"sato", b"hvc1", b"jpeg", b"unci")
_TRACKS = {b"soun": "sound", b"pict": "further tracks", b"vide": "further tracks"}
_ALPHA, _XMP = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"application/rdf+xml"
_OPENING_BYTES = 256
_MOST_STRETCH = 3  # a track states the size at which it is shown, and its pixels may be wide
_SAMPLE_ENTRY_BYTES, _DEEP = 78, 0x40


@dataclass
class _Item:
    """A picture, or data about one.

    Attributes:
        entry: Its kind in four letters, and then its name and content type.
        opening: The first of its bytes.
        references: The numbers of other items, by the kind of reference.
    """

    entry: bytes
    opening: bytes = b""
    properties: dict[bytes, bytes] = field(default_factory=dict)
    references: dict[bytes, list[int]] = field(default_factory=dict)


class _Track(NamedTuple):
    """A sequence or a sound. ``entry`` describes its coding, and ``opening`` is how it starts."""

    handler: bytes
    size: Size
    entry: bytes
    opening: bytes
    plays: int


class Container:
    """All that a file lists, which libavif has already found to be well formed."""

    def __init__(self, data: bytes) -> None:
        self._data, outer = data, dict(boxes(data))
        meta = dict(boxes(outer.get(b"meta", b"")[4:]))
        self._primary = int.from_bytes(meta.get(b"pitm", b"")[4:])
        self._items = _items(data, meta) if b"iinf" in meta else {}
        listed = boxes(outer.get(b"moov", b""))
        self._tracks = [_track(data, body) for kind, body in listed if kind == b"trak"]
        self._film = next((t for t in self._tracks if t.handler in (b"pict", b"vide")), None)

    @property
    def plays(self) -> int:
        return self._film.plays if self._film else 0

    @property
    def film_bits(self) -> int:
        """The depth of the animation's samples."""
        inner = dict(boxes(self._film.entry[16 + _SAMPLE_ENTRY_BYTES :])) if self._film else {}
        flags = inner.get(b"av1C", bytes(3))[2]
        return 8 if not flags & _DEEP else 12 if flags & _DEEP >> 1 else 10

    def check_sizes(self) -> None:
        """Refuse a picture that is coded smaller than stated. libavif would blow it up."""
        for item in self._items.values():
            if item.entry.startswith(b"av01") and b"ispe" in item.properties:
                _check(Size(*struct.unpack(">4xII", item.properties[b"ispe"])), item.opening, 1)
        if self._film:
            _check(self._film.size, self._film.opening, _MOST_STRETCH)

    def extras(self) -> list[Block]:
        """What it holds besides one picture or animation with its alpha, tags and previews."""
        found = list(box_spans(io.BytesIO(self._data), 0, len(self._data)))
        others = (kind for kind, _ in found if kind not in _STRUCTURE)
        names = ["video" if k == b"mpvd" else f"AVIF box {k.decode('latin-1')}" for k in others]
        names += (*self._further_items(), *self._further_tracks())
        end = found[-1][1].stop
        return [
            *map(Block.attachment, dict.fromkeys(names)),
            *appended_data(io.BytesIO(self._data), end),
        ]

    def _further_items(self) -> Iterator[str]:
        items = self._items
        if not (primary := items.get(self._primary)):
            return
        if b"clap" in primary.properties:
            yield "crop"
        if b"udes" in primary.properties:
            yield "AVIF description"
        if self._film and not self._film.opening.startswith(primary.opening):
            yield "poster frame"
        # What serves another item shares that one's fate.
        tiles = {n for item in items.values() for n in item.references.get(b"dimg", ())}
        for number, item in items.items():
            kind, role = item.entry[:4], item.properties.get(b"auxC", b"")
            if number == self._primary or number in tiles or b"thmb" in item.references:
                continue
            if kind == b"tmap":
                yield "HDR gain map"
            elif role and _ALPHA not in role:
                yield _auxiliary_name(role)
            elif kind in _PICTURES and not role:
                yield "further pictures"
            elif not role and kind != b"Exif" and _XMP not in item.entry:
                yield f"AVIF item {kind.decode('latin-1')}"

    def _further_tracks(self) -> Iterator[str]:
        for track in self._tracks:
            if track.handler != b"auxv" and track is not self._film:
                yield _TRACKS.get(track.handler, "timed data")
            elif track.handler == b"auxv" and b"urn:" in track.entry and _ALPHA not in track.entry:
                yield _auxiliary_name(track.entry)


def with_plays(data: bytes, plays: int) -> bytearray:
    """An endless animation from libavif, made to end: it lasts so many times its frames."""
    file, changed = io.BytesIO(data), bytearray(data)
    movie = list(box_spans(file, *dict(box_spans(file, 0, len(data)))[b"moov"]))
    for track in (dict(box_spans(file, *span)) for kind, span in movie if kind == b"trak"):
        edits = dict(box_spans(file, *track[b"edts"]))[b"elst"]
        (once,) = struct.unpack_from(">Q", data, edits.start + 8)
        changed[edits.start + 3] = plays > 1  # whether it repeats
        struct.pack_into(">Q", changed, track[b"tkhd"].start + 28, plays * once)
        struct.pack_into(">Q", changed, dict(movie)[b"mvhd"].start + 24, plays * once)
    return changed


def _check(stated: Size, opening: bytes, stretch: int) -> None:
    coded = av1.coded_size(opening)
    if coded and stated.width * stated.height > stretch * coded.width * coded.height:
        raise claims.overstated(stated, f"it is coded at {coded.width}x{coded.height}")


def _auxiliary_name(role: bytes) -> str:
    return "depth map" if b"depth" in role else "HDR gain map" if b"gainmap" in role else "matte"


def _items(data: bytes, meta: dict[bytes, memoryview]) -> dict[int, _Item]:
    items: dict[int, _Item] = defaultdict(lambda: _Item(b"????"))
    for _, entry in boxes(meta[b"iinf"][8 if meta[b"iinf"][0] else 6 :]):
        end = 8 if entry[0] > 2 else 6
        items[int.from_bytes(entry[4:end])] = _Item(bytes(entry[end + 2 :]))
    for number, is_inline, start, length in _locations(meta[b"iloc"]):
        holder = meta.get(b"idat", b"") if is_inline else data
        items[number].opening = bytes(
            holder[start : start + min(length or 1 << 30, _OPENING_BYTES)]
        )
    for number, kind, body in _properties(meta.get(b"iprp", b"")):
        items[number].properties[kind] = body
    if listed := meta.get(b"iref"):
        width = 32 if listed[0] else 16
        for kind, numbers in boxes(listed[4:]):
            bits = Bits(numbers)
            references = items[bits.take(width)].references
            references[kind] = [bits.take(width) for _ in range(bits.take(16))]
    return dict(items)


def _locations(body: memoryview) -> Iterator[tuple[int, bool, int, int]]:
    """Each item's number, whether it lies among the headers, and its first stretch of bytes."""
    bits = Bits(body)
    version = bits.take(32) >> 24
    offset_bits, length_bits, base_bits, index_bits = (8 * bits.take(4) for _ in range(4))
    widths = index_bits if version else 0, offset_bits, length_bits
    number_bits = 32 if version > 1 else 16
    for _ in range(bits.take(number_bits)):
        number, method = bits.take(number_bits), bits.take(16 if version else 0) & 15
        bits.take(16)
        base = bits.take(base_bits)
        stretches = [[bits.take(width) for width in widths] for _ in range(bits.take(16))]
        for _, start, length in stretches[:1]:
            yield number, method == 1, base + start, length


def _properties(body: bytes | memoryview) -> Iterator[tuple[int, bytes, bytes]]:
    """An item's number, and the kind and content of one of its properties."""
    inner = list(boxes(body))
    listed = list(boxes(dict(inner).get(b"ipco", b"")))
    for bits in (Bits(content) for kind, content in inner if kind == b"ipma"):
        version, flags = bits.take(8), bits.take(24)
        for _ in range(bits.take(32)):
            number = bits.take(32 if version else 16)
            for _ in range(bits.take(8)):
                bits.take(1)  # whether it is essential
                if index := bits.take(15 if flags & 1 else 7):
                    yield number, listed[index - 1][0], bytes(listed[index - 1][1])


def _track(data: bytes, body: memoryview) -> _Track:
    header = _inside(body, b"tkhd")
    table = _inside(body, b"mdia", b"minf", b"stbl")
    start = int.from_bytes(_inside(table, b"stco")[8:12] or _inside(table, b"co64")[8:16])
    return _Track(
        handler=bytes(_inside(body, b"mdia", b"hdlr")[8:12]),
        size=Size(*struct.unpack(">H2xH2x", header[-8:])),
        entry=bytes(_inside(table, b"stsd")),
        opening=data[start : start + _OPENING_BYTES],
        plays=_plays(header, _inside(body, b"edts", b"elst")),
    )


def _plays(header: bytes | memoryview, edits: bytes | memoryview) -> int:
    """How often a track's frames fit into its duration; 0 is for ever."""
    if not edits:
        return 0
    if not edits[3] & 1:
        return 1
    duration = header[28:36] if header[0] else header[20:24]
    once = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
    plays = -(-int.from_bytes(duration) // once) if once else 0
    is_endless = bytes(duration[1:]).strip(b"\xff") == b"" or plays >= 2**31
    return 0 if is_endless else plays


def _inside(body: bytes | memoryview, *kinds: bytes) -> bytes | memoryview:
    """The content of a box within boxes, or nothing."""
    for kind in kinds:
        body = dict(boxes(body)).get(kind, b"")
    return body
