"""Turning a picture upright."""

import re

from impro import Array, Change, Image, Metadata, Resolution, Size, arrays, from_rows
from impro.tags import exif

_ORIENTATION = 274
# Orientation: whether to swap rows with columns, and then to mirror down and across.
_TURNS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


def settled(block: bytes | None, xmp: bytes | None) -> bytes | None:
    """An EXIF block that has XMP's orientation, if it had none of its own."""
    stated = xmp and re.search(rb"tiff:Orientation\s*(?:=\s*[\"']|>)\s*([2-8])", xmp)
    if not stated or _ORIENTATION in exif.parse(block):
        return block
    return exif.with_orientation(block, int(stated[1]))


def unstated(block: bytes | None) -> bytes | None:
    """An upright picture's EXIF block, without the tag that says so."""
    tags = exif.parse(block)
    return exif.serialized(tags, block) if tags.pop(_ORIENTATION, None) else block


def swaps_sides(block: bytes | None) -> bool:
    return exif.orientation(block) in (5, 6, 7, 8)


def turned_back(metadata: Metadata, block: bytes | None) -> Metadata:
    """An upright picture's metadata, for samples that lie as a file with this EXIF stored them."""
    if swaps_sides(block):
        metadata = metadata._replace(resolution=_swapped(metadata.resolution))
    if (turn := exif.orientation(block)) in _TURNS:
        metadata = metadata._replace(exif=exif.with_orientation(metadata.exif, turn))
    return metadata


def upright(image: Image, orientation: int | None = None) -> Image:
    """The picture as its orientation says it should be seen, with that tag reset."""
    metadata = image.metadata
    orientation = orientation or exif.orientation(metadata.exif)
    if orientation not in _TURNS:
        return image
    swaps, mirrors_down, mirrors_across = _TURNS[orientation]
    size, resolution = image.size, metadata.resolution
    if swaps:
        size, resolution = Size(size.height, size.width), _swapped(resolution)
    if extent := metadata.extent:  # its partly filled pixels may now lie at the top or the left
        left, top, width, height = (extent[n] for n in ((1, 0, 3, 2) if swaps else range(4)))
        left = size.width - width - left if mirrors_across else left
        top = size.height - height - top if mirrors_down else top
        extent = left, top, width, height

    def rows(top: int, bottom: int) -> Array:
        stored = image.rows(0, image.height)
        turned = arrays.turned(stored, swaps=swaps, down=mirrors_down, across=mirrors_across)
        return turned[top:bottom]

    like = image.with_metadata(
        exif=exif.with_orientation(metadata.exif, 1),
        resolution=resolution,
        extent=extent,
        changed=Change.ASTRAY,  # which is no edit, but sizes and regions count from another corner
        indices=metadata.indices and upright(metadata.indices, orientation),
    )
    return from_rows(like, size, rows, block=size.height)


def already_turned(metadata: Metadata) -> Metadata:
    """For a picture that its container has turned upright, whatever its tags still say."""
    is_stated = exif.orientation(metadata.exif) != 1 or b"tiff:Orientation" in (metadata.xmp or b"")
    if not is_stated:
        return metadata
    return metadata._replace(exif=exif.with_orientation(metadata.exif, 1), changed=Change.ASTRAY)


def _swapped(resolution: Resolution | None) -> Resolution | None:
    return resolution and resolution._replace(x=resolution.y, y=resolution.x)
