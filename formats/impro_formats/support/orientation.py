"""Turning a picture upright."""

import re

from impro import Array, Change, Image, Metadata, Size, arrays, from_rows
from impro.tags import exif

_ORIENTATION = 274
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
    return _TURNS.get(exif.orientation(block), (False,))[0]


def turned_back(metadata: Metadata, block: bytes | None) -> Metadata:
    """An upright picture's metadata, for samples that lie as a file with this EXIF stored them."""
    if (resolution := metadata.resolution) and swaps_sides(block):
        metadata = metadata._replace(resolution=resolution._replace(x=resolution.y, y=resolution.x))
    if (turn := exif.orientation(block)) in _TURNS:
        metadata = metadata._replace(exif=exif.with_orientation(metadata.exif, turn))
    return metadata


def upright(image: Image, orientation: int | None = None) -> Image:
    """The picture as its orientation says it should be seen, with that tag reset."""
    metadata = image.metadata
    orientation = orientation or exif.orientation(metadata.exif)
    if orientation not in _TURNS:
        return image
    swaps, down, across = _TURNS[orientation]
    size, resolution = image.size, metadata.resolution
    if swaps:
        size = Size(size.height, size.width)
        resolution = resolution and resolution._replace(x=resolution.y, y=resolution.x)

    if extent := metadata.extent:  # its partly filled pixels may now lie at the top or the left
        width, height = extent[:1:-1] if swaps else extent[2:]
        left, top = (size.width - width) * (across < 0), (size.height - height) * (down < 0)
        extent = left, top, width, height

    def rows(top: int, bottom: int) -> Array:
        stored = image.rows(0, image.height)
        return arrays.turned(stored, swaps=swaps, down=down < 0, across=across < 0)[top:bottom]

    like = image.with_metadata(
        exif=exif.with_orientation(metadata.exif, 1),
        resolution=resolution,
        extent=extent,
        changed=Change.ASTRAY,  # which is no edit, but sizes and regions count from another corner
        indices=metadata.indices and upright(metadata.indices, orientation),
    )
    return from_rows(like, size, rows, block=size.height)
