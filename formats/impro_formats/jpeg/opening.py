"""Opening a JPEG in Pillow, whose own size guard is global and would refuse 200 megapixels."""

import io
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

import PIL.Image
from PIL.JpegImagePlugin import JpegImageFile

from impro import ImproError
from impro_formats.jpeg.coding import Coding, read_coding


def open_jpeg(
    file: BinaryIO,
    coding: Coding | None,
    opener: Callable[[BinaryIO], JpegImageFile] = JpegImageFile,
) -> JpegImageFile:
    """Open the picture at the file's position, which has this coding. Nothing is decoded yet."""
    if coding is None or coding.width * coding.height <= (PIL.Image.MAX_IMAGE_PIXELS or 1 << 32):
        return opener(file)
    # Pillow gets a header that states one pixel, and then the true size, as a plugin gives it.
    stated = re.escape(struct.pack(">HH", coding.height, coding.width))
    size_field = re.compile(rb"(?<=\xff%c..\x08)%b" % (coding.process, stated), re.DOTALL)
    header = size_field.sub(b"\0\1\0\1", file.read(coding.start - file.tell()))
    picture = opener(io.BytesIO(header))
    picture.fp, picture._size = file, (coding.width, coding.height)
    whole = 0, 0, *picture.size
    picture.tile = [tile._replace(extents=tile.extents and whole) for tile in picture.tile]
    return picture


def open_jpeg_data(data: bytes | bytearray) -> JpegImageFile:
    coding = None
    with suppress(ImproError):  # Pillow says what is wrong
        coding = read_coding(io.BytesIO(data))
    return open_jpeg(io.BytesIO(data), coding)
