"""A film's packets in a new container, without what may tell where it was made."""

import io
import shutil
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import av

from impro import Image, ImproError, ReadRequest
from impro.tags import dates
from impro_formats.video import inventory, reading
from impro_formats.video.dates import make_tags

# The attachments that hide no part of the picture.
_HARMLESS = ("lossless coding", "Dolby Vision data", "HDR10+ data")
_WRITTEN_ANEW = ("major_brand", "minor_version", "compatible_brands", "encoder")


def copy_without_private(
    file: BinaryIO, source: BinaryIO, images: Sequence[Image], keep_location: bool
) -> list[str] | None:
    """Remux, and read the result to see that it shows the same and has nothing private left."""
    first = images[0]
    blocks = first.metadata.blocks
    if any(block.is_attachment and block.name not in _HARMLESS for block in blocks):
        return None
    if keep_location:
        shutil.copyfileobj(source, file)
        return []
    try:
        date = dict(first.metadata.texts).get(dates.TEXT)
        left_out = _remux(file, source, str(first.origin.format), date)
        frames = reading.read(file, ReadRequest(first.origin.file, file.seek(0, io.SEEK_END)))
        new = frames[0]
    except (av.FFmpegError, ImproError, ValueError):
        return None
    remaining = [block.name for block in new.metadata.blocks]
    before = len(images), first.size, first.metadata.color_space, first.metadata.changed
    after = len(frames), new.size, new.metadata.color_space, new.metadata.changed
    if after != before or any(block.is_private for block in new.metadata.blocks):
        return None
    assert first.stored
    stored = first.stored.metadata.blocks
    return [b.name for b in stored if b.is_private or b.name not in remaining] + left_out


def _remux(file: BinaryIO, source: BinaryIO, kind: str, date: str | None) -> list[str]:
    """Copy the packets, and name the harmless things that the new container does not take."""
    with _open(source, kind) as old:
        located = _find_located_streams(old)
    # Dolby Vision's record counts as unofficial.
    options = {"fflags": "+bitexact", "strict": "unofficial"}
    with _open(source, kind) as old:
        # Its local time may rest on its name, or on the data that is left out.
        dated = make_tags(date, inventory.get_tags(old)) if date else {}
        tags = dated | _without_positions(old.metadata)
        if kind == "mp4" and any("." in key for key in tags):  # a phone's, as com.android.version
            options["movflags"] = "use_metadata_tags"
        with av.open(file, "w", kind, container_options=options) as new:
            new.metadata.update(tags)
            chapters = [c | {"metadata": _without_positions(c["metadata"])} for c in old.chapters()]
            new.set_chapters(chapters)
            # A timecode and chapters get new data tracks from the muxer.
            media = (track for track in old.streams if track.type in ("video", "audio", "subtitle"))
            wanted = [track for track in media if track.index not in located]
            copies = {track.index: copy for track in wanted if (copy := _add_stream(new, track))}
            for packet in old.demux():
                if packet.size and packet.stream_index in copies and not _is_cut_off(packet):
                    packet.stream = copies[packet.stream_index]
                    new.mux(packet)
    return ["tracks of an unknown coding"] if len(copies) < len(wanted) else []


def _is_cut_off(packet: Any) -> bool:
    """Whether a packet is audio after the end of an edit list, which the new file would play."""
    return bool(packet.is_discard and packet.stream.type == "audio" and (packet.pts or 0) > 0)


def _open(source: BinaryIO, kind: str) -> Any:
    source.seek(0)
    return av.open(source, "r", kind, metadata_errors="replace")


def _find_located_streams(container: Any) -> set[int]:
    """The indices of the streams whose packets may tell a position."""
    located: set[int] = set()
    for packet in container.demux():
        if packet.size and packet.stream_index not in located and inventory.tells_position(packet):
            if packet.stream.type == "video" and not inventory.is_cover(packet.stream):
                raise ImproError("its frames may hold a position")
            located.add(packet.stream_index)
    return located


def _add_stream(container: Any, old: Any) -> Any:
    """Add a stream like an old one. None if FFmpeg cannot put its codec into such a file."""
    try:
        new = container.add_stream_from_template(old, opaque=True)
    except ValueError:
        return None
    new.metadata.update(_without_positions(old.metadata))
    new.disposition = old.disposition
    if old.type == "video" and old.sample_aspect_ratio:  # only the container may state it
        new.codec_context.sample_aspect_ratio = old.sample_aspect_ratio
    if old.codec_context.name == "hevc":  # Apple's players take only hvc1
        new.codec_context.codec_tag = old.codec_context.codec_tag
    return new


def _without_positions(tags: Mapping[str, str]) -> dict[str, str]:
    return {
        key: text
        for key, text in tags.items()
        if key.lower() not in _WRITTEN_ANEW and not inventory.is_position(key, text)
    }
