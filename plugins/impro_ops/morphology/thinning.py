"""The step `thin`, by Guo and Hall (1989), with only what every build of OpenCV has."""

from functools import cache

import cv2
import numpy as np

from impro import Array, Image, kit, operator

# The bit of each neighbour in a pixel's code, clockwise from the one above it.
_BITS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)
_TILE = 256


@operator(fields=())
def thin(image: Image) -> Image:
    """Thin a mask's objects to lines one pixel wide.

    Also: skeletonize, skeleton, medial axis, centerline

    Example: threshold otsu then thin
    """
    return kit.with_mask(kit.require_gray(image), _thin_objects(kit.require_mask(image)))


def _thin_objects(mask: Array) -> Array:
    """Peel the objects of a mask of 0 and 1 until they are lines, and give those as booleans."""
    framed = np.pad(mask, 1)
    # A tile needs another look only if it or a neighbour has changed in the last round.
    is_active = np.ones([-(-side // _TILE) for side in mask.shape], np.uint8)
    while is_active.any():
        has_changed = np.zeros_like(is_active)
        for table in _tabulate_removals():
            tiles = np.argwhere(cv2.dilate(is_active | has_changed, None)).tolist()
            parts = [framed[y * _TILE :, x * _TILE :][: _TILE + 2, : _TILE + 2] for y, x in tiles]
            removals = [cv2.LUT(cv2.filter2D(part, -1, _BITS), table) & part for part in parts]
            for (y, x), part, removed in zip(tiles, parts, removals, strict=True):
                part[1:-1, 1:-1] ^= removed[1:-1, 1:-1]
                has_changed[y, x] |= removed[1:-1, 1:-1].any()
        is_active = has_changed
    return np.asarray(framed[1:-1, 1:-1] != 0)


@cache
def _tabulate_removals() -> list[Array]:
    """Make a LUT for each half of a round: whether a pixel with that code is removed."""
    n, ne, e, se, s, sw, w, nw = (np.arange(256) >> bit & 1 for bit in range(8))
    crossings = sum(~a & (b | c) for a, b, c in ((n, ne, e), (e, se, s), (s, sw, w), (w, nw, n)))
    pairs = (nw | n) + (ne | e) + (se | s) + (sw | w), (n | ne) + (e | se) + (s | sw) + (w | nw)
    is_on_border = (crossings == 1) & np.isin(np.minimum(*pairs), (2, 3))
    spared = (s | sw | ~nw) & w, (n | ne | ~se) & e
    return [(is_on_border & (each == 0)).astype(np.uint8) for each in spared]
