"""Telling the byte order, which a HIPS file does not record."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from impro import Array

PARAMETER = "impro_byte_order"
V1_HISTORY_LINE = "impro write --byte-order little"

_ENOUGH_SAMPLES = 8


def guess(samples: Iterable[Array]) -> str | None:
    """The likelier order for runs of samples read as little-endian; None if it cannot matter."""
    telling = (run for run in samples if run.tobytes() != run.byteswap().tobytes())
    runs = list(islice(telling, _ENOUGH_SAMPLES))
    if not runs:
        return None
    with np.errstate(all="ignore"):
        little, big = _oddness(runs), _oddness([run.byteswap() for run in runs])
    if runs[0].dtype.kind in "iu" and little[0] != big[0]:
        # The two orders of noise differ by 1.2 times at most, those of a picture by 35 or more.
        return "big" if big[0] <= little[0] / 2 else "little"
    return "big" if big < little else "little"


def _oddness(runs: list[Array]) -> tuple[float, float]:
    """How unlike real data the samples are, and a second figure to settle a tie."""
    if runs[0].dtype.kind in "iu":
        steps = sum(np.abs(np.diff(run.astype(float))).sum() for run in runs)
        return float(steps), float(sum(np.abs(run.astype(float)).sum() for run in runs))
    values = np.concatenate([run.ravel().view(run.real.dtype) for run in runs]).astype(float)
    decades = np.abs(np.log10(np.abs(values[values != 0])))
    return float(np.sum(~(decades < 20))), float(np.nansum(np.minimum(decades, 400)))
