"""What is kept of each picture while the others are read, and its pixels when they are needed."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from impro import (
    SRGB,
    Array,
    Image,
    Size,
    Spool,
    arrays,
    at_full_size,
    convert,
    for_the_eye,
    kit,
    parked,
    span_for_the_eye,
)
from impro_ops.photos.deduplicating.provenance import Provenance, read_provenance

THUMBNAIL_SIDE, CELLS = 192, 12
_MOST_PIXELS = 64_000_000  # a larger picture is shrunk for a close look
_BACKGROUND = 0.5  # white and black drawings both show on grey
_LEAST_CHROMA, _PAPER_HUE = 1.5, 2  # levels
_FAINT = 0.06  # of the brightness: coding and aliasing can hide shapes with less contrast
_OUTLINE_SIDE, _OUTLINE_WAVES = 20, 5
_GIF_TAGS = "GIF extensions"  # the block in which converters put XMP and profiles

Span = tuple[float, float]
_FULL_SPAN = (0.0, 1.0)


class Thumbnail(NamedTuple):
    """A picture in bytes, at most `THUMBNAIL_SIDE` pixels each way, whatever its proportions.

    Attributes:
        planes: Luma, and below it alpha if any pixel is transparent. It may lie in a spool.
        height: The height of one plane.
        cells: Luma and two chromas, `CELLS` each way.
    """

    planes: Any
    height: int
    cells: Array

    @property
    def luma(self) -> Array:
        return np.asarray(self.planes[: self.height])

    @property
    def alpha(self) -> Array | None:
        return self.planes[self.height :] if self.planes.shape[0] > self.height else None

    @property
    def is_gray(self) -> bool:
        return bool((self.cells[..., 1:] == 128).all())

    @property
    def has_one_hue(self) -> bool:
        """Whether most of it has one hue, as paper does in any light."""
        hues = self.cells[..., 1:].reshape(-1, 2)
        return bool(np.median(np.abs(hues - np.median(hues, axis=0)).max(axis=1)) <= _PAPER_HUE)

    @property
    def has_color(self) -> bool:
        return measure_rms(self.cells[..., 1:] - np.float32(128)) >= _LEAST_CHROMA


@dataclass(eq=False, slots=True)
class Fingerprint:
    """A picture that waits, with what it takes to compare it.

    Attributes:
        number: Its place in the stream.
        picture: The picture at its full size, which may have to be decoded again.
        thumbnail: How it looks, in sRGB.
        untagged: How it looks if its colour profile is ignored; None if it is sRGB.
        span: The samples that are black and white in the thumbnails. Dim data is stretched.
        outline: Its coarsest shapes without brightness and contrast, as a vector of length 1.
    """

    number: int
    picture: Image
    thumbnail: Thumbnail
    untagged: Thumbnail | None
    span: Span
    outline: Array
    _provenance: Provenance | None = None

    @property
    def area(self) -> int:
        return self.picture.width * self.picture.height

    @property
    def has_more_content(self) -> bool:
        """Whether its file holds more than the picture: layers, sound, a film or a page's text."""
        blocks = (each for each in self.picture.metadata.blocks if each.name != _GIF_TAGS)
        return any(each.is_content or each.is_attachment for each in blocks)

    @property
    def is_cmyk(self) -> bool:
        return any(each.name == "CMYK inks" for each in self.picture.metadata.blocks)

    @property
    def provenance(self) -> Provenance:
        """What its file tells. Few pictures are ever asked, so it is read late."""
        if self._provenance is None:
            self._provenance = read_provenance(self.picture)
        return self._provenance

    def decode(self) -> Image:
        """The picture with its samples in memory, where they stay only as long as the result."""
        picture = self.picture
        if (scale := math.sqrt(_MOST_PIXELS / self.area)) < 1:
            size = Size(math.ceil(picture.width * scale), math.ceil(picture.height * scale))
            return kit.make_thumbnail(picture, size, "area")
        whole = picture.wrap(picture.rows(0, picture.height))  # unlike `pixels`, this is not cached
        return convert.as_real(convert.apply_palette(convert.picture_among_bands(whole) or whole))


