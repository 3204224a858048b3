import numpy as np

from impro import Image, hookimpl


def wedge(steps: int = 8) -> Image:
    """Make a grey step wedge."""
    levels = np.linspace(0, 255, steps).round().astype(np.uint8)
    return Image(np.tile(levels.repeat(32), (64, 1)))


@hookimpl
def impro_operators():
    return [wedge]
