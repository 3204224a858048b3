"""What ImageJ and OME both say about a stack: the steps between its frames, and its units."""

from collections.abc import Sequence

import numpy as np

from impro import Block, Image

_MICRONS = {"micron", "microns", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "\\u00B5m"}
_UNITS = {**dict.fromkeys(_MICRONS, "um"), "in": "inch"}
_STEPS = {"z": "slice spacing", "t": "frame interval"}


def step_block(axis: str, distance: float, unit: str) -> Block:
    return Block(_STEPS[axis], (float(distance), unit_of(unit)), ("tiff",))


def step(images: Sequence[Image], axis: str) -> tuple[float, str] | None:
    """The distance between these frames along z or t, with its unit, if they are evenly spaced."""
    stated = images[0].metadata.block(_STEPS[axis])
    places = list(dict.fromkeys(image.fields.get(axis, 0) for image in images))
    if not stated or not all(isinstance(place, int) for place in places):
        return None
    if len(images) > 1 and not any(name in images[0].fields for name in _STEPS):
        return None  # such as the results of a sweep
    strides = set(np.abs(np.diff(places)).tolist()) or {1}
    return (stated[0] * strides.pop(), stated[1]) if len(strides) == 1 else None


def unit_of(name: str) -> str:
    return _UNITS.get(name, name)
