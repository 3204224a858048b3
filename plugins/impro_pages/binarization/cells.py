"""A page in cells of a few pixels, by which its paper and its levels are known."""

import cv2
import numpy as np

from impro import Array

CELL = 4  # pixels on a side


def shrink_to_cells(gray: Array) -> Array:
    """The mean of each cell, for sides that `CELL` divides."""
    return np.asarray(
        cv2.resize(gray, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    )


def close_over(cells: Array, side: int) -> Array:
    """The cells without what is dark and narrower than an odd number of them.

    A dark margin counts as wide, however little of it shows.
    """
    reach = side // 2
    padded = cv2.copyMakeBorder(cells, *[reach] * 4, cv2.BORDER_REPLICATE)
    closed: Array = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, square(side))
    return closed[reach:-reach, reach:-reach]


def square(side: int) -> Array:
    return np.ones((side, side), np.uint8)
