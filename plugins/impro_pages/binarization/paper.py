"""How bright a page would be without its ink: the paper, with its shadows and broad stains."""

from typing import NamedTuple

import cv2
import numpy as np

from impro import Array
from impro_pages.binarization.cells import close_over, square
from impro_pages.binarization.dark_areas import DIM, find_dark_areas

_WIDEST_STROKE = 19  # cells. What is dark and wider than this is a solid area, or else no ink


class Paper(NamedTuple):
    """What lies under the ink.

    Attributes:
        cells: The brightness of each cell, as bytes.
        white: That of the page's clean parts.
        highest_level: For each cell, a darkness from which on all is ink; 255 outside solid areas.
    """

    cells: Array
    white: float
    highest_level: Array


def is_light_on_dark(cells: Array) -> bool:
    """Whether the marks that stand out from their surroundings are mostly lighter than those."""
    sample = np.ascontiguousarray(cells[::2, ::2])
    ground = cv2.medianBlur(sample, 2 * _WIDEST_STROKE + 1)
    lighter, darker = cv2.subtract(sample, ground), cv2.subtract(ground, sample)
    is_mostly_dark = np.median(ground) < DIM * sample.max()
    return bool(is_mostly_dark and cv2.norm(lighter) > 2 * cv2.norm(darker))


def estimate_paper(cells: Array) -> Paper:
    """Close over the strokes, and cover solid areas with the paper around them."""
    paper = close_over(cells, _WIDEST_STROKE).copy()
    white = max(float(np.percentile(paper[::2, ::2], 95)), 1)
    highest_level, nearby = np.full_like(paper, 255), cv2.dilate(paper, square(5))
    for box, inside, level, around, is_solid in find_dark_areas(cells, white):
        touched, near = (cv2.dilate(inside.view(np.uint8), square(n)).view(bool) for n in (3, 7))
        if is_solid:
            under = np.maximum(nearby[box], inside * np.uint8(around))
            np.maximum(paper[box], under, out=paper[box], where=near)
            half_dark = np.uint8(128 * max(1 - level / around, 0.2))
            np.minimum(highest_level[box], half_dark, out=highest_level[box], where=touched)
        else:
            ground = np.maximum(close_over(cells[box], 5), np.uint8(level))
            np.minimum(paper[box], ground, out=paper[box], where=touched)
    # Erring to the dark side of a shadow's edge keeps that edge from showing as a line.
    return Paper(cv2.blur(cv2.erode(paper, square(3)), (3, 3)), white, highest_level)
