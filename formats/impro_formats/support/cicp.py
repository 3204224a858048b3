"""Profiles for the code points of ITU-T H.273, by which newer formats name their colours."""

from functools import cache

import numpy as np

from impro import Array, convert

_D65 = (0.3127, 0.329)
_POINTS = {
    9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (*_D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}  # the curves of television are shown as sRGB's is
PQ, HLG = 16, 18
_PAPER_NITS, _KNEE = 203, 0.6


@cache
def profile(primaries: int, transfer: int, is_gray: bool) -> bytes | None:
    """None for sRGB. High dynamic range is shown with its highlights pressed together."""
    gamma: float | tuple[float, ...] | None = _GAMMAS.get(transfer)
    if transfer in (PQ, HLG):
        light = (_pq if transfer == PQ else _hlg)(np.linspace(0, 1, 1024)) / _PAPER_NITS
        over = np.maximum(light - _KNEE, 0) / (1 - _KNEE)
        gamma = tuple(np.minimum(light, _KNEE) + (1 - _KNEE) * over / (1 + over))
    points = None if is_gray else _POINTS.get(primaries)
    return convert.profile(is_gray, gamma, points) if gamma or points else None


def _pq(signal: Array) -> Array:
    """In nits, by SMPTE ST 2084."""
    root = signal ** (32 / 2523)
    ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
    return np.asarray(1e4 * ratio ** (8192 / 1305))


def _hlg(signal: Array) -> Array:
    """In nits on a screen of 1000, by ITU-R BT.2100."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.asarray(1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2)
