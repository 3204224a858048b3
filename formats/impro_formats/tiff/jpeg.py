"""A strip or a tile of JPEG, decoded so that damage is refused."""

import re

import simplejpeg
from tifffile import PHOTOMETRIC, TiffPage

from impro import Array, ImproError

_START, _END = b"\xff\xd8", b"\xff\xd9"
_ADOBE = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0"  # and a byte that says whether it is YCbCr
_OUTPUTS = {1: "GRAY", 3: "RGB", 4: "CMYK"}  # CMYK stands for any four samples, unconverted
_DAMAGE = ("Corrupt JPEG data", "Premature end")
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
_HOLE = bytes(64)
_STRAY_BYTES = 32  # which some encoders leave after a scan


def decode_strictly(page: TiffPage, data: bytes, tables: bytes | None) -> Array | None:
    """Rows x columns x samples, or None for a JPEG that is sound but needs a lenient decoder."""
    samples = page.shaped[-1]
    if data.endswith(_HOLE) and not data.rstrip(b"\0").endswith(_END):
        raise ImproError("the JPEG data is damaged or truncated: it ends in zeros")
    if page.bitspersample != 8 or samples not in _OUTPUTS:
        return None
    # TIFF's tags tell the colours. A JPEG that is left to itself would be taken for YCbCr.
    colors = _ADOBE + bytes([samples == 3 and page.photometric == PHOTOMETRIC.YCBCR])
    shared = (tables or b"").removeprefix(_START).rstrip(b"\0").removesuffix(_END)
    own = ((page.jpegheader or b"") + data).removeprefix(_START)
    whole = b"".join([_START, colors, shared, own, _END])
    try:
        return simplejpeg.decode_jpeg(whole, _OUTPUTS[samples], strict=True)  # type: ignore[no-any-return]
    except ValueError as error:
        if str(error).startswith(_DAMAGE) and not _tells_of_padding(str(error), whole):
            raise ImproError("the JPEG data is damaged: its codes do not add up") from None
        return None


def _tells_of_padding(message: str, data: bytes) -> bool:
    left_over = _LEFT_OVER.search(message)
    if not left_over:
        return False
    count, marker = int(left_over[1]), bytes.fromhex(f"ff{left_over[2]}")
    return bytes(count) + marker in data or (count <= _STRAY_BYTES and _HOLE not in data)
