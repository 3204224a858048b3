"""Statistics of the samples: stats and histogram."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np

from impro import Array, Image, OutputFile, Range, UsageError, arrays, kit, note, operator

_PLOT_FORMATS = (".png", ".svg", ".pdf", ".jpg")
_RGB = ("red", "green", "blue")
_PLOTTING = threading.Lock()  # Matplotlib's text layout is not thread-safe


@dataclass
class Statistics:
    min: float
    max: float
    mean: float
    std: float


@operator()
def stats(image: Image) -> Statistics:
    """Report the least, greatest and mean colour sample, and their standard deviation.

    Also: measure, statistics, mean intensity, mean gray value, standard deviation, average
        brightness, min and max, pixel values
    """
    count, *moments = kit.Moments.of(kit.require_real(image), visible_only=False)
    if count < image.width * image.height * image.colors:
        note("stats: samples that are not finite, or hold no data, were left out")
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

    Also: distribution
    """
    low, high = kit.black_and_white(image, visible_only=False)
    if image.dtype.kind in "iu":
        levels = int(high) - int(low) + 1
        edges: Array = np.linspace(low, high + 1, min(bins, levels) + 1)
        edges = edges.round().astype(int) if levels % (len(edges) - 1) == 0 else edges
    else:
        edges = np.linspace(low, high if high > low else low + 1, bins + 1)
    counts = sum(image.scan(partial(_count_in_bins, edges=edges)), start=np.zeros(1, int))
    names = _RGB if image.layout in ("rgb", "rgba") else range(image.colors)
    if plot is not None:
        _plot(edges, dict(zip(map(str, names), counts, strict=True)), image.origin.name, plot)
        return
    for name, column in zip(names, counts, strict=True):
        for value, count in zip(edges.tolist(), column.tolist(), strict=False):
            yield ({"channel": name} if image.colors > 1 else {}) | {"value": value, "count": count}


def _count_in_bins(strip: Image, edges: Array) -> Array:
    """Count the samples of a strip, as an array of channels x bins."""

    def count(plane: Array) -> Array:
        if kit.is_8_or_16_bit(strip):
            below = np.concatenate([[0], kit.count_levels(plane).cumsum()])
            starts = below[np.ceil(edges).astype(int).clip(0, len(below) - 1)]
        else:  # a sort has vector code, and so beats NumPy's histogram
            ordered = np.sort(plane, axis=None)
            starts = np.append(np.searchsorted(ordered, edges[:-1]), len(ordered))
        return np.asarray(np.diff(starts))

    planes, counted = arrays.planes_of(strip.pixels)[: strip.colors], kit.find_counted(strip, False)
    if counted is not None:
        planes = [plane[np.atleast_3d(counted)[..., n]] for n, plane in enumerate(planes)]
    return np.array([count(plane) for plane in planes])


def _plot(edges: Array, counts: dict[str, Array], title: str, file: OutputFile) -> None:
    from matplotlib.figure import Figure

    with _PLOTTING:
        figure = Figure(figsize=(6, 3.5), layout="constrained")
        axes = figure.subplots()
        for name, column in counts.items():
            color = "dimgray" if len(counts) == 1 else name if name in _RGB else None
            axes.stairs(column, edges, fill=len(counts) == 1, color=color, label=name)
        axes.set(xlabel="sample value", ylabel="count", xlim=(edges[0], edges[-1]))
        axes.set_title(ascii(title)[1:-1] if not title.isprintable() else title, parse_math=False)
        figure.savefig(file, dpi=120)
