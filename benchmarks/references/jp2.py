"""JPEG 2000, by OpenJPEG's own program, which applies palette, channel order and colours."""

import tempfile
from pathlib import Path

import numpy as np
import tifffile

from impro import convert
from references import NoReference, expect_close, expect_same, output_of

READER = "opj_decompress"
EXTENSIONS = ("jp2", "j2k", "j2c", "jpx", "jpf", "jph")


def judge(path, images):
    (image,) = images
    if image.channels > 4:
        raise NoReference("opj_decompress writes four components at most")
    with tempfile.TemporaryDirectory() as folder:
        output_of("opj_decompress", "-i", path, "-o", written := Path(folder, "a.tif"))
        with tifffile.TiffFile(written) as tiff:
            theirs, bits = tiff.asarray().astype(np.int64), tiff.pages.first.bitspersample
    if image.dtype.kind == "i":  # it counts those from the lowest value
        theirs -= 2 ** (bits - 1)
    else:
        expect_same("maxval", image.maxval, 2**bits - 1)
    if image.metadata.icc:  # it applies the profile, with a rounding of its own
        level, shown = image.maxval / 255, convert.to_rgb(convert.to_srgb(image))
        expect_close(shown.pixels, theirs, mean=0.5 * level, most=3 * level)
    else:  # it rounds down the colours that it makes from YCC
        expect_close(image.pixels, theirs, mean=0.5, most=1)
