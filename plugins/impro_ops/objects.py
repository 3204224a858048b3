"""Measuring the objects of a mask, or of labels."""

from collections.abc import Iterator
from typing import Annotated, Any

import cv2
import numpy as np

from impro import Array, Image, Range, arrays, note, operator
from impro_ops import masks, samples
from impro_ops.pairs import check_same_size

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
    runs = _Runs(image, labels)
    columns = runs.shapes()
    is_kept = columns["area"] >= min_area
    if summary:
        yield {"objects": int(is_kept.sum()), "area": int(columns["area"][is_kept].sum())}
    elif not is_kept.any():
        note("regions: no objects found")
    else:
        for suffix, plane in planes.items():
            measured = zip(_BRIGHTNESS, runs.brightness(plane), strict=True)
            columns |= {name + suffix: values for name, values in measured}
        for row in zip(*(values[is_kept].tolist() for values in columns.values()), strict=True):
            yield dict(zip(columns, row, strict=True))


def _planes(image: Image) -> dict[str, Array]:
    """The samples to measure, by what their columns' names end in."""
    whole = samples.gray(image) if samples.real(image).layout != "bands" else None
    planes = {} if whole is None else {"": samples.numbers(whole)}
    if image.colors > 1:
        each = zip(
            samples.channel_names(image), arrays.planes_of(samples.numbers(image)), strict=False
        )
        planes |= {f"_{name}": plane for name, plane in each}
    return planes


class _Runs:
    """The objects as stretches of pixels within rows, so that all are measured at once."""

    def __init__(self, image: Image, has_labels: bool) -> None:
        labels = masks.labels_of(image, is_certain=has_labels)
        marks = masks.objects(image) if labels is None else labels
        is_start = np.ones(marks.shape, bool)
        np.not_equal(marks[:, 1:], marks[:, :-1], out=is_start[:, 1:])
        starts = np.flatnonzero(is_start)
        rows, lefts = np.divmod(starts, image.width)
        is_object = marks[rows, lefts] != 0
        self._inside = marks.view(bool) if labels is None else marks != 0
        self._rows, self._lefts = rows[is_object], lefts[is_object]
        self._lengths = np.diff(starts, append=marks.size)[is_object]
        owners = cv2.connectedComponents(marks)[1] if labels is None else labels
        owners = owners[self._rows, self._lefts]
        self._labels, firsts = np.unique(owners, return_index=True)
        if labels is None:  # numbered as `label` does, in reading order
            owners = firsts[owners - 1]
        self._order = np.argsort(owners, kind="stable")
        self._firsts = np.flatnonzero(np.diff(owners[self._order], prepend=-1))

    def shapes(self) -> dict[str, Array]:
        rows, lefts, lengths = self._rows, self._lefts, self._lengths
        area = self._of_objects(np.add, lengths)
        left, top = self._of_objects(np.minimum, lefts), self._of_objects(np.minimum, rows)
        return {
            "label": self._labels.astype(int),
            "area": area,
            "x": self._of_objects(np.add, lengths * (2 * lefts + lengths - 1)) / (2 * area),
            "y": self._of_objects(np.add, lengths * rows) / area,
            "left": left,
            "top": top,
            "width": self._of_objects(np.maximum, lefts + lengths) - left,
            "height": self._of_objects(np.maximum, rows) + 1 - top,
        }

    def brightness(self, plane: Array) -> tuple[Array, ...]:
        """Each object's mean, least, greatest and sum; NaN if it has no finite sample."""
        values, starts = plane[self._inside], np.cumsum(self._lengths) - self._lengths

        def reduced(reduce: np.ufunc, values: Array, dtype: Any = None) -> Array:
            return self._of_objects(reduce, reduce.reduceat(values, starts, dtype=dtype))

        is_float = values.dtype.kind == "f"
        if is_float and not (is_finite := np.isfinite(values)).all():
            note("regions: samples that are not finite were left out")
            counts = reduced(np.add, is_finite, int)
            sums = np.where(counts, reduced(np.add, np.where(is_finite, values, 0), float), np.nan)
            values = np.where(is_finite, values, np.nan)
        else:
            counts = self._of_objects(np.add, self._lengths)
            sums = reduced(np.add, values, float if is_float else np.int64)
        return (
            sums / np.maximum(counts, 1),
            reduced(np.fmin, values),
            reduced(np.fmax, values),
            sums,
        )

    def _of_objects(self, reduce: np.ufunc, of_runs: Array) -> Array:
        return np.asarray(reduce.reduceat(of_runs[self._order], self._firsts))
