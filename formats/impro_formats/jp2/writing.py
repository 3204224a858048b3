"""JPEG 2000, by OpenJPEG. Its Python wrappers leave the profile and the tags to their caller."""

import io
import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from impro import (
    Array,
    Block,
    ColorSpace,
    Image,
    Metadata,
    ReadRequest,
    Resolution,
    Size,
    appended_data,
    convert,
    give_up,
    note,
    threads,
)
from impro_formats.jp2.codestream import START, Codestream
from impro_formats.support import inks, orientation, whole
from impro_formats.support.boxes import box, box_spans, boxes

_EXIF, _XMP = b"JpgTiffExif->JP2", bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_GEO = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
_STRUCTURE = (b"jP  ", b"ftyp", b"rreq", b"jp2h", b"jp2c", b"free")
_FIRST_DEPTH = 42  # its place in the codestream
_BY_PROFILE = (b"\2", b"\3")
_INCH = 0.0254


def read(file: BinaryIO, request: ReadRequest) -> list[Image]:
    data = file.read()
    picture = Jpeg2KImageFile(io.BytesIO(data))
    request.check(picture.size[::-1])
    outer = [] if data.startswith(START) else list(box_spans(file, 0, request.size))
    start = next((span.start for kind, span in outer if kind == b"jp2c"), None) or data.index(START)
    codestream = Codestream(data, start)
    codestream.check()
    blocks = [Block("codestream comment")] if codestream.has_comment else []
    blocks += appended_data(file, max(codestream.end, outer[-1][1].stop if outer else 0))
    metadata = _metadata(data if outer else b"", picture.info.get("dpi"))
    metadata = metadata._replace(blocks=(*metadata.blocks, *blocks))

    def decoded() -> Array:
        coded = data[start:] if metadata.icc else data  # or imagecodecs would convert it to sRGB
        return np.asarray(imagecodecs.jpeg2k_decode(coded, planar=False, numthreads=threads()))

    if picture.mode == "CMYK":
        colors = inks.to_rgb(np.asarray(picture), metadata.icc)
        image = Image(colors, metadata=inks.converted(metadata))
    elif picture.mode in ("P", "PA"):  # only the decoder tells how many channels the palette gives
        image = Image(decoded(), metadata=metadata)
    else:
        dtype, white = _type_and_white(data[start + _FIRST_DEPTH])
        like = whole.one_pixel(len(picture.getbands()), dtype, metadata, maxval=white)
        image = whole.deferred(like, Size(*picture.size), decoded)
    return [orientation.upright(image)]


def _metadata(data: bytes, dpi: tuple[float, float] | None) -> Metadata:
    outer = list(boxes(data))
    header = [each for kind, body in outer if kind == b"jp2h" for each in boxes(body)]
    tagged = {bytes(body[:16]): bytes(body[16:]) for kind, body in outer if kind == b"uuid"}
    profiles = (body[3:] for kind, body in header if kind == b"colr" and body[:1] in _BY_PROFILE)
    resolution = None
    if dpi and min(dpi) > 0.1:
        resolution = Resolution(round(dpi[0], 2), round(dpi[1], 2))
    return Metadata(
        color_space=ColorSpace.from_icc(next(map(bytes, profiles), None)),
        exif=tagged.get(_EXIF, b"").removeprefix(b"Exif\0\0") or None,
        xmp=tagged.get(_XMP),
        resolution=resolution,
        blocks=tuple(dict.fromkeys(_other_boxes(outer))),
    )


def _other_boxes(outer: list[tuple[bytes, memoryview]]) -> Iterator[Block]:
    if sum(kind == b"jp2c" for kind, _ in outer) > 1:
        yield Block.attachment("further pictures")
    for kind, body in outer:
        name = bytes(body[:16]) if kind == b"uuid" else kind
        if name == _GEO or (kind == b"asoc" and b"gml.data" in bytes(body[:32])):
            yield Block("position on the earth", is_location=True)
        elif name not in (*_STRUCTURE, _EXIF, _XMP):
            yield Block("JPEG 2000 boxes")


def _type_and_white(depth: int) -> tuple[str, int | None]:
    """From the codestream's byte that holds a sign bit, and the count of bits less one."""
    is_signed, bits = depth >= 128, depth % 128 + 1
    length = next(length for length in (1, 2, 4) if bits <= 8 * length)
    if is_signed:
        return f"i{length}", None
    return f"u{length}", 2**bits - 1 if bits <= 16 else None


def write(
    file: BinaryIO, images: Sequence[Image], *, quality: int | None, bare: bool = False
) -> None:
    image = images[0].strip(0, images[0].height)
    if bare and (lost := ", ".join(image.metadata.held)):
        give_up(lost, f"written as a bare codestream: {lost} dropped")
        image = convert.to_srgb(image)
    bits = int(image.maxval).bit_length() if image.maxval else 8 * image.dtype.itemsize
    if image.maxval:
        if image.maxval != 2**bits - 1:
            note(f"written as jp2: samples scaled from maxval {image.maxval:g} to {2**bits - 1}")
        image = convert.rescale(image, np.uint16 if bits > 8 else np.uint8, 2**bits - 1)
    decibels: Any = 20 + 0.3 * quality if quality else 0  # the PSNR to reach
    data = imagecodecs.jpeg2k_encode(
        image.pixels,
        level=decibels,
        reversible=not quality,
        codecformat="j2k" if bare else "jp2",
        colorspace="SRGB" if image.colors > 1 else "GRAY",
        planar=False,
        bitspersample=bits,
        numthreads=threads(),
    )
    file.writelines([data] if bare else _with_metadata(bytes(data), image.metadata))


def _with_metadata(data: bytes, metadata: Metadata) -> Iterator[bytes]:
    for kind, body in boxes(data):
        if kind == b"jp2h":
            inner = {k: bytes(b) for k, b in boxes(body)}
            if metadata.icc:
                inner[b"colr"] = b"\2\0\0" + metadata.icc
            if metadata.resolution and (dpi := metadata.resolution.dpi):
                inner[b"res "] = box(b"resc", _resolution(dpi))
            yield box(kind, *(box(k, b) for k, b in inner.items()))
            tags = {_EXIF: metadata.exif, _XMP: metadata.xmp}
            yield from (box(b"uuid", name, content) for name, content in tags.items() if content)
        else:
            yield box(kind, body)


def _resolution(dpi: tuple[float, float]) -> bytes:
    """Pixels a metre, down and across, each as a fraction and a power of ten."""
    fractions, exponents = [], []
    for dots in dpi[::-1]:
        power = math.floor(math.log10(dots))
        fractions += [round(dots * 10 ** (3 - power)), round(_INCH * 1e4)]
        exponents.append(power + 1)
    return struct.pack(">4H2b", *fractions, *exponents)
