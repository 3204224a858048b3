"""Telling whether a run of zeros in a JPEG is a flat area, or a hole that a disk or a copy left.

libjpeg notices that the codes no longer add up, but only warns. Of the libraries that wrap it,
libtiff alone passes its warnings on. So a suspect JPEG is decoded as the one strip of a TIFF.
"""

import io
import re
from contextlib import suppress

import imagecodecs
import numpy as np
import tifffile
from PIL.JpegImagePlugin import JpegImageFile

from impro import Array, ImproError
from impro_formats.jpeg import segments
from impro_formats.support import logs

_PHOTOMETRICS = {"L": "minisblack", "RGB": "ycbcr", "CMYK": "separated"}
_DAMAGE = ("Corrupt JPEG data", "Inconsistent progression")
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
_STRAY_BYTES = 32  # which some cameras leave after a scan


def checked(data: bytes) -> Array | None:
    """Refuse a damaged JPEG. Give a sound one's samples, if they need no second decoding."""
    data = segments.bare(data)
    header = JpegImageFile(io.BytesIO(data))
    samples = None
    # TIFF does not allow every kind of JPEG, so an error here proves nothing.
    with logs.captured() as warnings, suppress(ValueError, RuntimeError):
        samples = np.asarray(imagecodecs.tiff_decode(_as_tiff(data, header), verbose=1))
    faults = [warning for warning in warnings if warning.startswith(_DAMAGE)]
    if not all(_is_padding(fault, data) for fault in faults):
        raise ImproError("the JPEG data is damaged or truncated: its codes do not add up")
    is_ycbcr = header.mode == "RGB" and "jfif" in header.info
    return samples if not faults and (is_ycbcr or header.mode == "L") else None


def _as_tiff(data: bytes, header: JpegImageFile) -> bytes:
    _, across, down, _ = header.layer[0]
    shape = (header.height, header.width, len(header.layer))
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        iter([data]),
        shape=shape[:2] if header.mode == "L" else shape,
        dtype=np.uint8,
        compression="jpeg",
        photometric=_PHOTOMETRICS[header.mode],
        subsampling=(across, down) if header.mode == "RGB" else None,
        rowsperstrip=header.height,
        metadata=None,
    )
    return file.getvalue()


def _is_padding(warning: str, data: bytes) -> bool:
    """Whether it tells only of bytes that an encoder put after a complete scan."""
    left_over = _LEFT_OVER.search(warning)
    if not left_over:
        return False
    count, marker = int(left_over[1]), bytes.fromhex(f"ff{left_over[2]}")
    return count <= _STRAY_BYTES or bytes(count) + marker in data
