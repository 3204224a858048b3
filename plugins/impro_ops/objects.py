"""Measuring the objects of a mask, or of labels."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from impro import Array, Image, Range, note, operator
from impro_ops import samples
from impro_ops.morphology import label
from impro_ops.samples import check_same_size

_SHAPE = ("label", "area", "x", "y", "left", "top", "width", "height")
_BRIGHTNESS = ("mean", "min", "max", "sum")


@operator(fields=(*_SHAPE, *_BRIGHTNESS, *(f"{name}_*" for name in _BRIGHTNESS), "objects"))
def regions(
    image: Image,
    *,
    intensity: list[Image] | None = None,
    min_area: Annotated[int, Range(1)] = 1,
    labels: bool = False,
    summary: bool = False,
) -> Iterator[dict[str, Any]]:
    """Give one row per object of a mask or of labels: area, centre x and y, and box, in pixels.

    Args:
        intensity: Also report each object's mean, min, max and sum in this image, and in each
            channel if it has several. May be repeated.
        min_area: Leave out objects of fewer pixels.
        labels: Take each value as one object, however scattered it is.
        summary: Give one row per image instead: the number of objects, and their total area.

    Example: threshold otsu then regions
    """
    planes: dict[str, Array] = {}
    for count, other in enumerate(intensity or (), start=1):
        check_same_size(image, other)
        for suffix, plane in _planes(other).items():
            while suffix in planes or (count > 1 and not suffix and f"_{count}" not in planes):
                suffix += f"_{count}"
            planes[suffix] = plane
    rows = []
    for number, box, inside in _objects(image, labels):
        if inside.sum() >= min_area:
            rows.append({"label": number, **_shape(inside, box)})
            for suffix, plane in planes.items():
                measured = zip(_BRIGHTNESS, _brightness(plane[box][inside]), strict=True)
                rows[-1] |= {name + suffix: value for name, value in measured}
    if summary:
        yield {"objects": len(rows), "area": sum(row["area"] for row in rows)}
    elif not rows:
        note("regions: no objects found")
    else:
        yield from rows


def _planes(image: Image) -> dict[str, Array]:
    """The samples to measure, by what their columns' names end in."""
    has_gaps = samples.real(image).metadata.nodata is not None
    whole = samples.gray(image) if image.layout != "bands" else None
    planes = {} if whole is None else {"": whole.values if has_gaps else whole.color}
    if image.colors > 1:
        each = np.moveaxis(image.values if has_gaps else image.color, 2, 0)
        planes |= {
            f"_{name}": p for name, p in zip(samples.channel_names(image), each, strict=False)
        }
    return planes


def _objects(image: Image, has_labels: bool) -> Iterator[tuple[int, tuple[slice, slice], Array]]:
    """Each object's number, its box, and which pixels of the box it covers."""
    from scipy import ndimage

    numbered = samples.labels_of(image, is_certain=has_labels)
    numbered = label(image).pixels if numbered is None else numbered
    numbers = np.union1d(numbered[numbered != 0], [0])
    is_dense = numbers[-1] < len(numbers) and numbered.dtype.kind in "iu"
    dense = numbered if is_dense else np.searchsorted(numbers, numbered)
    for index, box in enumerate(ndimage.find_objects(dense), start=1):
        yield int(numbers[index]), box, dense[box] == index


def _shape(inside: Array, box: tuple[slice, slice]) -> dict[str, Any]:
    (rows, columns), (top, left) = np.nonzero(inside), (box[0].start, box[1].start)
    centre = {"x": left + columns.mean(), "y": top + rows.mean()}
    size = {"width": inside.shape[1], "height": inside.shape[0]}
    return {"area": len(rows), **centre, "left": left, "top": top, **size}


def _brightness(values: Array) -> tuple[Any, ...]:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        note("regions: samples that are not finite were left out")
        values = values[np.isfinite(values)]
    if not values.size:
        return (np.nan,) * len(_BRIGHTNESS)
    total = values.sum(dtype=float if values.dtype.kind == "f" else np.int64)
    return total / values.size, values.min(), values.max(), total
