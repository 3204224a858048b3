"""Whether a picture was enlarged from a given size.

No filter is perfect, so an enlargement echoes the finest waves of its source just beyond them, in a
mirror. True detail on the two sides of that limit is unrelated.
"""

import numpy as np

from impro import Array, Size

_LINES, _SHORTEST = 256, 16
_LEAST_GROWTH = 8  # pixels: with fewer, a wave cannot be told from its echo
_BAND = 0.12  # on each side of the limit, as a share of it


def measure_enlargement(plane: Array, source: Size) -> float:
    """Near 1 for an enlargement, less if it was coded coarsely, and near 0 for true detail."""
    echoes = [
        _measure_echo(lines[:: len(lines) // _LINES + 1], count / lines.shape[1])
        for lines, count in ((plane, source.width), (plane.T, source.height))
        if _SHORTEST <= count <= lines.shape[1] - _LEAST_GROWTH
    ]
    return float(np.mean(echoes or 0))


def _measure_echo(lines: Array, rate: float) -> float:
    """Up to 1, how alike the waves near half a rate are to those that lie a rate below them."""
    places = np.arange(length := lines.shape[1])
    slopes = np.diff(lines.astype(np.float32), axis=1, prepend=lines[:, :1])
    slopes *= np.hanning(length)
    band = np.abs(places / length / (rate / 2) - 1) <= _BAND

    def find_waves(below: float) -> Array:
        carrier = np.exp(2j * np.pi * below * places).astype(np.complex64)
        waves = np.fft.fft(slopes * carrier)[:, band]
        return np.asarray(waves / (np.linalg.norm(waves, axis=0) + 1e-3))

    own = find_waves(0)
    # JPEG's blocks echo at every eighth, and a drawing of a few edges at any rate.
    echo, *decoys = (abs(np.vdot(own, find_waves(rate + by))) for by in (0, -1 / 8, 1 / 8))
    return float((echo - max(decoys)) / own.shape[1])