def take_fingerprint(image: Image, spool: Spool, number: int) -> Fingerprint:
    picture = at_full_size(image)
    size = Size(*(min(side, THUMBNAIL_SIDE) for side in picture.size))
    small = kit.make_thumbnail(image, size, "area")
    span = _find_span(small)
    thumbnail, untagged = make_thumbnail(render(small, span)), None
    outline = _describe_outline(thumbnail.luma)
    if small.metadata.color_space != SRGB:
        untagged = _spill(make_thumbnail(render(small, span, ignores_profile=True)), spool)
    picture, thumbnail = parked(picture, spool), _spill(thumbnail, spool)
    return Fingerprint(number, picture, thumbnail, untagged, span, outline)


def render(image: Image, span: Span, ignores_profile: bool = False) -> Array:
    """The picture as RGB bytes, laid on grey. If it has alpha, that is a fourth channel."""
    if ignores_profile:
        image = image.with_metadata(color_space=SRGB)
    alpha = None
    if (stored := image.alpha) is not None and image.maxval:
        alpha = convert.quantize(stored * np.float32(255 / image.maxval), np.uint8)
        image = convert.flatten(image, _BACKGROUND * span[1])
    is_as_stored = span == _FULL_SPAN and image.maxval
    colors = convert.to_rgb(for_the_eye(image, None if is_as_stored else span)).pixels
    return colors if alpha is None else arrays.with_alpha(colors, alpha)


def make_thumbnail(rendered: Array) -> Thumbnail:
    height, width = (min(side, THUMBNAIL_SIDE) for side in rendered.shape[:2])
    small = shrink(rendered, (width, height))
    planes = to_luma(small)
    if small.shape[2] == 4 and small[..., 3].min() < 254:
        planes = np.vstack([planes, small[..., 3]])
    cells = cv2.cvtColor(shrink(small, (CELLS, CELLS)), cv2.COLOR_RGB2YCrCb)
    return Thumbnail(planes, height, cells)


def to_luma(rendered: Array) -> Array:
    return np.asarray(cv2.cvtColor(rendered, cv2.COLOR_RGB2GRAY))


def shrink(pixels: Array, size: tuple[int, int]) -> Array:
    if pixels.shape[1::-1] == size:
        return pixels
    if size[0] > pixels.shape[1] or size[1] > pixels.shape[0]:  # OpenCV would average neither way
        pixels = shrink(pixels, (min(size[0], pixels.shape[1]), min(size[1], pixels.shape[0])))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))


def shrink_alike(one: Array, other: Array) -> tuple[Array, Array]:
    """Two arrays at the lesser of their widths and of their heights."""
    height, width = map(min, one.shape[:2], other.shape[:2])
    return shrink(one, (width, height)), shrink(other, (width, height))


def measure_rms(values: Array) -> float:
    return float(cv2.norm(values.ravel()) / math.sqrt(values.size or 1))


def _find_span(small: Image) -> Span:
    span = span_for_the_eye([small])
    if span is None:
        return _FULL_SPAN
    # Unlike a screen, a comparison must not lose the few brightest samples.
    return span[0], max(span[1], kit.finite_range([small])[1] / (small.maxval or 1))


def _describe_outline(luma: Array) -> Array:
    coarse = shrink(luma, (_OUTLINE_SIDE, _OUTLINE_SIDE)).astype(np.float32)
    waves = cv2.dct(coarse)[:_OUTLINE_WAVES, :_OUTLINE_WAVES].ravel() / _OUTLINE_SIDE
    waves[0] = 1 + _FAINT * waves[0]  # so that all flat pictures lie together
    return np.asarray(waves / np.linalg.norm(waves))


def _spill(thumbnail: Thumbnail, spool: Spool) -> Thumbnail:
    return thumbnail._replace(planes=spool.put(thumbnail.planes))
