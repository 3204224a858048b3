"""From images to Netpbm files, always in the raw forms."""

import math
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from impro import Array, Image
from impro_netpbm.header import TUPLE_TYPES


def write(file: BinaryIO, images: Sequence[Image], *, kind: str) -> None:
    for image in images:
        form = _fitting_kind(image) if kind == "pnm" else kind
        header = _header(image, form)
        if texts := image.metadata.texts:
            comments = "".join(f"\n# {line}" for _, text in texts for line in text.splitlines())
            header = header[:2] + comments + header[2:]
        file.write(header.encode(errors="surrogateescape"))
        if form == "pfm":
            _write_upwards(file, image)
        else:
            for strip in image.strips():
                file.write(_raster(strip, form).data)


def _fitting_kind(image: Image) -> str:
    if image.channels == 3:
        return "ppm"
    return "pbm" if image.maxval == 1 else "pgm"


def _write_upwards(file: BinaryIO, image: Image) -> None:
    """Floats are stored from the bottom row up."""
    end = place = file.tell() + 4 * math.prod(image.shape)
    for strip in image.strips():
        raster = np.ascontiguousarray(strip.pixels[::-1], "<f4")
        place = file.seek(place - raster.nbytes)
        file.write(raster.data)
    file.seek(end)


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
    return np.ascontiguousarray(image.pixels, "u1" if _maxval(image) < 256 else ">u2")
