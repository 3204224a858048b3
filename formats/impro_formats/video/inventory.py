"""What a video file holds besides the frames of the track that is read."""

import re
import struct
from collections.abc import Iterator
from itertools import chain
from typing import Any

import av

from impro import Block
from impro.tags.xmp import POSITION_IN_TEXT
from impro_formats.support import light_levels
from impro_formats.support.light_levels import PER_CHROMATICITY, PER_NIT, Content, Display
from impro_formats.video.container import ContainerInfo
from impro_formats.video.dates import is_date
from impro_formats.video.hints import POSITION, SOUND, TEXT_NAMES, UNKNOWN_SOUND
from impro_formats.video.zones import ISO_6709_KEYS

_TRACKS = {
    "video": "other video tracks",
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
_HDR_STEERING = {"DOVI_RPU_BUFFER": "Dolby Vision data", "DYNAMIC_HDR_PLUS": "HDR10+ data"}
_LOCATION_KEY = re.compile("location|gps|latitude|longitude|coordinates|xyz")
_POSITION_IN_DATA = re.compile(rb"GPS|[Ee][Xx][Ii][Ff]")  # a drone's subtitles, or a cover's EXIF
_CAMCORDER_DATA = b"\x20\x0c\x9a\x66MDPM"  # AVCHD's, within the frames; it has room for a position
_EXIF_OR_NMEA = re.compile(rb"Exif\0\0|\$G[NP](RMC|GGA)")  # some cameras put it before each frame
_SEARCHED_BYTES, _FRAME_HEADER_BYTES = 1 << 17, 1024


def is_cover(stream: Any) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def get_tags(holder: Any) -> dict[str, str]:
    """A file's or a track's tags, with keys in lower case. Matroska writes them in capitals."""
    return {key.lower(): text for key, text in holder.metadata.items()}


def list_sound(container: Any) -> list[Any]:
    """The sound tracks that FFmpeg has a decoder for."""
    return [stream for stream in container.streams if _name_track(stream) == SOUND]


def choose_options(stream: Any) -> dict[str, str]:
    """Have a codec that may be lossless report its quantiser, which `list_blocks` looks at."""
    context = stream.codec_context
    may_be_lossless = context.name == "vp9" or context.profile == _LOSSLESS_H264_PROFILE
    return {"export_side_data": "venc_params"} if may_be_lossless else {}


def tells_position(packet: Any) -> bool:
    """Whether a subtitle, or the first packet of another track, may say where the film was made.

    Cameras log positions in data tracks of many private kinds, so all but a timecode may.
    """
    stream = packet.stream
    if stream.type == "subtitle" or is_cover(stream):
        return _mentions_position(bytes(packet))
    if stream.type == "video":
        start = bytes(memoryview(packet)[:_SEARCHED_BYTES])
        header = start[:_FRAME_HEADER_BYTES]
        is_noted = _EXIF_OR_NMEA.search(header) or POSITION_IN_TEXT.search(header.decode("latin-1"))
        return bool(is_noted) or _CAMCORDER_DATA in start
    is_timecode = "timecode" in get_tags(stream) and packet.size == 4
    return stream.type != "audio" and not is_timecode


def list_blocks(
    stream: Any, side_data: Any, info: ContainerInfo, located_streams: set[int]
) -> list[Block]:
    """What the file of a stream holds. The side data is that of its first frame."""
    container = stream.container
    content = _list_content(stream, side_data, located_streams)
    found = [Block(name, is_content=True, is_private=content[name]) for name in content]
    if stream.index in located_streams:
        found.append(Block("camcorder's data", is_private=True))
    if _is_lossless(stream.codec_context, side_data):
        found.append(Block.attachment("lossless coding"))
    found += (Block.attachment(name) for kind, name in _HDR_STEERING.items() if kind in side_data)
    found += light_levels.make_blocks(_read_light_levels(side_data))
    tags = [tag for tag in get_tags(container).items() if not _is_carried(*tag)]
    tags += _list_track_tags(stream)
    if info.xmp:
        tags.append(("xmp", info.xmp.decode(errors="replace")))
    others = [get_tags(other).items() for other in container.streams if other.index != stream.index]
    others += (chapter["metadata"].items() for chapter in container.chapters())
    if any(is_position(*tag) for tag in chain(tags, *others)):
        stated = next((text for key, text in tags if key in ISO_6709_KEYS), None)
        formats = ("mp4", "webm") if stated else ()
        found.append(Block(POSITION, stated, formats, is_location=True, is_private=True))
    tags += (tag for track in list_sound(container) for tag in _list_track_tags(track))
    if not all(_TECHNICAL.fullmatch(key) or _LOCATION_KEY.search(key) for key, _ in tags):
        found.append(Block("other tags"))
    return [*found, *info.blocks]


def _is_carried(key: str, text: str) -> bool:
    return key in TEXT_NAMES.values() or is_date(key, text)


def _list_track_tags(stream: Any) -> list[tuple[str, str]]:
    """The tags that a track loses in a new film."""
    return [tag for tag in get_tags(stream).items() if tag[0] not in ("creation_time", "language")]


def _read_light_levels(side_data: Any) -> Iterator[Display | Content]:
    """Unpack FFmpeg's AVMasteringDisplayMetadata and AVContentLightMetadata."""
    if stated := side_data.get("MASTERING_DISPLAY_METADATA"):
        *terms, has_points, has_range = struct.unpack_from("22i", stated)
        fractions = zip(terms[::2], terms[1::2], strict=True)
        *points, darkest, brightest = (max(above / (below or 1), 0) for above, below in fractions)
        yield Display(
            *(round(min(point, 1) * PER_CHROMATICITY) * has_points for point in points),
            *(round(min(nits, 0xFFFF) * PER_NIT) * has_range for nits in (brightest, darkest)),
        )
    if stated := side_data.get("CONTENT_LIGHT_LEVEL"):
        yield Content(*(min(nits, 0xFFFF) * PER_NIT for nits in struct.unpack_from("2I", stated)))


def is_position(key: str, text: str) -> bool:
    return bool(_LOCATION_KEY.search(key.lower()) or POSITION_IN_TEXT.search(text))


def _mentions_position(data: bytes) -> bool:
    start = data[:_SEARCHED_BYTES]
    return bool(_POSITION_IN_DATA.search(start) or POSITION_IN_TEXT.search(start.decode("latin-1")))


def _is_lossless(context: Any, side_data: Any) -> bool:
    if context.name == "hevc":  # x265 lists its options
        return b" lossless" in (context.extradata or b"")
    if (parameters := side_data.get("VIDEO_ENC_PARAMS")) is not None:
        return bool(parameters.qp == 0)
    return bool(context.codec.lossless and not context.codec.lossy)


def _name_track(stream: Any) -> str:
    if stream.type == "audio":
        return SOUND if stream.codec_context else UNKNOWN_SOUND
    return "cover art" if is_cover(stream) else _TRACKS.get(stream.type, "data tracks")


def _list_content(stream: Any, side_data: Any, located_streams: set[int]) -> dict[str, bool]:
    """The name of each piece of content, and whether it may tell a position."""
    found: dict[str, bool] = {}
    for other in stream.container.streams:
        if other.index != stream.index:
            name = _name_track(other)
            is_located = other.type == "attachment" and _mentions_position(other.data)
            found[name] = found.get(name) or is_located or other.index in located_streams
    if stream.container.chapters():
        found["chapters"] = False
    if stream.disposition & av.stream.Disposition.multilayer:
        found["3D view"] = False
    return found | {name: False for kind, name in _WITHIN_FRAMES.items() if kind in side_data}
