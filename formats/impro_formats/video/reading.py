"""A video's frames. Their times come from one pass over its packets, without decoding any."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO
from weakref import WeakValueDictionary

import av
import numpy as np

from impro import (
    Array,
    Chroma,
    ColorSpace,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Size,
)
from impro_formats.support import orientation, whole
from impro_formats.video import TEXT_NAMES, inventory
from impro_formats.video.decoder import Decoder, check_size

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
        has_hidden_frames: Whether it was trimmed without being coded again.
    """

    def __init__(self, file: BinaryIO, request: ReadRequest) -> None:
        self._open = partial(Decoder, file, request)
        self._decoder: Decoder | None = None
        self._is_counted = self.decoder.kind == "avi"  # whose packets do not say when they show
        self.stamps, self._keys = self._listed()
        self._frames: Iterator[Any] = iter(())
        self._index, self._frame = len(self.stamps), None

    @property
    def decoder(self) -> Decoder:
        self._decoder = self._decoder or self._open()
        return self._decoder

    def rest(self) -> None:
        """Let go of the decoder, until another frame is asked for."""
        self._frames, self._frame, self._decoder = iter(()), None, None

    def frame(self, index: int) -> Any:
        key = self._keys[max(bisect_right(self._keys, index) - 1, 0)]
        if not key - 1 <= self._index <= index or self._frame is None:
            stamp = self.stamps[key] if key else min(self.stamps[0], 0)
            self._frames, self._index, self._frame = self.decoder.frames_from(stamp), -1, None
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

    def _listed(self) -> tuple[list[int], list[int]]:
        """The frames' stamps, and the numbers of those that can be jumped to."""
        container, stream = self.decoder.container, self.decoder.stream
        stamps, keys, lengths = [], [], {}
        intact, end = 0, 0.0
        for packet in container.demux():
            stamp = packet.dts if self._is_counted else packet.pts
            if not packet.size or stamp is None:
                continue
            end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == stream.index:
                lengths[stamp] = packet.duration or 0
                if not packet.is_corrupt:
                    intact += 1
                if not packet.is_discard:
                    stamps.append(stamp)
                if packet.is_keyframe and not self._is_counted:
                    keys.append(stamp)
        stated = (container.duration or 0) / av.time_base
        if self._is_counted:
            stated = float(stream.frames * stream.time_base)
        slack = min(_SLACK_SECONDS, 0.1 * stated + 0.1)
        if not stamps or intact < len(stamps) or end < stated - slack:
            raise ImproError("truncated: the video data ends before the film does")
        stamps.sort()
        self.has_hidden_frames = intact > len(stamps)
        self.last_ticks = lengths[stamps[-1]]
        return stamps, sorted({0, *(max(bisect_right(stamps, key) - 1, 0) for key in keys)})


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    film = _Film(file, request)
    first, stamps, tick = film.frame(0), film.stamps, film.decoder.stream.time_base
    aspect, parts = film.decoder.stream.sample_aspect_ratio or 1, first.format.components
    size = Size(max(round(first.width * aspect), 1), first.height)  # in square pixels
    check_size(*size, request)
    is_deep = parts[0].bits > 8
    channels = 3 if first.format.has_palette else {1: 1, 2: 4, 3: 3, 4: 4}[len(parts)]
    metadata = _metadata(film, first, is_gray=channels == 1)
    like = whole.one_pixel(channels, np.uint16 if is_deep else np.uint8, metadata)
    turn = _ORIENTATIONS.get(round(first.rotation) % 360, 1)
    wanted: WeakValueDictionary[int, Any] = WeakValueDictionary()  # the frames whose images live
    latest = 0  # the frame whose image was made last

    def decoded(index: int) -> Array:
        frame = film.decoder.converter.reformat(
            film.frame(index), *size, _LAYOUTS[channels, is_deep]
        )
        later = range(index + 1, len(stamps))
        if latest == len(stamps) - 1 and not any(each in wanted for each in later):
            film.rest()  # its images may now wait among those of many other films
        return np.ascontiguousarray(frame.to_ndarray())

    def frame(index: int) -> Image:
        nonlocal latest
        latest, decode = index, partial(decoded, index)
        wanted[index] = decode
        ticks = stamps[index + 1] - stamps[index] if index + 1 < len(stamps) else film.last_ticks
        duration = float(1000 * tick * ticks) or None
        image = whole.deferred(like.with_metadata(duration=duration), size, decode)
        time = round(float(tick * (stamps[index] - stamps[0])), 6)
        return orientation.upright(image, turn).with_fields(time=time)

    return LazyFrames(len(stamps), frame)


def _metadata(film: _Film, first: Any, is_gray: bool) -> Metadata:
    decoder = film.decoder
    told = inventory.tags_of(decoder.container)
    return Metadata(
        texts=tuple((key, told[name]) for key, name in TEXT_NAMES.items() if name in told),
        color_space=ColorSpace.from_cicp(first.color_primaries, first.color_trc),
        blocks=inventory.blocks(decoder.container, decoder.stream, first, film.has_hidden_frames),
        is_lossy=True,
        chroma=None if is_gray else _chroma(first),
        hints=(inventory.Language(decoder.stream.language),),
    )


def _chroma(frame: Any) -> Chroma:
    """How finely colour is sampled."""
    part = frame.format.components[-1 if frame.format.has_palette else 1]
    if part.height < frame.height and part.width < frame.width:
        return "420"
    return "422" if part.width < frame.width else "444"
