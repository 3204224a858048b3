"""Radiance against OpenImageIO."""

import numpy as np
import OpenImageIO as oiio

from references import NoReference, expect_close

READER = "OpenImageIO"
EXTENSIONS = ("hdr", "rgbe")


def judge(path, images):
    buffer = oiio.ImageBuf(str(path))
    if not buffer.read(force=True):
        raise NoReference(buffer.geterror())
    theirs = oiio.ImageBufAlgo.reorient(buffer).get_pixels(oiio.FLOAT)
    # Its table of powers of two is off in the last bit.
    expect_close(np.arcsinh(images[0].pixels), np.arcsinh(theirs), mean=1e-6, most=1e-5)
