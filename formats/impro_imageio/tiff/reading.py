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

from impro import Array, Image, ImproError, ReadRequest, Strips, note, stack_fields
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
def _overhearing() -> Iterator[list[str]]:
    complaints: list[str] = []
    token = _complaints.set(complaints)
    try:
        yield complaints
    finally:
        _complaints.reset(token)


@contextmanager
def _opened(file: BinaryIO) -> Iterator[tifffile.TiffFile]:
    with _overhearing() as complaints:
        # Only this file: an OME header may name others, which are inputs in their own right.
        tiff = tifffile.TiffFile(file, name="input.tif", _multifile=False)
        if not len(tiff.pages):
            complaints.append("it has no pages")
        if not complaints:
            _refuse_raw(tiff)
            yield tiff
        if complaints:
            raise ImproError(f"truncated or damaged TIFF: {complaints[0]}")


def read(file: BinaryIO, request: ReadRequest) -> list[Image]:
    with _opened(file) as tiff:
        every = [page.aspage() for page in tiff.pages]
        full = [page for page in every if not page.is_reduced and not page.is_mask] or every[:1]
        if not _is_stack(tiff) or not _description_fits(tiff, full, request.size):
            return [image for page in full for image in _page(page, file, request)]
        series = [each for each in tiff.series if not each.keyframe.is_reduced]
        return [
            image
            for index, each in enumerate(series)
            for image in _stack(tiff, index, each, full, file, request)
        ]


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
    is_packed = tiff.is_shaped and "truncated" in tiff.pages.first.description
    return bool(tiff.is_imagej or tiff.is_ome or tiff.is_lsm or tiff.is_stk or is_packed)


def _description_fits(tiff: tifffile.TiffFile, full: list[TiffPage], size: int) -> bool:
    """Programs that join, split or resize pages copy a stack's description without reading it."""
    with _overhearing() as complaints:
        try:
            series = [each for each in tiff.series if not each.keyframe.is_reduced]
        except (ValueError, IndexError, RuntimeError):
            series = []
    planes = sum(each.size // each.keyframe.size for each in series)
    first = full[0]
    # A huge stack may describe only its first plane, with the others straight after it.
    is_packed = (
        len(full) == 1 and first.is_final and size >= first.dataoffsets[0] + 2 * first.nbytes
    )
    is_uniform = len(series) > 1 or len({(page.shape, page.dtype) for page in full}) == 1
    is_complete = planes == len(full) or (is_packed and size >= planes * first.nbytes)
    if series and not complaints and is_uniform and is_complete:
        return True
    if is_packed and size > first.dataoffsets[0] + first.nbytes + len(first.description) + 4096:
        raise ImproError("truncated: the header promises more planes than the file holds")
    note("the ImageJ or OME description does not fit the pages, which were read one by one")
    return False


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
    full: list[TiffPage],
    file: BinaryIO,
    request: ReadRequest,
) -> Iterator[Image]:
    page = series.keyframe
    _admit(page, request, copies=max(series.size // page.size, 1))
    stack, resolution = stacks.describe(tiff, index)
    metadata = pages.metadata_of(page, file)
    native = {**metadata.native, "tiff_stack": stack}
    metadata = metadata._replace(resolution=resolution or metadata.resolution, native=native)
    if tiff.is_imagej and not tiff.is_ome and len(full) > 1:
        # Page by page: tifffile trusts them to lie end to end, as they do until a file is edited.
        stored = np.empty((len(full), *page.shape), page.dtype)
        for plane, each in zip(stored, full, strict=True):
            plane[...] = each.asarray(maxworkers=1)
    else:
        stored = series.asarray(maxworkers=1)
    data = _by_time_and_depth(stored.reshape(series.shape), series.axes)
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
