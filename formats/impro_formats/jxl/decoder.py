"""Decoding by libjxl itself."""

import ctypes
from collections.abc import Iterator
from ctypes import byref, c_size_t

import numpy as np

from impro import Array, Block, Image, ImproError
from impro_formats.jxl import libjxl
from impro_formats.jxl.container import Container
from impro_formats.jxl.fields import truncated
from impro_formats.jxl.header import BLACK, Header
from impro_formats.jxl.libjxl import BitDepth, FrameHeader, Handle

_PROFILE_BYTES = 1 << 16  # how much the decoder is given at a time
_NEXT_PAGE = 0xFFFFFFFF  # in place of a duration


class Decoder:
    """Of one file.

    Attributes:
        end: Where in the codestream it last stopped.
    """

    def __init__(self, container: Container, header: Header) -> None:
        self._container, self._header, self.end = container, header, 0

    def profile(self) -> bytes:
        """The file's ICC profile, or one that libjxl makes for the colours that it names."""
        with libjxl.created("Decoder") as decoder:
            next(self._events(decoder, libjxl.COLORS, _PROFILE_BYTES))
            return _profile_of(decoder, libjxl.AS_STATED)

    def survey(self, is_for_writing: bool) -> list[Block]:
        """What a still picture has besides its samples, without decoding. A cut one is refused."""
        layers = 0
        # The last layer is skipped even if it is cut, but then this byte is taken for part of it.
        data = self._container.codestream() + b"\0"
        with libjxl.created("Decoder") as decoder:
            decoder.do("SetCoalescing", 0)
            for event in self._events(decoder, libjxl.FULL_IMAGE, 1, data):
                if event == libjxl.NEEDS_BUFFER:
                    decoder.do("SkipCurrentFrame")
                    layers += 1
        if self.end == len(data):
            raise truncated()
        appended = self._container.appended(self.end) if self._container.is_bare else ()
        return [Block.attachment("layers"), *appended] if layers > 1 else [*appended]

    def frames(
        self, like: Image, profile: bytes | None, piece: int
    ) -> Iterator[tuple[Array, float | None]]:
        """The samples and duration of each, in a profile's colours if the header names none."""
        header, frame, ink = self._header, FrameHeader(), self._header.index_of(BLACK)
        wanted = libjxl.COLORS | libjxl.FRAME | libjxl.FULL_IMAGE
        with libjxl.created("Decoder") as decoder:
            for event in self._events(decoder, wanted, piece):
                if event == libjxl.COLORS and profile and header.is_xyb:
                    _aim_at(decoder, profile)
                elif event == libjxl.FRAME:
                    decoder.do("GetFrameHeader", frame)
                elif event == libjxl.NEEDS_BUFFER:
                    pixels = np.empty((*header.size[::-1], like.channels), like.dtype)
                    decoder.do("SetImageOutBuffer", *libjxl.buffer(pixels))
                    if like.dtype.kind == "u":
                        bits = int(like.maxval or 0).bit_length()
                        decoder.do("SetImageOutBitDepth", BitDepth(libjxl.CUSTOM_DEPTH, bits))
                    if ink is not None:
                        black = np.empty(header.size[::-1], like.dtype)
                        decoder.do("SetExtraChannelBuffer", *libjxl.buffer(black), ink)
                elif event == libjxl.FULL_IMAGE:
                    if ink is not None:
                        _print_inks(pixels, black, profile)
                    is_timed = header.tick and frame.ticks != _NEXT_PAGE
                    yield pixels, frame.ticks * (header.tick or 0) if is_timed else None

    def _events(self, decoder: Handle, wanted: int, piece: int, data: bytes = b"") -> Iterator[int]:
        """What the decoder meets as it is given these first bytes, and then piece after piece."""
        decoder.do("SubscribeEvents", wanted)
        decoder.do("SetUnpremultiplyAlpha", 1)
        data = data or self._container.codestream(0, piece)
        position = len(data)
        decoder.do("SetInput", *libjxl.sized(data))
        while event := decoder.status("ProcessInput"):
            if event == libjxl.ERROR:
                raise ImproError("the JPEG XL data is damaged")
            if event != libjxl.NEEDS_MORE:
                yield event
                continue
            unused = data[len(data) - decoder.status("ReleaseInput") :]
            if not (more := self._container.codestream(position, max(piece, len(unused)))):
                raise truncated()
            data, position = unused + more, position + len(more)
            decoder.do("SetInput", *libjxl.sized(data))
        self.end = position - decoder.status("ReleaseInput")


def _profile_of(decoder: Handle, target: int) -> bytes:
    length = c_size_t()
    decoder.do("GetICCProfileSize", target, byref(length))
    room = ctypes.create_string_buffer(length.value)
    decoder.do("GetColorAsICCProfile", target, room, length)
    return room.raw


def _aim_at(decoder: Handle, profile: bytes) -> None:
    """Have it give a profile's colours, where it would give linear sRGB."""
    if _profile_of(decoder, libjxl.AS_DECODED) != profile:
        libjxl.use_color_management(decoder)
        decoder.do("SetOutputColorProfile", None, *libjxl.sized(profile))


def _print_inks(pixels: Array, black: Array, profile: bytes | None) -> None:
    """Turn cyan, magenta and yellow into RGB where they are. In this format 0 is full ink."""
    from impro_formats.support import inks

    pixels[..., :3] = inks.to_rgb(~np.dstack([pixels[..., :3], black]), profile)
