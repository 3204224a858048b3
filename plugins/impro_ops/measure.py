"""Steps that give rows."""

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import cv2
import numpy as np

from impro import Array, Image, ImproError, OutputFile, Range, UsageError, hookimpl, note, operator
from impro_ops import samples
from impro_ops.folds import Moments, finite_range, has_few_levels, level_counts
from impro_ops.morphology import label
from impro_ops.samples import by_channel, check_same_size, floats, in_units_of, real

_PLOT_FORMATS = (".png", ".svg", ".pdf", ".jpg")
_COMPARED_SAMPLES = 1 << 18
_PLOTTING = threading.Lock()  # Matplotlib's text layout is not thread-safe


@dataclass
class Statistics:
    min: float
    max: float
    mean: float
    std: float


@operator()
def stats(image: Image) -> Statistics:
    """Report the least, greatest and mean colour sample, and their standard deviation."""
    count, *moments = Moments.of(real(image))
    if count < image.width * image.height * image.colors:
        note("stats: samples that are not finite were left out")
    return Statistics(*moments)


def _check_plot(plot: Any) -> None:
    if plot is not None and not str(getattr(plot, "text", plot)).lower().endswith(_PLOT_FORMATS):
        raise UsageError(f"--plot must end in {', '.join(_PLOT_FORMATS)}")


@operator(check=_check_plot, fields=("channel", "value", "count"))
def histogram(
    image: Image, *, bins: Annotated[int, Range(1, 65536)] = 256, plot: OutputFile | None = None
) -> Iterator[dict[str, Any]]:
    """Count the samples: one row per bin, with its lowest value, and per channel if several.

    Args:
        bins: How many equal bins span the range. Whole-number samples never get more than levels.
        plot: Draw it to this file, or template such as "plots/{stem}.png", instead of giving rows.
    """
    low, high = (0, image.maxval) if image.maxval else finite_range([real(image).hold()])
    if image.dtype.kind in "iu":
        levels = int(high) - int(low) + 1
        edges: Array = np.linspace(low, high + 1, min(bins, levels) + 1)
        edges = edges.round().astype(int) if levels % (len(edges) - 1) == 0 else edges
    else:
        edges = np.linspace(low, high if high > low else low + 1, bins + 1)
    counts = sum((_binned(strip, edges) for strip in image.strips()), start=np.zeros(1, int))
    names = ["red", "green", "blue"] if image.layout in ("rgb", "rgba") else range(image.colors)
    if plot is not None:
        _draw(edges, dict(zip(map(str, names), counts, strict=True)), image.origin.name, plot)
        return
    for name, column in zip(names, counts, strict=True):
        for value, count in zip(edges.tolist(), column.tolist(), strict=False):
            yield ({"channel": name} if image.colors > 1 else {}) | {"value": value, "count": count}


def _binned(strip: Image, edges: Array) -> Array:
    """Channels x bins."""

    def counts(plane: Array) -> Array:
        weights = level_counts(plane) if has_few_levels(strip) else None
        values = plane if weights is None else np.flatnonzero(weights)
        weights = None if weights is None else weights[values]
        return np.histogram(values, len(edges) - 1, (edges[0], edges[-1]), weights=weights)[0]

    return np.array([counts(plane) for plane in np.moveaxis(np.atleast_3d(strip.color), 2, 0)])


def _draw(edges: Array, counts: dict[str, Array], title: str, file: OutputFile) -> None:
    from matplotlib.figure import Figure

    with _PLOTTING:
        figure = Figure(figsize=(6, 3.5), layout="constrained")
        axes = figure.subplots()
        for name, column in counts.items():
            color = "dimgray" if len(counts) == 1 else name if name.isalpha() else None
            axes.stairs(column, edges, fill=len(counts) == 1, color=color, label=name)
        axes.set(xlabel="sample value", ylabel="count", xlim=(edges[0], edges[-1]))
        axes.set_title(ascii(title)[1:-1] if not title.isprintable() else title, parse_math=False)
        figure.savefig(file, dpi=120)


@dataclass
class Comparison:
    psnr: float
    ssim: float
    rmse: float
    max_difference: float


