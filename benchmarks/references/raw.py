"""Camera raw, by dcraw, with the crop and the exposure that ExifTool finds in the file.

LibRaw descends from dcraw. So where a file has a preview, its shape must agree as well.
"""

import io
import json

import cv2
import imagecodecs
import numpy as np
import PIL.Image

from references import Misread, NoReference, expect_close, expect_same, output_of

READER = "dcraw and ExifTool"
EXTENSIONS = (
    *("3fr", "arw", "cr2", "cr3", "crw", "dng", "erf", "iiq", "kdc", "mos", "mrw"),
    *("nef", "nrw", "orf", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f"),
)
_TURNS = {3: 2, 6: 3, 8: 1}  # quarters against the clock, by orientation


def judge(path, images):
    expect_same("frames", len(images), 1)
    (tags,) = json.loads(output_of("exiftool", "-json", "-n", path))
    ours = np.atleast_3d(images[0].pixels) / 257
    light = _cropped(_linear(path), tags) * 2 ** _baseline(tags)
    if "DNGVersion" not in tags:
        light *= _clipping_gain(ours, light)
    light = np.rot90(light.clip(0, 1), _TURNS.get(tags.get("Orientation"), 0))
    theirs = 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    expect_same("shape", ours.shape, theirs.shape)
    # The two differ in their tables of cameras' colours and levels, and at the finest edges.
    expect_close(_coarse(ours), _coarse(theirs), mean=2)
    _expect_shape_of_preview(path, ours, tags)


def _linear(path):
    """With the camera's white balance, in sRGB's primaries, neither turned nor brightened."""
    tiff = output_of("dcraw", "-c", "-T", "-4", "-w", "-t", "0", "-q", "3", path)
    if not tiff:
        raise NoReference("dcraw gives nothing")
    return np.atleast_3d(imagecodecs.tiff_decode(tiff)) / 65535


def _cropped(light, tags):
    left, top = (round(float(n)) for n in tags.get("DefaultCropOrigin", "0 0").split())
    width, height = (round(float(n)) for n in tags.get("DefaultCropSize", "99999 99999").split())
    return light[top : top + height, left : left + width]


def _baseline(tags):
    stops = tags.get("BaselineExposure")
    return stops if isinstance(stops, int | float) else 0


def _clipping_gain(ours, light):
    """dcraw does not read the level at which a camera says that it clips: up to a quarter lower."""
    middle = ((np.median(ours) / 255 + 0.055) / 1.055) ** 2.4
    return np.clip(middle / max(np.median(light), 1e-6), 1, 4 / 3)


def _coarse(samples):
    return cv2.resize(np.ascontiguousarray(samples), (64, 64), interpolation=cv2.INTER_AREA)


def _expect_shape_of_preview(path, ours, tags):
    if "PreviewImage" not in tags:
        return
    preview = PIL.Image.open(io.BytesIO(output_of("exiftool", "-b", "-PreviewImage", path)))
    width, height = preview.size[:: -1 if tags.get("Orientation", 1) > 4 else 1]
    if abs(ours.shape[1] / ours.shape[0] * height / width - 1) > 0.02:  # previews are small
        raise Misread(f"its shape is not that of its preview, {width}x{height}")
