"""The step `align`, which finds and removes a shift between two pictures."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, TypedDict

import cv2
import numpy as np

from impro import Array, Frames, Image, ImproError, convert, kit, operator

_SEARCHED_SIDE, _LEAST_SIDE = 1024, 8


class Shift(TypedDict):
    dx: float
    dy: float


@operator()
def align(
    image: Image,
    reference: Literal["first"] | Image,
    *,
    color: kit.Color | None = None,
    frames: Frames | bool = True,
) -> tuple[Image, Shift]:
    """Remove a shift, to a fraction of a pixel. The fields dx and dy give it, right and down.

    Args:
        reference: A file, a template or a kept image; or `first`, the first frame of its file.
        color: For what is uncovered. Default: black, or transparent with alpha.
        frames: Do without the file's other frames, which only `first` needs.

    Also: register, registration, stackreg, stabilize, drift, drift correction, motion correction,
        stabilization

    Example: keep raw then shift 9,-4 then align raw
    """
    if isinstance(reference, Image):
        kit.require_same_size(image, reference)
        fixed = _to_plane(reference)
    elif isinstance(frames, Frames) and frames:
        kit.require_same_size(image, frames[0])
        fixed = frames.once(_to_first_plane)
    else:
        raise ImproError("`first` needs the frames of a file: give the reference itself")
    dx, dy = (round(float(d), 2) + 0.0 for d in _find_shift(fixed, _to_plane(image)))
    if dx or dy:
        back = np.array([[1, 0, -dx], [0, 1, -dy], [0, 0, 1]])
        image = kit.warp(image, back, image.size, "cubic", color)
    return image, Shift(dx=dx, dy=dy)


def _to_first_plane(frames: Sequence[Image]) -> Array:
    return _to_plane(frames[0].hold())


def _to_plane(image: Image) -> Array:
    """Give the brightness as finite floats from -1 to 1."""
    levels = convert.to_gray(kit.require_real(image), mixes_channels=True)  # all shift alike
    values = kit.fill_gaps(kit.colors_on_black(levels))
    # A camera's hot and dead pixels stay where they are.
    values = cv2.medianBlur((values - values.mean()).astype(np.float32), 3)
    return np.asarray(values / (np.abs(values).max() or 1), np.float32)


def _find_shift(fixed: Array, moved: Array) -> Array:
    """Find the shift by correlation, and refine it by ECC (Evangelidis and Psarakis, 2008)."""
    if min(fixed.shape) < _LEAST_SIDE or not (fixed.any() and moved.any()):
        return np.zeros(2)
    sides = np.array(fixed.shape[::-1])
    small = np.minimum(sides, _SEARCHED_SIDE)
    shrunk = (cv2.resize(p, small.tolist(), interpolation=cv2.INTER_AREA) for p in (fixed, moved))
    rough = _correlate(*shrunk)
    whole = (rough * sides / small).round().astype(int)
    overlap = sides - np.abs(whole)
    width, height = np.minimum(overlap, _SEARCHED_SIDE)
    corners = (np.maximum(sign * whole, 0) + (overlap - (width, height)) // 2 for sign in (-1, 1))
    planes = zip((fixed, moved), corners, strict=True)
    pair = [plane[y : y + height, x : x + width] for plane, (x, y) in planes]
    with suppress(cv2.error):  # it finds nothing better
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-6)
        start = np.eye(2, 3, dtype=np.float32)
        _, fine = cv2.findTransformECC(*pair, start, cv2.MOTION_TRANSLATION, until, None, 5)
        if np.abs(fine[:, 2]).max() < 3 * (sides / small).max():
            return np.asarray(whole + fine[:, 2])
    return np.asarray(whole)


def _correlate(fixed: Array, moved: Array) -> Array:
    """Find a shift in whole pixels."""
    from scipy import fft

    down, across = (np.hanning(side + 2)[1:-1] ** 0.5 for side in fixed.shape)
    window = np.outer(down, across).astype(np.float32)
    shape = [fft.next_fast_len(side, real=True) for side in fixed.shape]
    product = fft.rfft2(moved * window, shape) * fft.rfft2(fixed * window, shape).conj()
    # Half-way between plain correlation, which slopes mislead, and phase, which noise misleads.
    scores = fft.irfft2(product / np.sqrt(np.abs(product) + 1e-12), shape)
    peak = np.array(np.unravel_index(scores.argmax(), scores.shape))
    return np.asarray((peak + np.array(shape) // 2) % shape - np.array(shape) // 2)[::-1]