@operator()
def compare(image: Image, other: Image) -> Comparison:
    """Report PSNR in decibels, SSIM, and the differences in sample units.

    Equal images have an infinite PSNR, which JSON shows as null. Plain numbers are judged
    against the other image's range.

    Args:
        other: A file, a template or a kept image.

    Example: compare other.png
    """
    check_same_size(image, other)
    if real(image).colors != real(other).colors:
        raise ImproError(
            f"it is {image.layout} and the other {other.layout}: put `gray` or `rgb` first"
        )
    span = image.maxval or other.maxval or float(np.ptp(finite_range([other.hold()]))) or 1
    side = min(7, (min(image.size) - 1) // 2 * 2 + 1)
    squares, similarity, largest = [], [], []
    rows = max(_COMPARED_SAMPLES // (image.width * image.channels), 16)
    ours = theirs = np.empty((0, image.width, image.colors))
    for strip, other_strip in zip(image.strips(rows), other.strips(rows), strict=True):
        new, other_new = np.atleast_3d(floats(strip), in_units_of(strip, other_strip))
        above = max(len(ours) - side + 1, 0)  # windows reach back into the strip before
        ours, theirs = np.vstack([ours[above:], new]), np.vstack([theirs[above:], other_new])
        difference = np.abs(ours - theirs)[-strip.height :]
        squares.append(np.square(difference).sum())
        largest.append(difference.max())
        if len(ours) >= side:
            similarity.append(_ssim(ours / span, theirs / span, side).sum())
    rmse = math.sqrt(sum(squares) / (image.width * image.height * image.colors))
    windows = (image.width - side + 1) * (image.height - side + 1) * image.colors
    psnr = 20 * math.log10(span / rmse) if rmse else math.inf
    return Comparison(psnr, float(sum(similarity) / windows), rmse, float(np.max(largest)))


def _ssim(x: Array, y: Array, side: int) -> Array:
    """Wang and others (2004), for each whole window, of samples whose range is 1."""
    edge, unbiased = side // 2, side**2 / max(side**2 - 1, 1)

    def local(array: Array) -> Array:
        means = by_channel(lambda plane: cv2.blur(plane, (side, side)), array)
        return means[edge : len(means) - edge, edge : means.shape[1] - edge]

    mean_x, mean_y = local(x), local(y)
    squares, product = mean_x**2 + mean_y**2, mean_x * mean_y
    variances = unbiased * (local(x * x + y * y) - squares)
    covariance = unbiased * (local(x * y) - product)
    luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
    return np.asarray(luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2))


_REGION_FIELDS = ("label", "area", "x", "y", "left", "top", "width", "height")


@operator(fields=(*_REGION_FIELDS, "mean", "min", "max", "sum", "objects"))
def regions(
    image: Image,
    *,
    intensity: Image | None = None,
    min_area: Annotated[int, Range(1)] = 1,
    labels: bool = False,
    summary: bool = False,
) -> Iterator[dict[str, Any]]:
    """Give one row per object of a mask or of `label`: area, centre x and y, and box, in pixels.

    Args:
        intensity: Also report each object's mean, min, max and sum in this image.
        min_area: Leave out objects of fewer pixels.
        labels: Take each grey level as one object, for labels that were saved as a picture.
        summary: Give one row per image instead: the number of objects, and their total area.

    Example: threshold otsu then regions
    """
    if intensity is not None:
        check_same_size(image, intensity)
    brightness = None if intensity is None else samples.gray(intensity).color
    rows = [
        {"label": number, **_shape(inside, box)}
        | ({} if brightness is None else _brightness(brightness[box][inside]))
        for number, box, inside in _objects(image, labels)
        if inside.sum() >= min_area
    ]
    if summary:
        yield {"objects": len(rows), "area": sum(row["area"] for row in rows)}
    elif not rows:
        note("regions: no objects found")
    else:
        yield from rows


def _objects(image: Image, has_labels: bool) -> Iterator[tuple[int, tuple[slice, slice], Array]]:
    """Each object's number, its box, and which pixels of the box it covers."""
    from scipy import ndimage

    could_be_labels = image.channels == 1 and image.dtype.kind in "iu" and image.pixels.min() >= 0
    is_labelled = (
        could_be_labels if has_labels else samples.holds_labels(image) and image.dtype.itemsize >= 4
    )
    numbered = image.pixels if is_labelled else label(image).pixels
    numbers = np.union1d(numbered[numbered != 0], [0])
    dense = numbered if numbers[-1] < len(numbers) else np.searchsorted(numbers, numbered)
    for index, box in enumerate(ndimage.find_objects(dense), start=1):
        yield int(numbers[index]), box, dense[box] == index


def _shape(inside: Array, box: tuple[slice, slice]) -> dict[str, Any]:
    (rows, columns), (top, left) = np.nonzero(inside), (box[0].start, box[1].start)
    centre = {"x": left + columns.mean(), "y": top + rows.mean()}
    size = {"width": inside.shape[1], "height": inside.shape[0]}
    return {"area": len(rows), **centre, "left": left, "top": top, **size}


def _brightness(values: Array) -> dict[str, Any]:
    total = values.sum(dtype=float if values.dtype.kind == "f" else np.int64)
    return {"mean": total / values.size, "min": values.min(), "max": values.max(), "sum": total}


@hookimpl
def impro_operators() -> list[Callable[..., object]]:
    return [stats, histogram, compare, regions]
