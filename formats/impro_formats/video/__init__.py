"""Video, by FFmpeg through PyAV."""

from dataclasses import replace

from impro import Codec, Holds
from impro_formats.support import entries, options

_STILLS = ("jpeg", *entries.LOSSLESS)
_LEAST_QUALITY = {"mp4": 50, "webm": 20}
_MP4 = rb"....ftyp(?:iso|mp4|M4V|avc|3g|dash|XAVC|MSNV)"


def _make_codec(name: str, ends: str, text: str, start: bytes, is_written: bool = False) -> Codec:
    codec = entries.make_read_only(name, ends, text, start, ("mp4", *_STILLS), folder="video")
    codec = replace(codec, is_still=False)
    if not is_written:
        return codec
    return replace(
        codec,
        write=entries.import_later("video.writing", f"write_{name}"),
        holds=Holds(
            ("gray", "rgb"),
            ("uint8", "uint16"),
            metadata=("cicp", "duration", "texts"),
            lossy=True,
            longest_side=16384,
            only_sequences=True,
        ),
        joins=entries.has_one_size,
        fallbacks=_STILLS,
        write_options=(options.QUALITY, options.FPS),
        least_quality=_LEAST_QUALITY[name],
        carries=entries.import_later("video.timing", "list_carried"),
        copies=entries.always,
        copy_without_private=entries.import_later("video.remuxing", "copy_without_private"),
    )


_CODECS = (
    _make_codec("mov", "mov 3gp 3g2", "QuickTime video", rb"....(?:ftypqt  |moov|wide|mdat)"),
    _make_codec("mp4", "mp4 m4v", "MP4 video", _MP4, is_written=True),
    _make_codec("webm", "webm", "WebM video", rb"\x1a\x45\xdf\xa3.{0,48}webm", is_written=True),
    _make_codec("mkv", "mkv", "Matroska video", rb"\x1a\x45\xdf\xa3"),
    _make_codec("avi", "avi", "AVI video", rb"RIFF....AVI "),
)
CODECS = [entries.with_extra("video", "av", codec) for codec in _CODECS]
