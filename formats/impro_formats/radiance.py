"""Radiance's RGBE, as plain floats."""

import re
from typing import BinaryIO

import imagecodecs
import numpy as np

from impro import Image, ImproError, Metadata, ReadRequest, Size
from impro_formats.support import whole

_BEST_RATIO = 16


def read(file: BinaryIO, request: ReadRequest) -> list[Image]:
    data = file.read()
    stated = re.search(rb"\n-Y (\d+) \+X (\d+)\n", data)
    if not stated:
        raise ImproError("damaged, or not stored from the top left")
    height, width = map(int, stated.groups())
    request.check((height, width), least_bytes=height * width // _BEST_RATIO)
    like = whole.one_pixel(3, np.float32, Metadata())
    return [whole.deferred(like, Size(width, height), lambda: imagecodecs.rgbe_decode(data))]
