"""From Netpbm files to images."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import BinaryIO

import numpy as np

from impro import (
    Array,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Size,
    appended_data,
    from_rows,
    note,
)
from impro_netpbm.header import Header, read_header

_NEXT_PICTURE = re.compile(rb"\s*+(?=P[1-7fF](?:[\s#]|$))")
_PLAIN_RASTER = re.compile(rb"(?:[\s\d]++|#[^\r\n]*+)*+")
_BLOCK_BYTES, _TEXT_BYTES = 1 << 22, 1 << 16


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    pictures = list(_pictures(file, request))
    if blocks := appended_data(file, pictures[-1][2]):
        note("bytes after the last Netpbm picture were ignored")

    def frame(index: int) -> Image:
        image = _image(file, *pictures[index])
        return image.with_metadata(blocks=blocks) if blocks else image

    return LazyFrames(len(pictures), frame)


def _pictures(file: BinaryIO, request: ReadRequest) -> Iterator[tuple[Header, int, int]]:
    """Each picture's header, and where its samples start and end."""
    while True:
        header, start = _admitted(file, request), file.tell()
        end = start + (_text_length(file) if header.is_plain else header.height * header.row_bytes)
        yield header, start, end
        if end >= request.size:
            return
        file.seek(end)
        if not (gap := _NEXT_PICTURE.match(file.read(4096))):
            return
        file.seek(end + gap.end())


def _image(file: BinaryIO, header: Header, start: int, end: int) -> Image:
    def rows(top: int, bottom: int) -> Array:
        if header.is_plain:
            file.seek(start)
            samples = _plain_samples(file.read(end - start), header)[top:bottom]
        else:  # floats are stored from the bottom up
            first = header.height - bottom if header.is_float else top
            file.seek(start + first * header.row_bytes)
            samples = _raw_samples(file, header, bottom - top)
        return samples.reshape(bottom - top, header.width, header.channels)

    maxval: float | None = abs(header.maxval)
    if header.is_float:  # the scale is white only for samples that keep to it
        step = max(_BLOCK_BYTES // header.row_bytes, 1)
        tops = range(0, header.height, step)
        blocks = (rows(top, min(top + step, header.height)) for top in tops)
        if not all(0 <= block.min() <= block.max() <= abs(header.maxval) for block in blocks):
            maxval = None
    like = _one_pixel(header, maxval)
    size = Size(header.width, header.height)
    return from_rows(like, size, rows, block=header.height if header.is_plain else 0)


@lru_cache(maxsize=16)
def _one_pixel(header: Header, maxval: float | None) -> Image:
    comments = re.findall(rb"#[ \t]*([^\r\n]*\S)", header.text)
    text = b"\n".join(comments).decode(errors="surrogateescape")
    metadata = Metadata(texts=(("Comment", text),) if text else ())
    pixel = np.zeros((1, 1, header.channels), header.dtype)
    return Image(pixel, maxval, layout=header.layout, metadata=metadata)


def _admitted(file: BinaryIO, request: ReadRequest) -> Header:
    header = read_header(file)
    shape = (header.height, header.width, header.channels)
    length = header.height * header.row_bytes
    if header.is_plain:  # a digit for each sample, and except in a bitmap a space between
        length = math.prod(shape) if header.kind == "1" else 2 * math.prod(shape) - 1
    request.check(shape, least_bytes=file.tell() + length)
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
        are_all_paired = 0 < raster.count(b"\r\n") == raster.count(b"\n")
        if spare == 0 or are_all_paired or _is_split(raster, file):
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


def _text_length(file: BinaryIO) -> int:
    length, comment = 0, b""
    while piece := file.read(_TEXT_BYTES):
        text = comment + piece
        match = _PLAIN_RASTER.match(text)
        assert match
        length += match.end() - len(comment)
        if match.end() < len(text):
            break
        is_in_comment = text.rfind(b"#") > max(text.rfind(b"\r"), text.rfind(b"\n"))
        comment = b"#" if is_in_comment else b""
    return length


def _plain_samples(raster: bytes, header: Header) -> Array:
    count = header.height * header.width * header.channels
    text = re.sub(rb"#[^\r\n]*", b" ", raster)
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
