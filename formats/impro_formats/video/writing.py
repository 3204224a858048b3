"""From frames to MP4 (H.264) or WebM (VP9), as any player shows them: 8 bits, BT.709."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any, BinaryIO

import av
import numpy as np

from impro import Array, Image, note, threads
from impro_formats.video import TEXT_NAMES
from impro_formats.video.inventory import Language

_DEFAULT_QUALITY, _DEFAULT_MILLISECONDS = 75, 40
_BT709, _SRGB_CURVE, _TELEVISION_RANGE = 1, 13, 1
_JITTER_MILLISECONDS = 1.01  # WebM counts whole ones
# Each format's encoder, its rate factor at quality 0 and at 100, and its other options.
_ENCODERS = {
    "mp4": ("libx264", (51, 10), {"preset": "fast"}),
    "webm": ("libvpx-vp9", (63, 16), {"b": "0", "cpu-used": "4", "row-mt": "1"}),
}


def _write(
    kind: str, file: BinaryIO, images: Sequence[Image], *, quality: int | None, fps: float | None
) -> None:
    encoder, factors, options = _ENCODERS[kind]
    factor = round(np.interp(quality or _DEFAULT_QUALITY, (0, 100), factors))
    rate, tick, lengths = _timing(images, fps)
    # Not every player shows finer chroma than 4:2:0, so only a film in its own format keeps that.
    chroma = (images[0].origin.format == kind and images[0].metadata.chroma) or "420"
    odd = [side % 2 if kind == "mp4" and chroma != "444" else 0 for side in images[0].size]
    if any(odd):
        note("written as mp4: the last row or column repeated, because its sides must be even")
    with av.open(file, "w", format=kind) as container:
        for key, text in images[0].metadata.texts:
            container.metadata[TEXT_NAMES.get(key, key)] = text
        stream: Any = container.add_stream(encoder, rate, {"crf": str(factor), **options})
        stream.width, stream.height = images[0].width + odd[0], images[0].height + odd[1]
        if language := images[0].metadata.hint(Language).code:
            stream.metadata["language"] = language
        coder = stream.codec_context
        stream.pix_fmt, coder.time_base, coder.thread_count = f"yuv{chroma}p", tick, threads()
        coder.thread_type = "AUTO"
        coder.colorspace = coder.color_primaries = _BT709
        coder.color_trc, coder.color_range = _SRGB_CURVE, _TELEVISION_RANGE
        converter = av.video.reformatter.VideoReformatter()
        starts = np.cumsum([0, *lengths]).tolist()
        shown = dict(zip(starts, lengths, strict=False))

        def put(frame: Any) -> None:
            for packet in stream.encode(frame):
                packet.duration = shown.get(packet.pts, 1)
                container.mux(packet)

        for start, image in zip(starts, images, strict=False):
            frame = av.VideoFrame.from_ndarray(_padded_rgb(image, *odd), "rgb24")
            frame = converter.reformat(
                frame, format=stream.pix_fmt, dst_colorspace=_BT709, dst_color_range="MPEG"
            )
            frame.pts, frame.time_base = start, tick
            put(frame)
        put(None)


def _padded_rgb(image: Image, columns: int, rows: int) -> Array:
    pixels = np.atleast_3d(image.rows(0, image.height))
    if columns or rows:
        pixels = np.pad(pixels, [(0, rows), (0, columns), (0, 0)], "edge")
    return pixels if image.colors > 1 else pixels.repeat(3, 2)


def _timing(images: Sequence[Image], fps: float | None) -> tuple[Fraction, Fraction, list[int]]:
    """The frames a second, the seconds of a tick, and each frame's ticks."""
    durations = np.array([image.metadata.duration or _DEFAULT_MILLISECONDS for image in images])
    rate = Fraction(fps or 1000 / durations.mean()).limit_denominator(1001)
    if fps or np.ptp(durations) <= _JITTER_MILLISECONDS:
        return rate, 1 / rate, [1] * len(images)
    ends = np.maximum(durations, 1).cumsum().round().astype(int)
    return rate, Fraction(1, 1000), np.diff(ends, prepend=0).tolist()


write_mp4, write_webm = partial(_write, "mp4"), partial(_write, "webm")
