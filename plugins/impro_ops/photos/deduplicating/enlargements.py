"""Signs that a plane was enlarged from a smaller one, and a check that little would be lost."""

from collections.abc import Iterator

import cv2
import numpy as np
import PIL.Image

from impro import Array
from impro_ops.photos.deduplicating.differences import agree_closely
from impro_ops.photos.deduplicating.fingerprints import measure_rms

_FAR_LESS = 0.4  # of an error
_EXACT, _CODING = 1, 8  # levels
_PHASES = (
    -0.001,
    0.001,
    0.499,
    0.501,
)  # where in a new pixel a program looks for the nearest old one
_SAMPLES, _SHORTEST = 80_000, 16
_LEAST_GROWTH = 8  # pixels: with fewer, a wave cannot be told from its echo
_CHANCE = 0.1
_BAND = 0.12  # on each side of the limit, as a share of it


def rebuild(large: Array, small: Array) -> Array | None:
    """The small one enlarged by the filter that fits best. None if the large one shows more."""
    again = min(_resize_by_usual_filters(small, large), key=lambda each: cv2.norm(each, large))
    return (
        again if _measure_error(again, large) <= _CODING and agree_closely(again, large) else None
    )


def repeats_pixels(large: Array, small: Array) -> bool:
    """Whether the nearest pixels of the small one fit far better than a smooth enlargement."""
    smooth = cv2.resize(small, large.shape[::-1])
    blocky = min(_measure_error(each, large) for each in _resize_by_nearest(small, large))
    return blocky < _FAR_LESS * _measure_error(smooth, large)


def is_resize_of(result: Array, source: Array) -> bool:
    """Whether a usual filter gives just this result from the source, and none does the reverse."""
    there = min(_measure_error(each, result) for each in _resize_smoothly(source, result))
    back = min(_measure_error(each, source) for each in _resize_by_usual_filters(result, source))
    return there < min(_EXACT, _FAR_LESS * back)


def measure_echo(large: Array, small: Array) -> float:
    """Near 1 for an enlargement, less if it was coded coarsely, and near 0 for true detail.

    No filter is perfect, so an enlargement echoes the finest waves of its source just beyond them,
    in a mirror. True detail on the two sides of that limit is unrelated, unless it is a pattern.
    """
    echoes = [
        _correlate_waves(lines[:: lines.size // _SAMPLES + 1], count / lines.shape[1])
        for lines, count in ((large, small.shape[1]), (large.T, small.shape[0]))
        if _SHORTEST <= count <= lines.shape[1] - _LEAST_GROWTH
    ]
    return float(np.mean(echoes or 0))


def _resize_by_usual_filters(source: Array, like: Array) -> Iterator[Array]:
    yield from _resize_smoothly(source, like)
    yield from _resize_by_nearest(source, like)
    # libvips lays the two corners on each other when it enlarges, and so shifts the picture.
    down, across = np.divide(source.shape, like.shape)
    matrix, flags = np.array([[across, 0, -0.5], [0, down, -0.5]]), cv2.WARP_INVERSE_MAP
    size, border = (like.shape[1], like.shape[0]), cv2.BORDER_REPLICATE
    yield cv2.warpAffine(source, matrix, size, flags=flags | cv2.INTER_CUBIC, borderMode=border)


def _resize_smoothly(source: Array, like: Array) -> Iterator[Array]:
    size, filters = (like.shape[1], like.shape[0]), PIL.Image.Resampling
    for filter in (filters.BOX, filters.BILINEAR, filters.BICUBIC, filters.LANCZOS):
        yield np.asarray(PIL.Image.fromarray(source).resize(size, filter))
    for interpolation in (cv2.INTER_LINEAR, cv2.INTER_CUBIC):
        yield cv2.resize(source, size, interpolation=interpolation)


def _resize_by_nearest(source: Array, like: Array) -> Iterator[Array]:
    size = like.shape[1], like.shape[0]
    yield np.asarray(PIL.Image.fromarray(source).resize(size, PIL.Image.Resampling.NEAREST))
    for phase in _PHASES:
        rows, columns = (
            ((np.arange(new) + phase) * old / new).astype(int)
            for old, new in zip(source.shape, like.shape, strict=True)
        )
        yield source.take(columns, axis=1)[rows]


def _measure_error(one: Array, other: Array) -> float:
    return measure_rms(cv2.absdiff(one, other))


def _correlate_waves(lines: Array, rate: float) -> float:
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

    def correlate(below: float) -> float:
        return float(np.abs(np.vdot(own, find_waves(below))) / own.shape[1])

    if (echo := correlate(rate)) < _CHANCE:
        return 0
    # JPEG's blocks echo at every eighth, and a drawing of a few edges at any rate.
    return echo - max(correlate(rate - 1 / 8), correlate(rate + 1 / 8))
