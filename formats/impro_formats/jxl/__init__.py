"""JPEG XL, by libjxl, which turns each picture upright."""

import ctypes
from collections.abc import Iterator, Sequence
from ctypes import byref, c_float, c_int64, c_size_t
from typing import BinaryIO

import imagecodecs
import numpy as np

from impro import Array, Block, Image, ImproError, LazyFrames, Metadata, ReadRequest, Size
from impro_formats.jxl import libjxl
from impro_formats.jxl.libjxl import BasicInfo, ColorEncoding, FrameHeader, Handle
from impro_formats.support import animation, cicp, whole
from impro_formats.support.boxes import box, boxes

_DEFAULT_QUALITY, _EFFORT = 90, 7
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
    lossy = {"lossy": not info.keeps_profile or b"jbrd" in data[:4096]}
    metadata = whole.already_turned(_with_tags(metadata, data))._replace(
        plays=info.loops, native=lossy
    )
    if info.extra_channels > bool(info.alpha_bits):
        metadata = metadata._replace(blocks=(Block("further channels"),))
    dtype = (
        np.float32
        if info.exponent_bits or info.bits > 16
        else np.uint16
        if info.bits > 8
        else np.uint8
    )
    like = whole.one_pixel(info.colors + bool(info.alpha_bits), dtype, metadata)
    frames = _frames(data, info, like, wanted)
    if info.is_animated or dtype is np.float32:  # only the samples tell their count, or their range
        request.admit((info.height, info.width, like.channels), dtype)
        return request.gather(frames)
    size = Size(info.width, info.height)
    return LazyFrames(
        1, lambda _: whole.deferred(like, size, lambda: _only(data, info, like, wanted))
    )


def _only(data: bytes, info: BasicInfo, like: Image, wanted: bytes | None) -> Array:
    (image,) = _frames(data, info, like, wanted)
    return image.pixels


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
            found[bytes(body[:4])] = bytes(
                imagecodecs.brotli_decode(bytes(body[4:]), out=_MOST_TAG_BYTES)
            )
        elif kind in (b"Exif", b"xml "):
            found[kind] = bytes(body)
    block = found.get(b"Exif", b"")
    return metadata._replace(
        exif=block[4 + int.from_bytes(block[:4]) :] or None, xmp=found.get(b"xml ")
    )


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
                duration = (
                    1000 * header.ticks * info.per_seconds / info.ticks
                    if info.is_animated
                    else None
                )
                white = like.maxval or (1.0 if 0 <= pixels.min() <= pixels.max() <= 1 else None)
                yield Image(
                    pixels, white, metadata=like.metadata._replace(duration=duration), copy=False
                )


def rewrite(file: BinaryIO, source: BinaryIO, image: Image) -> None:
    """The source's codestream, which has the profile and the orientation, under other tags."""
    data = source.read()
    file.write(box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl "))
    found = [(b"jxlc", memoryview(data))] if data.startswith(b"\xff") else list(boxes(data))
    file.writelines(box(kind, body) for kind, body in found if kind == b"jxll")
    file.writelines(box(kind, content) for kind, content in _tags(image.metadata).items())
    file.writelines(box(kind, body) for kind, body in found if kind in (b"jxlc", b"jxlp"))


def _tags(metadata: Metadata) -> dict[bytes, bytes]:
    tags = {b"Exif": metadata.exif and bytes(4) + metadata.exif, b"xml ": metadata.xmp}
    return {kind: content for kind, content in tags.items() if content}


def write(file: BinaryIO, images: Sequence[Image], *, quality: int | None) -> None:
    first = images[0]
    if quality is None and first.metadata.native.get("lossy") and not first.is_data:
        quality = _DEFAULT_QUALITY
    is_lossless, jxl = quality in (None, 100), libjxl.library()
    jxl.JxlEncoderDistanceFromQuality.restype = c_float
    with libjxl.created("Encoder") as encoder:
        _start(encoder, first, is_lossless, is_animated=len(images) > 1)
        settings = Handle("Encoder", jxl.JxlEncoderFrameSettingsCreate(encoder.address, None))
        settings.do("FrameSettingsSetOption", 0, c_int64(_EFFORT))
        if is_lossless:
            settings.do("SetFrameLossless", 1)
        else:
            settings.do(
                "SetFrameDistance",
                c_float(jxl.JxlEncoderDistanceFromQuality(c_float(quality or 0))),
            )
        for index, image in enumerate(images, start=1):
            if len(images) > 1:
                header = FrameHeader()
                jxl.JxlEncoderInitFrameHeader(byref(header))
                header.ticks = max(round(animation.milliseconds(image)), 1)
                settings.do("SetFrameHeader", header)
            pixels = np.ascontiguousarray(image.rows(0, image.height))
            settings.do("AddImageFrame", *libjxl.buffer(pixels))
            if index == len(images):
                encoder.status("CloseInput")
            file.writelines(_output(encoder))


def _start(encoder: Handle, image: Image, is_lossless: bool, is_animated: bool) -> None:
    info, named, metadata, jxl = BasicInfo(), ColorEncoding(), image.metadata, libjxl.library()
    jxl.JxlEncoderInitBasicInfo(byref(info))
    info.width, info.height, info.colors = *image.size, image.colors
    info.bits, info.exponent_bits = 8 * image.dtype.itemsize, 8 if image.dtype.kind == "f" else 0
    info.keeps_profile, info.is_animated = is_lossless, is_animated
    info.ticks, info.per_seconds, info.loops = 1000, 1, metadata.plays
    if image.has_alpha:
        info.extra_channels, info.alpha_bits, info.alpha_exponent_bits = (
            1,
            info.bits,
            info.exponent_bits,
        )
    if tags := _tags(metadata):
        encoder.do("UseBoxes")
    encoder.do("SetBasicInfo", info)
    if metadata.icc and metadata.icc[16:20] == (b"RGB " if image.colors > 1 else b"GRAY"):
        encoder.do("SetICCProfile", *libjxl.sized(metadata.icc))
    else:
        jxl.JxlColorEncodingSetToSRGB(byref(named), image.colors == 1)
        encoder.do("SetColorEncoding", named)
    for kind, content in tags.items():
        encoder.do("AddBox", kind, *libjxl.sized(content), 0)


def _output(encoder: Handle) -> Iterator[bytes]:
    room, status = ctypes.create_string_buffer(1 << 18), libjxl.NEEDS_MORE
    while status == libjxl.NEEDS_MORE:
        place, left = ctypes.c_void_p(ctypes.addressof(room)), c_size_t(len(room))
        status = encoder.status("ProcessOutput", byref(place), byref(left))
        if status == libjxl.ERROR:
            raise RuntimeError("libjxl cannot code this picture")
        yield room.raw[: len(room) - left.value]
