"""The direction of a page's lines, from its ink at about a megapixel.

Ink that lies in lines resembles itself far along them, and in no other direction. So its
autocorrelation shows whether there are lines, and roughly where they point. The exact angle is that
along which the sums of the ink vary most, taken for each column of text by itself.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from impro import Array

_ROUGH, _FINE, _FINE_REACH = 0.25, 0.05, 3  # degrees
_NEAREST, _FARTHEST = 0.035, 0.35  # of the page's size: beyond one slanted stroke, within a line
_LEAST_CORRELATION, _LEAST_DEVIATIONS = 0.02, 14
_STRONGEST_RIVALS = {2.5: 0.7, 5: 0.33}  # beyond so many degrees: a share of the best score

_BAND, _STRIP, _NARROWEST_COLUMN = 8, 192, 96  # pixels
_COARSEST, _FINEST = 0.015, 0.3  # cycles per pixel
_GUTTER = 0.15  # the most ink in a gutter, as a share of that in text
_PRINT_CORRELATION = 0.2
_PRINT_SLACK, _HANDWRITING_SLACK = 0.02, 0.15  # scores that differ by this share are as good


class _Direction(NamedTuple):
    degrees: float
    correlation: float


def measure_skew(ink: Array) -> float | None:
    """Degrees clockwise from the lines' nearest axis, 0 if level. None without clear lines."""
    direction = _find_direction(ink)
    return None if direction is None else _refine(ink, direction)


def _find_direction(ink: Array) -> _Direction | None:
    """The direction of the lines, roughly, from -45 to 135 degrees; None unless it stands out."""
    angles = np.arange(-45, 135, _ROUGH)
    scores = _correlate_along(ink, angles)
    best, usual = scores.argmax(), np.median(scores)
    deviation = 1.48 * np.median(abs(scores - usual))
    # Margins and rules cross the lines at right angles, and so are no rivals.
    apart = abs((angles - angles[best] + 45) % 90 - 45)
    rivals = (scores[apart > away].max() / share for away, share in _STRONGEST_RIVALS.items())
    is_clear = scores[best] > max(
        _LEAST_CORRELATION, usual + _LEAST_DEVIATIONS * deviation, *rivals
    )
    return _Direction(float(angles[best]), float(scores[best])) if is_clear else None


def _correlate_along(ink: Array, angles: Array) -> Array:
    """The ink's mean correlation with itself, when shifted in each direction."""
    half = cv2.resize(ink, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    half -= cv2.GaussianBlur(half, (0, 0), 6)  # the outline of a block of text is no line
    shifts = np.arange(*(int(share * half.size**0.5) + 4 for share in (_NEAREST, _FARTHEST)))
    height, width = (cv2.getOptimalDFTSize(side + int(shifts[-1])) for side in half.shape)
    spectrum = np.fft.rfft2(cv2.GaussianBlur(half, (0, 0), 0.6), (height, width))
    plane = np.fft.irfft2(spectrum.real**2 + spectrum.imag**2, (height, width)).astype(np.float32)
    x, y = (np.outer(f(np.radians(angles)), shifts).astype(np.float32) for f in (np.cos, np.sin))
    rays = cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return np.asarray(rays.mean(axis=1) / (plane[0, 0] or 1))


def _refine(ink: Array, direction: _Direction) -> float | None:
    """The exact skew, near a rough direction. None if the lines do not bear that direction out."""
    turns = np.arange(-_FINE_REACH, _FINE_REACH + _FINE / 2, _FINE)
    by_columns, across = _score_turns(_lay_level(ink, direction.degrees), turns)
    skews = (direction.degrees + 45) % 90 - 45 + turns
    # The more the lines waver, the less a difference in score means.
    slack = _PRINT_SLACK * max(_PRINT_CORRELATION / direction.correlation, 1) ** 2
    slack = min(slack, _HANDWRITING_SLACK)
    # Whole lines give the finer angle, but a false one if those of two columns do not meet.
    lines_meet = by_columns[across.argmax()] >= (1 - slack) * by_columns.max()
    scores = across if lines_meet else by_columns
    at = int(scores.argmax())
    if at in (0, len(turns) - 1):
        return None
    before, top, after = scores[at - 1 : at + 2]
    if np.interp(0, skews, scores, left=0, right=0) >= (1 - slack / 2) * top:
        return 0.0
    return float(skews[at] + _FINE * (after - before) / (2 * (2 * top - before - after)))


def _lay_level(ink: Array, direction: float) -> Array:
    """Turn the ink until a direction runs across, on a canvas of whole bands and strips."""
    matrix, old = cv2.getRotationMatrix2D((0, 0), direction, 1), np.array(ink.shape[::-1])
    units = np.array([_BAND, _STRIP // 2])
    new = (np.ceil((abs(matrix[:, :2]) @ old + [0, _STRIP // 2]) / units) * units).astype(int)
    matrix[:, 2] = new // 2 - matrix[:, :2] @ (old // 2)
    return np.asarray(cv2.warpAffine(ink, matrix, new.tolist()))


def _score_turns(ink: Array, turns: Array) -> tuple[Array, Array]:
    """How much the sums of the ink vary along each small turn: within columns, and right across.

    Each strip of the page is cut into upright bands. Shifting their profiles in the spectrum tries
    any slope at little cost, and to any fraction of a pixel.
    """
    bands = np.einsum("ybx->yb", ink.reshape(len(ink), -1, _BAND))
    profiles = sliding_window_view(bands, _STRIP, axis=0)[:: _STRIP // 2]  # strip, band, row
    profiles = profiles * np.sqrt(np.hanning(_STRIP), dtype=np.float32)
    rates = np.fft.rfftfreq(_STRIP)
    used = (rates > _COARSEST) & (rates < _FINEST)
    spectra = (np.fft.rfft(profiles)[..., used] * np.sqrt(rates[used])).astype(np.complex64)
    columns = [spectra[strip] * mask[:, None] for strip, mask in _find_columns(ink)]
    pieces = np.array([*columns, *spectra])
    drops = np.outer(np.arange(bands.shape[1]) * _BAND, np.tan(np.radians(turns)))
    phases = np.multiply.outer(2 * np.pi * rates[used], drops).astype(np.float32)
    sums = np.ascontiguousarray(pieces.transpose(2, 0, 1)) @ (np.cos(phases) + 1j * np.sin(phases))
    scores = (sums.real**2 + sums.imag**2).sum(axis=0, dtype=float)  # piece, turn
    return scores[: len(columns)].sum(axis=0), scores[len(columns) :].sum(axis=0)


def _find_columns(ink: Array) -> list[tuple[int, Array]]:
    """Cut each strip at its gutters. Give the strip's number and a mask of bands for each piece."""
    halves = ink.reshape(-1, _STRIP // 2, ink.shape[1]).sum(axis=1)
    amounts = cv2.blur(halves[:-1] + halves[1:], (5, 1))
    middles = np.arange(_BAND // 2, ink.shape[1], _BAND)
    columns = []
    for strip, amount in enumerate(amounts):
        is_text = amount > _GUTTER * (amount @ amount) / (amount.sum() or 1)
        starts = np.flatnonzero(np.diff(is_text, prepend=False) & is_text)
        cuts = [int(starts[0])] if starts.size else []
        for start in starts:
            if start - cuts[-1] >= _NARROWEST_COLUMN:
                cuts.append(int(start))
        numbers = np.searchsorted(np.array(cuts[1:]) - 2, middles)
        columns += [(strip, numbers == number) for number in range(len(cuts))]
    return columns
