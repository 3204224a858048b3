"""A video's frames. Their times come from one pass over its packets, without decoding any."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import av
import numpy as np

from impro import Array, Block, Image, ImproError, LazyFrames, Metadata, ReadRequest, Size, threads
from impro_formats.support import cicp, orientation, whole
from impro_formats.video import TEXT_NAMES

_ORIENTATIONS = {0: 1, 90: 8, 180: 3, 270: 6}  # by degrees anticlockwise
_LAYOUTS = {
    (1, False): "gray",
    (3, False): "rgb24",
    (4, False): "rgba",
    (1, True): "gray16le",
    (3, True): "rgb48le",
    (4, True): "rgba64le",
}
_SLACK_SECONDS = 1


class _Film:
    """A decoder that goes on from where it is, and jumps where that is quicker.

    Attributes:
        stamps: When each frame shows, in the stream's own ticks.
        last_ticks: How long the last one does.
    """

    def __init__(self, file: BinaryIO, request: ReadRequest) -> None:
        head = file.read(4)
        file.seek(0)
        # Named, because FFmpeg would also take a playlist, and open the files that it lists.
        kind = {b"RIFF": "avi", b"\x1a\x45\xdf\xa3": "matroska"}.get(head, "mov")
        self.container: Any = av.open(file, "r", format=kind, metadata_errors="replace")
        films = self.container.streams.video
        films = [s for s in films if not s.disposition & av.stream.Disposition.attached_pic]
        if not films or films[0].codec_context is None:
            raise ImproError("it holds no video that can be decoded")
        self.stream = films[0]
        self.decoder = self.stream.codec_context
        request.check((self.decoder.height, self.decoder.width))
        if _lowered(self.stream.metadata).get("alpha_mode") == "1":  # which only libvpx decodes
            name = "libvpx" if self.decoder.name == "vp8" else "libvpx-vp9"
            self.decoder = av.CodecContext.create(name, "r")
        self.decoder.thread_type, self.decoder.thread_count = "AUTO", threads()
        self._is_counted = kind == "avi"  # whose packets do not say when they show
        self.stamps, self._keys = self._listed()
        self._frames: Iterator[Any] = iter(())
        self._index, self._frame = len(self.stamps), None

    def frame(self, index: int) -> Any:
        key = self._keys[max(bisect_right(self._keys, index) - 1, 0)]
        if not key - 1 <= self._index <= index or self._frame is None:
            stamp = self.stamps[key] if key else min(self.stamps[0], 0)
            self.container.seek(stamp, stream=self.stream)
            self.decoder.flush_buffers()
            self._frames, self._index, self._frame = self._decoded(), -1, None
        while self._index < index:
            frame, self._frame = next(self._frames, self._frame), None
            if frame is None or frame.is_corrupt:
                raise ImproError(f"the video is damaged at or before frame {index}")
            self._index, self._frame = self._index_of(frame), frame
        return self._frame

    def _index_of(self, frame: Any) -> int:
        """The number of the frame that was just decoded."""
        if self._is_counted or frame.pts is None:
            return self._index + 1
        stamped = bisect_right(self.stamps, frame.pts) - 1
        if stamped < 0:  # it lies before the film's start
            return self._index
        return max(stamped, self._index + 1)

    def _decoded(self) -> Iterator[Any]:
        packets = (packet for packet in self.container.demux(self.stream) if packet.size)
        for packet in chain(packets, [None]):
            yield from self.decoder.decode(packet)

    def _listed(self) -> tuple[list[int], list[int]]:
        """The frames' stamps, and the numbers of those that can be jumped to."""
        stamps, keys, lengths = [], [], {}
        intact, end = 0, 0.0
        for packet in self.container.demux():
            stamp = packet.dts if self._is_counted else packet.pts
            if not packet.size or stamp is None:
                continue
            end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == self.stream.index:
                lengths[stamp] = packet.duration or 0
                if not packet.is_corrupt:
                    intact += 1
                if not packet.is_discard:
                    stamps.append(stamp)
                if packet.is_keyframe and not self._is_counted:
                    keys.append(stamp)
        stated = (self.container.duration or 0) / av.time_base
        if self._is_counted:
            stated = float(self.stream.frames * self.stream.time_base)
        slack = min(_SLACK_SECONDS, 0.1 * stated + 0.1)
        if not stamps or intact < len(stamps) or end < stated - slack:
            raise ImproError("truncated: the video data ends before the film does")
        stamps.sort()
        self.last_ticks = lengths[stamps[-1]]
        return stamps, sorted({0, *(max(bisect_right(stamps, key) - 1, 0) for key in keys)})


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    film = _Film(file, request)
    first, stamps, tick = film.frame(0), film.stamps, film.stream.time_base
    aspect, parts = film.stream.sample_aspect_ratio or 1, first.format.components
    size = Size(max(round(first.width * aspect), 1), first.height)  # in square pixels
    is_deep = parts[0].bits > 8
    channels = 3 if first.format.has_palette else {1: 1, 2: 4, 3: 3, 4: 4}[len(parts)]
    metadata = _metadata(film.container, first, is_gray=channels == 1)
    like = whole.one_pixel(channels, np.uint16 if is_deep else np.uint8, metadata)
    turn = _ORIENTATIONS.get(round(first.rotation) % 360, 1)
    converter = av.video.reformatter.VideoReformatter()

    def decoded(index: int) -> Array:
        frame = converter.reformat(film.frame(index), *size, _LAYOUTS[channels, is_deep])
        return np.ascontiguousarray(frame.to_ndarray())

    def frame(index: int) -> Image:
        ticks = stamps[index + 1] - stamps[index] if index + 1 < len(stamps) else film.last_ticks
        duration = float(1000 * tick * ticks) or None
        image = whole.deferred(like.with_metadata(duration=duration), size, lambda: decoded(index))
        time = round(float(tick * (stamps[index] - stamps[0])), 6)
        return orientation.upright(image, turn).with_fields(time=time)

    return LazyFrames(len(stamps), frame)


def _metadata(container: Any, first: Any, is_gray: bool) -> Metadata:
    icc = cicp.profile(first.color_primaries, first.color_trc, is_gray)
    told, bits = _lowered(container.metadata), first.format.components[0].bits
    blocks = [Block("sound")] if container.streams.audio else []
    if any("location" in key for key in told):
        blocks.append(Block("GPS position", is_location=True))
    if bits > 8:
        blocks.append(Block(f"original of {bits} bits"))
    return Metadata(
        texts=tuple((key, told[name]) for key, name in TEXT_NAMES.items() if name in told),
        icc=icc,
        icc_is_implied=bool(icc),
        blocks=tuple(blocks),
        native={"lossy": True},
    )


def _lowered(tags: dict[str, str]) -> dict[str, str]:
    """Matroska writes its keys in capitals."""
    return {key.lower(): text for key, text in tags.items()}
