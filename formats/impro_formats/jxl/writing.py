"""From images to JPEG XL."""

import ctypes
import io
from collections.abc import Iterator, Sequence
from ctypes import byref, c_float, c_int64, c_size_t
from typing import BinaryIO

import numpy as np

from impro import Image, Metadata, note
from impro_formats.jxl import libjxl
from impro_formats.jxl.libjxl import BasicInfo, ColorEncoding, FrameHeader, Handle
from impro_formats.support import animation
from impro_formats.support.boxes import box, box_header, box_spans
from impro_formats.support.spans import Span

_DEFAULT_QUALITY, _EFFORT = 90, 7


def rewrite(file: BinaryIO, source: BinaryIO, image: Image) -> None:
    """The source's codestream, which has the profile and the orientation, under other tags."""
    is_bare, size = source.read(1) == b"\xff", source.seek(0, io.SEEK_END)
    found = [(b"jxlc", Span(0, size))] if is_bare else list(box_spans(source, 0, size))
    if b"jbrd" in dict(found):
        note("written as jxl: with other tags, the JPEG that it was made from cannot be restored")
    file.write(box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl "))
    file.writelines(box(kind, span.read(source)) for kind, span in found if kind == b"jxll")
    file.writelines(box(kind, content) for kind, content in _tags(image.metadata).items())
    for kind, span in found:
        if kind in (b"jxlc", b"jxlp"):
            file.write(box_header(kind, span.length))
            file.writelines(span.pieces(source))


def _tags(metadata: Metadata) -> dict[bytes, bytes]:
    tags = {b"Exif": metadata.exif and bytes(4) + metadata.exif, b"xml ": metadata.xmp}
    return {kind: content for kind, content in tags.items() if content}


def write(file: BinaryIO, images: Sequence[Image], *, quality: int | None) -> None:
    first = images[0]
    if quality is None and first.metadata.is_lossy and not first.is_data:
        quality = _DEFAULT_QUALITY
    is_lossless, jxl = quality in (None, 100), libjxl.library()
    with libjxl.created("Encoder") as encoder:
        _start(encoder, first, is_lossless, is_animated=len(images) > 1)
        settings = Handle("Encoder", jxl.JxlEncoderFrameSettingsCreate(encoder.address, None))
        settings.do("FrameSettingsSetOption", 0, c_int64(_EFFORT))
        if is_lossless:
            settings.do("SetFrameLossless", 1)
        else:
            distance = jxl.JxlEncoderDistanceFromQuality(c_float(quality or 0))
            settings.do("SetFrameDistance", c_float(distance))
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
        info.extra_channels = 1
        info.alpha_bits, info.alpha_exponent_bits = info.bits, info.exponent_bits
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
