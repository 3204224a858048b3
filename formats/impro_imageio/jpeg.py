"""JPEG, through Pillow's libjpeg-turbo."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile, jpeg_factory
from PIL.MpoImagePlugin import MpoImageFile

from impro import Array, Image, ImproError, ReadRequest, Size, note
from impro_imageio import exif, pillow

DEFAULT_QUALITY = 90
_END = b"\xff\xd9"
_START_OF_FRAME, _START_OF_SCAN, _RESTART_7 = 0xC0, 0xDA, b"\xff\xd7"
_WHOLE_BYTES, _BAND_ROWS = 1 << 25, 128
_INDEX = 0xB002  # the tag that lists the pictures of a multi-picture file
_EXIF_BYTES = 65533
_PIXELS_PER_BYTE = 512  # a block of 64 pixels costs one bit at least


def read(file: BinaryIO, request: ReadRequest) -> Iterator[Image]:
    for start, stop in pairwise([*_view_starts(file), request.size]):
        yield _view(file, start, stop, request)


def _view_starts(file: BinaryIO) -> list[int]:
    """The pictures of a multi-picture file. Smaller ones are previews or maps, not frames."""
    picture, starts = jpeg_factory(file), [0]
    if isinstance(picture, MpoImageFile) and picture.mpinfo:
        size = picture.size
        with suppress(ValueError, SyntaxError, OSError):  # an editor left the index behind
            for index, entry in enumerate(picture.mpinfo[_INDEX][1:], start=1):
                picture.seek(index)
                if picture.size == size and "Thumbnail" not in entry["Attribute"]["MPType"]:
                    starts.append(picture.offset)
    return starts


def _view(file: BinaryIO, start: int, stop: int, request: ReadRequest) -> Image:
    file.seek(start)
    picture = JpegImageFile(file)
    metadata, (width, height) = pillow.metadata_of(picture), picture.size
    if not picture.info.get("jfif_unit") and Base.XResolution not in exif.parse(metadata.exif):
        metadata = metadata._replace(resolution=None)  # Pillow makes up 72 dpi
    request.check((height, width), least_bytes=width * height // _PIXELS_PER_BYTE)
    full = Size(height, width) if exif.swaps_sides(metadata.exif) else Size(width, height)
    reduction = request.reduction(full, (2, 4, 8))
    profile = metadata.icc

    def decode() -> Array:
        file.seek(start)
        return _samples(file.read(stop - start), reduction, profile)

    resolution = metadata.resolution and metadata.resolution.scaled(1 / reduction, 1 / reduction)
    metadata = metadata._replace(reduction=reduction, resolution=resolution, native={"lossy": True})
    if picture.mode == "CMYK":
        metadata = metadata._replace(icc=None)
    size = Size(width // reduction, height // reduction)
    image = pillow.still(size, 1 if picture.mode == "L" else 3, metadata, decode)
    file.seek(stop - len(_END))
    return image if file.read(len(_END)) == _END else image.loaded()  # it may have been cut


def _samples(data: bytes, reduction: int, profile: bytes | None) -> Array:
    picture = JpegImageFile(io.BytesIO(data))
    samples = _decoded(picture, reduction)
    # A short scan leaves a grey corner, unless earlier scans of a progressive file filled it.
    is_suspect = "progressive" in picture.info or np.isin(samples[-1, -1], (127, 128)).all()
    if is_suspect and _ends_early(data, samples, reduction):
        raise ImproError("truncated: the JPEG data ends before the picture does")
    return pillow.cmyk_to_rgb(picture, profile) if picture.mode == "CMYK" else samples


def _decoded(picture: JpegImageFile, reduction: int) -> Array:
    if reduction > 1:
        picture.draft(None, (picture.width // reduction, picture.height // reduction))
    return np.asarray(picture)


def _ends_early(data: bytes, samples: Array, reduction: int) -> bool:
    """Whether the scan stops short at an end marker, which libjpeg passes over.

    A whole scan ignores extra bytes before the marker; a short one decodes them as pixels.
    """
    end = data.rfind(_END)
    if end < 0:
        return False
    padded = JpegImageFile(io.BytesIO(data[:end] + bytes(range(1, 255)) + data[end:]))
    return not np.array_equal(_decoded(padded, reduction), samples)


def write(
    file: BinaryIO, images: Sequence[Image], *, quality: int | None, keep_location: bool
) -> None:
    (image,) = images
    options: dict[str, Any] = {"icc_profile": image.metadata.icc}
    if block := exif.to_write(image, keep_location):
        if len(exif.PREFIX + block) <= _EXIF_BYTES:
            options["exif"] = exif.PREFIX + block
        else:
            note("written as jpeg: EXIF dropped, being longer than 64 KB")
    if resolution := image.metadata.resolution:
        if resolution.dpi and 1 <= min(resolution.dpi) <= max(resolution.dpi) <= 65535:
            options["dpi"] = resolution.dpi
        else:
            note("written as jpeg: resolution dropped")
    coding = {"quality": quality or DEFAULT_QUALITY}
    if image.nbytes <= _WHOLE_BYTES:
        file.write(_encoded(image, **coding, **options))
    else:
        file.writelines(_joined_bands(image, coding, options))


def _encoded(image: Image, **options: Any) -> bytes:
    encoded = io.BytesIO()  # given a real file, Pillow writes past Python and misses a short write
    PIL.Image.fromarray(image.pixels).save(encoded, "JPEG", **options)
    return encoded.getvalue()


def _joined_bands(image: Image, coding: dict[str, Any], options: dict[str, Any]) -> Iterator[bytes]:
    """One JPEG from bands that are coded apart, which restart markers make possible.

    The markers count from 0 to 7, one for each row of blocks, so a band ends where a 7 is due.
    """
    for index, band in enumerate(image.strips(_BAND_ROWS)):
        data = _encoded(band, restart_marker_rows=1, **coding, **({} if index else options))
        position, places = 2, {}
        while _START_OF_SCAN not in places:
            places[data[position + 1]] = position
            position += 2 + int.from_bytes(data[position + 2 : position + 4])
        height_at = places[_START_OF_FRAME] + 5
        header = data[:height_at] + image.height.to_bytes(2) + data[height_at + 2 : position]
        yield _RESTART_7 if index else header
        yield data[position : -len(_END)]
    yield _END
