"""The EXIF and GPS directories of a TIFF file, which tifffile reads but will not write."""

import io
import struct
from typing import Any, BinaryIO

import PIL.Image
import tifffile
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from impro import note
from impro_imageio import exif
from impro_imageio.tiff import EXIF_DIRECTORIES, EXIF_TEXT_TAGS


def read_exif(file: BinaryIO, page: tifffile.TiffPage) -> bytes | None:
    """A page's camera tags as an EXIF block, without those that describe TIFF's own layout."""
    tags, block = PIL.Image.Exif(), PIL.Image.Exif()
    tags.endian, tags.bigtiff = page.parent.byteorder, page.parent.is_bigtiff
    try:
        tags.load_from_fp(file, page.offset)
        block.update(exif.verbatim({tag: tags[tag] for tag in EXIF_TEXT_TAGS if tag in tags}))
        block.update({tag: _directory(tags, tag) for tag in EXIF_DIRECTORIES if tag in tags})
        return block.tobytes().removeprefix(exif.PREFIX)
    except Exception:
        note("the EXIF data is damaged, and was dropped")
        return None


def reserved_tags(block: bytes) -> list[tuple[Any, ...]]:
    """Extra tags for tifffile. A directory gets a stand-in, whose code is one below its own."""
    tags = exif.parse(block)
    if str(tags.get(Base.ImageDescription, "")).strip(" \0"):
        note("written as tiff: the EXIF image description dropped")
    texts = [(t, "s", 0, str(tags[t]).encode("latin-1"), True) for t in EXIF_TEXT_TAGS if t in tags]
    return [*texts, *((tag - 1, "I", 1, 0, True) for tag in EXIF_DIRECTORIES if tag in tags)]


def append_directories(file: BinaryIO, block: bytes) -> None:
    """Add the directories to a finished little-endian file, and point the stand-ins at them."""
    tags = exif.parse(block)
    file.seek(0)
    with tifffile.TiffFile(file, name="output.tif") as tiff:
        places = {tag.code + 1: tag.offset for tag in tiff.pages.first.tags}
    for tag in (tag for tag in EXIF_DIRECTORIES if tag in tags):
        file.write(b"\0" * (file.seek(0, io.SEEK_END) % 2))
        directory, start = ImageFileDirectory_v2(group=tag), file.tell()
        directory.update(_directory(tags, tag))
        file.write(directory.tobytes(start))
        file.seek(places[tag])
        file.write(struct.pack("<HHII", tag, tifffile.DATATYPE.LONG, 1, start))


def _directory(tags: PIL.Image.Exif, tag: int) -> dict[int, Any]:
    return exif.verbatim({k: value for k, value in tags.get_ifd(tag).items() if k != IFD.Interop})
