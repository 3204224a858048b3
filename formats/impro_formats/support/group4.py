"""CCITT Group 4, the fax coding for black and white, by libtiff."""

import io

import imagecodecs
import numpy as np
from PIL.TiffImagePlugin import STRIPBYTECOUNTS, STRIPOFFSETS, TiffImageFile

from impro import Array, Image, ImproError


def is_bilevel(image: Image) -> bool:
    if image.channels > 1 or not image.maxval:
        return False
    return bool(np.all((image.pixels == 0) | (image.pixels == image.maxval)))


def require_bilevel(image: Image) -> None:
    if not is_bilevel(image):
        raise ImproError("group4 holds only black and white: put `threshold` first")


def encode(ink: Array) -> bytes:
    """Encode rows in which any value but 0 is black."""
    bits = ink.astype(bool, copy=False)
    file = io.BytesIO(imagecodecs.tiff_encode(bits, compression="ccittfax4", rowsperstrip=len(ink)))
    tags = TiffImageFile(file).tag_v2
    file.seek(tags[STRIPOFFSETS][0])
    return file.read(tags[STRIPBYTECOUNTS][0])
