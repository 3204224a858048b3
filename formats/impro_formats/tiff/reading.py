"""From a TIFF file to images."""

import math
import struct
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import BinaryIO, NamedTuple

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, TiffPage, TiffPageSeries

from impro import (
    Array,
    Block,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Resolution,
    from_rows,
    note,
    stack_fields,
)
from impro_formats.support import logs, palettes
from impro_formats.tiff import imagej, ome, pages, tags
from impro_formats.tiff.planes import Plane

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


class _Listed(NamedTuple):
    """What is remembered of a page. A file may have too many to keep their tags."""

    number: int
    kind: int
    depth: int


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
    extras: tuple[Block, ...] = (
        (Block("pyramid, previews or masks"),) if len(full) < len(tiff.pages) else ()
    )

    @lru_cache(maxsize=16)
    def plane(number: int) -> Plane:
        with logs.captured():
            return Plane(tiff.pages[number].aspage(), file)

    if not _is_stack(tiff) or not _description_fits(tiff, full, request.size):
        extras += (Block("OME or ImageJ description"),) if _is_stack(tiff) else ()
        resolution = ome.resolution_of_member(tiff) if tiff.is_ome else None
        return [
            partial(_page, partial(plane, page.number), depth, file, extras, resolution)
            for page in full
            for depth in range(page.depth)
        ]
    frames: list[Callable[[], Image]] = []
    for index, series in enumerate(each for each in tiff.series if not each.keyframe.is_reduced):
        _check(series.keyframe, request, copies=max(series.size // series.keyframe.size, 1))
        if tiff.is_imagej and not tiff.is_ome and len(full) > 1:
            # Page by page: tifffile trusts them to lie end to end, which an edit may undo.
            frames += _stack(tiff, index, series, lambda n: plane(full[n].number), file, extras)
        else:
            frames += _stack(
                tiff, index, series, partial(Plane.in_series, series, file), file, extras
            )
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
    _check(page, request)
    return _Listed(number, hash((page.shape, page.dtype)), page.imagedepth)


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
    try:
        series = [each for each in tiff.series if not each.keyframe.is_reduced]
    except (ValueError, IndexError, RuntimeError, SyntaxError):
        series = []
    lacks_planes = tiff.is_ome and any(page is None for each in series for page in each)
    is_described = all(each.kind != "generic" for each in series) and not lacks_planes
    planes = sum(each.size // each.keyframe.size for each in series)
    first = tiff.pages[full[0].number].aspage()
    # A huge stack may describe only its first plane, with the others straight after it.
    is_packed = (
        len(full) == 1 and first.is_final and size >= first.dataoffsets[0] + 2 * first.nbytes
    )
    is_uniform = len(series) > 1 or len({page.kind for page in full}) == 1
    is_complete = planes == len(full) or (is_packed and size >= planes * first.nbytes)
    if series and is_described and is_uniform and is_complete:
        return True
    if (
        is_packed
        and not tiff.is_ome
        and size > first.dataoffsets[0] + first.nbytes + len(first.description) + 4096
    ):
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
    native = {**metadata.native, "tiff_min_is_white": page.photometric == PHOTOMETRIC.MINISWHITE}
    metadata = metadata._replace(
        blocks=metadata.blocks + extras, native=native, resolution=metadata.resolution or resolution
    )
    if page.photometric == PHOTOMETRIC.PALETTE and page.samplesperpixel == 1:
        like = Image(first.one_pixel(), metadata=metadata._replace(nodata=None))
        if metadata.nodata is not None:  # an index, which only the same indices can keep
            like = like.with_metadata(native=native | {"tiff_clear_index": metadata.nodata})
        indices = from_rows(like, size, lambda t, b: plane().rows(t, b, depth), block=block)
        return _upright(palettes.painted(indices, pages.palette(page)), page)

    def rows(top: int, bottom: int) -> Array:
        again = plane()
        return pages.picture(again.rows(top, bottom, depth), again.page, maxval, metadata).pixels

    like = pages.picture(first.one_pixel(), page, maxval, metadata)
    return _upright(from_rows(like, size, rows, block=block), page)


def _stack(
    tiff: tifffile.TiffFile,
    index: int,
    series: TiffPageSeries,
    plane: Callable[[int], Plane],
    file: BinaryIO,
    extras: tuple[Block, ...],
) -> Iterator[Callable[[], Image]]:
    page, first = series.keyframe, plane(0)
    # Number the samples of one pixel as they are stored, and see which make each frame.
    shape = [1 if axis in "YX" else n for axis, n in zip(series.axes, series.shape, strict=True)]
    stored = _by_time_and_depth(np.arange(math.prod(shape)).reshape(shape), series.axes)
    times, slices, _, _, channels = stored.shape
    samples = page.samplesperpixel
    planes = range(stored.size // (samples * page.imagedepth))
    maxval = pages.maxval_of(page, (block for n in planes for block in plane(n).blocks()))
    metadata = tags.metadata_of(page, file)
    metadata = metadata._replace(
        blocks=metadata.blocks + extras, native={**metadata.native, "tiff_stack": "imagej"}
    )
    is_imagej, by_place = tiff.is_imagej and not tiff.is_ome, {}
    if tiff.is_ome:
        root = ome.parsed(tiff)
        metadata = ome.described(root, index, metadata, channels)
        by_place = ome.planes_by_place(root, index)
    elif is_imagej:
        metadata = imagej.described(tiff, metadata, channels)
    is_signed = is_imagej and imagej.is_signed(tiff.imagej_metadata or {}, page.dtype)

    def picture(numbers: Array) -> Image:
        if is_signed:
            return Image((numbers ^ 0x8000).astype(np.int16), layout="bands", copy=False)
        # A look-up table, inverted or not, is only how ImageJ shows what was measured.
        if channels != samples or (is_imagej and samples == 1):
            return Image(numbers, maxval, layout="bands", copy=False)
        return pages.picture(numbers, page, maxval, Metadata())

    def rows(frame: int, top: int, bottom: int) -> Array:
        @cache
        def read(layer: int) -> Array:
            number, depth = divmod(layer, page.imagedepth)
            return plane(number).rows(top, bottom, depth)

        places = [divmod(int(n), samples) for n in stored[divmod(frame, slices)].flat]
        if places == [(places[0][0], sample) for sample in range(samples)]:
            return picture(read(places[0][0])).pixels
        return picture(np.dstack([read(layer)[..., sample] for layer, sample in places])).pixels

    like = picture(np.zeros((1, 1, channels), page.dtype))

    def image(frame: int) -> Image:
        place = divmod(frame, slices)
        own = ome.with_planes(metadata, by_place.get(place, ()))
        if is_imagej:
            own = imagej.of_frame(tiff, metadata, sorted(set(stored[place].flat[:] // samples)))
        made = from_rows(
            like.replace(metadata=own), first.size, partial(rows, frame), block=first.block
        )
        return _upright(made, page).with_fields(
            stack_fields(frame, slices) if times * slices > 1 else {}
        )

    return (partial(image, frame) for frame in range(times * slices))


def _by_time_and_depth(data: Array, axes: str) -> Array:
    """Times x slices x rows x columns x channels. Any other axis counts as depth."""
    groups = ["T", "".join(a for a in axes if a not in "TYXCS"), "Y", "X", "CS"]
    places = [[axes.index(axis) for axis in group if axis in axes] for group in groups]
    shape = [math.prod(data.shape[place] for place in group) for group in places]
    return data.transpose([place for group in places for place in group]).reshape(shape)


def _upright(image: Image, page: TiffPage) -> Image:
    orientation = page.tags.valueof(tags.ORIENTATION, 1)
    if orientation == 1:
        return image
    from impro_formats.support.orientation import upright

    return upright(image, orientation)
