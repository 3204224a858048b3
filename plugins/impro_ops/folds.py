"""Folds: what one pass over the strips of a picture tells about its samples."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self, TypeAlias

import cv2
import numpy as np

from impro import Array, Image

Samples: TypeAlias = Callable[[Image], Array]  # picks the samples that count from a strip

# A picture of floats with more samples than this is counted between chosen levels, not at each.
_EXACT_SAMPLES, _CHOSEN_LEVELS = 1 << 22, 1 << 17


def counted_in(strip: Image, visible_only: bool = True) -> Array | None:
    """Which colour samples count: those that are no gap, and not hidden. None means all."""
    may_have_gaps = strip.metadata.nodata is not None or strip.dtype.kind in "fc"
    counted = ~np.atleast_3d(strip.gaps) if may_have_gaps else None
    if visible_only and strip.has_alpha:
        shows = strip.pixels[..., -1:] != 0
        counted = shows.repeat(strip.colors, axis=2) if counted is None else counted & shows
    return None if counted is None or counted.all() else counted.reshape(strip.color.shape)


def color(strip: Image) -> Array:
    return strip.color


class Histogram(NamedTuple):
    """Levels in order, and how many finite samples lie at each, or between it and the last."""

    levels: Array
    counts: Array

    @classmethod
    def of(
        cls, images: Sequence[Image], samples: Samples = color, visible_only: bool = True
    ) -> Self:
        if all(has_few_levels(image) for image in images):
            counts = np.zeros(max(256**image.dtype.itemsize for image in images), int)
            for found in map(level_counts, _parts(images, samples, visible_only)):
                counts[: len(found)] += found
            return cls(np.flatnonzero(counts), counts[counts > 0])
        total = sum(math.prod(image.shape) for image in images)
        if total <= _EXACT_SAMPLES:
            every = np.concatenate([part.ravel() for part in _parts(images, samples)])
            return cls(*np.unique(every, return_counts=True))
        held = [image.hold() for image in images]
        levels = _chosen_levels(held, samples, total // _CHOSEN_LEVELS | 1)
        below = np.zeros(len(levels), int)
        for part in _parts(held, samples):
            below += np.searchsorted(np.sort(part, axis=None), levels, "right")
        counts = np.diff(below, prepend=0)
        return cls(levels[counts > 0], counts[counts > 0])

    def percentile(self, percent: float) -> float:
        """As NumPy's: between the two samples nearest in rank."""
        ranks = np.cumsum(self.counts)
        rank, share = divmod((ranks[-1] - 1) * percent / 100, 1)
        nearest = np.searchsorted(ranks, [rank, min(rank + 1, ranks[-1] - 1)], "right")
        low, high = self.levels[nearest].astype(float)
        return float(low + (high - low) * share)

    def otsu_level(self) -> float:
        """The level that best separates two classes: the highest sample of the darker one."""
        levels, counts = self
        if len(levels) < 2:
            return float(levels[0]) if len(levels) else 0.0
        below, mass = np.cumsum(counts, dtype=float), np.cumsum(counts * levels.astype(float))
        spread = (mass[-1] * below - mass * below[-1])[:-1] ** 2
        return float(levels[np.argmax(spread / (below * (below[-1] - below))[:-1])])

    def equalizing(self, white: float | None) -> Callable[[Array], Array]:
        """OpenCV's rule at any depth: the darkest level becomes black, the rest go by rank."""
        if len(self.levels) < 2:
            return lambda samples: samples
        rank = np.cumsum(self.counts) - self.counts[0]
        low, high = (0, white) if white else map(float, self.levels[[0, -1]])
        if white == 255:  # in OpenCV's precision, so that ties round the same way
            return self._remapping(rank.astype(np.float32) * (white / np.float32(rank[-1])))
        return self._remapping(low + rank * ((high - low) / rank[-1]))

    def matching(self, other: "Histogram") -> Callable[[Array], Array]:
        """Each sample replaced by the other's at the same quantile."""
        if not self.counts.size or not other.counts.size:
            return lambda samples: samples
        ours, theirs = (np.cumsum(each.counts) / each.counts.sum() for each in (self, other))
        return self._remapping(np.interp(ours, theirs, other.levels))

    def _remapping(self, new: Array) -> Callable[[Array], Array]:
        """Each sample replaced by the new value of its level, as floats."""
        table = None
        if self.levels.dtype.kind in "iu" and 0 <= self.levels[0] <= self.levels[-1] <= 65535:
            every = np.arange(int(self.levels[-1]) + 1)
            table = np.interp(every, self.levels, new).astype(np.float32)

        def remap(samples: Array) -> Array:
            if table is None or samples.dtype.kind == "f":
                return np.asarray(np.interp(samples, self.levels, new))
            return table.take(samples, mode="clip")

        return remap


