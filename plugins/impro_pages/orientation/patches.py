"""Cutting the patches that the network looks at out of a page."""

import cv2
import numpy as np

from impro import Array

SIDE = 48  # pixels
_CELL = SIDE // 3
_GRAIN = 4  # levels: a step between neighbours that paper has too
_FAINTEST_DETAIL = 0.1  # levels above the grain, on average
_BRIGHT_TEXT_SKEWNESS = 0.3
_ALIKE = 0.35, 0.65  # the correlations at which two patches begin to be copies, and are


def cut_patches(page: Array, count: int) -> Array:
    """Patches of shape (N, SIDE, SIDE) that may hold text, from a page of gray bytes.

    Up to ``count`` come from each halving of the page, so that some suit letters of any size.
    """
    patches = []
    while max(page.shape) >= SIDE and min(page.shape) >= _CELL // 2:
        margins = [max(SIDE - side, -side % _CELL) for side in page.shape]
        padded = cv2.copyMakeBorder(page, 0, margins[0], 0, margins[1], cv2.BORDER_REFLECT)
        patches += [padded[y : y + SIDE, x : x + SIDE] for y, x in _choose_corners(padded, count)]
        page = shrink(page, 2)
    return np.array(patches, np.uint8).reshape(-1, SIDE, SIDE)


def shrink(page: Array, factor: int) -> Array:
    """The means of whole blocks, which OpenCV is quick at. A rest at the edge is dropped."""
    height, width = (max(side // factor, 1) for side in page.shape)
    whole = page[: height * factor, : width * factor]
    return np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA))


def to_input(patches: Array) -> Array:
    """Patches as floats of shape (N, 1, SIDE, SIDE), of one contrast, with text dark on bright."""
    values = patches[:, None].astype(np.float32)
    values -= values.mean(axis=(2, 3), keepdims=True)
    values /= values.std(axis=(2, 3), keepdims=True) + 1
    values[(values * values * values).mean(axis=(1, 2, 3)) > _BRIGHT_TEXT_SKEWNESS] *= -1
    return values


def _choose_corners(page: Array, count: int) -> Array:
    """The tops and lefts of patches, spread over the page in proportion to its detail."""
    detail = _measure_detail(page)
    around = cv2.blur(detail, (3, 3))
    weights = np.where(detail > _FAINTEST_DETAIL, np.sqrt(detail * around), 0)
    # Every other cell is enough: neighbours share two thirds of their patches.
    weights[::2, ::2] = weights[1::2, 1::2] = 0
    total = np.cumsum(weights, dtype=float)
    if not total[-1]:
        return np.empty((0, 2), int)
    marks = (np.arange(count) + 0.5) * total[-1] / count
    cells = np.column_stack(np.unravel_index(np.searchsorted(total, marks), detail.shape))
    return np.asarray(np.unique((cells - 1).clip(0, np.subtract(detail.shape, 3)), axis=0) * _CELL)


def _measure_detail(page: Array) -> Array:
    """For each cell, the lesser of its steps across and down. Rules and edges have only one."""
    steps = []
    for x, y in ((1, 0), (0, 1)):
        step = cv2.absdiff(page[y:, x:], page[: len(page) - y, : page.shape[1] - x])
        step = cv2.copyMakeBorder(cv2.subtract(step, _GRAIN), y, 0, x, 0, cv2.BORDER_CONSTANT)
        steps.append(shrink(step.astype(np.float32), _CELL))
    return np.asarray(np.minimum(*steps))


def count_copies(inputs: Array) -> Array:
    """For each patch from `to_input`, about how many show the same marks, itself among them.

    The fine structure of a spectrum tells marks apart, wherever in the patch they lie. Its axes
    are left out, since the lines and the pitch that all text on a page shares are there.
    """
    taper = np.hanning(SIDE + 2)[1:-1].astype(np.float32) ** 0.5
    spectra = np.abs(np.fft.rfft2(inputs[:, 0] * np.outer(taper, taper))) ** 0.5
    fine = np.array([spectrum - cv2.blur(spectrum, (5, 5)) for spectrum in spectra])
    band = np.arange(2, SIDE // 3)
    fine = fine[:, [*band, *-band]][:, :, band].reshape(len(inputs), -1)
    fine /= np.linalg.norm(fine, axis=1, keepdims=True) + 1e-6
    return np.asarray(np.interp(fine @ fine.T, _ALIKE, (0, 1)).sum(axis=1).clip(1))
