"""The black borders that a scanner leaves beside a sheet."""

import cv2
import numpy as np

from impro import Array
from impro_pages.sheets import lines as geometry

_DARK = 0.38  # of the paper's level
_TOLERANCE = 3  # pixels by which a border's edge may stray from a line
_WIDEST_GAP = 8  # pixels of white that a copier may leave outside a border
_SMALLEST_MARK = 6  # pixels


def find_borders(picture: Array) -> list[Array | None]:
    """The inner edge of the border at the top, right, bottom and left of RGB bytes, or None."""
    gray = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    is_dark = cv2.medianBlur(gray, 3) < _DARK * np.quantile(gray[::4, ::4], 0.9)
    borders: list[Array | None] = []
    for turns, frame in enumerate(geometry.frame_sides(picture)):
        edge = _find_top_border(np.rot90(picture, turns), np.rot90(is_dark, turns))
        if edge is not None:
            corner = geometry.find_corners(geometry.frame_sides(picture))[turns]
            normal = edge[0] * geometry.directions(frame) + edge[1] * frame[:2]
            edge = np.append(normal, edge[2] - normal @ corner)
        borders.append(edge)
    return borders


def _find_top_border(picture: Array, is_dark: Array) -> Array | None:
    height, width = is_dark.shape
    gaps = is_dark[:_WIDEST_GAP].argmax(axis=0)
    if is_dark[:_WIDEST_GAP].any(axis=0).mean() < 0.15:
        return None
    depths = (~is_dark & (np.arange(height)[:, None] >= gaps)).argmax(axis=0)
    columns = np.flatnonzero((depths > 3 * gaps) & (depths < 0.8 * height))
    # A printed frame that runs off the picture is no border: that has the same gap all along.
    if len(columns) < 0.15 * width or np.ptp(np.quantile(gaps[columns], (0.1, 0.9))) > 3:
        return None
    places = np.stack([columns + 0.5, depths[columns]], axis=1)
    edge = geometry.fit_line(places, np.array([0, 1]))
    is_on_edge = np.abs(geometry.distances(edge, places)) < _TOLERANCE
    columns = columns[is_on_edge]
    if edge[1] < 0.96 or len(columns) < max(0.15 * width, 0.6 * len(places)):
        return None
    reach = -(edge[0] * (np.arange(width) + 0.5) + edge[2]) / edge[1]
    is_unbroken = len(columns) > 0.8 * (np.ptp(columns) + 1)
    if not is_unbroken or len(columns) < 0.3 * np.count_nonzero(reach > 1):
        return None
    rows = int(np.clip(reach.max(), 1, height))
    strip = np.arange(rows)[:, None] < reach - _TOLERANCE
    is_wedge = bool(geometry.measure_slant(edge) > 0.3)
    return edge if _is_blank(picture[:rows], is_dark[:rows], strip, is_wedge) else None


def _is_blank(picture: Array, is_dark: Array, strip: Array, may_be_desk: bool) -> bool:
    """Whether a strip is plain black, where it is not plain paper: no banner, and no picture."""
    black = picture[is_dark & strip][::5]
    if not len(black):
        return True
    low, usual, high = np.quantile(black, (0.1, 0.5, 0.9), axis=0)
    if (high - low).max() > 40 or (np.ptp(usual) > 25 and not may_be_desk):
        return False
    marks = 0
    for mask in (is_dark, ~is_dark):
        stats = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask & strip, np.uint8))[2]
        _, top, width, height, area = stats[1:].T
        is_mark = (top > 0) & (np.minimum(width, height) > 2) & (area >= _SMALLEST_MARK)
        marks += int(area[is_mark].sum())
    return marks < 8 * _SMALLEST_MARK
