"""Some rows of a TIFF page, from only the strips or tiles that hold them."""

import io
import math
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any, BinaryIO, Self

import imagecodecs
import numpy as np
import tifffile
from tifffile import TiffFrame, TiffPage, TiffPageSeries

from impro import Array, ImproError, Size, away_from_file
from impro_formats.tiff import bounds, fax
from impro_formats.tiff.pages import needs_libtiff
from impro_formats.tiff.tags import ORIENTATION

_BLOCK_BYTES, _SIZEABLE_BYTES, _LIKELY_BYTES = 1 << 22, 1 << 18, 1 << 26


def _suits_libtiff(page: TiffPage) -> bool:
    """Whether it is a sizeable page of plain LZW strips."""
    is_in_order = page.fillorder == page.planarconfig == 1
    is_plain = is_in_order and page.predictor <= 2 and not page.is_tiled
    is_whole = page.bitspersample in (8, 16) and page.sampleformat == 1
    is_lzw = page.compression == tifffile.COMPRESSION.LZW
    return is_lzw and is_plain and is_whole and page.nbytes > _SIZEABLE_BYTES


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
        elif self.block:
            separate = self._from_segments(top, bottom)
        else:
            separate = self._from_raw(top, bottom)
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
        bands, segments = range(top // self.block, math.ceil(bottom / self.block)), {}
        for plane, band, column in product(range(planes), bands, range(across)):
            index = (plane * down + band) * across + column
            start, length = stored.dataoffsets[index], stored.databytecounts[index]
            self._file.seek(start)
            segments[index] = self._file.read(length) if start and length else None
        decode, tables = page.decode, stored.jpegtables  # which may read the file
        with away_from_file():
            coded = sum(len(data or b"") for data in segments.values())
            # libtiff fills all the rows before it tells that they were not there.
            is_likely = page.nbytes * (bottom - top) // height < _LIKELY_BYTES + 16 * coded
            if _suits_libtiff(page) and all(segments.values()) and is_likely:
                return self._by_libtiff(list(segments.values()), bottom - top)
            separate = np.empty((planes, bottom - top, width, samples), self._dtype)
            for index, data in segments.items():
                piece, (plane, _, y, x, _), shape = decode(None, index)
                if data and page.compression in fax.CODINGS:
                    piece = fax.decoded(data, page, index, *shape[1:3])
                else:
                    piece, _, shape = decode(data, index, jpegtables=tables)
                place = separate[plane, y - top : y - top + shape[1], x : x + shape[2]]
                place[...] = page.nodata if piece is None else piece[0, : len(place), : width - x]
        return separate

    def _by_libtiff(self, strips: list[Any], height: int) -> Array:
        """Its LZW is twice as quick, but it takes only whole files. So these strips become one."""
        page, file = self.page, io.BytesIO()
        shape = (height, *page.shaped[3:])
        tifffile.imwrite(
            file,
            iter(strips),
            shape=shape if shape[2] > 1 else shape[:2],
            dtype=self._dtype,
            byteorder=page.parent.byteorder,
            photometric="minisblack",
            planarconfig="contig" if shape[2] > 1 else None,
            rowsperstrip=self.block,
            compression="lzw",
            predictor=page.predictor == 2,
            metadata=None,
        )
        return np.asarray(imagecodecs.tiff_decode(file.getvalue())).reshape(1, *shape)

    @cached_property
    def _whole(self) -> Array:
        if needs_libtiff(self.page):
            from PIL.TiffImagePlugin import TiffImageFile

            bounds.check_ycbcr(self.page, self._file)
            self._file.seek(0)
            picture = TiffImageFile(self._file)
            picture.seek(self._stored.index)
            picture.tag_v2.pop(ORIENTATION, None)  # or it would be turned twice
            picture.getexif().pop(ORIENTATION, None)
            return np.asarray(picture.convert("RGB"))[None, None]
        return np.asarray(self._stored.asarray(squeeze=False, maxworkers=1))
