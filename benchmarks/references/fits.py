"""FITS, against CFITSIO: the values of every plane, and which of them are gaps."""

import fitsio
import numpy as np

from references import NoReference, expect_close, expect_same

READER = "CFITSIO"
EXTENSIONS = ("fits", "fit", "fts", "fz")


def planes_of(path):
    """Each plane of each picture as doubles, with the top row first and NaN in its gaps."""
    with fitsio.FITS(str(path)) as units:
        for unit in units:
            if unit.get_exttype() != "IMAGE_HDU" or not unit.has_data():
                continue
            header = unit.read_header()
            values = unit.read().astype(float)
            if header.get("ZBITPIX", header["BITPIX"]) > 0 and "BLANK" in header:
                step = header.get("BSCALE", 1)  # fitsio scales a blank like any other sample
                blank = header["BLANK"] * step + header.get("BZERO", 0)
                values[np.abs(values - blank) < abs(step) / 2] = np.nan
            planes = values.reshape(-1, *np.atleast_2d(values).shape[-2:])
            yield from planes if header.get("ROWORDER") == "TOP-DOWN" else planes[:, ::-1]


def judge(path, images):
    try:
        theirs = list(planes_of(path))
    except OSError as error:
        raise NoReference(" ".join(str(error).split())[:120]) from error
    ours = [plane for image in images for plane in np.moveaxis(np.atleast_3d(image.values), 2, 0)]
    expect_same("planes", len(ours), len(theirs))
    for plane, expected in zip(ours, theirs, strict=True):
        # Scaled samples of up to 16 bits become 32-bit floats, which have seven digits.
        rounding = 2e-7 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        expect_close(plane, expected, mean=rounding, most=rounding)
