"""Parting ink from paper, at levels chosen by the network that `training/ink/` has trained.

The network only chooses a level and some sharpening for each cell. So every outline follows the
page's own tones, and no letter is made up.
"""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from impro import Array, kit
from impro_pages.binarization.cells import CELL
from impro_pages.binarization.darkness import Darkness, describe_cells, smooth

NETWORK = kit.Network(
    "ink.onnx",
    "0dc8031c81424ecd5aad688d9ae0de24125e56a4996dc433cad13cf2dd2116a1",
    "install IMPRO again",
    Path(__file__).parent,
)
_SIDE_MULTIPLE = 8  # cells
_REACH = 96  # pixels around a cell that bear much on its level; a multiple of 8 cells
# What is this dark, and has this share of the strongest strokes' darkness, is ink in any shape.
# The share falls as the page's sharpness rises, since crisp small print has no strokes to spare.
_SURE_DARKNESS, _SURE_SHARES, _SHARPNESSES = 115, (0.7, 0.47), (0.75, 0.95)
_BAND_PIXELS = 1_000_000


def find_paper(darkness: Darkness) -> Array:
    """Booleans that are false where there is ink."""
    height, width = darkness.pixels.shape
    rows = max(_BAND_PIXELS // width // _REACH, 2) * _REACH
    bands = kit.parallel_map(partial(_find_in_band, darkness, rows), range(0, height, rows))
    is_paper = np.empty((height, width), bool)
    for top, band in zip(range(0, height, rows), bands, strict=True):
        is_paper[top : top + rows] = band
    return is_paper


def _find_in_band(whole: Darkness, rows: int, top: int) -> Array:
    above = min(top, _REACH)
    band = whole.cut_band(top - above, top + rows + _REACH)
    smoothed = smooth(band.pixels)
    planes = describe_cells(band, smoothed)
    _, height, width = planes.shape
    margins = (0, 0), (0, -height % _SIDE_MULTIPLE), (0, -width % _SIDE_MULTIPLE)
    outputs = NETWORK.run(np.pad(planes, margins, "edge")[None])[0, :, :height, :width]
    levels = np.minimum(np.exp(outputs[0].clip(-3, 3)) * band.contrast, band.highest_level)
    level, sharpening = (
        cv2.resize(cells, None, fx=CELL, fy=CELL, interpolation=cv2.INTER_LINEAR)
        for cells in (levels, outputs[1])
    )
    level -= np.multiply(
        sharpening, cv2.subtract(band.pixels, smoothed, dtype=cv2.CV_16S), sharpening
    )
    sure_share = float(np.interp(band.sharpness, _SHARPNESSES, _SURE_SHARES))
    np.minimum(level, max(sure_share * band.contrast, _SURE_DARKNESS), out=level)
    return np.asarray(band.pixels <= level)[above : above + rows]
