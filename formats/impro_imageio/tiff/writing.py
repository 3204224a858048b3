"""From images to a TIFF file: pages, or a stack if the frames still form one."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Any, BinaryIO

import numpy as np
import tifffile

from impro import Codec, Image, by_strips, convert, note, stack_shape
from impro_imageio.tiff import SOFTWARE, pages, stacks

_CLASSIC_BYTES = 2**32 - 2**27  # beyond this, offsets need BigTIFF
_STRIP_BYTES = 1 << 18
_STACK_TYPES = "uint8 uint16 uint32 int8 int16 int32 float32 float64 complex64 complex128"


def write(
    file: BinaryIO, images: Sequence[Image], *, compression: str | None, keep_location: bool
) -> None:
    first, size = images[0], sum(image.nbytes for image in images)
    series = [list(frames) for _, frames in groupby(images, lambda i: stacks.of(i).series)]
    grids = [grid for frames in series if (grid := _grid(frames))]
    is_stack = len(grids) == len(series)
    flavour = {"ome" if stacks.is_ome(images) else "imagej": True} if is_stack else {}
    with _writer(file, first, size, keep_location, **flavour) as (tiff, extra_tags):
        if is_stack:
            for frames, grid in zip(series, grids, strict=True):
                _write_stack(tiff, frames, grid, compression, extra_tags * (frames[0] is first))
            return
        if len(images) > 1 and "z" in first.fields:
            note("written as tiff: the frames no longer form a stack, so z and t were dropped")
        for image in images:
            tags = _tags(image, compression, extra_tags * (image is first))
            dtype = np.dtype(bool) if _is_bitmap(image) else image.dtype
            _write_pages(tiff, [image], image.shape, dtype, tags)


def _write_pages(
    tiff: tifffile.TiffWriter,
    pages: Iterable[Image],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    tags: dict[str, Any],
) -> None:
    """Write pages of one shape, each strip as it is computed."""
    compress = tifffile.TIFF.COMPRESSORS[
        tifffile.COMPRESSION[(tags["compression"] or "none").upper()]
    ]

    def encoded(strip: Image) -> bytes:
        rows = strip.pixels.astype(dtype.newbyteorder("little"), copy=False)
        return bytes(compress((np.packbits(rows, axis=1) if dtype.kind == "b" else rows).tobytes()))

    strips = (encoded(strip) for page in pages for strip in page.strips(tags["rowsperstrip"]))
    tiff.write(strips, shape=shape, dtype=dtype, **tags)
    deque(strips, maxlen=0)  # which ends the last page's pass


def _is_bitmap(image: Image) -> bool:
    return image.maxval == 1 and image.layout == "gray" and image.dtype == np.uint8


def _grid(images: Sequence[Image]) -> tuple[int, int] | None:
    """The times and slices to write as a stack, or None for plain pages."""
    first = images[0]
    if not Codec.alike(images) or first.has_alpha or first.dtype.name not in _STACK_TYPES.split():
        return None
    if len(images) == 1:
        return (1, 1) if "tiff_stack" in first.metadata.native else None
    return stack_shape(images)


def _write_stack(
    tiff: tifffile.TiffWriter,
    images: Sequence[Image],
    grid: tuple[int, int],
    compression: str | None,
    extra_tags: list[tuple[Any, ...]],
) -> None:
    first = images[0]
    pages = (page for image in images for page in _pages_of(image))
    shape = (*grid, *(first.shape if first.layout == "rgb" else (first.channels, *first.shape[:2])))
    tags = _tags(next(_pages_of(first)), compression, extra_tags)
    if not stacks.is_ome(images) and (resolution := first.metadata.resolution):
        tags |= {"resolution": resolution[:2], "resolutionunit": "none"}  # ImageJ names its unit
    tags["metadata"] = stacks.description(images)
    _write_pages(tiff, pages, shape, first.dtype, tags)


def _pages_of(frame: Image) -> Iterator[Image]:
    """In a stack, each band is a page."""
    if frame.layout != "bands":
        yield frame
        return
    held = by_strips(lambda strip: strip, frame).hold()  # a copy, to be dropped with its rows
    for band in range(frame.channels):
        yield by_strips(partial(_band, index=band), held)


def _band(strip: Image, index: int) -> Image:
    return strip.replace(pixels=strip.pixels[..., index], layout="gray")


@contextmanager
def _writer(
    file: BinaryIO, first: Image, size: int, keep_location: bool, **flavour: bool
) -> Iterator[tuple[tifffile.TiffWriter, list[tuple[Any, ...]]]]:
    """A writer, and the tags that its first page needs for EXIF."""
    is_big, block, extra_tags = size > _CLASSIC_BYTES, None, []
    if first.metadata.exif and is_big:
        note("written as tiff: EXIF dropped from a file of over 4 GB")
    elif first.metadata.exif:
        from impro_imageio import exif
        from impro_imageio.tiff import directories

        block = exif.to_write(first, keep_location)
        extra_tags = directories.reserved_tags(block) if block else []
    options: dict[str, Any] = {"ome": False, "bigtiff": is_big, "byteorder": "<", **flavour}
    with tifffile.TiffWriter(file, **options) as tiff:
        yield tiff, extra_tags
    if block:
        directories.append_directories(file, block)


def _tags(image: Image, compression: str | None, extra: list[tuple[Any, ...]]) -> dict[str, Any]:
    metadata = image.metadata
    compression = compression or (
        "deflate" if metadata.native.get("tiff_is_compressed") else "none"
    )
    tags: dict[str, Any] = {
        "photometric": "rgb" if image.layout in ("rgb", "rgba") else "minisblack",
        "planarconfig": "contig" if image.channels > 1 else None,
        "extrasamples": ["unassalpha"] if image.alpha is not None else None,
        "compression": {"deflate": "adobe_deflate", "lzw": "lzw"}.get(compression),
        "iccprofile": metadata.icc,
        "software": SOFTWARE,
        "metadata": None,
        "maxworkers": 1,
        "rowsperstrip": min(max(_STRIP_BYTES * image.height // image.nbytes, 1), image.height),
        "extratags": list(extra),
    }
    if metadata.resolution and (dpi := metadata.resolution.dpi):
        is_inch = metadata.resolution.unit == "inch"
        tags["resolution"] = dpi if is_inch else (dpi[0] / 2.54, dpi[1] / 2.54)
        tags["resolutionunit"] = "inch" if is_inch else "centimeter"
    if metadata.exact:
        tags["extratags"].append((pages.IS_DATA, "B", 1, 1, False))
    if image.maxval not in (None, convert.full_range(image.dtype)):
        is_short = image.dtype.name in ("uint8", "uint16")
        code, kind = (pages.MAX_SAMPLE_VALUE, "H") if is_short else (pages.S_MAX_SAMPLE_VALUE, "d")
        tags["extratags"].append(
            (code, kind, image.channels, [image.maxval] * image.channels, False)
        )
    return tags
