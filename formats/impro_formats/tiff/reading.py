"""From a TIFF file to images."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import BinaryIO

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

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
from impro_formats.support.series import frames as series_frames
from impro_formats.tiff import bounds, holes, listing, masks, ome, pages, slides, stack, tags
from impro_formats.tiff.listing import Listed
from impro_formats.tiff.planes import Plane

_RAW_SENSOR = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)
_FEW_PLANES = 1 << 16
_CLASSIC_BYTES = 1 << 32
_BESIDES = Block.attachment("pyramid, previews or masks")


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    # A huge NDPI has longer offsets than its header admits, and only its name tells.
    is_huge_ndpi = request.size >= _CLASSIC_BYTES and request.name.lower().endswith(".ndpi")
    # tifffile logs damage and carries on. What matters is checked here, and the rest is noise.
    with logs.captured():
        # Only this file: an OME header may name others, which are inputs in their own right.
        name = "input.ndpi" if is_huge_ndpi else "input.tif"
        tiff = tifffile.TiffFile(file, name=name, _multifile=False)
        _check_chain(tiff, request.size)
        _refuse_raw(tiff)

        @lru_cache(maxsize=16)
        def plane(number: int) -> Plane:
            with logs.captured():
                return Plane(tiff.pages[number].aspage(), file)

        full = listing.list_pictures(tiff, request)
        coded = {page.number: page.span for page in full if page.is_compressed}
        check = cache(partial(holes.check, file, coded, plane))
        if scans := slides.find_scans(tiff):
            return series_frames(
                [slides.to_series(s, file, request, check) for s in scans], request
            )
        frames = _frames(tiff, file, request, full, plane, check)

    def frame(index: int) -> Image:
        with logs.captured():
            return frames[index]()

    return LazyFrames(len(frames), frame)


def _frames(
    tiff: tifffile.TiffFile,
    file: BinaryIO,
    request: ReadRequest,
    full: Sequence[Listed],
    plane: Callable[[int], Plane],
    check: Callable[[], None],
) -> list[Callable[[], Image]]:
    """For each frame, a function that makes it."""
    extras: tuple[Block, ...] = (_BESIDES,) if len(full) < len(tiff.pages) else ()
    is_stack = _is_stack(tiff) and _description_fits(tiff, full, request.size)
    if request.is_for_writing and not extras and not tiff.pages.first.subifds:
        end = max(page.span.stop for page in full)
        if is_stack and len(full) == 1:  # the other planes may follow the first
            end += tiff.series[0].nbytes - tiff.pages.first.nbytes
        extras += bounds.appended(tiff, file, end)
    if not is_stack:
        if _is_stack(tiff):
            extras += (Block("OME or ImageJ description"),)
        resolution = ome.resolution_of_member(tiff) if tiff.is_ome else None

        def read_page(number: int, stop: int, depth: int) -> Image:
            image = _page(partial(plane, number), depth, file, extras, resolution, check)
            if (mask := masks.find(tiff, number, stop)) is None:
                return image
            return masks.apply(image, _mask(plane(mask), plane(number)), plane(number).block)

        stops = [*(page.number for page in full[1:]), len(tiff.pages)]
        return [
            partial(read_page, page.number, stop, depth)
            for page, stop in zip(full, stops, strict=True)
            for depth in range(page.depth)
        ]

    def full_plane(index: int) -> Plane:
        return plane(full[index].number)

    stacks: list[list[Callable[[], Image]]] = []
    shown = listing.series_of_pictures(tiff)
    if tiff.is_ome and len(shown) < len(tiff.series):
        extras += (Block.attachment("label or overview"),)
    for index, each in shown.items():
        bounds.check(each.keyframe, request, copies=max(each.size // each.keyframe.size, 1))
        plane_at: Callable[[int], Plane] = partial(Plane.in_series, each, file)
        if tiff.is_imagej and not tiff.is_ome and len(full) > 1:
            # Page by page: tifffile trusts them to lie end to end, which an edit may undo.
            plane_at = full_plane
        metadata = tags.metadata_of(each.keyframe, file)
        metadata = metadata._replace(blocks=metadata.blocks + extras)
        stacks += stack.frames(tiff, index, each, plane_at, metadata, check)
    if len(stacks) == 1:
        return stacks[0]
    return [partial(_in_series, make, n) for n, frames in enumerate(stacks) for make in frames]


def _mask(mask: Plane, picture: Plane) -> Image:
    """Its bits as bytes, turned as its picture is."""

    def rows(top: int, bottom: int) -> Array:
        return mask.rows(top, bottom).astype(np.uint8)

    like = Image(np.zeros((1, 1), np.uint8))
    return pages.upright(from_rows(like, mask.size, rows, block=mask.block), picture.page)


def _in_series(make: Callable[[], Image], number: int) -> Image:
    return make().with_fields(series=number)


def _check_chain(tiff: tifffile.TiffFile, size: int) -> None:
    """The last page must say that it is the last."""
    if not len(tiff.pages):
        raise ImproError("truncated or damaged TIFF: it has no pages")
    tiff.filehandle.seek(tiff.pages.next_page_offset or size)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise ImproError(f"truncated or damaged TIFF: it breaks off after page {len(tiff.pages)}")


def _refuse_raw(tiff: tifffile.TiffFile) -> None:
    first = tiff.pages.first
    kinds = {page.keyframe.photometric for page in [first, *(first.pages or ())]}
    if first.is_dng or kinds.intersection(_RAW_SENSOR):
        raise ImproError("it is a camera raw file: give it its camera's extension, or .dng")


def _is_stack(tiff: tifffile.TiffFile) -> bool:
    is_packed = tiff.is_shaped and "truncated" in tiff.pages.first.description
    is_microscope = tiff.is_lsm or tiff.is_stk or tiff.is_fluoview
    return bool(tiff.is_imagej or tiff.is_ome or is_microscope or is_packed)


def _description_fits(tiff: tifffile.TiffFile, full: Sequence[Listed], size: int) -> bool:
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
    check: Callable[[], None],
) -> Image:
    first = plane()
    page, size, block = first.page, first.size, first.block
    maxval, metadata = pages.maxval_of(page), tags.metadata_of(page, file)
    metadata = metadata.with_hint(Polarity(pages.photometric_of(page) == PHOTOMETRIC.MINISWHITE))
    metadata = metadata._replace(
        blocks=metadata.blocks + extras, resolution=metadata.resolution or resolution
    )

    def stored_rows(top: int, bottom: int) -> Array:
        check()
        return plane().rows(top, bottom, depth)

    if page.photometric == PHOTOMETRIC.PALETTE and page.samplesperpixel == 1:
        like = Image(first.one_pixel(), metadata=metadata._replace(nodata=None))
        if metadata.nodata is not None:  # an index, which only the same indices can keep
            like = like.with_hint(replace(metadata.hint(tags.Coding), clear_index=metadata.nodata))
        indices = from_rows(like, size, stored_rows, block=block)
        return pages.upright(palettes.painted(indices, pages.palette(page)), page)

    def rows(top: int, bottom: int) -> Array:
        return pages.picture(stored_rows(top, bottom), plane().page, maxval, metadata).pixels

    like = pages.picture(first.one_pixel(), page, maxval, metadata)
    return pages.upright(from_rows(like, size, rows, block=block), page)
