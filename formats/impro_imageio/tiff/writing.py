"""From images to a TIFF file: pages, or a stack if the frames still form one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby
from typing import Any, BinaryIO

import numpy as np
import tifffile

from impro import Codec, Image, Strips, convert, note, stack_shape
from impro_imageio.tiff import SOFTWARE, pages, stacks

_CLASSIC_BYTES = 2**32 - 2**27  # beyond this, offsets need BigTIFF
_STACK_TYPES = "uint8 uint16 uint32 int8 int16 int32 float32 float64 complex64 complex128"


def write(
    file: BinaryIO, images: Sequence[Image], *, compression: str | None, keep_location: bool
) -> None:
    first, size = images[0], sum(image.pixels.nbytes for image in images)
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
            tiff.write(image.pixels.astype(bool) if _is_bitmap(image) else image.pixels, **tags)


def write_strips(
    file: BinaryIO, strips: Strips, *, compression: str | None, keep_location: bool
) -> None:
    first = next(strips.blocks)
    size = first.pixels[0].nbytes * strips.height
    dtype = np.dtype(bool) if _is_bitmap(first) else first.dtype.newbyteorder("little")
    with _writer(file, first, size, keep_location) as (tiff, extra_tags):
        tags = _tags(first, compression, extra_tags)
        compress = tifffile.TIFF.COMPRESSORS[
            tifffile.COMPRESSION[(tags["compression"] or "none").upper()]
        ]

        def encode(block: Image) -> bytes:
            rows = block.pixels.astype(dtype, copy=False)
            return bytes(
                compress((np.packbits(rows, axis=1) if dtype.kind == "b" else rows).tobytes())
            )

        shape = (strips.height, *first.pixels.shape[1:])
        encoded = map(encode, chain([first], strips.blocks))
        tiff.write(encoded, shape=shape, dtype=dtype, rowsperstrip=first.height, **tags)


def _is_bitmap(image: Image) -> bool:
    return image.maxval == 1 and image.layout == "gray" and image.dtype == np.uint8


def _grid(images: Sequence[Image]) -> tuple[int, int] | None:
    """The times and slices to write as a stack, or None for plain pages."""
    first = images[0]
    if (
        not Codec.alike(images)
        or first.alpha is not None
        or first.dtype.name not in _STACK_TYPES.split()
    ):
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
    page = first.replace(pixels=first.pixels[..., 0]) if first.layout == "bands" else first
    tags = _tags(page, compression, extra_tags)
    if first.layout == "rgb":
        planes, shape = (image.pixels for image in images), (*grid, *first.pixels.shape)
    else:
        planes = (p for image in images for p in np.moveaxis(np.atleast_3d(image.pixels), 2, 0))
        shape = (*grid, first.channels, first.height, first.width)
    if not stacks.is_ome(images) and (resolution := first.metadata.resolution):
        tags |= {"resolution": resolution[:2], "resolutionunit": "none"}  # ImageJ names its unit
    tags["metadata"] = stacks.description(images)
    tiff.write(map(np.ascontiguousarray, planes), shape=shape, dtype=first.dtype, **tags)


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
