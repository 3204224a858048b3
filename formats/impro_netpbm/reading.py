"""From Netpbm files to images."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from impro import Array, Image, ImproError, ReadRequest, Strips, note
from impro_netpbm.header import Header, read_header

_NEXT_PICTURE = re.compile(rb"\s*+(?=P[1-7fF](?:[\s#]|$))")
_PLAIN_RASTER = re.compile(rb"(?:[\s\d]++|#[^\r\n]*+)*+")
_BLOCK_BYTES = 1 << 22


def read(file: BinaryIO, request: ReadRequest) -> Iterator[Image]:
    while True:
        header = _admitted(file, request)
        if header.is_plain:
            yield _image(_plain_samples(file, header), header)
        else:
            yield _image(_raw_samples(file, header, header.height), header)
        end = file.tell()
        rest = file.read(4096) if end < request.size else b""
        if not (gap := _NEXT_PICTURE.match(rest)):
            if rest.strip(b" \t\r\n\0\x1a"):
                note("bytes after the last Netpbm picture were ignored")
            return
        file.seek(end + gap.end())


def read_strips(file: BinaryIO, request: ReadRequest) -> Strips | None:
    header = _admitted(file, request)
    spare = request.size - file.tell() - header.height * header.row_bytes
    if header.is_plain or header.is_float or spare > 2:  # floats are stored from the bottom up
        return None
    step = max(1, _BLOCK_BYTES // header.row_bytes)
    heights = (min(step, header.height - top) for top in range(0, header.height, step))
    return Strips(header.height, (_image(_raw_samples(file, header, n), header) for n in heights))


def _admitted(file: BinaryIO, request: ReadRequest) -> Header:
    header = read_header(file)
    shape = (header.height, header.width, header.channels)
    samples = header.height * header.width * header.channels
    length = {"1": samples, "2": 2 * samples - 1, "3": 2 * samples - 1}.get(
        header.kind, header.height * header.row_bytes
    )
    request.admit(shape, header.dtype, least_bytes=file.tell() + length)
    if header.text.endswith(b"\r") and not header.is_plain:
        _pass_line_feed(file, header, length, request.size)
    return header


def _pass_line_feed(file: BinaryIO, header: Header, length: int, size: int) -> None:
    """After a header that ends in CR, tell a line feed from a first sample of 10."""
    start = file.tell()
    spare = size - start - length
    if file.read(1) != b"\n" or (spare == 0 and b"\r\n" not in header.text):
        file.seek(start)
        return
    if spare != 1:
        raster = file.read(length)
        # A text transfer leaves no line feed without its carriage return.
        if (
            spare == 0
            or 0 < raster.count(b"\r\n") == raster.count(b"\n")
            or _is_split(raster, file)
        ):
            raise ImproError(
                "a text-mode transfer has damaged it: line feeds among the samples became CR LF"
            )
    file.seek(start + 1)


def _is_split(raster: bytes, file: BinaryIO) -> bool:
    return raster.endswith(b"\r") and file.read(1) == b"\n"


def _raw_samples(file: BinaryIO, header: Header, rows: int) -> Array:
    samples = np.frombuffer(file.read(rows * header.row_bytes), header.dtype).reshape(rows, -1)
    if header.kind == "4":
        return np.unpackbits(~samples, axis=1, count=header.width)  # a set bit is black
    return samples[::-1] if header.is_float else samples


def _plain_samples(file: BinaryIO, header: Header) -> Array:
    start, count = file.tell(), header.height * header.width * header.channels
    match = _PLAIN_RASTER.match(file.read())
    assert match
    file.seek(start + match.end())
    text = re.sub(rb"#[^\r\n]*", b" ", match[0])
    if header.kind == "1":  # its digits need no space between them
        samples = np.frombuffer(b"".join(text.split()), np.uint8) - ord("0")
    else:
        samples = np.fromiter(map(float, text.split()), float)
    if samples.size != count:
        cause = "truncated or damaged" if samples.size < count else "the header's size is wrong"
        raise ImproError(f"{cause}: it holds {samples.size} samples, not {count}")
    if samples.max() > header.maxval:
        raise ImproError(f"a sample of {samples.max():g} exceeds maxval {header.maxval}")
    samples = samples.astype(header.dtype).reshape(header.height, -1)
    return 1 - samples if header.kind == "1" else samples


def _image(rows: Array, header: Header) -> Image:
    samples = rows.reshape(len(rows), header.width, header.channels)
    maxval: float | None = abs(header.maxval)
    if header.is_float and not 0 <= samples.min() <= samples.max() <= abs(header.maxval):
        maxval = None  # the scale is white only for samples that keep to it
    return Image(samples, maxval, layout=header.layout, copy=False)
