"""The pixel formats: how each code lays out a row."""

from typing import Any, NamedTuple

import numpy as np

from impro import Array, ImproError

ASCII, HIGH_BIT_FIRST, LOW_BIT_FIRST = 5, 30, 31
PLAIN_CODES = {
    "uint8": 0,
    "uint16": 33,
    "int8": 32,
    "int16": 1,
    "int32": 2,
    "uint32": 34,
    "float32": 3,
    "float64": 6,
    "complex64": 4,
    "complex128": 7,
}


class PixelFormat(NamedTuple):
    """``order`` spells interleaved colour, with Z for the pad byte, which is not alpha."""

    dtype: str = "uint8"
    order: str = ""
    bits: Any = None

    def row_bytes(self, columns: int) -> int:
        if self.bits:
            return (columns + 7) // 8
        return columns * np.dtype(self.dtype).itemsize * max(len(self.order), 1)

    def decode(self, data: bytes, columns: int, byte_order: str) -> Array:
        """Whole rows as rows x columns, or rows x columns x RGB."""
        stored = np.frombuffer(data, np.dtype(self.dtype).newbyteorder(byte_order))  # type: ignore[arg-type]
        if self.bits:
            rows = stored.reshape(-1, self.row_bytes(columns))
            return np.unpackbits(rows, axis=1, count=columns, bitorder=self.bits)
        if self.order:
            places = [self.order.index(color) for color in "RGB"]
            return np.take(stored.reshape(-1, columns, len(self.order)), places, axis=2)
        return stored.reshape(-1, columns)

    def encode(self, plane: Array) -> Array:
        """The stored form of some rows, little-endian."""
        if self.bits:
            return np.packbits(plane, axis=1, bitorder=self.bits)
        if self.order:
            stored = np.zeros((*plane.shape[:2], len(self.order)), np.uint8)
            stored[..., [self.order.index(color) for color in "RGB"]] = plane
            return stored
        return np.ascontiguousarray(plane, np.dtype(self.dtype).newbyteorder("little"))


_COLORS = {35: "RGB", 36: "RGBZ", 37: "ZRGB", 41: "BGR", 42: "BGRZ", 43: "ZBGR"}
FORMATS = {
    **{code: PixelFormat(dtype) for dtype, code in PLAIN_CODES.items()},
    **{code: PixelFormat(order=order) for code, order in _COLORS.items()},
    HIGH_BIT_FIRST: PixelFormat(bits="big"),
    LOW_BIT_FIRST: PixelFormat(bits="little"),
    106: PixelFormat(),  # stereo: left and right views in alternate frames
}

_NOT_RASTERS = {
    "quadtree": {10: "PFQUAD", 11: "PFQUAD1"},
    "histogram": {12: "PFHIST"},
    "spanning tree": {13: "PFSPAN"},
    "3-D vector drawing": {24: "PLOT3D"},
    "mixed-format frames": {40: "PFMIXED"},
    "pyramid": {50: "PFINTPYR", 51: "PFFLOATPYR"},
    "point list": {100: "PFPOLYLINE", 107: "PFRGPLINE", 108: "PFRGISPLINE"},
    "colour vectors": {101: "PFCOLVEC"},
    "training examples": {104: "PFTRAINING"},
    "survey data": {102: "PFUKOOA"},
    "world model": {105: "PFTOSPACE"},
    "chain code": {200: "PFCHAIN"},
    "look-up table": {300: "PFLUT"},
    "tree code": {400: "PFAHC", 401: "PFOCT", 402: "PFBT", 403: "PFAHC3", 404: "PFBQ"},
    "run-length code": {
        405: "PFRLE",
        500: "PFRLED",
        501: "PFRLEB",
        502: "PFRLEW",
        601: "PFGRLE",
        602: "PFSRLE",
    },
    "polar coordinates": {600: "PFPOLAR"},
    "special Fourier layout": {
        701: "PFVFFT3D",
        702: "PFVFFT2D",
        703: "PFDVFFT3D",
        704: "PFDVFFT2D",
        705: "PFVVFFT3D",
        706: "PFDVVFFT3D",
    },
}
REFUSED = {
    **{
        base + offset: f"Videometer's {method}-compressed planes"
        for offset, method in {128: "gzip", 256: "JPEG", 512: "PNG"}.items()
        for base in FORMATS
    },
    **{c: f"{name}, {what}" for what, codes in _NOT_RASTERS.items() for c, name in codes.items()},
}


def check_code(code: int) -> None:
    if code != ASCII and code not in FORMATS:
        what = REFUSED.get(code, "unknown")
        raise ImproError(f"HIPS pixel format {code} ({what}) is not a plain raster")
