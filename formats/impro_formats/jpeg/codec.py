"""Reading, writing and retagging JPEG files. Pillow reads the headers."""

import io
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import BinaryIO

from PIL.ExifTags import IFD, Base
from PIL.JpegImagePlugin import JpegImageFile, get_sampling, jpeg_factory
from PIL.MpoImagePlugin import MpoImageFile

from impro import Array, Change, Chroma, ColorSpace, Image, ReadRequest, Resolution, Size
from impro.tags import exif
from impro_formats.jpeg import samples, segments
from impro_formats.jpeg.coding import END_OF_SCAN, Coding, read_coding
from impro_formats.jpeg.opening import open_jpeg, open_jpeg_data
from impro_formats.jpeg.segments import END
from impro_formats.support import claims, orientation, pillow
from impro_formats.support.hints import Exposure
from impro_formats.support.spans import Span

DEFAULT_QUALITY = 90
_CHROMAS: dict[int, Chroma] = {0: "444", 1: "422"}  # as Pillow numbers them
_OF_CAMERAS = Base.ExposureTime, Base.FNumber, Base.FocalLength
_PIXELS_PER_BYTE = 512  # a block of 64 pixels costs one bit at least


def read(file: BinaryIO, request: ReadRequest) -> Iterator[Image]:
    coding = read_coding(file)  # Pillow would not name the kinds that are refused
    for start, stop in pairwise([*_find_pictures(file, coding, request.size), request.size]):
        yield _read_picture(file, start, stop, request)


def check(file: BinaryIO) -> None:
    """Decoding at the smallest scale goes through every code too."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    request = ReadRequest("", size, sys.maxsize, lambda full: Size(1, 1), is_for_writing=False)
    for picture in read(file, request):
        picture.verify()


def _find_pictures(file: BinaryIO, coding: Coding, size: int) -> list[int]:
    """Find where each picture of a multi-picture file starts. Previews and maps are not frames."""
    file.seek(0)
    picture, starts = open_jpeg(file, coding, jpeg_factory), [0]
    if "mp" in picture.info and not _has_end_marker(file, size):
        file.seek(0)
        segments.check_further_pictures(file.read())
    if isinstance(picture, MpoImageFile) and picture.mpinfo:
        kind = picture.size, picture.mode
        with suppress(ValueError, SyntaxError, OSError):  # an editor left the index behind
            for index, entry in enumerate(picture.mpinfo[segments.PICTURE_LIST][1:], start=1):
                picture.seek(index)
                file.seek(picture.offset)
                is_map = segments.is_gain_map(file.read(4096))
                is_preview = "Thumbnail" in entry["Attribute"]["MPType"]
                if (picture.size, picture.mode) == kind and not is_map and not is_preview:
                    starts.append(picture.offset)
    return starts


def _read_picture(file: BinaryIO, start: int, stop: int, request: ReadRequest) -> Image:
    file.seek(start)
    coding = read_coding(file)
    file.seek(start)
    picture = open_jpeg(file, coding)
    (width, height), profile = picture.size, picture.info.get("icc_profile") or None
    request.check((height, width), least_bytes=width * height // _PIXELS_PER_BYTE)
    file.seek(start)
    metadata = segments.metadata_of(file)
    mode, is_progressive = picture.mode, "progressive" in picture.info
    if is_progressive:
        _check_first_scan(file, Size(width, height))  # at which the file now stands
    shown = Size(height, width) if orientation.swaps_sides(metadata.exif) else Size(width, height)
    reduction = 1 if coding.is_lossless else request.reduction(shown, (2, 4, 8))
    blocks = list(metadata.blocks)
    if request.is_for_writing:
        whole = Span(start, stop).read(file)
        blocks += segments.name_appended(whole[segments.find_end(whole) :])
    if picture.mode == "CMYK":
        from impro_formats.support.inks import INKS

        blocks += [INKS._replace(formats=("jpeg",), untrue_after=Change.DETAIL, is_precious=True)]
    tags = exif.parse(metadata.exif)
    resolution = _read_resolution(picture, tags)
    if any(tag in tags.get(IFD.Exif, {}) for tag in _OF_CAMERAS):
        metadata = metadata.with_hint(Exposure(is_by_camera=True))
    metadata = metadata._replace(
        color_space=ColorSpace.from_icc(None if picture.mode == "CMYK" else profile),
        resolution=resolution and resolution.scaled(1 / reduction, 1 / reduction),
        reduction=reduction,
        extent=(0, 0, width / reduction, height / reduction) if reduction > 1 else None,
        blocks=tuple(blocks),
        is_lossy=not coding.is_lossless,
        chroma=_CHROMAS.get(get_sampling(picture)),
    )
    size = Size(math.ceil(width / reduction), math.ceil(height / reduction))

    def decode() -> Array:
        decoded = samples.decode(Span(start, stop).read(file), mode, is_progressive, reduction)
        if mode != "CMYK":
            return decoded
        from impro_formats.support import inks

        return inks.to_rgb(decoded, profile)

    image = pillow.open_still(size, 1 if mode == "L" else 3, metadata, decode)
    return image if _has_end_marker(file, stop) else image.loaded()  # it may have been cut


def _has_end_marker(file: BinaryIO, stop: int) -> bool:
    """Whether a picture's end marker stands just before ``stop``."""
    return Span(stop - len(END), stop).read(file) == END


def _check_first_scan(file: BinaryIO, size: Size) -> None:
    """Refuse a progressive JPEG whose first scan is too short to have a code for every block."""
    least = claims.least_bytes(size.width * size.height, _PIXELS_PER_BYTE)
    if end := END_OF_SCAN.search(file.read(int(least))):
        raise claims.make_size_error(size, f"its first scan has only {end.start():,} bytes")


def _read_resolution(picture: JpegImageFile, tags: exif.Tags) -> Resolution | None:
    dpi = picture.info.get("dpi")
    has_unit = exif.get_value(tags, Base.ResolutionUnit) != 1  # which means none
    is_stated = picture.info.get("jfif_unit") or (Base.XResolution in tags and has_unit)
    return Resolution(*map(float, dpi)) if dpi and is_stated and min(dpi) > 0 else None  # type: ignore[arg-type]


def rewrite(file: BinaryIO, source: BinaryIO, image: Image) -> None:
    """Copy the source's coded data under new metadata, with the orientation that it needs."""
    data = source.read()
    stored = open_jpeg_data(data)
    block = segments.metadata_of(io.BytesIO(data)).exif
    metadata = orientation.turn_back(image.metadata, block)
    if stored.mode == "CMYK":
        inks = ColorSpace.from_icc(stored.info.get("icc_profile"))
        metadata = metadata._replace(color_space=inks)
    file.write(segments.with_metadata(data[: segments.find_end(data)], metadata))


def write(
    file: BinaryIO,
    images: Sequence[Image],
    *,
    quality: int | None,
    progressive: bool = False,
    chroma: str | None = None,
) -> None:
    (image,) = images
    chroma = chroma or ("444" if quality and quality > 90 else image.metadata.chroma or "420")
    encode = samples.encode_progressive if progressive else samples.encode
    file.writelines(encode(image, quality or DEFAULT_QUALITY, chroma))
