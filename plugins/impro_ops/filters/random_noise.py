"""The step `noise`, which adds Gaussian noise and impulses."""

import math
from typing import Annotated

import numpy as np

from impro import Image, Range, convert, kit, operator
from impro_ops.arguments import check_not_negative

_NOISE_BYTES = 1 << 18  # drawn at a time, to stay in the cache


@operator(check=lambda sigma: check_not_negative(sigma, "SIGMA"), fields=())
def noise(
    image: Image,
    sigma: Annotated[kit.Level, Range(0)] = kit.Level(5, is_percent=True),
    *,
    impulses: Annotated[float, Range(0, 100)] = 0,
    seed: Annotated[int, Range(0)] = 0,
) -> Image:
    """Add Gaussian noise. It follows from the seed, the frame and the picture itself.

    Args:
        sigma: Its standard deviation, as a value or a percentage.
        impulses: The percentage of pixels to turn black or white as well.
        seed: Another seed gives other noise.

    Example: noise 10%
    Also: add noise, grain, random
    """
    from isal import isal_zlib

    values = kit.require_real(image).values
    visible = np.ascontiguousarray(kit.colors_on_black(image) if image.has_alpha else values)
    random = np.random.default_rng([seed, image.frame, isal_zlib.crc32(visible.data)])
    for rows in np.array_split(values, math.ceil(values.nbytes / _NOISE_BYTES)):
        grain = random.standard_normal(rows.shape, np.float32)
        grain *= sigma.in_samples(image)
        rows += grain
    if impulses:
        chance = random.random(values.shape[:2]) * 100
        values[chance < impulses] = 0
        values[chance < impulses / 2] = convert.white(image)
    return image.with_values(values, copy=False)