class Moments(NamedTuple):
    """Of the finite samples. All but the count are NaN if there are none."""

    count: int  # type: ignore[assignment]
    min: float
    max: float
    mean: float
    std: float

    @classmethod
    def of(cls, image: Image, visible_only: bool = False) -> Self:
        if has_few_levels(image):
            means, counts = Histogram.of([image], color, visible_only)
            if not counts.any():
                return cls(0, *[math.nan] * 4)
            squares, low, high = np.zeros(1), means[0], means[-1]
        else:  # row by row, so that the sums do not depend on where the strips end
            parts = zip(*(_row_moments(s, visible_only) for s in image.strips()), strict=True)
            counts, means, squares, lows, highs = map(np.concatenate, parts)
            if not counts.any():
                return cls(0, *[math.nan] * 4)
            low, high = lows[counts > 0].min(), highs[counts > 0].max()
        count = int(counts.sum())
        mean = float((counts * means).sum() / count)
        variance = (squares.sum() + (counts * np.square(means - mean)).sum()) / count
        return cls(count, low.item(), high.item(), mean, math.sqrt(variance))


def has_few_levels(image: Image) -> bool:
    return image.dtype.kind == "u" and image.dtype.itemsize <= 2


def level_counts(samples: Array) -> Array:
    """How often each of 65536 or 256 levels occurs."""
    size, flat = 256**samples.dtype.itemsize, samples.reshape(1, -1)
    counts = np.zeros(size, int)
    for start in range(0, flat.size, 1 << 24):  # OpenCV counts in 32-bit floats
        part = flat[:, start : start + (1 << 24)]
        counts += cv2.calcHist([part], [0], None, [size], [0, size]).ravel().astype(int)
    return counts


def finite_range(
    images: Sequence[Image], samples: Samples = color, visible_only: bool = True
) -> tuple[float, float]:
    parts = _parts(images, samples, visible_only)
    ends = [float(end) for part in parts if part.size for end in (part.min(), part.max())]
    return (min(ends), max(ends)) if ends else (0.0, 0.0)


def counted_samples(strip: Image, samples: Samples, visible_only: bool = True) -> Array:
    picked, counted = samples(strip), counted_in(strip, visible_only)
    if counted is None:
        return picked
    if counted.shape != picked.shape:  # one channel, or one made of all, has its own gaps
        counted = samples(strip.replace(pixels=~counted, layout="bands")) == 0
    return np.asarray(picked[counted])


def _parts(images: Sequence[Image], samples: Samples, visible_only: bool = True) -> Iterator[Array]:
    strips = (strip for image in images for strip in image.strips())
    return (counted_samples(strip, samples, visible_only) for strip in strips)


def _chosen_levels(images: Sequence[Image], samples: Samples, stride: int) -> Array:
    """Levels that lie close both in rank and in value: some samples, and an even scale."""
    some, seen = [], 0
    for part in map(np.ravel, _parts(images, samples)):
        some.append(part[-seen % stride :: stride].copy())
        seen += part.size
    scale = np.linspace(*finite_range(images, samples), _CHOSEN_LEVELS // 2)
    return np.union1d(np.concatenate(some), scale.astype(some[0].dtype))


def _row_moments(strip: Image, visible_only: bool) -> tuple[Array, ...]:
    """Each row's count, mean, summed squares about that mean, least and greatest."""
    rows, counted = strip.color.reshape(strip.height, -1), counted_in(strip, visible_only)
    counted = np.ones(rows.shape, bool) if counted is None else counted.reshape(rows.shape)
    values, counts = np.where(counted, rows, 0).astype(float), counted.sum(axis=1)
    means = values.sum(axis=1) / np.maximum(counts, 1)
    values -= means[:, None]
    values[~counted] = 0
    low, high = (-np.inf, np.inf) if rows.dtype.kind == "f" else (rows.min(), rows.max())
    least = rows.min(axis=1, where=counted, initial=high)
    greatest = rows.max(axis=1, where=counted, initial=low)
    return counts, means, np.square(values, out=values).sum(axis=1), least, greatest
