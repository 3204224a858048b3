"""From JPEG XL to images. libjxl turns each picture upright."""

import ctypes
from collections.abc import Iterator, Sequence
from ctypes import byref, c_size_t
from typing import BinaryIO

import imagecodecs
import numpy as np

from impro import Array, Block, Image, ImproError, LazyFrames, Metadata, ReadRequest, Size
from impro_formats.jxl import libjxl
from impro_formats.jxl.libjxl import BasicInfo, ColorEncoding, FrameHeader, Handle
from impro_formats.support import cicp, orientation, whole
from impro_formats.support.boxes import boxes

_SRGB = (1, 13)
_MOST_TAG_BYTES = 1 << 24


def read(file: BinaryIO, request: ReadRequest) -> Sequence[Image]:
    data, info = file.read(), BasicInfo()
    with libjxl.created("Decoder") as decoder:
        for event in _events(decoder, data, libjxl.BASIC_INFO | libjxl.COLORS):
            decoder.do("GetBasicInfo", info)
            request.check((info.height, info.width))
            if event == libjxl.COLORS:
                metadata, wanted = _colors(decoder, info)
    is_lossy = not info.keeps_profile or b"jbrd" in data[:4096]  # the box of a repacked JPEG
    metadata = orientation.already_turned(_with_tags(metadata, data))
    metadata = metadata._replace(plays=info.loops, native={"lossy": is_lossy})
    alphas = 1 if info.alpha_bits else 0
    if info.extra_channels > alphas:
        metadata = metadata._replace(blocks=(Block("further channels"),))
    dtype = _dtype(info)
    like = whole.one_pixel(info.colors + alphas, dtype, metadata)
    if info.is_animated or dtype == "float32":  # only the samples tell their count, or their range
        request.admit((info.height, info.width, like.channels), dtype)
        return request.gather(_frames(data, info, like, wanted))

    def decoded() -> Array:
        (image,) = _frames(data, info, like, wanted)
        return image.pixels

    return LazyFrames(1, lambda _: whole.deferred(like, Size(info.width, info.height), decoded))


def _dtype(info: BasicInfo) -> str:
    if info.exponent_bits or info.bits > 16:
        return "float32"
    return "uint16" if info.bits > 8 else "uint8"


def _events(decoder: Handle, data: bytes, wanted: int) -> Iterator[int]:
    decoder.do("SubscribeEvents", wanted)
    decoder.do("SetUnpremultiplyAlpha", 1)
    decoder.do("SetInput", *libjxl.sized(data))
    while event := decoder.status("ProcessInput"):
        if event == libjxl.ERROR:
            raise ImproError("the JPEG XL data is damaged")
        if event == libjxl.NEEDS_MORE:
            raise ImproError("truncated: the JPEG XL data ends before the picture does")
        yield event


def _colors(decoder: Handle, info: BasicInfo) -> tuple[Metadata, bytes | None]:
    """The metadata with the profile; and that again, if the decoder must be told to reach it."""
    named, length = ColorEncoding(), c_size_t()
    is_named = not decoder.status("GetColorAsEncodedProfile", libjxl.AS_STATED, named)
    codes = (named.primaries if info.colors > 1 else 1, named.transfer)
    if is_named and codes == _SRGB:
        return Metadata(), None
    if is_named and named.transfer in (cicp.PQ, cicp.HLG):
        return Metadata(icc=cicp.profile(*codes, info.colors == 1), icc_is_implied=True), None
    decoder.do("GetICCProfileSize", libjxl.AS_STATED, byref(length))
    room = ctypes.create_string_buffer(length.value)
    decoder.do("GetColorAsICCProfile", libjxl.AS_STATED, room, length)
    wanted = None if is_named or info.keeps_profile else room.raw
    return Metadata(icc=room.raw), wanted


def _with_tags(metadata: Metadata, data: bytes) -> Metadata:
    found = {}
    for kind, body in boxes(data):
        if kind == b"brob" and bytes(body[:4]) in (b"Exif", b"xml "):
            unpacked = imagecodecs.brotli_decode(bytes(body[4:]), out=_MOST_TAG_BYTES)
            found[bytes(body[:4])] = bytes(unpacked)
        elif kind in (b"Exif", b"xml "):
            found[kind] = bytes(body)
    block = found.get(b"Exif", b"")
    start = 4 + int.from_bytes(block[:4])
    return metadata._replace(exif=block[start:] or None, xmp=found.get(b"xml "))


def _frames(data: bytes, info: BasicInfo, like: Image, wanted: bytes | None) -> Iterator[Image]:
    header = FrameHeader()
    with libjxl.created("Decoder") as decoder:
        for event in _events(decoder, data, libjxl.COLORS | libjxl.FRAME | libjxl.FULL_IMAGE):
            if event == libjxl.COLORS and wanted:
                libjxl.use_color_management(decoder)
                decoder.do("SetOutputColorProfile", None, *libjxl.sized(wanted))
            elif event == libjxl.FRAME:
                decoder.do("GetFrameHeader", header)
            elif event == libjxl.NEEDS_BUFFER:
                pixels = np.empty((info.height, info.width, like.channels), like.dtype)
                decoder.do("SetImageOutBuffer", *libjxl.buffer(pixels))
            elif event == libjxl.FULL_IMAGE:
                metadata = like.metadata
                if info.is_animated:
                    duration = 1000 * header.ticks * info.per_seconds / info.ticks
                    metadata = metadata._replace(duration=duration)
                white = like.maxval or whole.white_of_floats(pixels)
                yield Image(pixels, white, metadata=metadata, copy=False)
