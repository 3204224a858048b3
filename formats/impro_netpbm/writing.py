"""From images to Netpbm files, always in the raw forms."""

import io
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from impro import Array, Image
from impro_netpbm.header import TUPLE_TYPES


def write(file: BinaryIO, images: Sequence[Image], *, kind: str) -> None:
    for image in images:
        form = kind
        if kind == "pnm":
            form = "ppm" if image.channels == 3 else "pbm" if image.maxval == 1 else "pgm"
        start = file.tell() + file.write(_header(image, form).encode())
        rows_left = image.height
        for strip in image.strips():
            raster, rows_left = _raster(strip, form), rows_left - strip.height
            if form == "pfm":  # from the bottom up
                file.seek(start + rows_left * raster[0].nbytes)
            file.write(raster.data)
        if form == "pfm":
            file.seek(0, io.SEEK_END)


def _header(image: Image, kind: str) -> str:
    size = f"{image.width} {image.height}"
    if kind == "pbm":
        return f"P4\n{size}\n"
    if kind == "pfm":  # a negative scale means little-endian
        return f"P{'f' if image.channels == 1 else 'F'}\n{size}\n{-(image.maxval or 1.0)}\n"
    if kind != "pam":
        return f"P{5 if kind == 'pgm' else 6}\n{size}\n{_maxval(image)}\n"
    name = TUPLE_TYPES.get(image.layout)
    return (
        f"P7\nWIDTH {image.width}\nHEIGHT {image.height}\nDEPTH {image.channels}\n"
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
