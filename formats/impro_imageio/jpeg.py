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
_INDEX = 0xB002  # the tag that lists the pictures of a multi-picture file
_EXIF_BYTES = 65533
_PIXELS_PER_BYTE = 512  # a block of 64 pixels costs one bit at least


def read(file: BinaryIO, request: ReadRequest) -> Iterator[Image]:
    for data in _views(file.read()):
        yield _read_view(data, request)


def _views(data: bytes) -> list[bytes]:
    """The pictures of a multi-picture file. Smaller ones are previews or maps, not frames."""
    picture, starts = jpeg_factory(io.BytesIO(data)), [0]
    if isinstance(picture, MpoImageFile) and picture.mpinfo:
        size = picture.size
        with suppress(ValueError, SyntaxError, OSError):  # an editor left the index behind
            for index, entry in enumerate(picture.mpinfo[_INDEX][1:], start=1):
                picture.seek(index)
                if picture.size == size and "Thumbnail" not in entry["Attribute"]["MPType"]:
                    starts.append(picture.offset)
    return [data[start:stop] for start, stop in pairwise([*starts, len(data)])]


def _read_view(data: bytes, request: ReadRequest) -> Image:
    picture = JpegImageFile(io.BytesIO(data))
    metadata, (width, height) = pillow.metadata_of(picture), picture.size
    if not picture.info.get("jfif_unit") and Base.XResolution not in exif.parse(metadata.exif):
        metadata = metadata._replace(resolution=None)  # Pillow makes up 72 dpi
    shape = (height, width, len(picture.getbands()))
    request.admit(shape, np.uint8, least_bytes=width * height // _PIXELS_PER_BYTE)
    full = Size(height, width) if exif.swaps_sides(metadata.exif) else Size(width, height)
    reduction = request.reduction(full, (2, 4, 8))
    samples = _decoded(picture, reduction)
    # A short scan leaves a grey corner, unless earlier scans of a progressive file filled it.
    is_suspect = "progressive" in picture.info or np.isin(samples[-1, -1], (127, 128)).all()
    if is_suspect and _ends_early(data, samples, reduction):
        raise ImproError("truncated: the JPEG data ends before the picture does")
    if picture.mode == "CMYK":
        samples = pillow.cmyk_to_rgb(picture, metadata.icc)
        metadata = metadata._replace(icc=None)
    resolution = metadata.resolution and metadata.resolution.scaled(1 / reduction, 1 / reduction)
    metadata = metadata._replace(reduction=reduction, resolution=resolution, native={"lossy": True})
    return exif.upright(Image(samples, metadata=metadata, copy=False))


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
    encoded = io.BytesIO()  # given a real file, Pillow writes past Python and misses a short write
    PIL.Image.fromarray(image.pixels).save(
        encoded, "JPEG", quality=quality or DEFAULT_QUALITY, **options
    )
    file.write(encoded.getbuffer())
