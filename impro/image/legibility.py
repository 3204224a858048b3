"""Whether a picture has print where a word is said to be.

Along the middle of a word, ink and paper alternate. A long stretch of one tone means that the
word, or a part of it, was painted over or has faded. Lengths are in heights of the word.
"""

from collections.abc import Sequence

import numpy as np

from impro.arrays import Array

_CELL = 0.2  # the length of the pieces that are each judged to be flat or not
_ALONG, _ACROSS = np.linspace(0, 1, 5), np.linspace(-0.2, 0.2, 5)  # where a cell is sampled
_MOST_CELLS = 1000
_SHORTEST_SPAN, _INSET = 0.6, 0.15  # so that a lone stroke has paper beside it, and a box no edge
_SOLID_LENGTH, _BLANK_LENGTH = 0.8, 2.5  # that no print has
# As shares of the page's white. A JPEG rings most within a black box.
_FLAT_RANGE, _FLAT_RANGE_IN_DARK, _DARK = 0.04, 0.15, 0.25


def find_blotted(
    pixels: Array, texts: Sequence[str], start: Array, end: Array, height: Array
) -> Array:
    """Which words do not show, given the ends of the line through the middle of each."""
    length = np.hypot(*(end - start).T) / height
    along = (end - start) / length[:, None]
    span = np.where(length > 2, length - 2 * _INSET, np.maximum(length, _SHORTEST_SPAN))
    counts = np.minimum(np.round(span / _CELL), _MOST_CELLS).astype(int)
    firsts, word = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
    position = np.arange(len(word)) - firsts[word]
    offsets = ((position[:, None] + _ALONG) / counts[word, None] - 0.5) * span[word, None]
    (x, y), (right, down) = ((start + end) / 2)[word].T, along[word].T
    across = _ACROSS[:, None, None]
    columns = (x + offsets.T * right - across * down).clip(0, pixels.shape[1] - 1).astype(int)
    rows = (y + offsets.T * down + across * right).clip(0, pixels.shape[0] - 1).astype(int)
    samples = np.atleast_3d(pixels)[rows, columns].astype(np.float32)
    samples /= max(samples.max(), pixels[::16, ::16].max(), 1)
    most, least = samples.max(axis=(0, 1)), samples.min(axis=(0, 1))
    is_dark, contrast = most.max(axis=1) < _DARK, (most - least).max(axis=1)
    is_flat = contrast < np.where(is_dark, _FLAT_RANGE_IN_DARK, _FLAT_RANGE)

    def find_longest_run(flags: Array) -> Array:
        index = np.arange(len(flags))
        before = np.maximum.accumulate(np.where(flags, firsts[word] - 1, index))
        return np.asarray(np.maximum.reduceat(index - before, firsts) / counts * span)

    # Dots and underscores lie outside the middle, so they leave it blank.
    letters = np.array([sum(map(str.isalnum, text)) for text in texts])
    marks = 1 - letters / list(map(len, texts))
    longest_blank = np.minimum(_BLANK_LENGTH + 1.5 * marks * span, 0.99 * span)
    is_blank = find_longest_run(is_flat) > longest_blank
    is_solid = find_longest_run(is_flat & is_dark) > _SOLID_LENGTH * np.where(marks > 0.5, 4, 1)
    return np.asarray((is_blank | is_solid) & (letters > 0))
