"""From JPEG XL to images. libjxl turns each picture upright."""

import ctypes
from collections.abc import Iterator, Sequence
from ctypes import byref, c_size_t
from typing import BinaryIO

import imagecodecs
import numpy as np

from impro import (
    Array,
    Block,
    Change,
    ColorSpace,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Size,
    appended_data,
)
from impro_formats.jxl import libjxl
from impro_formats.jxl.libjxl import BasicInfo, ColorEncoding, FrameHeader, Handle
from impro_formats.support import orientation, whole
from impro_formats.support.boxes import box_spans
from impro_formats.support.spans import Span

_SRGB = (1, 13)
_MOST_TAG_BYTES = 1 << 24
_HEADER_BYTES, _ANIMATION_BYTES = 1 << 16, 1 << 22  # how much the decoder is given at a time
_TAGS, _PACKED = (b"Exif", b"xml "), b"brob"
_STRUCTURE = (b"JXL ", b"ftyp", b"jxll", b"jxli", b"jxlc", b"jxlp", b"free")
_BLOCKS = {
    b"jbrd": Block("data to restore its JPEG", None, ("jxl",), Change.DETAIL, is_precious=True),
    b"jhgm": Block.attachment("HDR gain map"),
}


def read(file: BinaryIO, request: ReadRequest) -> Sequence[Image]:
    info, is_bare = BasicInfo(), file.read(1) == b"\xff"
    boxes = [] if is_bare else list(box_spans(file, 0, request.size))
    with libjxl.created("Decoder") as decoder:
        for event in _events(decoder, file, libjxl.BASIC_INFO | libjxl.COLORS, _HEADER_BYTES):
            decoder.do("GetBasicInfo", info)
            request.check((info.height, info.width))
            if event == libjxl.COLORS:
                metadata, wanted = _colors(decoder, info)
    is_lossy = not info.keeps_profile or b"jbrd" in dict(boxes)  # the box of a repacked JPEG
    metadata = orientation.already_turned(_with_boxes(metadata, file, boxes))
    metadata = metadata._replace(plays=info.loops, is_lossy=is_lossy)
    alphas = 1 if info.alpha_bits else 0
    extras = [Block.attachment("further channels")] if info.extra_channels > alphas else []
    if boxes:
        extras += appended_data(file, boxes[-1][1].stop)
    if request.is_for_writing and not info.is_animated:
        extras += [Block.attachment("layers")] if _layer_count(file, request.size) > 1 else []
        extras += appended_data(file, file.tell()) if is_bare else ()
    metadata = metadata._replace(blocks=(*metadata.blocks, *extras))
    piece = _ANIMATION_BYTES if info.is_animated else request.size
    dtype = _dtype(info)
    like = whole.one_pixel(info.colors + alphas, dtype, metadata)
    if info.is_animated or dtype == "float32":  # only the samples tell their count, or their range
        request.admit((info.height, info.width, like.channels), dtype)
        frames = request.gather(_frames(file, piece, info, like, wanted))
        rest = appended_data(file, file.tell()) if is_bare and info.is_animated else ()
        blocks = (*metadata.blocks, *rest)
        return LazyFrames(len(frames), lambda index: frames[index].with_metadata(blocks=blocks))

    def decoded() -> Array:
        (image,) = _frames(file, piece, info, like, wanted)
        return image.pixels

    return LazyFrames(1, lambda _: whole.deferred(like, Size(info.width, info.height), decoded))


def _dtype(info: BasicInfo) -> str:
    if info.exponent_bits or info.bits > 16:
        return "float32"
    return "uint16" if info.bits > 8 else "uint8"


def _events(decoder: Handle, file: BinaryIO, wanted: int, piece: int) -> Iterator[int]:
    """What the decoder meets as it is given the file. The file ends up where it stopped."""
    decoder.do("SubscribeEvents", wanted)
    decoder.do("SetUnpremultiplyAlpha", 1)
    data, position = b"", 0
    while event := decoder.status("ProcessInput"):
        if event == libjxl.ERROR:
            raise ImproError("the JPEG XL data is damaged")
        if event != libjxl.NEEDS_MORE:
            yield event
            continue
        unused = data[len(data) - decoder.status("ReleaseInput") :]
        file.seek(position)
        if not (more := file.read(max(piece, len(unused)))):
            raise ImproError("truncated: the JPEG XL data ends before the picture does")
        data, position = unused + more, position + len(more)
        decoder.do("SetInput", *libjxl.sized(data))
    file.seek(position - decoder.status("ReleaseInput"))


def _layer_count(file: BinaryIO, size: int) -> int:
    """Nothing is decoded, and the file ends up after the last layer."""
    count = 0
    with libjxl.created("Decoder") as decoder:
        decoder.do("SetCoalescing", 0)
        for event in _events(decoder, file, libjxl.FULL_IMAGE, size):
            if event == libjxl.NEEDS_BUFFER:
                decoder.do("SkipCurrentFrame")
                count += 1
    return count


def _colors(decoder: Handle, info: BasicInfo) -> tuple[Metadata, bytes | None]:
    """The metadata with the profile; and that again, if the decoder must be told to reach it."""
    named, length = ColorEncoding(), c_size_t()
    is_named = not decoder.status("GetColorAsEncodedProfile", libjxl.AS_STATED, named)
    codes = (named.primaries if info.colors > 1 else 1, named.transfer)
    if is_named and codes == _SRGB:
        return Metadata(), None
    if is_named and (space := ColorSpace.from_cicp(*codes)).is_hdr:
        return Metadata(color_space=space), None
    decoder.do("GetICCProfileSize", libjxl.AS_STATED, byref(length))
    room = ctypes.create_string_buffer(length.value)
    decoder.do("GetColorAsICCProfile", libjxl.AS_STATED, room, length)
    wanted = None if is_named or info.keeps_profile else room.raw
    return Metadata(color_space=ColorSpace.from_icc(room.raw)), wanted


def _with_boxes(metadata: Metadata, file: BinaryIO, boxes: list[tuple[bytes, Span]]) -> Metadata:
    found, others = {}, []
    for outer, span in boxes:
        kind = span.read(file, 4) if outer == _PACKED else outer
        if kind in _TAGS and kind not in found:
            body = span.read(file)
            if outer == _PACKED:
                body = bytes(imagecodecs.brotli_decode(body[4:], out=_MOST_TAG_BYTES))
            found[kind] = body
        elif kind not in _STRUCTURE:
            others.append(_BLOCKS.get(kind) or Block(f"JPEG XL box {kind.decode('latin-1')}"))
    metadata = metadata._replace(blocks=tuple(dict.fromkeys(others)))
    block = found.get(b"Exif", b"")
    start = 4 + int.from_bytes(block[:4])
    return metadata._replace(exif=block[start:] or None, xmp=found.get(b"xml "))


def _frames(
    file: BinaryIO, piece: int, info: BasicInfo, like: Image, wanted: bytes | None
) -> Iterator[Image]:
    header = FrameHeader()
    with libjxl.created("Decoder") as decoder:
        for event in _events(
            decoder, file, libjxl.COLORS | libjxl.FRAME | libjxl.FULL_IMAGE, piece
        ):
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
