"""Truncation and damage in raw files. Several of LibRaw's decoders read on past the end."""

import io
import struct
from collections.abc import Sequence

import numpy as np
import rawpy
import simplejpeg
from PIL.ExifTags import Base

from impro import ImproError
from impro_formats.raw import directories
from impro_formats.raw.directories import Directory
from impro_formats.support import boxes

_TRUNCATED = "truncated: the raw data ends before the picture does"
_FUJI, _PANASONIC, _CR3 = b"FUJIFILM", b"IIU\0", b"ftypcrx"
_JPEG, _LOSSY_JPEG = 7, 34892
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_ZEROED = bytes(256)
_PROBE = b"\x5a" * (1 << 16)  # more than the decoder reads at once


def check_container(data: bytes, found: Sequence[Directory]) -> None:
    """Refuse a file that is shorter than it says, or a DNG with a damaged JPEG tile."""
    if data.startswith(_FUJI):
        is_short = len(data) < 108 or sum(struct.unpack_from(">II", data, 100)) > len(data)
    elif data.startswith(_CR3, 4):
        is_short = not any(kind == b"mdat" for kind, _ in boxes.boxes(data))
    else:
        stops = (stop for directory in found for _, stop in directories.segments(directory))
        is_short = max(stops, default=0) > len(data)
    if is_short:
        raise ImproError(_TRUNCATED)
    if found and Base.DNGVersion in found[0]:
        for directory in found:
            if directory.get(Base.Compression) in (_JPEG, _LOSSY_JPEG):
                _check_jpeg_segments(data, directory)


def check_decoding(data: bytes, raw: rawpy.RawPy) -> None:
    """Panasonic states no length. Refuse a file if bytes after its end would change the picture."""
    if not data.startswith(_PANASONIC):
        return
    samples = raw.raw_image_visible
    try:
        with rawpy.imread(io.BytesIO(data + _PROBE)) as longer:
            is_whole = np.array_equal(samples, longer.raw_image_visible)
    except rawpy.LibRawDataError:
        is_whole = False
    except rawpy.LibRawError:  # the oldest are known by their length, which was thus right
        is_whole = True
    if not is_whole:
        raise ImproError(_TRUNCATED)


def _check_jpeg_segments(data: bytes, directory: Directory) -> None:
    for start, stop in directories.segments(directory):
        ends_blank = data.endswith(_ZEROED, start, stop) and data.rfind(_JPEG_END, start, stop) < 0
        if ends_blank or not data.startswith(_JPEG_START, start, stop):
            raise ImproError("damaged: a part of the raw data is no JPEG")
        if directory[Base.Compression] == _LOSSY_JPEG:  # LibRaw passes over libjpeg's warnings
            try:
                simplejpeg.decode_jpeg(data[start:stop], "GRAY", min_factor=8, min_width=1)
            except ValueError as error:
                raise ImproError(f"damaged: {error}") from error
