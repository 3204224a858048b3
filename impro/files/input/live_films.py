"""Telling a Live Photo's film from one that only happens to have a photo's name."""

import re
import struct
from contextlib import suppress
from datetime import date
from typing import BinaryIO

_LONGEST_SECONDS = 10
_SEARCHED_BYTES = 1 << 18
_DATE = re.compile(rb"(\d{4})[-:](\d\d)[-:](\d\d)[T ]\d\d:\d\d:\d\d")
_UUID = re.compile(rb"[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}")


def is_film_of(film: str, photo: str) -> bool:
    """True unless the film is long, or its camera says that it was made on another day."""
    try:
        with open(film, "rb") as file:
            _enter_box(file, b"moov")
            start, header = file.tell(), file.read(_SEARCHED_BYTES)
            file.seek(start)
            if _read_seconds(file) > _LONGEST_SECONDS:
                return False
        with open(photo, "rb") as file:
            tags = file.read(_SEARCHED_BYTES)
    except (OSError, struct.error):  # nothing speaks against it
        return True
    # Apple gives both one identifier. The time in the header's numbers is often that of an export.
    if any(identifier in tags for identifier in _UUID.findall(header)):
        return True
    gaps = [abs(one - other).days for one in _find_days(header) for other in _find_days(tags)]
    return min(gaps, default=0) <= 1


def _find_days(data: bytes) -> set[date]:
    days = set()
    for numbers in _DATE.findall(data)[:20]:
        with suppress(ValueError):
            days.add(date(*map(int, numbers)))
    return days


def _read_seconds(file: BinaryIO) -> float:
    _enter_box(file, b"mvhd")
    header = file.read(32)
    layout = ">20xIQ" if header[:1] == b"\1" else ">12xII"  # by its version
    ticks_a_second, ticks = struct.unpack_from(layout, header)
    return float(ticks / (ticks_a_second or 1))


def _enter_box(file: BinaryIO, wanted: bytes) -> None:
    """Go to the content of the next MP4 box of a kind. The end of the file is a `struct.error`."""
    while True:
        start, (length, kind) = file.tell(), struct.unpack(">I4s", file.read(8))
        if length == 1:
            (length,) = struct.unpack(">q", file.read(8))
        if kind == wanted:
            return
        if length < 8:
            raise struct.error("no box follows")
        file.seek(start + length)
