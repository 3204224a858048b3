"""Refusing an MP4 or QuickTime file that states more samples than it can hold.

FFmpeg takes memory for every sample that is stated, before it reads any.
"""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from impro import ImproError
from impro_formats.support.boxes import box_spans, boxes

_HEADERS = (b"moov", b"moof")
_PARENTS = (b"trak", b"mdia", b"minf", b"stbl", b"traf")


def check_samples(file: BinaryIO, file_bytes: int) -> None:
    least_bytes, is_sound = 0, False
    for kind, body in _header_boxes(file, file_bytes):
        if kind in (b"trak", b"smhd"):
            is_sound = kind == b"smhd"
        elif kind == b"stsz" and len(body) >= 12:
            size, count = struct.unpack_from(">4xII", body)
            if not (is_sound and size == 1):  # so QuickTime counts the samples of packed sound
                least_bytes += count * max(size, 1)
        elif kind == b"trun":
            least_bytes += int.from_bytes(body[4:8])
    if least_bytes > file_bytes:
        raise ImproError(
            f"truncated: the header promises more frames than {file_bytes:,} bytes can hold"
        )


def _header_boxes(file: BinaryIO, file_bytes: int) -> Iterator[tuple[bytes, memoryview]]:
    """The boxes within the file's header and its fragments' headers, however deep."""
    for kind, span in box_spans(file, 0, file_bytes):  # other damage is for FFmpeg to find
        if kind in _HEADERS:
            yield from _within(span.read(file))


def _within(data: bytes | memoryview) -> Iterator[tuple[bytes, memoryview]]:
    for kind, body in boxes(data):
        yield kind, body
        if kind in _PARENTS:
            yield from _within(body)
