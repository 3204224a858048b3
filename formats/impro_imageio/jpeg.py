"""JPEG, through Pillow's libjpeg-turbo."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile, get_sampling, jpeg_factory
from PIL.MpoImagePlugin import MpoImageFile

from impro import Array, Change, Image, ImproError, Metadata, ReadRequest, Resolution, Size
from impro.tags import exif
from impro_imageio import jpeg_segments, orientation, pillow
from impro_imageio.jpeg_segments import END, START_OF_FRAME

DEFAULT_QUALITY = 90
_RESTART_7 = b"\xff\xd7"
_WHOLE_BYTES, _BAND_ROWS = 1 << 25, 128
_INDEX = 0xB002  # the tag that lists the pictures of a multi-picture file
_PIXELS_PER_BYTE = 512  # a block of 64 pixels costs one bit at least
_FULL_CHROMA, _QUARTER_CHROMA = 0, 2  # as Pillow numbers them


def read(file: BinaryIO, request: ReadRequest) -> Iterator[Image]:
    for start, stop in pairwise([*_view_starts(file), request.size]):
        yield _view(file, start, stop, request)


def _view_starts(file: BinaryIO) -> list[int]:
    """The pictures of a multi-picture file. Previews and maps are not frames."""
    picture, starts = jpeg_factory(file), [0]
    if isinstance(picture, MpoImageFile) and picture.mpinfo:
        kind = picture.size, picture.mode
        with suppress(ValueError, SyntaxError, OSError):  # an editor left the index behind
            for index, entry in enumerate(picture.mpinfo[_INDEX][1:], start=1):
                picture.seek(index)
                file.seek(picture.offset)
                is_map = jpeg_segments.is_gain_map(file.read(4096))
                is_preview = "Thumbnail" in entry["Attribute"]["MPType"]
                if (picture.size, picture.mode) == kind and not is_map and not is_preview:
                    starts.append(picture.offset)
    return starts


def _view(file: BinaryIO, start: int, stop: int, request: ReadRequest) -> Image:
    def data() -> bytes:
        file.seek(start)
        return file.read(stop - start)

    file.seek(start)
    picture = JpegImageFile(file)
    (width, height), profile = picture.size, picture.info.get("icc_profile") or None
    request.check((height, width), least_bytes=width * height // _PIXELS_PER_BYTE)
    file.seek(start)
    metadata = jpeg_segments.metadata_of(file)
    full = Size(height, width) if orientation.swaps_sides(metadata.exif) else Size(width, height)
    reduction = request.reduction(full, (2, 4, 8))
    blocks = list(metadata.blocks)
    if request.is_for_writing:
        whole = data()
        blocks += jpeg_segments.appended(whole[jpeg_segments.end_of_picture(whole) :])
    if picture.mode == "CMYK":
        from impro_imageio.inks import INKS

        blocks.append(
            INKS._replace(formats=("jpeg",), untrue_after=Change.DETAIL, is_precious=True)
        )
    resolution = _resolution(picture, metadata)
    metadata = metadata._replace(
        icc=None if picture.mode == "CMYK" else profile,
        resolution=resolution and resolution.scaled(1 / reduction, 1 / reduction),
        reduction=reduction,
        blocks=tuple(blocks),
        native={"lossy": True, "jpeg_chroma": get_sampling(picture)},
    )
    size, channels = Size(width // reduction, height // reduction), 1 if picture.mode == "L" else 3
    image = pillow.still(size, channels, metadata, lambda: _samples(data(), reduction, profile))
    file.seek(stop - len(END))
    return image if file.read(len(END)) == END else image.loaded()  # it may have been cut


def _resolution(picture: JpegImageFile, metadata: Metadata) -> Resolution | None:
    dpi = picture.info.get("dpi")
    is_stated = picture.info.get("jfif_unit") or Base.XResolution in exif.parse(metadata.exif)
    return Resolution(*map(float, dpi)) if dpi and is_stated and min(dpi) > 0 else None  # type: ignore[arg-type]


def _samples(data: bytes, reduction: int, profile: bytes | None) -> Array:
    picture = JpegImageFile(io.BytesIO(data))
    samples = _decoded(picture, reduction)
    # A short scan leaves a grey corner, unless earlier scans of a progressive file filled it.
    is_suspect = "progressive" in picture.info or np.isin(samples[-1, -1], (127, 128)).all()
    if is_suspect and _ends_early(data, samples, reduction):
        raise ImproError("truncated: the JPEG data ends before the picture does")
    if picture.mode != "CMYK":
        return samples
    from impro_imageio import inks

    return inks.to_rgb(picture, profile)


def _decoded(picture: JpegImageFile, reduction: int) -> Array:
    if reduction > 1:
        picture.draft(None, (picture.width // reduction, picture.height // reduction))
    return np.asarray(picture)


def _ends_early(data: bytes, samples: Array, reduction: int) -> bool:
    """Whether the scan stops short at an end marker, which libjpeg passes over.

    A whole scan ignores extra bytes before the marker; a short one decodes them as pixels.
    """
    end = jpeg_segments.end_of_picture(data) - len(END)
    padded = JpegImageFile(io.BytesIO(data[:end] + bytes(range(1, 255)) + data[end:]))
    return data[end:].startswith(END) and not np.array_equal(_decoded(padded, reduction), samples)


def rewrite(file: BinaryIO, source: BinaryIO, image: Image) -> None:
    """The source's coded data, which still lies as it did and needs what tells how to show it."""
    data = source.read()
    stored = JpegImageFile(io.BytesIO(data))
    block = jpeg_segments.metadata_of(io.BytesIO(data)).exif
    metadata = orientation.turned_back(image.metadata, block)
    if stored.mode == "CMYK":
        metadata = metadata._replace(icc=stored.info.get("icc_profile"))
    file.write(jpeg_segments.with_metadata(data[: jpeg_segments.end_of_picture(data)], metadata))


def write(file: BinaryIO, images: Sequence[Image], *, quality: int | None) -> None:
    (image,) = images
    had = image.metadata.native.get("jpeg_chroma", -1)
    chroma = _FULL_CHROMA if quality and quality > 90 else had if had >= 0 else _QUARTER_CHROMA
    coding = {
        "quality": quality or DEFAULT_QUALITY,
        "subsampling": chroma if image.colors > 1 else -1,
    }
    if image.nbytes <= _WHOLE_BYTES:
        file.write(jpeg_segments.with_metadata(_encoded(image, **coding), image.metadata))
    else:
        file.writelines(_joined_bands(image, coding))


def _encoded(image: Image, **options: Any) -> bytes:
    encoded = io.BytesIO()
    PIL.Image.fromarray(image.pixels).save(encoded, "JPEG", **options)
    return encoded.getvalue()


def _joined_bands(image: Image, coding: dict[str, Any]) -> Iterator[bytes]:
    """One JPEG from bands that are coded apart, which restart markers make possible.

    The markers count from 0 to 7, one for each row of blocks, so a band ends where a 7 is due.
    """
    for index, band in enumerate(image.strips(_BAND_ROWS)):
        coded = io.BytesIO(data := _encoded(band, restart_marker_rows=1, **coding))
        starts = {
            marker: coded.tell() - len(body) for marker, body in jpeg_segments.segments(coded)
        }
        height_at = starts[START_OF_FRAME] + 1
        header = data[:height_at] + image.height.to_bytes(2) + data[height_at + 2 : coded.tell()]
        yield _RESTART_7 if index else jpeg_segments.with_metadata(header, image.metadata)
        yield data[coded.tell() : -len(END)]
    yield END
