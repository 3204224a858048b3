"""The headers of P1 to P7 and PFM."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import BinaryIO

import numpy as np

from impro import ImproError, Layout

TUPLE_TYPES: dict[Layout, str] = {
    "gray": "GRAYSCALE",
    "gray-alpha": "GRAYSCALE_ALPHA",
    "rgb": "RGB",
    "rgba": "RGB_ALPHA",
}
_LAYOUTS: dict[tuple[str, int], Layout] = {
    **{(name, depth): layout for depth, (layout, name) in enumerate(TUPLE_TYPES.items(), start=1)},
    ("BLACKANDWHITE_ALPHA", 2): "gray-alpha",
}
_HEADER_BYTES = (256, 1 << 20)
_GAP = rb"(?:\s|#[^\r\n]*+)++"
_NUMBER = _GAP + rb"0*(\d{1,12}+)"
# Exactly one byte of white space ends a header, or a comment that touches the last number.
_END = rb"(?:#[^\r\n]*+)?\s"
_BY_KINDS = {
    b"14": re.compile(b"P." + _NUMBER * 2 + _END),
    b"2356": re.compile(b"P." + _NUMBER * 3 + _END),
    b"fF": re.compile(b"P." + _NUMBER * 2 + _GAP + rb"([-+.\deE]{1,40}+)" + _END),
    b"7": re.compile(rb"P7\r?\n((?:[^\n]*+\n)*?)[ \t]*ENDHDR[ \t]*[\r\n]"),
}
_PATTERNS = {bytes([kind]): pattern for kinds, pattern in _BY_KINDS.items() for kind in kinds}


@dataclass(frozen=True)
class Header:
    """For PFM, ``maxval`` is the scale, whose sign gives the byte order."""

    kind: str
    width: int
    height: int
    channels: int
    maxval: float
    layout: Layout
    text: bytes = b""

    @cached_property
    def is_plain(self) -> bool:
        return self.kind in "123"

    @cached_property
    def is_float(self) -> bool:
        return self.kind in "fF"

    @cached_property
    def dtype(self) -> np.dtype[np.generic]:
        if self.is_float:
            return np.dtype("<f4" if self.maxval < 0 else ">f4")
        return np.dtype("u1" if self.maxval < 256 else ">u2")

    @cached_property
    def row_bytes(self) -> int:
        if self.kind == "4":
            return (self.width + 7) // 8
        return self.width * self.channels * self.dtype.itemsize


def read_header(file: BinaryIO) -> Header:
    """Read a header, and leave the file at the first sample."""
    start = file.tell()
    for length in _HEADER_BYTES:
        head = file.read(length)
        pattern = _PATTERNS.get(head[1:2])
        match = pattern and pattern.match(head)
        file.seek(start + match.end() if match else start)
        if match:
            try:
                return _parsed(match[0], match.groups())
            except (ValueError, KeyError):
                break
    raise ImproError("the Netpbm header is truncated or damaged")


@lru_cache(maxsize=16)  # the files of a batch mostly share one
def _parsed(text: bytes, items: tuple[bytes, ...]) -> Header:
    return _checked(replace(_header(chr(text[1]), items), text=text))


def _header(kind: str, items: tuple[bytes, ...]) -> Header:
    if kind == "7":
        return _pam_header(items[0].decode("latin-1"))
    width, height, maxval = (*items, b"1")[:3]
    channels, layout = (3, "rgb") if kind in "36F" else (1, "gray")
    white = float(maxval) if kind in "fF" else int(maxval)
    return Header(kind, int(width), int(height), channels, white, layout)  # type: ignore[arg-type]


def _pam_header(text: str) -> Header:
    lines = [words for line in text.split("\n") if (words := line.split())]
    values = {words[0]: " ".join(words[1:]) for words in lines}
    width, height, depth, maxval = (
        int(values[key]) for key in ("WIDTH", "HEIGHT", "DEPTH", "MAXVAL")
    )
    layout = _LAYOUTS.get((values.get("TUPLTYPE", ""), depth), "bands")
    return Header("7", width, height, depth, maxval, layout)


def _checked(header: Header) -> Header:
    if header.is_float and not 1e-37 < abs(header.maxval) < 1e38:
        raise ImproError(f"the PFM scale is {header.maxval}")
    if not header.is_float and not 1 <= header.maxval <= 65535:
        raise ImproError(f"maxval {header.maxval} is outside 1 to 65535")
    return header
