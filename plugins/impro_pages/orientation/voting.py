"""Letting patches vote on a page's turn, by the network that `training/upright` has trained."""

import math
from pathlib import Path

import cv2
import numpy as np

from impro import Array, kit
from impro_pages.orientation.patches import count_copies, cut_patches, shrink, to_input

NETWORK = kit.Network(
    "upright.onnx",
    "df480aa96a7dc3850ef02e538ac9a63861d211125a3f80d3fd8ea03927ff1ec3",
    "install IMPRO again",
    Path(__file__).parent,
)
_MOST_PIXELS = 5e6  # an A4 page is seen at 150 dpi or more
# Each round's zoom, and its patches for each scale. Most pages are settled by the first.
_ROUNDS = (1, 24), (2**0.5, 64), (2**0.25, 64)
_BATCH = 24  # patches. The network keeps the memory of its largest batch
_CLEAR_LEAD = 3.5  # standard errors
_PRIOR_VARIANCE = 3  # so that a handful of patches cannot settle it
_BLANK_SIDE, _FAINTEST_MARK, _MOST_DUST = 800, 14, 5e-5  # pixels, levels, and a share of the page


def find_quarters(page: Array, aspect: float) -> int | None:
    """The quarter turns clockwise that make a page of gray bytes read, or None if in doubt.

    ``aspect`` is a pixel's height over its width.
    """
    page = shrink(page, math.ceil(math.sqrt(page.size / _MOST_PIXELS)))
    if _is_blank(page):
        return 0
    votes = np.empty((0, 4))
    for zoom, count in _ROUNDS:
        patches = cut_patches(_zoom(page, zoom, aspect), count)
        if len(patches):
            votes = np.vstack([votes, _cast_votes(to_input(patches))])
        best = int(votes.sum(axis=0).argmax())
        if _measure_lead(votes, best) >= _CLEAR_LEAD:
            return best
    return None


def _cast_votes(inputs: Array) -> Array:
    """Each patch's votes for the four turns. The cube leaves few to one that could lie either way.

    Copies share theirs, so that an ornament does not win by being repeated.
    """
    chances = np.vstack(
        [NETWORK.run(inputs[at : at + _BATCH]) for at in range(0, len(inputs), _BATCH)]
    )
    return np.asarray(chances[:, :4] ** 3 / count_copies(inputs)[:, None])


def _measure_lead(votes: Array, best: int) -> float:
    """How far one turn is ahead of its nearest rival, in standard errors."""
    leads = votes[:, [best]] - np.delete(votes, best, axis=1)
    return float(np.min(leads.sum(axis=0) / np.sqrt((leads**2).sum(axis=0) + _PRIOR_VARIANCE)))


def _zoom(page: Array, zoom: float, aspect: float) -> Array:
    """The page with square pixels, enlarged by ``zoom``, or by half of it if that is too large."""
    across, down = zoom * max(1 / aspect, 1), zoom * max(aspect, 1)
    if page.size * across * down > _MOST_PIXELS:
        across, down = across / 2, down / 2
    size = max(round(page.shape[1] * across), 1), max(round(page.shape[0] * down), 1)
    interpolation = cv2.INTER_LINEAR if min(across, down) < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(page, size, interpolation=interpolation))


def _is_blank(page: Array) -> bool:
    """Whether it has no marks but dust. Its rim, with the sheet's edges and holes, is ignored."""
    small = shrink(page, max(round(math.sqrt(page.size) / _BLANK_SIDE), 2))
    top, left = (side // 16 for side in small.shape)
    inner = small[top : len(small) - top, left : small.shape[1] - left]
    marks = cv2.absdiff(inner, cv2.blur(inner, (15, 15))) > _FAINTEST_MARK
    return bool(marks.mean() < _MOST_DUST)
