"""Straight colours from those that a file stores multiplied by their alpha."""

import numpy as np

from impro import Array, convert


def divide_out(samples: Array, white: float) -> Array:
    """New samples, whose colours are divided by the last channel. Where that is 0, they stay."""
    cover = samples[..., -1:] / np.float32(white)
    colors = samples[..., :-1] / np.where(cover > 0, cover, 1)
    return np.dstack([convert.quantize(colors, samples.dtype, white), samples[..., -1]])
