"""From a TIFF file to images."""

import logging
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from typing import BinaryIO, NamedTuple

import numpy as np
import tifffile
from tifffile import COMPRESSION, TiffPage, TiffPageSeries

from impro import Array, Image, ImproError, LazyFrames, ReadRequest, from_rows, note, stack_fields
from impro_imageio.tiff import pages, stacks
from impro_imageio.tiff.planes import Plane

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


class _Listed(NamedTuple):
    """What is remembered of a page. A file may have too many to keep their tags."""

    number: int
    kind: int
    depth: int


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    with _overhearing() as complaints:
        # Only this file: an OME header may name others, which are inputs in their own right.
        tiff = tifffile.TiffFile(file, name="input.tif", _multifile=False)
        if not len(tiff.pages):
            complaints.append("it has no pages")
        frames = [] if complaints else _frames(tiff, file, request)
    if complaints:
        raise ImproError(f"truncated or damaged TIFF: {complaints[0]}")

    def frame(index: int) -> Image:
        with _overhearing():
            return frames[index]()

    return LazyFrames(len(frames), frame)


def _frames(
    tiff: tifffile.TiffFile, file: BinaryIO, request: ReadRequest
) -> list[Callable[[], Image]]:
    _refuse_raw(tiff)
    full = list(_full_pages(tiff, request)) or [_listed(0, tiff.pages.first, request)]

    @lru_cache(maxsize=16)
    def plane(number: int) -> Plane:
        with _overhearing():
            return Plane(tiff.pages[number].aspage(), file)

    if not _is_stack(tiff) or not _description_fits(tiff, full, request.size):
        return [
            partial(_page, partial(plane, page.number), depth, file)
            for page in full
            for depth in range(page.depth)
        ]
    frames: list[Callable[[], Image]] = []
    for index, series in enumerate(each for each in tiff.series if not each.keyframe.is_reduced):
        _check(series.keyframe, request, copies=max(series.size // series.keyframe.size, 1))
        if tiff.is_imagej and not tiff.is_ome and len(full) > 1:
            # Page by page: tifffile trusts them to lie end to end, which an edit may undo.
            frames += _stack(tiff, index, series, lambda n: plane(full[n].number), file)
        else:
            frames += _stack(tiff, index, series, partial(Plane.in_series, series, file), file)
    return frames


def _full_pages(tiff: tifffile.TiffFile, request: ReadRequest) -> Iterator[_Listed]:
    for number, stored in enumerate(tiff.pages):
        page = stored.aspage()
        if not page.is_reduced and not page.is_mask:
            yield _listed(number, page, request)


def _listed(number: int, page: TiffPage, request: ReadRequest) -> _Listed:
    _check(page, request)
    return _Listed(number, hash((page.shape, page.dtype)), page.imagedepth)


def _refuse_raw(tiff: tifffile.TiffFile) -> None:
    first = tiff.pages.first
    kinds = {page.keyframe.photometric for page in [first, *(first.pages or ())]}
    tiff.filehandle.seek(8)
    if first.is_dng or kinds.intersection(_RAW_SENSOR) or tiff.filehandle.read(3) == b"CR\x02":
        raise ImproError("IMPRO does not read camera raw files: convert it first")


def _is_stack(tiff: tifffile.TiffFile) -> bool:
    is_packed = tiff.is_shaped and "truncated" in tiff.pages.first.description
    return bool(tiff.is_imagej or tiff.is_ome or tiff.is_lsm or tiff.is_stk or is_packed)


def _description_fits(tiff: tifffile.TiffFile, full: list[_Listed], size: int) -> bool:
    """Programs that join, split or resize pages copy a stack's description without reading it."""
    with _overhearing() as complaints:
        try:
            series = [each for each in tiff.series if not each.keyframe.is_reduced]
        except (ValueError, IndexError, RuntimeError):
            series = []
    planes = sum(each.size // each.keyframe.size for each in series)
    first = tiff.pages[full[0].number].aspage()
    # A huge stack may describe only its first plane, with the others straight after it.
    is_packed = (
        len(full) == 1 and first.is_final and size >= first.dataoffsets[0] + 2 * first.nbytes
    )
    is_uniform = len(series) > 1 or len({page.kind for page in full}) == 1
    is_complete = planes == len(full) or (is_packed and size >= planes * first.nbytes)
    if series and not complaints and is_uniform and is_complete:
        return True
    if is_packed and size > first.dataoffsets[0] + first.nbytes + len(first.description) + 4096:
        raise ImproError("truncated: the header promises more planes than the file holds")
    note("the ImageJ or OME description does not fit the pages, which were read one by one")
    return False


def _check(page: TiffPage, request: ReadRequest, copies: int = 1) -> None:
    planes, depth, height, width, samples = page.shaped
    stored = math.prod(page.shaped) * int(np.max(page.bitspersample)) // 8
    ends = (
        start + count for start, count in zip(page.dataoffsets, page.databytecounts, strict=False)
    )
    least = max(*ends, copies * stored // _BEST_RATIO.get(page.compression, 1 << 16))  # type: ignore[call-overload]
    shape = (height, width, planes * samples)
    request.check(shape, frames=depth * copies, least_bytes=least)
    if len(page.dataoffsets) < math.prod(page.chunked):
        raise ImproError(f"truncated: the header promises {width}x{height}, but strips are missing")


def _page(plane: Callable[[], Plane], depth: int, file: BinaryIO) -> Image:
    first = plane()
    page, size, block = first.page, first.size, first.block
    maxval = pages.maxval_of(page, first.blocks())
    like = pages.picture(first.one_pixel(), page, maxval, pages.metadata_of(page, file))

    def rows(top: int, bottom: int) -> Array:
        again = plane()
        stored = again.rows(top, bottom, depth)
        return pages.picture(stored, again.page, maxval, like.metadata).pixels

    return _upright(from_rows(like, size, rows, block=block), page)


def _stack(
    tiff: tifffile.TiffFile,
    index: int,
    series: TiffPageSeries,
    plane: Callable[[int], Plane],
    file: BinaryIO,
) -> Iterator[Callable[[], Image]]:
    page, first = series.keyframe, plane(0)
    stack, resolution = stacks.describe(tiff, index)
    metadata = pages.metadata_of(page, file)
    native = {**metadata.native, "tiff_stack": stack}
    metadata = metadata._replace(resolution=resolution or metadata.resolution, native=native)
    # Number the samples of one pixel as they are stored, and see which make each frame.
    shape = [1 if axis in "YX" else n for axis, n in zip(series.axes, series.shape, strict=True)]
    stored = _by_time_and_depth(np.arange(math.prod(shape)).reshape(shape), series.axes)
    times, slices, _, _, channels = stored.shape
    planes = range(stored.size // (page.samplesperpixel * page.imagedepth))
    maxval = pages.maxval_of(page, (block for n in planes for block in plane(n).blocks()))

    def picture(samples: Array) -> Image:
        if channels == page.samplesperpixel:
            return pages.picture(samples, page, maxval, metadata)
        return Image(samples, maxval, layout="bands", metadata=metadata, copy=False)

    def rows(frame: int, top: int, bottom: int) -> Array:
        read = cache(
            lambda layer: plane(layer // page.imagedepth).rows(top, bottom, layer % page.imagedepth)
        )
        places = [divmod(int(n), page.samplesperpixel) for n in stored[divmod(frame, slices)].flat]
        if places == [(places[0][0], sample) for sample in range(page.samplesperpixel)]:
            return picture(read(places[0][0])).pixels
        return picture(np.dstack([read(layer)[..., sample] for layer, sample in places])).pixels

    like = picture(np.zeros((1, 1, channels), page.dtype))

    def image(frame: int) -> Image:
        fields = stack_fields(frame, slices) if times * slices > 1 else {}
        made = from_rows(like, first.size, partial(rows, frame), block=first.block)
        return _upright(made, page).with_fields(fields)

    return (partial(image, frame) for frame in range(times * slices))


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
