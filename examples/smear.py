from typing import Annotated

import numpy as np

from impro import Image, Range, hookimpl, operator


@operator(reach=lambda rows: rows)
def smear(image: Image, rows: Annotated[int, Range(1, 100)] = 4) -> Image:
    """Average each pixel with the one some rows above it.

    Args:
        rows: How far above.
    """
    above = np.maximum(np.arange(image.height) - rows, 0)
    return image.with_values((image.values + image.values[above]) / 2)


@hookimpl
def impro_operators():
    return [smear]
