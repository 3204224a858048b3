"""What a video file holds besides the frames of the track that is read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av

from impro import Block, Hint
from impro_formats.video import TEXT_NAMES

_TRACKS = {
    "video": "other video tracks",
    "audio": "sound",
    "subtitle": "subtitles",
    "attachment": "attachments",
}
_WITHIN_FRAMES = {"A53_CC": "captions", "SPHERICAL": "360° view", "STEREO3D": "3D view"}
# Tags that describe the coding, and so are written anew.
_TECHNICAL = re.compile(
    r"m(aj|in)or_\w+|compatible_brands|encoder|software|handler_name|vendor_id|alpha_mode|rotate"
    r"|(duration|bps|number_of_\w+|_statistics_\w+)(-\w+)?"
)
_LOSSLESS_H264_PROFILE = "High 4:4:4 Predictive"
_LOCATION = re.compile("location|gps")


@dataclass(frozen=True)
class Language(Hint):
    """That of a film's video track."""

    code: str | None = None


def is_cover(stream: Any) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def tags_of(holder: Any) -> dict[str, str]:
    """Those of a file or of a track. Matroska writes its keys in capitals."""
    return {key.lower(): text for key, text in holder.metadata.items()}


def decoder_options(stream: Any) -> dict[str, str]:
    """Those that `blocks` needs: the quantiser, of a coding that can be lossless by it."""
    coding = stream.codec_context
    may_be_lossless = coding.name == "vp9" or coding.profile == _LOSSLESS_H264_PROFILE
    return {"export_side_data": "venc_params"} if may_be_lossless else {}


def blocks(
    container: Any, stream: Any, first_frame: Any, has_hidden_frames: bool
) -> tuple[Block, ...]:
    names = dict.fromkeys(_content(container, stream, first_frame))
    found = [Block(name, is_content=True) for name in names]
    if _is_lossless(stream.codec_context, first_frame):
        found.append(Block.attachment("lossless coding"))
    if has_hidden_frames:
        found.append(Block.attachment("frames that an edit list hides"))
    keys = tags_of(container).keys() - TEXT_NAMES.values()
    keys |= tags_of(stream).keys() - {"creation_time", "language"}
    places = set(filter(_LOCATION.search, keys))
    if places:
        found.append(Block("GPS position", is_location=True))
    if not all(map(_TECHNICAL.fullmatch, keys - places)):
        found.append(Block("other tags"))
    return tuple(found)


def _is_lossless(coding: Any, first_frame: Any) -> bool:
    if coding.name == "hevc":  # x265 lists its options
        return b" lossless" in (coding.extradata or b"")
    told = first_frame.side_data.get("VIDEO_ENC_PARAMS")
    return bool(
        told.qp == 0 if told is not None else coding.codec.lossless and not coding.codec.lossy
    )


def _content(container: Any, stream: Any, first_frame: Any) -> Iterator[str]:
    for other in container.streams:
        if other.index != stream.index:
            yield "cover art" if is_cover(other) else _TRACKS.get(other.type, "data tracks")
    if container.chapters():
        yield "chapters"
    if stream.disposition & av.stream.Disposition.multilayer:
        yield "3D view"
    yield from (name for kind, name in _WITHIN_FRAMES.items() if kind in first_frame.side_data)
