"""The step `regions`, which measures the objects of a mask or of labels."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Annotated, Any, TypeAlias

import numpy as np

from impro import Array, Image, ImproError, Range, UsageError, kit, note, operator
from impro_ops.measure.bands import find_bands, needs_bands
from impro_ops.measure.intensities import BRIGHTNESS, measure_intensities

Columns: TypeAlias = dict[str, Array]

_AXES = ("x", "left", "width"), ("y", "top", "height"), ("z", "front", "depth")
_SHAPE = (
    *("perimeter", "circularity", "eccentricity", "solidity"),
    *("major_axis", "minor_axis", "angle", "feret"),
)
_FIELDS = (
    *("label", "area", "volume", *(name for axis in _AXES for name in axis)),
    *(*_SHAPE, *BRIGHTNESS, *(f"{name}_*" for name in BRIGHTNESS)),
    *("parent", "count", "objects", "unit"),
)
_ROWS_AT_ONCE = 4096


def _check_shape(shape: bool, _3d: object) -> None:
    if shape and _3d:
        raise UsageError("--shape is for flat objects, and does not go with --3d")


def _list_columns(
    intensity: Sequence[object] | None, summary: bool, _3d: object, **given: object
) -> list[str]:
    size, axes = ("volume", _AXES) if _3d else ("area", _AXES[:2])
    if summary:
        names = ["objects", size]
    else:
        names = ["label", size, *chain(*zip(*axes, strict=True))]
        names += _SHAPE if given["shape"] else ()
        for n in range(len(intensity or ())):
            names += (f"{name}_{n + 1}" if n else name for name in BRIGHTNESS)
        names += ["parent"] if given["parent"] else []
    return names + ["count"] * bool(given["count"]) + ["unit"] * bool(given["units"])


@operator(check=_check_shape, fields=_FIELDS, columns=_list_columns)
def regions(
    image: Image,
    *,
    intensity: list[Image] | None = None,
    min_area: Annotated[int, Range(1, unit="area")] = 1,
    shape: bool = False,
    units: bool = False,
    labels: bool = False,
    summary: bool = False,
    parent: Image | None = None,
    count: Image | None = None,
    _3d: kit.Volume | None = None,
) -> Iterator[dict[str, Any]]:
    """Give one row per object of a mask or of labels: area, centre x and y, and box, in pixels.

    Args:
        intensity: Also report each object's mean, min, max and sum in this image, and in each
            channel if it has several, as in mean_DAPI. May be repeated.
        min_area: Leave out objects of fewer pixels, or voxels.
        shape: Also report perimeter, circularity, eccentricity, solidity, major_axis, minor_axis,
            the angle of the major axis, clockwise from the horizontal, and feret, the longest span.
        units: Give places, lengths and areas in the picture's unit, which the field unit names.
        labels: Take each value as one object, however scattered it is.
        summary: Give one row per image instead: the number of objects, and their total area.
        parent: Labels or a mask, such as cells. The field parent gives the one of those that
            covers most of each object, or 0 if none touches it.
        count: Labels or a mask, such as spots. The field count says of how many of those each
            object is the parent.
        _3d: Take the slices of a stack as one volume. Rows then have volume in place of area, and
            also the centre z and the box's front and depth, which count slices.

    Also: analyze particles, measure, regionprops, count, blobs, area, roi, relate objects, volume,
        count objects, measure objects, measure area, object size, particle analysis, centroid,
        perimeter, circularity, bounding box, measure intensity, shape descriptors, diameter,
        morphometry, quantify

    Example: threshold otsu then regions
    """
    pictures = intensity or []
    for other in filter(None, (*pictures, parent, count)):
        kit.require_same_size(image, other)
    if _3d is None and _is_later_slice(image):
        note("regions: a stack was measured slice by slice; `--3d` measures it as one volume")
    steps, unit = _get_pixel_size(image, _3d) if units else ((1,), {})
    if shape and not summary and abs(steps[0] / steps[-1] - 1) > 0.01:
        raise ImproError(
            "--shape needs square pixels: put `resize` first, for labels with --filter nearest"
        )
    pictures = [] if summary else pictures
    pixel = steps[0] if shape and not summary else None
    if _3d:
        columns = _measure(_3d, labels, pixel, list(map(_3d.match, pictures)))
    elif (labels or image.is_labels) and needs_bands(image):
        columns = _measure_in_bands(image, pixel, pictures)
    else:
        columns = _measure(image, labels, pixel, pictures)
    if parent or count:
        columns |= _relate(columns["label"], _number(image, _3d, labels), parent, count, _3d)
    size = "volume" if _3d else "area"
    is_kept = columns[size] >= min_area
    columns = {name: values[is_kept] for name, values in columns.items()}
    if summary:
        totals = {name: int(columns[name].sum()) for name in (size, "count") if name in columns}
        yield (
            {"objects": int(is_kept.sum())}
            | totals
            | {size: totals[size] * math.prod(steps)}
            | unit
        )
        return
    if not is_kept.any():
        note("regions: no objects found")
    columns = _scale(columns, steps) if units else columns
    for start in range(0, is_kept.sum(), _ROWS_AT_ONCE):
        some = (values[start : start + _ROWS_AT_ONCE].tolist() for values in columns.values())
        yield from (dict(zip(columns, row, strict=True)) | unit for row in zip(*some, strict=True))


def _is_later_slice(image: Image) -> bool:
    """Whether it follows another slice of a stack. The pages of a plain TIFF may well be slices."""
    if any(step.partition(" ")[0] == "track" for step in image.steps):
        return False
    if "z" in image.fields or "t" in image.fields:
        return image.origin.frames > 1 and bool(image.fields.get("z"))
    return image.frame > 0 and (image.origin.format == "tiff" or "stack" in image.steps)


def _measure(
    image: Image | kit.Volume,
    has_labels: bool,
    pixel: float | None,
    pictures: Sequence[Image | kit.Volume],
) -> Columns:
    """Measure boxes and intensities; and shapes too, given the length of a pixel."""
    objects = kit.Objects(image, has_labels)
    shapes = kit.measure_shapes(objects, pixel) if pixel else {}
    return objects.measure_boxes() | shapes | measure_intensities(objects, pictures)


def _measure_in_bands(image: Image, pixel: float | None, pictures: Sequence[Image]) -> Columns:
    parts = []
    for top, bottom, labels in find_bands(image.hold()):
        strips = [picture.strip(top, bottom) for picture in pictures]
        columns = _measure(image.strip(top, bottom), True, pixel, strips)
        columns |= {name: columns[name] + top for name in ("y", "top")}
        is_own = np.isin(columns["label"], labels)
        parts.append({name: values[is_own] for name, values in columns.items()})
    order = np.argsort(np.concatenate([part["label"] for part in parts]))
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def _number(image: Image, volume: kit.Volume | None, has_labels: bool = False) -> Image | Array:
    """Give the numbers of the objects. Large labels stay an image, to be read in strips."""
    if volume is None and (has_labels or image.is_labels) and needs_bands(image):
        return image.hold()
    return kit.number_objects(volume or image, has_labels)


def _relate(
    labels: Array,
    numbers: Image | Array,
    parents: Image | None,
    children: Image | None,
    volume: kit.Volume | None,
) -> Columns:
    """Give the columns parent and count, for the objects with these labels."""
    columns = {}
    if parents:
        overlaps = kit.count_overlaps(numbers, _number(parents, volume and volume.match(parents)))
        columns["parent"] = overlaps.find_largest(labels)
    if children:
        overlaps = kit.count_overlaps(_number(children, volume and volume.match(children)), numbers)
        owners = np.searchsorted(labels, overlaps.find_largest(np.unique(overlaps.first)))
        columns["count"] = np.bincount(owners, minlength=len(labels))
    return columns


def _get_pixel_size(
    image: Image, volume: kit.Volume | None
) -> tuple[tuple[float, ...], dict[str, str]]:
    """Give a pixel's width and height, with its depth in a volume; and the field unit."""
    resolution = kit.require_resolution(image)
    steps = [1 / resolution.x, 1 / resolution.y]
    if volume:
        if (depth := volume.stated_depth) is None:
            raise ImproError(
                "it states no one distance between its slices: put `calibrate` with --spacing first"
            )
        steps.append(depth / resolution.x)
    return tuple(steps), {"unit": resolution.unit}


def _scale(columns: Columns, steps: Sequence[float]) -> Columns:
    scales = {name: step for axis, step in zip(_AXES, steps, strict=False) for name in axis}
    scales |= dict.fromkeys(("area", "volume"), math.prod(steps))
    return columns | {name: columns[name] * scales[name] for name in scales if name in columns}
