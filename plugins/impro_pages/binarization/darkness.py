"""How much darker than its paper each pixel is, and what the network is told of that."""

from typing import NamedTuple

import cv2
import numpy as np

from impro import Array
from impro_pages.binarization.cells import CELL, shrink_to_cells, square
from impro_pages.binarization.paper import estimate_paper, is_light_on_dark

PLANES = 9
_LEAST_LIGHT = 0.4  # of the paper's white. Dividing by less would turn a dark desk's grain into ink
_LEAST_CONTRAST = 24
_GRAIN_DEVIATIONS, _MOST_GRAIN = 5.5, 50


class Darkness(NamedTuple):
    """A page with its lighting divided out.

    Attributes:
        pixels: Bytes, from 0 for paper to 255 for black.
        light: For each cell, the paper's brightness as a share of its white.
        highest_level: For each cell, a darkness from which on all is ink.
        contrast: The darkness of the page's strongest strokes.
        sharpness: The share of that darkness which their edges gain within two pixels.
    """

    pixels: Array
    light: Array
    highest_level: Array
    contrast: float
    sharpness: float

    def cut_band(self, top: int, bottom: int) -> "Darkness":
        """Some rows, from and to a multiple of `CELL`."""
        cells = slice(top // CELL, bottom // CELL)
        return self._replace(
            pixels=self.pixels[top:bottom],
            light=self.light[cells],
            highest_level=self.highest_level[cells],
        )


def measure_darkness(gray: Array) -> Darkness:
    """The darkness of bytes, filled up to whole cells. Light writing on a dark page counts too."""
    margins = 0, -gray.shape[0] % CELL, 0, -gray.shape[1] % CELL
    gray = cv2.copyMakeBorder(gray, *margins, cv2.BORDER_REPLICATE)
    cells = shrink_to_cells(gray)
    if is_light_on_dark(cells):
        gray, cells = ~gray, ~cells
    paper = estimate_paper(cells)
    ground = cv2.resize(paper.cells, gray.shape[::-1], interpolation=cv2.INTER_LINEAR)
    least = np.uint8(max(round(_LEAST_LIGHT * paper.white), 1))
    pixels = cv2.subtract(ground, gray, gray)  # in place, since a page is large
    cv2.divide(pixels, np.maximum(ground, least, out=ground), pixels, scale=255)
    slope = cv2.absdiff(pixels, np.roll(pixels, 2, axis=1), ground)
    contrast = max(_measure_peak(pixels), _LEAST_CONTRAST)
    sharpness = _measure_peak(slope) / contrast
    light = paper.cells / np.float32(paper.white)
    return Darkness(pixels, light, paper.highest_level, contrast, sharpness)


def _measure_peak(pixels: Array) -> float:
    """A value that only one cell in 200 exceeds anywhere."""
    return float(np.percentile(_find_greatest(pixels)[::2, ::2], 99.5))


def remove_grain(pixels: Array) -> Array:
    """Darkness less that which the paper's grain reaches, so that a blank page is all 0."""
    some = pixels[:: 2 * CELL]
    deviation = np.median(cv2.absdiff(some, np.roll(some, CELL, axis=1)))
    grain = min(np.median(some) + _GRAIN_DEVIATIONS * max(deviation, 1), _MOST_GRAIN)
    return np.asarray(cv2.LUT(pixels, np.uint8(np.maximum(np.arange(256) - grain, 0))))


def smooth(pixels: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(pixels, (5, 5), 0))


def describe_cells(darkness: Darkness, smoothed: Array) -> Array:
    """The network's input: floats of shape (PLANES, rows of cells, columns of cells).

    Ink that shows through from the back is told from faint ink by its soft edges, so four of the
    planes are about sharpness.
    """
    pixels = darkness.pixels
    slope = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, square(2))
    measures = [
        shrink_to_cells(pixels),
        _find_greatest(pixels),
        cv2.erode(pixels, square(CELL), anchor=(0, 0))[::CELL, ::CELL],
        shrink_to_cells(slope),
        _find_greatest(slope),
        _find_greatest(cv2.subtract(pixels, smoothed)),
    ]
    scaled = np.sqrt(np.arange(256, dtype=np.float32) / np.float32(darkness.contrast))
    of_page = np.log(darkness.contrast / 128), 3 * darkness.sharpness - 2
    constants = (np.full_like(darkness.light, each) for each in of_page)
    return np.stack([*(cv2.LUT(each, scaled) for each in measures), darkness.light, *constants])


def _find_greatest(pixels: Array) -> Array:
    """The greatest value in each cell."""
    rows = pixels.reshape(-1, CELL, pixels.shape[1]).max(axis=1)
    return np.asarray(cv2.dilate(rows, np.ones((1, CELL)), anchor=(0, 0)))[:, ::CELL]
