"""An open video file, and the decoder of its first track of moving pictures."""

import weakref
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import av

from impro import ImproError, ReadRequest, threads
from impro_formats.support.claims import least_bytes_believed, most_pixels_believed
from impro_formats.video import claims, inventory

_FFMPEG_MOST_PIXELS = 2**31 - 1
_EVERY_TAG = {"export_all": "1", "export_xmp": "1"}


class Decoder:
    """It holds many frames' worth of memory, which comes free as soon as it is dropped.

    Attributes:
        kind: FFmpeg's name for the container.
        converter: Turns its frames into RGB.
    """

    def __init__(self, file: BinaryIO, request: ReadRequest) -> None:
        file.seek(0)
        # Named, because FFmpeg would also take a playlist, and open the files that it lists.
        self.kind = {b"RIFF": "avi", b"\x1a\x45\xdf\xa3": "matroska"}.get(file.read(4), "mov")
        if self.kind == "mov":
            claims.check_samples(file, request.size)
        file.seek(0)
        # FFmpeg decodes a frame as it opens the file, and so must know the limit from the start.
        limit = {"max_pixels": str(min(most_pixels_believed(request.size), _FFMPEG_MOST_PIXELS))}
        self.container: Any = av.open(
            file, "r", self.kind, limit, container_options=_EVERY_TAG, metadata_errors="replace"
        )
        weakref.finalize(self, self.container.close)  # it and its streams refer to each other
        films = [
            stream for stream in self.container.streams.video if not inventory.is_cover(stream)
        ]
        if not films or films[0].codec_context is None:
            raise ImproError("it holds no video that can be decoded")
        self.stream = films[0]
        self._codec = self.stream.codec_context
        if not self._codec.width:
            raise ImproError(
                f"its frames have no size, or a larger one than {request.size:,} bytes can hold"
            )
        check_size(self._codec.width, self._codec.height, request)
        if inventory.tags_of(self.stream).get("alpha_mode") == "1":  # which only libvpx decodes
            name = "libvpx" if self._codec.name == "vp8" else "libvpx-vp9"
            self._codec = av.CodecContext.create(name, "r")
        self._codec.options = limit | inventory.decoder_options(self.stream)
        self._codec.thread_type, self._codec.thread_count = "AUTO", threads()
        self.converter = av.video.reformatter.VideoReformatter()

    def frames_from(self, stamp: int) -> Iterator[Any]:
        """The frames from the key frame at or before a time, in the stream's own ticks."""
        self.container.seek(stamp, stream=self.stream)
        self._codec.flush_buffers()
        packets = (packet for packet in self.container.demux(self.stream) if packet.size)
        for packet in chain(packets, [None]):
            yield from self._codec.decode(packet)


def check_size(width: int, height: int, request: ReadRequest) -> None:
    request.check((height, width), least_bytes=least_bytes_believed(width * height))
