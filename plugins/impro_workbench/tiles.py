"""An image as the page sees it: tiles at any zoom, a histogram, and single samples."""

import copy
import math
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import cv2
import numpy as np

from impro import Array, Image, convert, kit
from impro_workbench.rendering import (
    Display,
    Span,
    Spans,
    draw_outlines,
    encode,
    find_spans,
    render,
)

TILE = 512
Checkpoint = Callable[[], None]  # raises if nobody waits for the work any more
Window = tuple[int, int, int, int]  # left, top, width and height

_SAMPLED_SIDE, _BINS, _MOST_COUNTED = 384, 128, 64
_READ_BYTES, _BAND_BYTES = 1 << 22, 48 << 20
_TILES_PER_BAND = 8

_bands: OrderedDict[tuple[str, int, int, int, bool], Array] = OrderedDict()  # the latest used last
_bands_lock = threading.Lock()


class Picture:
    """An image on the page. ``checkpoint`` is called between its strips.

    Attributes:
        sample: Some of its pixels, spread evenly.
    """

    by_id: ClassVar[WeakValueDictionary[str, "Picture"]] = WeakValueDictionary()

    def __init__(self, image: Image, checkpoint: Checkpoint = lambda: None) -> None:
        self.image, self.id = image, uuid.uuid4().hex
        self._lock = threading.Lock()
        every = max(image.size) // _SAMPLED_SIDE + 1

        def subsample(strip: Array) -> Array:
            checkpoint()
            return strip[::every, ::every].copy()

        self.sample = image.wrap(self._read_reduced(0, image.height, every, subsample))
        self.is_labels = image.is_labels and image.channels == 1
        self._drawn_labels: Array | None = None
        self.by_id[self.id] = self

    def with_only(self, labels: Sequence[int]) -> "Picture":
        """These labels, of which only some are drawn."""
        some = copy.copy(self)
        some.id, some._drawn_labels = uuid.uuid4().hex, np.array(labels, np.int64)
        self.by_id[some.id] = some
        return some

    @cached_property
    def spans(self) -> list[Span | None]:
        return find_spans([self.sample])

    @cached_property
    def is_mask(self) -> bool:
        return self.image.channels == 1 and kit.is_bilevel(self.sample)

    def describe(self, spans: Spans) -> dict[str, Any]:
        """What the page needs in order to show it with this contrast, and to fit forms to it."""
        image, white = self.image, self.image.maxval or 1
        planes = np.moveaxis(np.atleast_3d(convert.as_real(self.sample).values), 2, 0)
        finite = [plane[np.isfinite(plane)] for plane in planes[:_MOST_COUNTED]]
        ends = [float(end) for each in finite if each.size for end in (each.min(), each.max())]
        return {
            "id": self.id,
            "width": image.width,
            "height": image.height,
            "kind": f"{image.layout} {image.dtype.name}",
            "isColor": image.layout in ("rgb", "rgba"),
            "isLabels": self.is_labels,
            "channels": list(map(str, image.channel_names)),
            "white": image.maxval,
            "isWhole": image.dtype.kind in "iub",
            "extent": [min(ends, default=0), max(ends, default=1)],
            "fields": list(image.row),
            "kept": list(image.kept),
            "steps": [step.partition(" ")[0] for step in image.steps],
            "spans": spans,
            "histograms": [
                _count(samples, span or (0, white))
                for samples, span in zip(finite, spans, strict=False)
            ],
        }

    def spell_samples(self, x: int, y: int) -> list[str]:
        pixel = np.atleast_1d(self.image.rows(y, y + 1)[0, x]).tolist()
        return [f"{value}" if isinstance(value, int) else f"{value:.6g}" for value in pixel]

    def draw_tile(
        self, level: int, x: int, y: int, display: Display, objects: "Picture | None" = None
    ) -> bytes:
        """A BMP, which is lossless and quick. Each level halves the sides."""
        shown = render(self.image.wrap(self._cut_tile(level, x, y)), display)
        if objects:
            shown = draw_outlines(shown, objects._cut_tile(level, x, y, keeps_masks=True))
        return encode(".bmp", shown)

    def draw_thumbnail(self, side: int) -> bytes:
        return encode(".jpg", self.draw_small(side, Display(self.spans)))

    def draw_small(self, side: int, display: Display, objects: "Picture | None" = None) -> Array:
        """The whole picture, halved until its longer side is less than twice ``side``."""
        level = max(int(math.log2(max(self.image.size) / side)), 0)
        whole = 0, 0, *self.image.size
        shown = render(self.image.wrap(self.shrink(level, whole)), display)
        return draw_outlines(shown, objects.shrink(level, whole, True)) if objects else shown

    def shrink(self, level: int, window: Window, keeps_masks: bool = False) -> Array:
        """The samples in a window, halved so many times."""
        (left, top, width, height), image, metadata = window, self.image, self.image.metadata
        can_mix = image.dtype in (np.uint8, np.uint16, np.float32) and image.channels <= 4
        can_mix = can_mix and metadata.palette is None and metadata.nodata is None
        can_mix = can_mix and not (self.is_labels or (keeps_masks and self.is_mask))

        def reduce(strip: Array) -> Array:
            strip = strip[:, left : left + width]
            if not (level and can_mix):
                return strip[:: 2**level, :: 2**level].copy()
            for _ in range(level):
                strip = _halve(strip)
            return strip

        samples = self._read_reduced(top, min(top + height, image.height), 2**level, reduce)
        if self._drawn_labels is not None:
            samples *= np.isin(samples, self._drawn_labels)
        return samples

    def _cut_tile(self, level: int, x: int, y: int, keeps_masks: bool = False) -> Array:
        """Several tiles side by side are cached together, because images come in rows."""
        (column, place), side = divmod(x, _TILES_PER_BAND), TILE * 2**level
        key, width = (self.id, level, column, y, keeps_masks), _TILES_PER_BAND * side
        with self._lock:
            if (band := _bands.get(key)) is None:
                band = self.shrink(level, (column * width, y * side, width, side), keeps_masks)
            with _bands_lock:
                _bands[key] = band
                _bands.move_to_end(key)
                while len(_bands) > 1 and sum(b.nbytes for b in _bands.values()) > _BAND_BYTES:
                    _bands.popitem(last=False)
        return band[:, place * TILE : (place + 1) * TILE]

    def _read_reduced(
        self, top: int, bottom: int, every: int, reduce: Callable[[Array], Array]
    ) -> Array:
        """Read some rows in strips of a multiple of ``every``, and join what ``reduce`` leaves."""
        image = self.image
        step = max(_READ_BYTES * image.height // image.nbytes // every, 1) * every
        parts = [reduce(image.rows(y, min(y + step, bottom))) for y in range(top, bottom, step)]
        return np.concatenate(parts)


def _count(samples: Array, span: Span) -> dict[str, Any]:
    """A histogram over a range that takes in the span and all the samples."""
    least, most = float(samples.min(initial=span[0])), float(samples.max(initial=span[1]))
    ends = least, max(most, least + max(abs(least), 1) * 1e-9)
    counts = np.histogram(samples.astype(float), _BINS, ends)[0]
    return {"range": ends, "span": span, "counts": counts.tolist()}


def _halve(strip: Array) -> Array:
    below, beside = (side % 2 for side in strip.shape[:2])
    if below or beside:
        strip = cv2.copyMakeBorder(strip, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(strip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
