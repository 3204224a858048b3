"""The picture of a scanned page, as it is stored."""

import ctypes
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pypdfium2.raw as api
from PIL.JpegImagePlugin import JpegImageFile

from impro import SRGB, Array, Block, ColorSpace, Image, Metadata, ReadRequest, Size
from impro_formats.jpeg import samples as jpeg
from impro_formats.pdf import placement
from impro_formats.pdf.document import Document
from impro_formats.support import orientation, whole
from impro_formats.support.hints import PdfPage, Polarity

LOWER_BITS = Block("lower 8 of 16 bits", is_content=True)
_OWN_COLORS = Block("original colours", is_content=True)

# The colour spaces whose samples are grey or RGB as they stand. A profile says which for itself.
_CHANNELS = {
    api.FPDF_COLORSPACE_DEVICEGRAY: 1,
    api.FPDF_COLORSPACE_CALGRAY: 1,
    api.FPDF_COLORSPACE_DEVICERGB: 3,
    api.FPDF_COLORSPACE_CALRGB: 3,
}
_OTHER_COLORS = (
    api.FPDF_COLORSPACE_DEVICECMYK,
    api.FPDF_COLORSPACE_DEVICEN,
    api.FPDF_COLORSPACE_ICCBASED,
    api.FPDF_COLORSPACE_LAB,
    api.FPDF_COLORSPACE_SEPARATION,
)
_PROFILE_CHANNELS = {b"GRAY": 1, b"RGB ": 3}


class Scan(NamedTuple):
    """A page that is one picture."""

    document: Document
    number: int

    @contextmanager
    def picture(self) -> Iterator[Any]:
        """PDFium's object, which is valid only within the block."""
        with self.document.page(self.number) as page:
            yield next(page.get_objects([api.FPDF_PAGEOBJ_IMAGE], max_depth=0))

    def coded(self) -> bytes:
        """The picture's JPEG."""
        with self.picture() as picture:
            return _data(picture)


def image(scan: Scan, picture: Any, turn: int, may_be_deep: bool, request: ReadRequest) -> Image:
    """Upright, with its own samples and profile if they are grey or RGB, or else in sRGB."""
    size = Size(*picture.get_px_size())
    request.check(size[::-1])
    told, filters = picture.get_metadata(), picture.get_filters(skip_simple=True)
    icc, channels = None, _CHANNELS.get(told.colorspace)
    if told.colorspace == api.FPDF_COLORSPACE_ICCBASED:
        icc = _profile(picture)
        channels = _PROFILE_CHANNELS.get(icc[16:20]) if icc else None
    metadata = Metadata(
        color_space=ColorSpace.from_icc(icc),
        resolution=placement.resolution(picture),
        is_lossy="DCTDecode" in filters,
        hints=(Polarity(min_is_white=False),),
    )
    found = None
    if channels and filters == ["DCTDecode"]:
        found = _from_jpeg(scan, picture, turn, metadata)
    elif filters == ["JPXDecode"] and (channels or told.colorspace == api.FPDF_COLORSPACE_UNKNOWN):
        found = _from_jpeg_2000(picture, metadata, request)
    elif channels and not filters and (may_be_deep or icc):  # PDFium's bitmap would lose either
        found = _from_samples(scan, picture, channels, metadata)
    if found is None:
        lost = [LOWER_BITS] if may_be_deep else []
        lost += [_OWN_COLORS] if told.colorspace in _OTHER_COLORS else []
        in_srgb = metadata._replace(
            color_space=SRGB, blocks=tuple(lost) if told.bits_per_pixel > 1 else ()
        )
        found = _from_bitmap(scan, size, 1 if channels == 1 else 3, in_srgb)
    return orientation.upright(found, turn)


def _from_jpeg(scan: Scan, picture: Any, turn: int, metadata: Metadata) -> Image | None:
    header, size = JpegImageFile(io.BytesIO(_data(picture))), Size(*picture.get_px_size())
    mode, is_progressive = header.mode, "progressive" in header.info
    if mode == "CMYK" or header.size != size:
        return None
    like = whole.one_pixel(len(mode), np.uint8, metadata.with_hint(PdfPage(jpeg_orientation=turn)))
    return whole.deferred(like, size, lambda: jpeg.decoded(scan.coded(), mode, is_progressive, 1))


def _from_jpeg_2000(picture: Any, metadata: Metadata, request: ReadRequest) -> Image | None:
    """Only one of more than 8 bits, with no alpha and no orientation of its own."""
    from impro_formats import jp2

    (found,) = jp2.read(io.BytesIO(_data(picture)), request)
    if found.dtype != np.uint16 or found.has_alpha or found.metadata.changed:
        return None
    space = (metadata if metadata.icc else found.metadata).color_space
    return found.replace(metadata=metadata._replace(color_space=space))


def _from_samples(scan: Scan, picture: Any, channels: int, metadata: Metadata) -> Image | None:
    """Only those of 8 or 16 bits. PDFium does not tell which, but their length does."""
    size = Size(*picture.get_px_size())
    count = size.width * size.height * channels
    length = api.FPDFImageObj_GetImageDataDecoded(picture, None, 0)
    if length not in (count, 2 * count) or picture.get_metadata().bits_per_pixel == 1:
        return None
    like = whole.one_pixel(channels, f"u{length // count}", metadata)

    def samples() -> Array:
        stored = np.empty((size.height, size.width, channels), like.dtype.newbyteorder("big"))
        with scan.picture() as again:
            api.FPDFImageObj_GetImageDataDecoded(again, stored.ctypes.data, length)
        return stored.astype(like.dtype, copy=False)

    return whole.deferred(like, size, samples)


def _from_bitmap(scan: Scan, size: Size, channels: int, metadata: Metadata) -> Image:
    like = whole.one_pixel(channels, np.uint8, metadata)

    def samples() -> Array:
        with scan.picture() as picture:
            bitmap = picture.get_bitmap()  # whose memory goes with it
            rgb = np.atleast_3d(bitmap.to_numpy())[..., 2::-1].copy()
        return whole.with_channels(rgb, like)

    return whole.deferred(like, size, samples)


def _data(picture: Any) -> bytes:
    return bytes(picture.get_data(decode_simple=True))


def _profile(picture: Any) -> bytes | None:
    length, get = ctypes.c_size_t(), api.FPDFImageObj_GetIccProfileDataDecoded
    if not get(picture, picture.page, None, 0, length) or not length.value:
        return None
    room = (ctypes.c_ubyte * length.value)()
    get(picture, picture.page, room, length.value, length)
    return bytes(room)
