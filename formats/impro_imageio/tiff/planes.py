"""Some rows of a TIFF page, from only the strips or tiles that hold them."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any, BinaryIO, Self

import numpy as np
from tifffile import TiffFrame, TiffPage, TiffPageSeries

from impro import Array, ImproError, Size
from impro_imageio.tiff.pages import needs_libtiff
from impro_imageio.tiff.tags import ORIENTATION

_BLOCK_BYTES = 1 << 22


class Plane:
    """The stored samples of one page.

    Attributes:
        page: The page whose tags describe them.
        block: How many rows are decoded together; 0 if they are stored as they are.
    """

    def __init__(self, stored: TiffPage | TiffFrame, file: BinaryIO, shift: int = 0) -> None:
        assert stored.keyframe
        self.page = page = stored.keyframe
        self.size = Size(page.imagewidth, page.imagelength)
        self._stored, self._file, self._shift = stored, file, shift
        self._dtype: Any = page.dtype
        is_raw = stored.is_contiguous and page.predictor == 1 and page.fillorder == 1
        self._is_whole = (
            page.imagedepth > 1 or page.jpegheader or needs_libtiff(page) or self._dtype is None
        )
        segment = 0 if is_raw else page.tilelength or page.rowsperstrip
        self.block = page.imagelength if self._is_whole else segment

    @classmethod
    def in_series(cls, series: TiffPageSeries, file: BinaryIO, number: int) -> Self:
        """A huge stack may describe only its first plane, with the others straight after it."""
        if series.is_truncated or len(series) * series.keyframe.size < series.size:
            if not series.keyframe.is_final:
                raise ImproError("the TIFF describes more planes than it has pages")
            return cls(series.keyframe, file, number * series.keyframe.nbytes)
        stored = series[number]
        if stored is None:
            raise ImproError("truncated or damaged TIFF: a plane is missing")
        return cls(stored, file)

    def one_pixel(self) -> Array:
        return np.zeros((1, 1, self.page.samplesperpixel), self._dtype)

    def rows(self, top: int, bottom: int, depth: int = 0) -> Array:
        """Rows x columns x samples."""
        if self._is_whole:
            separate = self._whole[:, depth, top:bottom]
        else:
            separate = (self._from_segments if self.block else self._from_raw)(top, bottom)
        return separate[0] if len(separate) == 1 else np.dstack(list(separate))

    def blocks(self) -> Iterator[Array]:
        """All the samples, a few megabytes at a time."""
        height, block = self.size.height, self.block or 1
        step = max(_BLOCK_BYTES * height // self.page.nbytes // block, 1) * block
        for depth, top in product(range(self.page.imagedepth), range(0, height, step)):
            yield self.rows(top, min(top + step, height), depth)

    def _from_raw(self, top: int, bottom: int) -> Array:
        planes, _, height, width, samples = self.page.shaped
        dtype = self._dtype.newbyteorder(self.page.parent.byteorder)
        separate = np.empty((planes, bottom - top, width, samples), dtype)
        for index, plane in enumerate(separate):
            row = index * height + top
            self._file.seek(self._stored.dataoffsets[0] + self._shift + row * plane[0].nbytes)
            if self._file.readinto(plane.view(np.uint8).data) < plane.nbytes:  # type: ignore[attr-defined]
                raise ImproError("truncated: the TIFF data ends before the picture does")
        return separate

    def _from_segments(self, top: int, bottom: int) -> Array:
        page, stored = self.page, self._stored
        planes, _, height, width, samples = page.shaped
        down, across = math.ceil(height / self.block), math.ceil(width / (page.tilewidth or width))
        separate = np.empty((planes, bottom - top, width, samples), self._dtype)
        bands = range(top // self.block, math.ceil(bottom / self.block))
        for plane, band, column in product(range(planes), bands, range(across)):
            index = (plane * down + band) * across + column
            start, length = stored.dataoffsets[index], stored.databytecounts[index]
            self._file.seek(start)
            data = self._file.read(length) if start and length else None
            piece, (_, _, y, x, _), shape = page.decode(data, index, jpegtables=stored.jpegtables)
            place = separate[plane, y - top : y - top + shape[1], x : x + shape[2]]
            place[...] = page.nodata if piece is None else piece[0, : len(place), : width - x]
        return separate

    @cached_property
    def _whole(self) -> Array:
        if needs_libtiff(self.page):
            from PIL.TiffImagePlugin import TiffImageFile

            self._file.seek(0)
            picture = TiffImageFile(self._file)
            picture.seek(self._stored.index)
            picture.tag_v2.pop(ORIENTATION, None)  # or it would be turned twice
            picture.getexif().pop(ORIENTATION, None)
            return np.asarray(picture.convert("RGB"))[None, None]
        return np.asarray(self._stored.asarray(squeeze=False, maxworkers=1))
