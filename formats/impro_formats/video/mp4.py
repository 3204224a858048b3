"""Reading an MP4 or QuickTime file's structure, and refusing one whose boxes do not add up."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from impro import Block, ImproError
from impro_formats.support.boxes import split_boxes, walk_boxes
from impro_formats.support.spans import Span
from impro_formats.video.container import DOLBY_VISION_RECORDS, Aperture, ContainerInfo, Track
from impro_formats.video.dates import find_camera_time
from impro_formats.video.errors import damage_error, encryption_error, truncation_error

_PARENTS = (b"trak", b"mdia", b"minf", b"stbl", b"traf")
_MUST_BE_WHOLE = b"moov moof mdat mfra sidx styp emsg uuid meta udta".split()
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_MOST_XMP_BYTES = 1 << 24
_USER_DATA, _MOST_SEARCHED_BYTES = (b"udta", b"meta"), 1 << 18
# Boxes of the file, its header and its tracks that hold no position, or whose tags FFmpeg reads.
_UNDERSTOOD = frozenset(
    b"ftyp|styp|moov|moof|mdat|mfra|sidx|ssix|emsg|prft|pdin|pnot|free|skip|wide|meta|udta"
    b"|mvhd|mvex|iods|pssh|ctab|trak|tkhd|tref|trgr|edts|mdia|tapt|load|name|hnti|hinf|chpl|kind"
    b"|titl|auth|cprt|dscp|perf|gnre|albm|yrrc|loci|XMP_|WLOC|LOOP|SelO|AllF".split(b"|")
)
_SPHERICAL_UUID = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
_VISUAL_ENTRY_BYTES = 78  # before the boxes within it


def read_info(file: BinaryIO, file_bytes: int) -> ContainerInfo:
    header: list[tuple[bytes, memoryview]] = []
    kinds, xmp, least_bytes, end, camera_time = set(), b"", 0, 0, ""
    for kind, span in walk_boxes(file, 0, file_bytes):
        end = span.stop
        if kind in (b"moov", b"moof"):
            body = span.read(file)
            least_bytes += _count_sample_bytes(body, span.start)
            if kind == b"moov" and not header:
                header = list(split_boxes(body))
        if kind == b"sidx" and span.stop + _count_indexed_bytes(span.read(file)) > file_bytes:
            raise truncation_error()
        if kind in _USER_DATA:
            camera_time = camera_time or find_camera_time(span.read(file, _MOST_SEARCHED_BYTES))
        if kind == b"uuid" and span.read(file, 16) == _XMP_UUID:
            xmp += span.read(file, _MOST_XMP_BYTES)[16:]
        else:
            kinds.add(kind)
    if least_bytes > file_bytes:  # FFmpeg takes memory for every stated sample before it reads any
        raise ImproError(
            f"truncated: the header promises more frames than {file_bytes:,} bytes can hold"
        )
    if not header:
        raise ImproError("truncated or damaged: the film's header (moov) is missing")
    is_open_ended = b"mvex" in dict(header) and b"mfra" not in kinds  # fragments, and no index
    has_appended_data = _check_rest(file, Span(end, file_bytes), is_open_ended)
    # Cameras keep EXIF, GPS logs and their own notes in boxes that no standard describes.
    has_unknown = has_appended_data or not _UNDERSTOOD.issuperset(kinds | _collect_kinds(header))
    blocks = (Block("maker's data", is_private=True),) if has_unknown else ()
    tracks = dict(_read_track(body) for kind, body in header if kind == b"trak")
    for kind, data in header:
        if kind in (*_USER_DATA, b"uuid") and has_unknown:
            camera_time = camera_time or find_camera_time(data[:_MOST_SEARCHED_BYTES])
    return ContainerInfo("mov", tracks, is_open_ended, xmp, blocks, camera_time)


def _check_rest(file: BinaryIO, rest: Span, is_open_ended: bool) -> bool:
    """Refuse a box that is cut short. Returns whether other data follows the last whole box."""
    kind = rest.read(file, 8)[4:]
    if kind == b"mdat" and not is_open_ended:
        return False  # some writers overstate its length; the samples' own places are checked later
    if kind in _MUST_BE_WHOLE or (is_open_ended and 0 < rest.length < 8):
        raise truncation_error()
    if is_open_ended and rest.length:  # no table tells how many fragments are lost behind this
        raise damage_error(rest.start)
    return any(chunk.strip(b"\0") for chunk in rest.pieces(file))


def _count_indexed_bytes(index: bytes) -> int:
    """The length of the fragments that a segment index lists."""
    entries = index[32 if index[:1] == b"\1" else 24 :]  # version 1 has longer times
    return sum(int.from_bytes(entries[at : at + 4]) % 2**31 for at in range(0, len(entries), 12))


def _count_sample_bytes(header: bytes, position: int) -> int:
    """The fewest bytes that the samples stated by a film's or a fragment's header can take."""
    least_bytes, is_audio = 0, False
    for kind, body in _walk_boxes(memoryview(header), position):
        if kind in (b"trak", b"smhd"):
            is_audio = kind == b"smhd"
        elif kind == b"stsz" and len(body) >= 12:
            size, count = struct.unpack_from(">4xII", body)
            if not (is_audio and size == 1):  # so QuickTime counts the samples of packed sound
                least_bytes += count * max(size, 1)
        elif kind == b"trun":
            least_bytes += int.from_bytes(body[4:8])
    return least_bytes


def _walk_boxes(data: memoryview, position: int) -> Iterator[tuple[bytes, memoryview]]:
    """The boxes within a header, however deep. They must fill it, except for some padding."""
    unread = len(data)
    for kind, body in split_boxes(data):
        unread -= 8 + len(body)
        yield kind, body
        if kind in _PARENTS:
            yield from _walk_boxes(body, position)
    if unread > 16 and bytes(data[-unread:]).strip(b"\0"):
        raise damage_error(position)


def _collect_kinds(children: list[tuple[bytes, memoryview]]) -> set[bytes]:
    """The kinds of box in the header, its tracks and their user data, other than text tags."""
    kinds = set()
    for kind, body in children:
        if kind in (b"trak", b"udta"):
            kinds |= _collect_kinds(list(split_boxes(body)))
        elif not kind.startswith(b"\xa9") and body[:16] != _SPHERICAL_UUID:
            kinds.add(kind)
    return kinds


def _read_track(data: memoryview) -> tuple[int, Track]:
    """A track's ID, and what its first sample description says."""
    children = dict(_walk_boxes(data, 0))
    header = bytes(children.get(b"tkhd", b""))
    number = int.from_bytes(header[20:24] if header[:1] == b"\1" else header[12:16])  # by version
    fourcc, entry = next(split_boxes(children.get(b"stsd", b"")[8:]), (b"", memoryview(b"")))
    if fourcc == b"encv":
        raise encryption_error()
    if b"vmhd" not in children:
        return number, Track()
    extras = dict(split_boxes(entry[_VISUAL_ENTRY_BYTES:]))
    record = next((bytes(extras[kind]) for kind in DOLBY_VISION_RECORDS if kind in extras), b"")
    aperture = _read_clean_aperture(entry, extras[b"clap"]) if b"clap" in extras else None
    shown = struct.unpack(">HxxHxx", header[-8:])
    is_square = aperture is not None and b"pasp" not in extras and shown == aperture[2:]
    return number, Track(aperture, is_square, record)


def _read_clean_aperture(entry: memoryview, clap: memoryview) -> Aperture | None:
    """A clap box holds four fractions: a width, a height, and their offsets from the centre."""
    numbers = struct.unpack_from(">8i", clap)
    fractions = zip(numbers[::2], numbers[1::2], strict=True)
    width, height, across, down = (above / (below or 1) for above, below in fractions)
    if min(width, height) < 1:
        return None
    coded_width, coded_height = struct.unpack_from(">HH", entry, 24)
    left, top = (coded_width - width) / 2 + across, (coded_height - height) / 2 + down
    return Aperture(int(left), int(top), round(width), round(height))
