"""Camera raw files, developed by LibRaw: the camera's white balance, sRGB, 16 bits."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import numpy as np
import rawpy
from PIL.ExifTags import IFD, Base

from impro import Array, Block, Image, ImproError, Metadata, ReadRequest, Size
from impro.tags import exif
from impro_formats.support import orientation, whole

_ORIENTATIONS = dict(enumerate((1, 2, 4, 3, 5, 8, 6, 7)))  # by LibRaw's flip
# The rest of a raw file's first directory describes its preview or its sensor.
_DESCRIPTIVE = (
    *(Base.ImageDescription, Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright),
    *(IFD.Exif, IFD.GPSInfo),
)
_CFA_PATTERN = 41730
_OF_THE_SENSOR = (
    *(Base.MakerNote, _CFA_PATTERN),
    *(Base.ExifImageWidth, Base.ExifImageHeight, Base.ColorSpace),
)
_TAG_BYTES = 1 << 16  # how far into a file they start, and how long they are
_UNREADABLE = "damaged, or a kind of camera raw that cannot be read"
_CANON_BOXES = {b"CMT1": None, b"CMT2": IFD.Exif, b"CMT4": IFD.GPSInfo}


def read(file: BinaryIO, request: ReadRequest) -> list[Image]:
    data = file.read()
    with _opened(data) as raw:
        sizes = raw.sizes
    request.check((sizes.height, sizes.width))
    size, turn = Size(sizes.width, sizes.height), _ORIENTATIONS.get(sizes.flip, 1)
    block, packet = _tags(data)
    metadata = Metadata(exif=block, xmp=packet, blocks=(Block("raw sensor data"),))
    if sizes.pixel_aspect != 1 or data.startswith(b"FUJIFILM"):  # developing may change the size
        image = Image(_developed(data, 1), metadata=metadata, copy=False)
        return [orientation.upright(image, turn)]
    reduction = request.reduction(Size(*size[::-1]) if turn > 4 else size, (2,))
    if reduction > 1:
        metadata = metadata._replace(reduction=2, extent=(0, 0, size.width / 2, size.height / 2))
        size = Size(math.ceil(size.width / 2), math.ceil(size.height / 2))

    def developed() -> Array:
        pixels = _developed(data, reduction)
        pixels = pixels if pixels.shape[1::-1] == size else pixels[::2, ::2]  # it has no mosaic
        return whole.with_channels(pixels, like)

    like = whole.one_pixel(3, np.uint16, metadata)
    return [orientation.upright(whole.deferred(like, size, developed), turn)]


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            yield raw
    except rawpy.LibRawError as error:
        (words,) = error.args or ("",)
        words = words.decode(errors="replace") if isinstance(words, bytes) else words
        raise ImproError(f"{_UNREADABLE}: {words}") from error


def _developed(data: bytes, reduction: int) -> Array:
    options = {"use_camera_wb": True, "output_bps": 16, "user_flip": 0}
    with _opened(data) as raw:
        return np.asarray(raw.postprocess(half_size=reduction > 1, **options))


def _tags(data: bytes) -> tuple[bytes | None, bytes | None]:
    """EXIF and XMP: from a file that is laid out as TIFF, from CR3's boxes, or from a preview."""
    tags: exif.Tags = {}
    if data[:2] in (b"II", b"MM"):  # some makers have a magic number of their own
        tags = exif.parse((b"II*\0" if data[:2] == b"II" else b"MM\0*") + data[4:])
    elif data[8:11] == b"crx":
        for name, tag in _CANON_BOXES.items():
            with suppress(ValueError):
                start = data.index(name, 0, _TAG_BYTES) + 4
                found = exif.parse(data[start : start + _TAG_BYTES])
                tags |= {tag: found} if tag else found
    elif (start := data.find(b"Exif\0\0", 0, _TAG_BYTES)) > 0:
        tags = exif.parse(data[start + 6 : start + 6 + _TAG_BYTES])
    packet = tags[Base.XMLPacket].value if Base.XMLPacket in tags else None
    kept = {tag: entry for tag, entry in tags.items() if tag in _DESCRIPTIVE and entry}
    if IFD.Exif in kept:
        kept[IFD.Exif] = {t: e for t, e in kept[IFD.Exif].items() if t not in _OF_THE_SENSOR}
    return exif.serialized(kept), packet if isinstance(packet, bytes) else None
