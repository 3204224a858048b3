"""From a TIFF file to images."""

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import BinaryIO, NamedTuple

import tifffile
from tifffile import PHOTOMETRIC, TiffPage

from impro import (
    Array,
    Block,
    Image,
    ImproError,
    LazyFrames,
    ReadRequest,
    Resolution,
    from_rows,
    note,
)
from impro_formats.support import logs, palettes
from impro_formats.support.hints import Polarity
from impro_formats.tiff import bounds, ome, pages, stack, tags
from impro_formats.tiff.planes import Plane

_RAW_SENSOR = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)
_FEW_PLANES = 1 << 16


class _Listed(NamedTuple):
    """What is remembered of a page. A file may have too many to keep their tags."""

    number: int
    kind: int
    depth: int
    samples: int
    end: int


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    # tifffile logs damage and carries on. What matters is checked here, and the rest is noise.
    with logs.captured():
        # Only this file: an OME header may name others, which are inputs in their own right.
        tiff = tifffile.TiffFile(file, name="input.tif", _multifile=False)
        _check_chain(tiff, request.size)
        frames = _frames(tiff, file, request)

    def frame(index: int) -> Image:
        with logs.captured():
            return frames[index]()

    return LazyFrames(len(frames), frame)


def _frames(
    tiff: tifffile.TiffFile, file: BinaryIO, request: ReadRequest
) -> list[Callable[[], Image]]:
    _refuse_raw(tiff)
    full = list(_full_pages(tiff, request)) or [_listed(0, tiff.pages.first, request)]
    extras: tuple[Block, ...] = ()
    if len(full) < len(tiff.pages):
        extras += (Block.attachment("pyramid, previews or masks"),)

    @lru_cache(maxsize=16)
    def plane(number: int) -> Plane:
        with logs.captured():
            return Plane(tiff.pages[number].aspage(), file)

    is_stack = _is_stack(tiff) and _description_fits(tiff, full, request.size)
    if request.is_for_writing and not extras and not tiff.pages.first.subifds:
        end = max(page.end for page in full)
        if is_stack and len(full) == 1:  # the other planes may follow the first
            end += tiff.series[0].nbytes - tiff.pages.first.nbytes
        extras += bounds.appended(tiff, file, end)
    if not is_stack:
        if _is_stack(tiff):
            extras += (Block("OME or ImageJ description"),)
        resolution = ome.resolution_of_member(tiff) if tiff.is_ome else None
        return [
            partial(_page, partial(plane, page.number), depth, file, extras, resolution)
            for page in full
            for depth in range(page.depth)
        ]

    def full_plane(index: int) -> Plane:
        return plane(full[index].number)

    frames: list[Callable[[], Image]] = []
    for index, series in enumerate(each for each in tiff.series if not each.keyframe.is_reduced):
        bounds.check(series.keyframe, request, copies=max(series.size // series.keyframe.size, 1))
        plane_at: Callable[[int], Plane] = partial(Plane.in_series, series, file)
        if tiff.is_imagej and not tiff.is_ome and len(full) > 1:
            # Page by page: tifffile trusts them to lie end to end, which an edit may undo.
            plane_at = full_plane
        frames += stack.frames(tiff, index, series, plane_at, file, extras)
    return frames


def _check_chain(tiff: tifffile.TiffFile, size: int) -> None:
    """The last page must say that it is the last."""
    if not len(tiff.pages):
        raise ImproError("truncated or damaged TIFF: it has no pages")
    tiff.filehandle.seek(tiff.pages.next_page_offset or size)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise ImproError(f"truncated or damaged TIFF: it breaks off after page {len(tiff.pages)}")


def _full_pages(tiff: tifffile.TiffFile, request: ReadRequest) -> Iterator[_Listed]:
    for number, stored in enumerate(tiff.pages):
        page = stored.aspage()
        if not page.is_reduced and not page.is_mask:
            yield _listed(number, page, request)


def _listed(number: int, page: TiffPage, request: ReadRequest) -> _Listed:
    form, handle = page.parent.tiff, page.parent.filehandle
    handle.seek(page.offset)
    (count,) = struct.unpack(form.tagnoformat, handle.read(form.tagnosize))
    if len(page.tags) < count:  # tifffile passes over a tag that it cannot read
        for entry in struct.iter_unpack(form.tagheaderformat, handle.read(count * form.tagsize)):
            if entry[0] not in page.tags and entry[1] in tifffile.TIFF.DATA_FORMATS:
                raise ImproError(f"truncated or damaged TIFF: tag {entry[0]} lies past its end")
    bounds.check(page, request)
    return _Listed(
        number,
        hash((page.shape, page.dtype)),
        page.imagedepth,
        page.samplesperpixel,
        bounds.end_of_samples(page),
    )


def _refuse_raw(tiff: tifffile.TiffFile) -> None:
    first = tiff.pages.first
    kinds = {page.keyframe.photometric for page in [first, *(first.pages or ())]}
    if first.is_dng or kinds.intersection(_RAW_SENSOR):
        raise ImproError("it is a camera raw file: give it its camera's extension, or .dng")


def _is_stack(tiff: tifffile.TiffFile) -> bool:
    is_packed = tiff.is_shaped and "truncated" in tiff.pages.first.description
    return bool(tiff.is_imagej or tiff.is_ome or tiff.is_lsm or tiff.is_stk or is_packed)


def _description_fits(tiff: tifffile.TiffFile, full: list[_Listed], size: int) -> bool:
    """Programs that join, split or resize pages copy a stack's description without reading it."""
    series, held = [], sum(page.depth * page.samples for page in full)
    with suppress(ValueError, IndexError, RuntimeError, SyntaxError):
        # tifffile makes a list with a place for each plane that OME promises.
        if not tiff.is_ome or ome.most_planes(tiff) <= max(held, _FEW_PLANES):
            series = [each for each in tiff.series if not each.keyframe.is_reduced]
    lacks_planes = tiff.is_ome and any(page is None for each in series for page in each)
    is_described = all(each.kind != "generic" for each in series) and not lacks_planes
    planes = sum(each.size // each.keyframe.size for each in series)
    first = tiff.pages[full[0].number].aspage()
    # A huge stack may describe only its first plane, with the others straight after it.
    start = first.dataoffsets[0]
    is_packed = len(full) == 1 and first.is_final and size >= start + 2 * first.nbytes
    is_uniform = len(series) > 1 or len({page.kind for page in full}) == 1
    is_complete = planes == len(full) or (is_packed and size >= planes * first.nbytes)
    if series and is_described and is_uniform and is_complete:
        return True
    spare_bytes = size - start - first.nbytes - len(first.description)
    if is_packed and not tiff.is_ome and spare_bytes > 4096:
        raise ImproError("truncated: the header promises more planes than the file holds")
    note("the ImageJ or OME description does not fit the pages, which were read one by one")
    return False


def _page(
    plane: Callable[[], Plane],
    depth: int,
    file: BinaryIO,
    extras: tuple[Block, ...],
    resolution: Resolution | None,
) -> Image:
    first = plane()
    page, size, block = first.page, first.size, first.block
    maxval, metadata = pages.maxval_of(page, first.blocks()), tags.metadata_of(page, file)
    metadata = metadata.with_hint(Polarity(page.photometric == PHOTOMETRIC.MINISWHITE))
    metadata = metadata._replace(
        blocks=metadata.blocks + extras, resolution=metadata.resolution or resolution
    )
    if page.photometric == PHOTOMETRIC.PALETTE and page.samplesperpixel == 1:
        like = Image(first.one_pixel(), metadata=metadata._replace(nodata=None))
        if metadata.nodata is not None:  # an index, which only the same indices can keep
            like = like.with_hint(replace(metadata.hint(tags.Coding), clear_index=metadata.nodata))
        indices = from_rows(like, size, lambda t, b: plane().rows(t, b, depth), block=block)
        return pages.upright(palettes.painted(indices, pages.palette(page)), page)

    def rows(top: int, bottom: int) -> Array:
        again = plane()
        return pages.picture(again.rows(top, bottom, depth), again.page, maxval, metadata).pixels

    like = pages.picture(first.one_pixel(), page, maxval, metadata)
    return pages.upright(from_rows(like, size, rows, block=block), page)
