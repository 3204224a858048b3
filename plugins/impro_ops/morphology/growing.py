"""The step `expand`, which grows labels into the background."""

import math
from functools import partial
from typing import Annotated

import numpy as np

from impro import Array, Image, Range, by_strips, kit, operator


@operator(fields=())
def expand(
    image: Image,
    distance: Annotated[float, Range(0, 10_000, unit="pixels")],
    *,
    _3d: kit.Volume | None = None,
) -> Image:
    """Grow labels without their invading each other: the background goes to the nearest object.

    A mask's objects are first numbered, as `label` does.

    Args:
        distance: How far, in pixels.
        _3d: Take the slices of a stack as one volume, with its spacing.

    Also: grow, expand labels, cytoplasm, ring, voronoi, secondary objects

    Example: threshold otsu then label then expand 6
    """
    if _3d:
        return kit.with_labels(image, _3d.once(_expand_volume, distance)[_3d.index])
    labels = image if image.is_labels else kit.with_labels(image, kit.number_objects(image))
    if not distance:
        return labels
    return by_strips(partial(_expand_plane, distance=distance), labels, reach=math.ceil(distance))


def _expand_plane(image: Image, distance: float) -> Image:
    return kit.with_labels(image, _expand(kit.number_objects(image), distance, (1.0, 1.0)))


def _expand_volume(volume: kit.Volume, distance: float) -> Array:
    return _expand(kit.number_objects(volume), distance, volume.spacing)


def _expand(numbers: Array, distance: float, spacing: tuple[float, ...]) -> Array:
    nearest, offsets = kit.find_nearest(numbers, spacing)
    squares = sum(
        np.square(each * np.float32(step), dtype=np.float32)
        for each, step in zip(offsets, spacing, strict=True)
    )
    return np.asarray(nearest * (squares <= distance**2))
