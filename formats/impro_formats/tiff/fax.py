"""Strips in the codings of fax machines. Told their height, the decoder would make up rows."""

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, TiffPage

from impro import Array, Size
from impro_formats.support import claims

CODINGS = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)
_T4_OPTIONS = 292
_USUAL_PIXELS_PER_BYTE = 500
_LOST_ROWS = 0.01  # the share that a bad line may have cost a fax


def decoded(data: bytes, page: TiffPage, index: int, height: int, width: int) -> Array:
    """A strip's rows. Counting them takes a second pass, so that is done only in doubt."""
    if height * width > _USUAL_PIXELS_PER_BYTE * len(data):  # before they take memory
        _check_rows(data, page, height, width)
        return np.asarray(page.decode(data, index)[0])
    rows = np.asarray(page.decode(data, index)[0])
    if not rows[0, height * 3 // 4 :].any():  # made-up rows are blank
        _check_rows(data, page, height, width)
    return rows


def _check_rows(data: bytes, page: TiffPage, height: int, width: int) -> None:
    if page.fillorder == 2:
        data = bytes(imagecodecs.bitorder_decode(data))
    if page.compression == COMPRESSION.CCITTFAX3:
        options = page.tags.valueof(_T4_OPTIONS, 0)
        rows = imagecodecs.ccittfax3_decode(data, width=width, t4options=options)
    elif page.compression == COMPRESSION.CCITTFAX4:
        rows = imagecodecs.ccittfax4_decode(data, width=width)
    else:
        rows = imagecodecs.ccittrle_decode(data, width=width)
    if len(rows) < int(height * (1 - _LOST_ROWS)):
        size = Size(page.imagewidth, page.imagelength)
        raise claims.overstated(size, f"a strip has {len(rows):,} of its {height:,} rows")
