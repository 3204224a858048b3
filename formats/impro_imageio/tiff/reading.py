"""From a TIFF file to images."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, TiffPage, TiffPageSeries

from impro import Array, Image, ImproError, ReadRequest, Strips, stack_fields
from impro_imageio.tiff import pages, stacks

_BLOCK_BYTES = 1 << 22
_RAW_SENSOR = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)
# The most bytes that one stored byte can stand for.
_BEST_RATIO = {
    COMPRESSION.NONE: 1,
    COMPRESSION.PACKBITS: 64,
    COMPRESSION.ADOBE_DEFLATE: 1032,
    COMPRESSION.DEFLATE: 1032,
    COMPRESSION.LZW: 2731,
    COMPRESSION.JPEG: 2048,
}
# tifffile logs these and carries on with fewer pages, or with zeros for the missing ones.
_LOSS = re.compile(r"page offset|offset to|corrupt|missing|truncated|failed to read|circular", re.I)
_complaints: ContextVar[list[str] | None] = ContextVar("complaints", default=None)


def _overhear(record: logging.LogRecord) -> bool:
    complaints = _complaints.get()
    if complaints is not None and _LOSS.search(record.getMessage()):
        complaints.append(re.sub(r"<.*> ", "", record.getMessage()))
    return complaints is None


logging.getLogger("tifffile").addFilter(_overhear)


@contextmanager
def _opened(file: BinaryIO) -> Iterator[tifffile.TiffFile]:
    complaints: list[str] = []
    token = _complaints.set(complaints)
    try:
        # Only this file: an OME header may name others, which are inputs in their own right.
        tiff = tifffile.TiffFile(file, name="input.tif", _multifile=False)
        if len(tiff.pages) and not complaints:
            _refuse_raw(tiff)
            yield tiff
        else:
            raise ImproError(f"truncated or damaged TIFF: {(complaints or ['it has no pages'])[0]}")
        if complaints:
            raise ImproError(f"truncated or damaged TIFF: {complaints[0]}")
    finally:
        _complaints.reset(token)


def read(file: BinaryIO, request: ReadRequest) -> list[Image]:
    with _opened(file) as tiff:
        if _is_stack(tiff):
            series = enumerate(tiff.series)
            return [image for i, each in series for image in _stack(tiff, i, each, file, request)]
        full = [page.aspage() for page in tiff.pages]
        full = [page for page in full if not page.is_reduced and not page.is_mask] or full[:1]
        return [image for page in full for image in _page(page, file, request)]


def read_strips(file: BinaryIO, request: ReadRequest) -> Strips | None:
    with _opened(file) as tiff:
        page = tiff.pages.first
        is_simple = page.shaped[:2] == (1, 1) and page.tags.valueof(pages.ORIENTATION, 1) == 1
        # A range that depends on the samples cannot be settled from one strip.
        range_is_known = pages.is_ours(page) or not (
            pages.MAX_SAMPLE_VALUE in page.tags or (page.extrasamples and page.sampleformat == 3)
        )
        if len(tiff.pages) > 1 or _is_stack(tiff) or not is_simple or not range_is_known:
            return None
        _admit(page, request)
        metadata = pages.metadata_of(page, file)
    return Strips(page.imagelength, (pages.picture(b, page, metadata) for b in _blocks(page, file)))


def _refuse_raw(tiff: tifffile.TiffFile) -> None:
    first = tiff.pages.first
    kinds = {page.keyframe.photometric for page in [first, *(first.pages or ())]}
    tiff.filehandle.seek(8)
    if first.is_dng or kinds.intersection(_RAW_SENSOR) or tiff.filehandle.read(3) == b"CR\x02":
        raise ImproError("IMPRO does not read camera raw files: convert it first")


def _is_stack(tiff: tifffile.TiffFile) -> bool:
    if len(set(re.findall(r'FileName="([^"]*)"', tiff.ome_metadata or ""))) > 1:
        return False  # one part of a set: its pages are all that it holds
    is_packed = tiff.is_shaped and "truncated" in tiff.pages.first.description
    return bool(tiff.is_imagej or tiff.is_ome or tiff.is_lsm or tiff.is_stk or is_packed)


def _admit(page: TiffPage, request: ReadRequest, copies: int = 1) -> None:
    planes, depth, height, width, samples = page.shaped
    stored = math.prod(page.shaped) * int(np.max(page.bitspersample)) // 8
    ends = (
        start + count for start, count in zip(page.dataoffsets, page.databytecounts, strict=False)
    )
    least = max(*ends, copies * stored // _BEST_RATIO.get(page.compression, 1 << 16))  # type: ignore[call-overload]
    shape = (height, width, planes * samples)
    request.admit(shape, page.dtype or np.uint8, frames=depth * copies, least_bytes=least)
    if len(page.dataoffsets) < math.prod(page.chunked):
        raise ImproError(f"truncated: the header promises {width}x{height}, but strips are missing")


def _page(page: TiffPage, file: BinaryIO, request: ReadRequest) -> Iterator[Image]:
    _admit(page, request)
    metadata = pages.metadata_of(page, file)
    stored = page.asarray(squeeze=False, maxworkers=1)
    for planes in np.moveaxis(stored, 1, 0):
        samples = planes[0] if len(planes) == 1 else np.dstack(list(planes))
        yield _upright(pages.picture(samples, page, metadata), page)


def _stack(
    tiff: tifffile.TiffFile,
    index: int,
    series: TiffPageSeries,
    file: BinaryIO,
    request: ReadRequest,
) -> Iterator[Image]:
    page = series.keyframe
    if page.is_reduced and index:
        return
    _admit(page, request, copies=max(series.size // page.size, 1))
    stack, resolution = stacks.describe(tiff, index)
    metadata = pages.metadata_of(page, file)
    native = {**metadata.native, "tiff_stack": stack}
    metadata = metadata._replace(resolution=resolution or metadata.resolution, native=native)
    data = _by_time_and_depth(series.asarray(maxworkers=1), series.axes)
    times, slices = data.shape[:2]
    for frame in range(times * slices):
        samples = data[divmod(frame, slices)]
        if samples.shape[2] == page.samplesperpixel:
            image = pages.picture(samples, page, metadata)
        else:
            image = Image(samples, pages.maxval_of(page, data), layout="bands", metadata=metadata)
        fields = stack_fields(frame, slices) if times * slices > 1 else {}
        yield _upright(image, page).with_fields(fields)


def _by_time_and_depth(data: Array, axes: str) -> Array:
    """Times x slices x rows x columns x channels. Any other axis counts as depth."""
    groups = ["T", "".join(a for a in axes if a not in "TYXCS"), "Y", "X", "CS"]
    places = [[axes.index(axis) for axis in group if axis in axes] for group in groups]
    shape = [math.prod(data.shape[place] for place in group) for group in places]
    return data.transpose([place for group in places for place in group]).reshape(shape)


def _upright(image: Image, page: TiffPage) -> Image:
    orientation = page.tags.valueof(pages.ORIENTATION, 1)
    if orientation == 1:
        return image
    from impro_imageio import exif

    return exif.upright(image, orientation)


def _blocks(page: TiffPage, file: BinaryIO) -> Iterator[Array]:
    """A page's rows in order, a few megabytes or one row of strips or tiles at a time."""
    height, width, samples = page.shaped[2:]
    dtype: Any = page.dtype
    if page.is_final or (page.is_contiguous and page.predictor == 1 and page.fillorder == 1):
        row_bytes = width * samples * dtype.itemsize
        step = max(1, _BLOCK_BYTES // row_bytes)
        for top in range(0, height, step):
            file.seek(page.dataoffsets[0] + top * row_bytes)
            data = file.read(min(step, height - top) * row_bytes)
            stored = np.frombuffer(data, dtype.newbyteorder(page.parent.byteorder))
            yield stored.reshape(-1, width, samples)
        return
    pieces = page.segments(maxworkers=1, sort=False, buffersize=_BLOCK_BYTES)
    for piece, (_, _, top, left, _), (_, rows, columns, _) in pieces:
        if left == 0:
            block = np.zeros((min(rows, height - top), width, samples), dtype)
        if piece is not None:
            block[:, left : left + columns] = piece[0, : len(block), : width - left]
        if left + columns >= width:
            yield block
