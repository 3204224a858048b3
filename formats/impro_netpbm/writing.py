"""From images to Netpbm files, always in the raw forms."""

from collections.abc import Sequence
from itertools import chain
from typing import BinaryIO

import numpy as np

from impro import Array, Image, Strips
from impro_netpbm.header import TUPLE_TYPES


def write(file: BinaryIO, images: Sequence[Image], *, kind: str) -> None:
    for image in images:
        write_strips(file, Strips(image.height, iter([image])), kind=kind)


def write_strips(file: BinaryIO, strips: Strips, *, kind: str) -> None:
    first = next(strips.blocks)
    if kind == "pnm":
        kind = "ppm" if first.channels == 3 else "pbm" if first.maxval == 1 else "pgm"
    file.write(_header(first, strips.height, kind).encode())
    for block in chain([first], strips.blocks):
        file.write(_raster(block, kind).data)


def _header(image: Image, height: int, kind: str) -> str:
    size = f"{image.width} {height}"
    if kind == "pbm":
        return f"P4\n{size}\n"
    if kind == "pfm":  # a negative scale means little-endian
        return f"P{'f' if image.channels == 1 else 'F'}\n{size}\n{-(image.maxval or 1.0)}\n"
    if kind != "pam":
        return f"P{5 if kind == 'pgm' else 6}\n{size}\n{_maxval(image)}\n"
    name = TUPLE_TYPES.get(image.layout)
    return (
        f"P7\nWIDTH {image.width}\nHEIGHT {height}\nDEPTH {image.channels}\n"
        f"MAXVAL {_maxval(image)}\n" + (f"TUPLTYPE {name}\n" if name else "") + "ENDHDR\n"
    )


def _maxval(image: Image) -> float:
    return image.maxval or np.iinfo(image.dtype).max


def _raster(image: Image, kind: str) -> Array:
    if kind == "pbm":
        return np.packbits(image.pixels == 0, axis=1)
    if kind == "pfm":
        return np.ascontiguousarray(image.pixels[::-1], "<f4")
    return np.ascontiguousarray(image.pixels, "u1" if _maxval(image) < 256 else ">u2")
