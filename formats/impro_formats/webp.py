"""WebP. Animations are assembled here, because libwebp's own encoder merges equal frames."""

import io
import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
import PIL.Image
from PIL.WebPImagePlugin import WebPImageFile

from impro import Block, Image, ImproError, Metadata, ReadRequest, Size, by_strips, convert, note
from impro_formats.jpeg import DEFAULT_QUALITY
from impro_formats.support import animation, orientation, pillow

_LOSSY, _LOSSLESS = b"VP8 ", b"VP8L"
_CODED = (_LOSSY, _LOSSLESS, b"ALPH", b"ANIM", b"ANMF")
_KNOWN = (*_CODED, b"VP8X", b"ICCP", b"EXIF", b"XMP ")
_ANIMATED, _HAS_XMP, _HAS_EXIF, _ALPHA, _HAS_ICC = 2, 4, 8, 16, 32
_EXACT = {"lossless": True, "exact": True}
_REPLACE_CANVAS = b"\x02"
_LOSSY_PIXELS_PER_BYTE = 4096  # a flat picture reaches about 600


def read(file: BinaryIO, request: ReadRequest) -> Sequence[Image]:
    data = file.read()
    if int.from_bytes(data[4:8], "little") + 8 > len(data):
        raise ImproError("truncated: the WebP data ends before the picture does")
    chunks = _outer_chunks(data)
    frames = [body[16:] for kind, body in chunks if kind == b"ANMF"]
    kinds = {kind for part in [data[12:], *frames] for kind, _ in _chunks(part)}
    width, height = _size(*chunks[0])
    least = 0.0
    if _LOSSY in kinds and not frames:
        least = pillow.least_bytes(width * height, _LOSSY_PIXELS_PER_BYTE)
    request.admit((height, width, 4), np.uint8, frames=len(frames) or 1, least_bytes=least)
    picture = WebPImageFile(io.BytesIO(data))
    found = dict(chunks)
    metadata = Metadata(
        icc=found.get(b"ICCP") or None,
        exif=_exif(found),
        xmp=found.get(b"XMP ") or None,
        blocks=tuple(Block(f"WebP chunk {k.decode('latin-1')}") for k in found if k not in _KNOWN),
        plays=picture.info.get("loop", 0) if frames else 0,
        native={"lossy": _LOSSY in kinds},
    )
    if not frames and picture.mode == "RGB":
        return [pillow.still(Size(width, height), 3, metadata, lambda: picture)]
    return pillow.frames(picture, picture.n_frames, metadata, gray=False)


def _exif(found: dict[bytes, bytes]) -> bytes | None:
    block = found.get(b"EXIF", b"").removeprefix(b"Exif\0\0") or None
    return orientation.settled(block, found.get(b"XMP "))


def _outer_chunks(data: bytes) -> list[tuple[bytes, bytes]]:
    return list(_chunks(data[12 : 8 + int.from_bytes(data[4:8], "little")]))


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, position)
        yield kind, data[position + 8 : position + 8 + length]
        position += 8 + length + length % 2


def _size(kind: bytes, body: bytes) -> tuple[int, int]:
    if kind == _LOSSY:
        width, height = struct.unpack_from("<HH", body, 6)
        return width & 0x3FFF, height & 0x3FFF
    if kind == _LOSSLESS:
        (bits,) = struct.unpack_from("<I", body, 1)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    return int.from_bytes(body[4:7], "little") + 1, int.from_bytes(body[7:10], "little") + 1


def write(file: BinaryIO, images: Sequence[Image], *, quality: int | None) -> None:
    if len({image.metadata.icc for image in images}) > 1:
        note("written as webp: frames with different profiles converted to sRGB")
        images = [by_strips(convert.to_srgb, image) for image in images]
    first = images[0]
    if len(images) == 1:
        content = _encoded(first, quality)
    else:
        content = _chunk(b"ANIM", struct.pack("<IH", 0, min(first.metadata.plays, 65535)))
        for image, part, (rows, columns) in animation.changes(images, grid=2):
            place = _uint24(columns.start // 2, rows.start // 2, part.width - 1, part.height - 1)
            timing = _uint24(round(animation.milliseconds(image)))
            content += _chunk(b"ANMF", place + timing + _REPLACE_CANVAS + _encoded(part, quality))
    flags = _ANIMATED if len(images) > 1 else 0
    if any(image.has_alpha for image in images):
        flags |= _ALPHA
    file.write(_whole(content, first.size, flags, first.metadata))


def rewrite(file: BinaryIO, source: BinaryIO, image: Image) -> None:
    """The source's coded frames, which still lie as they did, under other metadata."""
    chunks = _outer_chunks(source.read())
    found = dict(chunks)
    metadata = orientation.turned_back(image.metadata, _exif(found))
    content = b"".join(_chunk(kind, body) for kind, body in chunks if kind in _CODED)
    flags = _ALPHA if image.has_alpha else 0
    if b"VP8X" in found:
        flags = found[b"VP8X"][0] & (_ALPHA | _ANIMATED)
    file.write(_whole(content, _size(*chunks[0]), flags, metadata))


def _whole(content: bytes, size: tuple[int, int], flags: int, metadata: Metadata) -> bytes:
    icc, block, xmp = metadata.icc, metadata.exif, metadata.xmp
    for flag, tag in ((_HAS_ICC, icc), (_HAS_EXIF, block), (_HAS_XMP, xmp)):
        if tag:
            flags |= flag
    if flags:
        header = _chunk(b"VP8X", struct.pack("<I", flags) + _uint24(size[0] - 1, size[1] - 1))
        closing = _chunk(b"EXIF", block) + _chunk(b"XMP ", xmp)
        content = header + _chunk(b"ICCP", icc) + content + closing
    return _chunk(b"RIFF", b"WEBP" + content)


def _encoded(image: Image, quality: int | None) -> bytes:
    """The chunks of one frame: lossy if asked for, or if it is a photo that was lossy before."""
    image = image.strip(0, image.height)
    is_lossy = quality is not None or (image.metadata.native.get("lossy") and not image.is_data)
    options = {"quality": quality or DEFAULT_QUALITY} if is_lossy else _EXACT
    encoded = io.BytesIO()
    PIL.Image.fromarray(image.pixels).save(encoded, "WEBP", **options)
    chunks = _chunks(encoded.getvalue()[12:])
    return b"".join(_chunk(kind, body) for kind, body in chunks if kind != b"VP8X")


def _chunk(kind: bytes, body: bytes | None) -> bytes:
    if not body:
        return b""
    return kind + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def _uint24(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
