"""EXIF: turning a picture upright, and leaving out what an edit makes untrue or private."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import PIL.Image
from PIL.ExifTags import IFD, Base

from impro import Array, Image, Size, from_rows, note

PREFIX = b"Exif\0\0"

# Pillow warns about odd tags in pictures that it reads perfectly well.
warnings.filterwarnings("ignore", module=r"PIL\.")

# Orientation: whether to swap rows with columns, and then the step along rows and along columns.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
# Sizes, and blocks that may hide another preview or position.
_STALE = (
    Base.ImageWidth,
    Base.ImageLength,
    Base.XResolution,
    Base.YResolution,
    Base.ResolutionUnit,
    Base.JpegIFOffset,
    Base.JpegIFByteCount,
    Base.XMLPacket,
    Base.ImageResources,
)
_STALE_DETAILS = (Base.ExifImageWidth, Base.ExifImageHeight, Base.MakerNote, Base.SubjectLocation)


def parse(block: bytes | None) -> PIL.Image.Exif:
    """The tags of an EXIF block; none if it is damaged, which does not spoil the picture."""
    tags = PIL.Image.Exif()
    try:
        tags.load(block or b"")
        dict(tags)
    except Exception:
        return PIL.Image.Exif()
    return tags


def swaps_sides(block: bytes | None) -> bool:
    return _TURNS.get(parse(block).get(Base.Orientation, 1), (False,))[0]


def upright(image: Image, orientation: int | None = None) -> Image:
    """The picture as its orientation says it should be seen, with that tag reset."""
    block = image.metadata.exif
    tags = parse(block)
    orientation = orientation or tags.get(Base.Orientation, 1)
    if tags.get(Base.Orientation, 1) != 1:
        tags[Base.Orientation] = 1
        block = _serialized(tags)
    if orientation not in _TURNS:
        return image.with_metadata(exif=block)
    swaps, down, across = _TURNS[orientation]
    size, resolution = image.size, image.metadata.resolution
    if swaps:
        size = Size(size.height, size.width)
        resolution = resolution and resolution._replace(x=resolution.y, y=resolution.x)

    def rows(top: int, bottom: int) -> Array:
        stored = image.rows(0, image.height)
        return (np.swapaxes(stored, 0, 1) if swaps else stored)[::down, ::across][top:bottom]

    like = image.with_metadata(exif=block, resolution=resolution)
    return from_rows(like, size, rows, block=size.height)


def to_write(image: Image, keep_location: bool) -> bytes | None:
    """The EXIF block for a file. Serialising it anew leaves the preview behind."""
    if not image.metadata.exif or not image.metadata.edited:
        return image.metadata.exif
    tags = parse(image.metadata.exif)
    if IFD.GPSInfo in tags and not keep_location:
        del tags[IFD.GPSInfo]
        note("the GPS position was left out; `write --keep-location` keeps it")
    for tag in _STALE:
        tags.pop(tag, None)
    return _serialized(tags, without=_STALE_DETAILS) if tags else None


def verbatim(tags: Mapping[int, Any]) -> dict[int, Any]:
    """Text as its original bytes: Pillow reads it as Latin-1, but would write it as ASCII."""
    return {
        tag: value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value
        for tag, value in tags.items()
    }


def _serialized(tags: PIL.Image.Exif, without: tuple[int, ...] = ()) -> bytes | None:
    try:
        for directory in (tags.get_ifd(tag) for tag in (IFD.Exif, IFD.GPSInfo) if tag in tags):
            directory.update(verbatim(directory))
            for tag in without:
                directory.pop(tag, None)
        tags.update(verbatim(tags))
        return tags.tobytes().removeprefix(PREFIX)
    except Exception:
        note("the EXIF data is damaged, and was dropped")
        return None
