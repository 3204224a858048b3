"""An image as the page sees it: tiles at any zoom, a histogram, and single samples."""

import math
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import cv2
import numpy as np

from impro import Array, Image, Pipeline, arrays, convert, for_the_eye, span_for_the_eye

TILE = 512
Span = tuple[float, float]
Checkpoint = Callable[[], None]  # raises if nobody waits for the work any more

_SAMPLED_SIDE, _BINS = 384, 128
_READ_BYTES, _BAND_BYTES = 1 << 22, 48 << 20
_TILES_PER_BAND = 8
_MOST_TINTED = 4  # more channels would add up to white

_LABEL_COLORS = np.random.default_rng(0).integers(70, 256, (256, 3), np.uint8)

_bands: OrderedDict[tuple[str, int, int, int], Array] = OrderedDict()  # the latest used last
_bands_lock = threading.Lock()


class Picture:
    """An image on the page. ``checkpoint`` is called between its strips."""

    def __init__(self, image: Image, checkpoint: Checkpoint = lambda: None) -> None:
        self.image, self.id, self.is_dropped = image, uuid.uuid4().hex, False
        self._lock = threading.Lock()
        every = max(image.size) // _SAMPLED_SIDE + 1

        def subsample(strip: Array) -> Array:
            checkpoint()
            return strip[::every, ::every].copy()

        self._sample = image.wrap(self._read_reduced(0, image.height, every, subsample))
        self._span = span_for_the_eye([self._sample])
        self._is_labels = image.is_labels and image.channels == 1

    @cached_property
    def description(self) -> dict[str, Any]:
        image, values = self.image, np.atleast_3d(convert.as_real(self._sample).values)
        finite, white = values[np.isfinite(values)], image.maxval or 1
        low, high = (share * white for share in self._span or (0, 1))
        least, most = (float(finite.min()), float(finite.max())) if finite.size else (low, high)
        least, most = min(least, low), max(most, high, least + 1e-9)
        counts = [
            np.histogram(plane[np.isfinite(plane)].astype(float), _BINS, (least, most))[0].tolist()
            for plane in np.moveaxis(values, 2, 0)[:8]
        ]
        return {
            "id": self.id,
            "width": image.width,
            "height": image.height,
            "kind": f"{image.layout} {image.dtype.name}",
            "isColor": image.layout in ("rgb", "rgba"),
            "channels": list(map(str, image.channel_names)),
            "white": image.maxval,
            "isWhole": image.dtype.kind in "iub",
            "extent": [float(finite.min()), float(finite.max())] if finite.size else [0, 1],
            "fields": list(image.row),
            "kept": list(image.kept),
            "range": [least, most],
            "span": [low, high],
            "counts": counts,
        }

    def spell_samples(self, x: int, y: int) -> list[str]:
        pixel = np.atleast_1d(self.image.rows(y, y + 1)[0, x]).tolist()
        return [f"{value}" if isinstance(value, int) else f"{value:.6g}" for value in pixel]

    def draw_tile(
        self, level: int, x: int, y: int, channel: int | None, span: Span | None
    ) -> bytes:
        """A BMP, which is lossless and quick. Each level halves the sides."""
        band, left = self._get_band(level, x // _TILES_PER_BAND, y), x % _TILES_PER_BAND * TILE
        part = self.image.wrap(band[:, left : left + TILE])
        return _encode(".bmp", self._render(part, channel, span))

    def draw_thumbnail(self, side: int) -> bytes:
        level = max(int(math.log2(max(self.image.size) / side)), 0)
        shown = self._render(self.image.wrap(self._shrink(level, 0, 0)), None, None)
        return _encode(".jpg", shown)

    def _render(self, part: Image, channel: int | None, span: Span | None) -> Array:
        if self._is_labels and not span:
            colors = _LABEL_COLORS[part.pixels.astype(np.uint8)]
            colors[part.pixels == 0] = 0
            return np.asarray(colors)
        white = part.maxval or 1
        shares = (span[0] / white, span[1] / white) if span else self._span

        def render_channel(index: int) -> Array:
            plane = Image(np.atleast_3d(part.pixels)[..., index], part.maxval)
            return for_the_eye(plane.with_metadata(nodata=part.metadata.nodata), shares).pixels

        if channel is not None and channel < part.channels:
            return render_channel(channel)
        if part.layout == "bands" and 1 < part.channels <= _MOST_TINTED:
            planes = arrays.joined([render_channel(index) for index in range(part.channels)])
            tints = _find_tints(tuple(map(str, part.channel_names)), part.metadata.channel_colors)
            return np.asarray(cv2.transform(planes, tints))
        return for_the_eye(part, shares).pixels

    def _get_band(self, level: int, x: int, y: int) -> Array:
        """Get several tiles side by side, which are cached together because images come in rows."""
        key = self.id, level, x, y
        with self._lock:
            band = _bands.get(key)
            band = self._shrink(level, x, y) if band is None else band
            with _bands_lock:
                _bands[key] = band
                _bands.move_to_end(key)
                while len(_bands) > 1 and sum(b.nbytes for b in _bands.values()) > _BAND_BYTES:
                    _bands.popitem(last=False)
        return band

    def _shrink(self, level: int, x: int, y: int) -> Array:
        image, metadata = self.image, self.image.metadata
        can_mix = image.dtype in (np.uint8, np.uint16, np.float32) and image.channels <= 4
        can_mix = can_mix and metadata.palette is None and metadata.nodata is None
        height = TILE * 2**level  # of a band, in the picture's own pixels
        width = _TILES_PER_BAND * height

        def reduce(strip: Array) -> Array:
            if self.is_dropped:
                raise LookupError(self.id)
            strip = strip[:, x * width : (x + 1) * width]
            for _ in range(level):
                strip = _halve(strip) if can_mix else strip[::2, ::2].copy()
            return strip if level else strip.copy()

        return self._read_reduced(y * height, min((y + 1) * height, image.height), 2**level, reduce)

    def _read_reduced(
        self, top: int, bottom: int, every: int, reduce: Callable[[Array], Array]
    ) -> Array:
        """Read some rows in strips of a multiple of ``every``, and join what ``reduce`` leaves."""
        image = self.image
        step = max(_READ_BYTES * image.height // image.nbytes // every, 1) * every
        parts = [reduce(image.rows(y, min(y + step, bottom))) for y in range(top, bottom, step)]
        return np.concatenate(parts)


@lru_cache(64)
def _find_tints(names: tuple[str, ...], colors: tuple[tuple[int, ...], ...] | None) -> Array:
    """Shape (3, channels): the colour in which `composite` draws each alone."""
    pure = Image(255 * np.eye(len(names), dtype=np.uint8)[None], layout="bands")
    drawn = Pipeline.parse("composite")(
        pure.with_metadata(channel_names=names, channel_colors=colors)
    )
    return np.asarray(drawn.pixels[0].T / 255)


def _halve(strip: Array) -> Array:
    below, beside = (side % 2 for side in strip.shape[:2])
    if below or beside:
        strip = cv2.copyMakeBorder(strip, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(strip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def _encode(suffix: str, shown: Array) -> bytes:
    stored = cv2.cvtColor(shown, cv2.COLOR_RGB2BGR) if shown.ndim == 3 else shown
    return bytes(cv2.imencode(suffix, stored)[1].data)
