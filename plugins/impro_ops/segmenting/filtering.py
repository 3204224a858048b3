"""The step `filter-objects`, which keeps objects by their size, shape and place."""

import math
from typing import Annotated

import numpy as np

from impro import Array, Change, Image, Range, UsageError, kit, operator


def _check_limits(min_area: int, max_area: int | None, min_circularity: float, _3d: object) -> None:
    if _3d and min_circularity:
        raise UsageError("--min-circularity is for flat objects, and does not go with --3d")
    if max_area is not None and max_area < min_area:
        raise UsageError("--max-area must not be below --min-area")


@operator(check=_check_limits, fields=())
def filter_objects(
    image: Image,
    *,
    min_area: Annotated[int, Range(0, unit="area")] = 0,
    max_area: Annotated[int, Range(1, unit="area")] | None = None,
    min_circularity: Annotated[float, Range(0, 1)] = 0,
    border: bool = True,
    _3d: kit.Volume | None = None,
) -> Image:
    """Keep only some objects of a mask or of labels, with the values that they have.

    Args:
        min_area: In pixels.
        max_area: In pixels.
        min_circularity: Near 1 for a disc, and near 0 for a line.
        border: Drop the objects that touch the picture's edge.
        _3d: Take the slices of a stack as one volume. Areas then count voxels, and the first and
            the last slice are edges too.

    Also: segment, analyze particles, size filter, remove small objects, clear border, exclude on
        edges, filter by size, remove debris

    Example: threshold otsu then filter-objects --min-area 200 --no-border
    """
    limits = min_area, max_area or math.inf, min_circularity, border
    is_dropped, are_labels = (
        _3d.once(_find_dropped, *limits) if _3d else _find_dropped(image, *limits)
    )
    is_dropped = is_dropped[_3d.index] if _3d else is_dropped
    if are_labels:
        return kit.with_labels(image, kit.number_objects(image, has_labels=True) * ~is_dropped)
    pixels = image.pixels.copy()
    np.atleast_3d(pixels)[is_dropped, : image.colors] = 0
    # Exact numbers without a range would count as labels.
    return image.with_samples(pixels, Change.VALUES).with_metadata(exact=bool(image.maxval))


def _find_dropped(
    image: Image | kit.Volume, least: int, most: float, min_circularity: float, border: bool
) -> tuple[Array, bool]:
    """Mark the pixels of the objects that must go, and tell whether those are labels."""
    found = kit.Objects(image)
    box = found.measure_boxes()
    size = box["volume" if isinstance(image, kit.Volume) else "area"]
    is_kept = (size >= least) & (size <= most)
    if min_circularity:
        is_kept &= kit.measure_circularity(found) >= min_circularity
    if not border:
        axes = ("left", "width"), ("top", "height"), ("front", "depth")
        for (start, side), end in zip(axes, found.shape[::-1], strict=False):
            if end > 1 or side != "depth":
                is_kept &= (box[start] > 0) & (box[start] + box[side] < end)
    return found.paint(~is_kept), found.are_labels
