"""The arithmetic on histograms behind the tone steps."""

import numpy as np

from impro import Array
from impro_ops.samples import finite_range


def levels_and_counts(samples: Array) -> tuple[Array, Array]:
    """The distinct finite samples in order, and how often each occurs."""
    if samples.dtype.name in ("uint8", "uint16"):
        rows = np.array_split(samples, samples.size // 2**22 + 1)  # bincount copies to 64 bits
        size = np.iinfo(samples.dtype).max + 1
        counts = np.sum([np.bincount(part.ravel(), minlength=size) for part in rows], axis=0)
        return np.flatnonzero(counts), counts[counts > 0]
    return np.unique(samples[np.isfinite(samples)], return_counts=True)


def remapped(samples: Array, levels: Array, new: Array) -> Array:
    """Each sample replaced by the new value of its level, as floats."""
    if samples.dtype.name in ("uint8", "uint16"):
        return np.interp(np.arange(levels[-1] + 1), levels, new).astype(np.float32)[samples]
    return np.asarray(np.interp(samples, levels, new))


def equalized(samples: Array, white: float | None) -> Array:
    """OpenCV's rule at any depth: the darkest level becomes black, the rest follow their rank."""
    levels, counts = levels_and_counts(samples)
    if len(levels) < 2:
        return samples
    rank = np.cumsum(counts) - counts[0]
    low, high = (0, white) if white else finite_range(samples)
    return remapped(samples, levels, low + rank * ((high - low) / rank[-1]))


def matched(samples: Array, reference: Array) -> Array:
    """Each sample replaced by the reference's at the same quantile."""
    (levels, counts), (targets, weights) = levels_and_counts(samples), levels_and_counts(reference)
    if not counts.size or not weights.size:
        return samples
    quantiles, known = np.cumsum(counts) / counts.sum(), np.cumsum(weights) / weights.sum()
    return remapped(samples, levels, np.interp(quantiles, known, targets))


def otsu_level(samples: Array) -> float:
    """The level that best separates two classes: the highest sample of the darker one."""
    levels, counts = levels_and_counts(samples)
    if len(levels) < 2:
        return float(levels[0]) if len(levels) else 0.0
    below, mass = np.cumsum(counts, dtype=float), np.cumsum(counts * levels.astype(float))
    between = (mass[-1] * below - mass * below[-1])[:-1] ** 2 / (below * (below[-1] - below))[:-1]
    return float(levels[np.argmax(between)])
