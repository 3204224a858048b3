"""Frames of one scene, which differ in nothing but the sensor's noise.

JPEG rounds a wave that is near 0 to 0, so of two copies the coarser has no wave where the finer has
none. Of two frames, each has waves that the other lacks, and as many.
"""

import cv2
import numpy as np

from impro import Array, Image
from impro_ops.photos.deduplicating.fingerprints import measure_rms, to_luma
from impro_ops.photos.deduplicating.quantization import compare_waves

_FINE_STEP, _FEWEST_KINDS = 4, 6  # noise shows in the waves that are rounded most finely
_FEWEST_WAVES, _RUN, _MOST_RUNS, _MOST_ROWS = 100, 64, 4096, 256
_BLANK, _EDGE = 0.1, 10  # levels of spread
_LEAST_NOISE, _MOST_WAVE = 0.65, 5  # levels; rounding to bytes alone gives 0.3
_MOST_IMBALANCE, _LEAST_EVENNESS = 0.4, 0.86
_BANDS = 5


def differ_in_noise(pictures: tuple[Image, Image], one: Array, other: Array) -> bool:
    """Whether two rendered pictures of one size, each JPEG or lossless, have noise of their own."""
    # Blocks that touch black or white would be left out, and a dark frame has few others.
    one, other = one.clip(0, 253) + 1, other.clip(0, 253) + 1
    found = [
        compare_waves(pictures[0], one, other, is_edit=False),
        compare_waves(pictures[1], other, one, is_edit=False),
    ]
    if jpegs := [each for each in found if each]:
        # If one is turned, its blocks lie elsewhere. Those of the coarser matter more.
        steps, own, others = max(jpegs, key=lambda each: each.steps.sum())
        first, second = own * steps, others * steps
    else:
        steps, first, second = np.ones(_RUN), _transform_runs(one), _transform_runs(other)
    is_fine = steps <= max(np.sort(steps[1:])[_FEWEST_KINDS - 1], _FINE_STEP)
    is_fine[0] = False
    is_kept = _may_show_noise(first) | _may_show_noise(second)
    first, second = first[is_kept], second[is_kept]
    if not _have_own_noise(first[:, is_fine], second[:, is_fine]):
        return False
    # A copy may have been a WebP or a GIF on its way, but it rarely returns to the same tables.
    is_coded_alike = len(jpegs) == 2 and np.array_equal(jpegs[0].steps, jpegs[1].steps)
    return is_coded_alike or _is_even(first, second, is_fine)


def differ_in_fine_levels(one: Image, other: Image) -> bool:
    """Whether two lossless pictures differ by more than rounding, if bytes could hide that."""
    kinds = [(each.dtype, each.channels, each.metadata.color_space) for each in (one, other)]
    if one.dtype.itemsize == 1 or kinds[0] != kinds[1] or one.maxval != other.maxval:
        return False
    top = max(one.height - _MOST_ROWS, 0) // 2
    first, second = (each.rows(top, min(top + _MOST_ROWS, each.height)) for each in (one, other))
    rounding = 1 if one.dtype.kind in "ui" else 0
    return not np.allclose(first, second, atol=rounding, equal_nan=True)


def _may_show_noise(waves: Array) -> Array:
    """Which blocks are neither blank nor hold an edge that rings beyond black or white."""
    room, spread = 128 - np.abs(waves[:, 0]) / 8, np.linalg.norm(waves[:, 1:], axis=1) / 8
    return np.asarray((spread > _BLANK) & (spread < np.maximum(room / 2, _EDGE)))


def _transform_runs(rendered: Array) -> Array:
    """Runs x waves: what stands for blocks where neither is a JPEG."""
    luma = to_luma(rendered).ravel()
    starts = np.arange(0, luma.size, max(luma.size // _MOST_RUNS, _RUN))
    runs = luma.take(np.add.outer(starts, range(_RUN)), mode="wrap").astype(np.float32)
    return np.asarray(cv2.dct(runs - 128, flags=cv2.DCT_ROWS))


def _have_own_noise(one: Array, other: Array) -> bool:
    for own, others in ((one, other), (other, one)):
        added = own[np.abs(others) < 0.5].clip(-_MOST_WAVE, _MOST_WAVE)
        if added.size < _FEWEST_WAVES or measure_rms(added) < _LEAST_NOISE:
            return False
    # Smoothing, sharpening and dither leave one of the two with stronger waves.
    difference, total = one - other, one + other
    is_weak = np.abs(total) < 10 * measure_rms(difference)
    imbalance = abs((difference * total)[is_weak].sum())
    return bool(imbalance < _MOST_IMBALANCE * (difference[is_weak] ** 2).sum())


def _is_even(one: Array, other: Array, is_fine: Array) -> bool:
    """Whether plain blocks differ as much as busy ones, in which other codecs lose more."""
    total, errors = one + other, ((one - other)[:, is_fine] ** 2).sum(axis=1)
    detail, are_even = (total[:, 1:] ** 2).sum(axis=1), []
    for band in np.array_split(np.argsort(total[:, 0]), _BANDS):  # noise varies with brightness
        plain, _, busy = np.array_split(errors[band[np.argsort(detail[band])]], 3)
        are_even.append(plain.sum() >= _LEAST_EVENNESS * busy.sum())
    return bool(np.mean(are_even) > 0.5)
