"""The step `colocalize`, which measures how far two channels lie in the same places."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from impro import Array, Image, ImproError, Range, kit, note, operator, rowwise

Channel = Annotated[int, Range(0)] | str
_Pair = tuple[float, float]
_FIELDS = ("label", "area", "pearson", "manders_a", "manders_b", "level_a", "level_b")


class Levels(NamedTuple):
    """A level for both channels, or one for each with a comma between."""

    a: kit.Level
    b: kit.Level

    @classmethod
    def parse(cls, text: str) -> Self:
        first, comma, second = text.partition(",")
        return cls(kit.Level.parse(first), kit.Level.parse(second if comma else first))

    def word(self) -> str:
        return f"{self.a.word()},{self.b.word()}"

    def __str__(self) -> str:
        return self.word()


@operator(fields=_FIELDS, columns=lambda objects: _FIELDS if objects else _FIELDS[2:])
def colocalize(
    image: Image,
    a: Channel,
    b: Channel,
    *,
    objects: Image | None = None,
    threshold: Levels | None = None,
) -> Iterator[dict[str, Any]]:
    """Give a row with pearson, the correlation of two channels, and Manders' two shares.

    manders_a is the share of A's sum that lies where B is above level_b, and manders_b the
    reverse. Background counts in the sums, so put `subtract` or `tophat` first. What is undefined,
    such as the correlation with a flat channel, stays empty.

    Args:
        a: A channel's name, or its number from 0.
        b: The other channel.
        objects: Give a row for each object of this mask or these labels, with its label and area.
        threshold: The levels for Manders' shares, such as 200,350. Default: Otsu's for each channel
            of the whole picture.

    Also: colocalization, coloc 2, jacop, pearson, manders, correlation, overlap, pearson
        coefficient, manders coefficient

    Example: colocalize red green
    """
    if kit.require_real(image).colors == 1:
        raise ImproError("it has only one channel: put `merge` first")
    indices = [kit.find_channel(image, which) for which in (a, b)]
    if threshold:
        levels = threshold.a.in_samples(image), threshold.b.in_samples(image)
    else:
        image.hold()
        levels = _choose_level(image, indices[0]), _choose_level(image, indices[1])
    stated = {"level_a": levels[0], "level_b": levels[1]}
    if objects is None:
        yield _compute_coefficients(*_add_up_picture(image, indices, levels)) | stated
        return
    kit.require_same_size(image, objects)
    numbers = kit.number_objects(objects)
    inside = numbers != 0
    labels, owners, areas = np.unique(numbers[inside], return_inverse=True, return_counts=True)
    if not labels.size:
        note("colocalize: no objects found")
        return
    sums = _add_up_objects(image.wrap(image.pixels[inside][None]), indices, levels, owners)
    for label, area, own in zip(labels.tolist(), areas.tolist(), sums.T.tolist(), strict=True):
        yield {"label": int(label), "area": area} | _compute_coefficients(*own) | stated


def _choose_level(image: Image, index: int) -> float:
    return kit.Histogram.of([image], partial(kit.channel_samples, index=index)).otsu_level()


def _take_pairs(image: Image, indices: list[int]) -> tuple[Array, Array, Array | slice]:
    """Give both channels as flat floats, without the pixels that are hidden or gaps in either.

    The last item picks those that are left.
    """
    a, b = (kit.channel_samples(image, index).astype(float).ravel() for index in indices)
    if not (kit.may_have_gaps(image) or image.has_alpha):
        return a, b, slice(None)
    counts = np.isfinite(a) & np.isfinite(b)
    if (nodata := image.metadata.nodata) is not None:
        counts &= (a != image.dtype.type(nodata)) & (b != image.dtype.type(nodata))
    if image.alpha is not None:
        counts &= image.alpha.ravel() != 0
    return a[counts], b[counts], counts


def _add_up_picture(image: Image, indices: list[int], levels: _Pair) -> list[float]:
    def total(x: Array, y: Array | None = None) -> Any:
        # Not BLAS, whose threads take longer to wake than the sum does.
        return x.sum() if y is None else np.einsum("i,i", x, y)

    def add_up(samples: Array) -> Array:
        a, b, _ = _take_pairs(image.wrap(samples), indices)
        return _add_up(a, b, levels, levels, total)

    parts = image.scan(lambda strip: np.sum(rowwise(add_up, strip.pixels, growth=16), axis=0))
    return list(map(float, np.sum(list(parts), axis=0)))


def _add_up_objects(pixels: Image, indices: list[int], levels: _Pair, owners: Array) -> Array:
    count = owners.max() + 1
    a, b, counted = _take_pairs(pixels, indices)
    owners, origins = owners[counted], np.zeros((2, count))
    origins[:, owners] = a, b

    def total(x: Array, y: Array | None = None) -> Array:
        return np.bincount(owners, x if y is None else x * y, count)

    return _add_up(a, b, levels, origins[:, owners], total)


def _add_up(a: Array, b: Array, levels: _Pair, origins: Any, total: Callable[..., Any]) -> Array:
    """Give the sums that `_compute_coefficients` takes. ``total(x, y)`` adds up x, or x times y.

    Squares are taken from ``origins`` near the samples, so that an offset costs no precision.
    """
    x, y = a - origins[0], b - origins[1]
    moments = total(np.ones_like(x)), total(x), total(y), total(x, x), total(y, y), total(x, y)
    has_a, has_b = a > levels[0], b > levels[1]
    a, b = (each.clip(0, np.inf) if each.min(initial=0) < 0 else each for each in (a, b))
    return np.array([*moments, total(a), total(b), total(a, has_b), total(b, has_a)])


def _compute_coefficients(*sums: float) -> dict[str, float | None]:
    count, x, y, xx, yy, xy, a, b, a_on_b, b_on_a = sums
    spreads = count * xx - x * x, count * yy - y * y
    pearson = None
    if spreads[0] > 1e-12 * count * xx and spreads[1] > 1e-12 * count * yy:
        pearson = min(max((count * xy - x * y) / math.prod(map(math.sqrt, spreads)), -1.0), 1.0)
    return {
        "pearson": pearson,
        "manders_a": a_on_b / a if a else None,
        "manders_b": b_on_a / b if b else None,
    }
