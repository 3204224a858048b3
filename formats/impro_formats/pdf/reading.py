"""From PDF pages to images: a scan's own picture, or else the page as it is drawn."""

import ctypes
import io
import math
from collections.abc import Callable
from contextlib import closing
from typing import Any, BinaryIO, TypeVar

import numpy as np
import pypdfium2.raw as api
from PIL.JpegImagePlugin import JpegImageFile

from impro import Array, Block, Change, Image, LazyFrames, Metadata, ReadRequest, Resolution, Size
from impro_formats.jpeg import samples as jpeg
from impro_formats.pdf.document import Document
from impro_formats.support import orientation, whole

T = TypeVar("T")

POINTS_PER_INCH = 72
_DEFAULT_DPI, _FINEST_DPI = 150, 600
_SCAN_SHARE = 0.7  # of a page, that a picture must cover to stand for it
_GRAYS = (api.FPDF_COLORSPACE_DEVICEGRAY, api.FPDF_COLORSPACE_CALGRAY)
_AS_IN_JPEG = (*_GRAYS, api.FPDF_COLORSPACE_DEVICERGB, api.FPDF_COLORSPACE_ICCBASED)
# For each orientation, the signs of the matrix that lays a picture on an upright page.
SIGNS = {
    1: (1, 0, 0, 1),
    2: (-1, 0, 0, 1),
    3: (-1, 0, 0, -1),
    4: (1, 0, 0, -1),
    5: (0, -1, -1, 0),
    6: (0, -1, 1, 0),
    7: (0, 1, 1, 0),
    8: (0, 1, -1, 0),
}


def read(file: BinaryIO, request: ReadRequest, *, dpi: float | None) -> LazyFrames:
    document = Document(file)
    (has_masks, is_deep), (texts, extras) = document.survey(), document.described()
    lost = tuple(map(Block, [*extras, "lower 8 of 16 bits"] if is_deep else extras))

    def frame(index: int) -> Image:
        image = page_at(index)
        return image.with_metadata(texts=tuple(texts.items()), blocks=image.metadata.blocks + lost)

    def page_at(index: int) -> Image:
        with document.page(index) as page:
            objects = list(page.get_objects(max_depth=0))
            pictures = [each for each in objects if _fills(each, page)]
            shown = [each for each in objects if not _is_hidden_text(each)]
            is_scan = len(shown) == 1 and pictures and not api.FPDFPage_GetAnnotCount(page)
            if is_scan and not dpi and not has_masks and (turn := _orientation(shown[0], page)):
                return _scan(document, index, shown[0], turn, len(objects) > 1, request)
            finest = max([_DEFAULT_DPI, *(_resolution(each).x for each in pictures)])
            scale = (dpi or min(finest, _FINEST_DPI)) / POINTS_PER_INCH
            size = Size(*(math.ceil(side * scale - 1e-3) for side in page.get_size()))
        request.check(size[::-1])
        metadata = Metadata(
            resolution=Resolution(dots := round(scale * POINTS_PER_INCH, 3), dots),
            blocks=(_only_in_a_copy("text and drawings"),),
            native={"pdf_is_redrawn": dpi is not None},
        )
        like = whole.one_pixel(3, np.uint8, metadata)
        return whole.deferred(like, size, lambda: _drawn(document, index, size))

    return LazyFrames(document.count, frame)


def jpeg_of(document: Document, index: int) -> bytes:
    """The coded data of a page that is one JPEG."""
    return _with_picture(
        document, index, lambda picture: bytes(picture.get_data(decode_simple=True))
    )


def _scan(
    document: Document, index: int, picture: Any, turn: int, has_text: bool, request: ReadRequest
) -> Image:
    size = Size(*picture.get_px_size())
    request.check(size[::-1])
    told, filters = picture.get_metadata(), picture.get_filters(skip_simple=True)
    is_gray = told.colorspace in _GRAYS or (
        told.colorspace == api.FPDF_COLORSPACE_ICCBASED and told.bits_per_pixel <= 8
    )
    native: dict[str, Any] = {"lossy": "DCTDecode" in filters, "tiff_min_is_white": False}
    blocks = (_only_in_a_copy("searchable text"),) if has_text else ()
    metadata = Metadata(resolution=_resolution(picture), blocks=blocks, native=native)
    if filters == ["DCTDecode"] and told.colorspace in _AS_IN_JPEG:
        header = JpegImageFile(io.BytesIO(picture.get_data(decode_simple=True)))
        mode, is_progressive = header.mode, "progressive" in header.info
        if mode != "CMYK" and header.size == size:
            native = native | {"pdf_jpeg_orientation": turn}
            like = whole.one_pixel(
                len(mode), np.uint8, metadata._replace(icc=_profile(picture), native=native)
            )

            def decoded() -> Array:
                return jpeg.decoded(jpeg_of(document, index), mode, is_progressive, 1)

            return orientation.upright(whole.deferred(like, size, decoded), turn)
    like = whole.one_pixel(1 if is_gray else 3, np.uint8, metadata)

    def bitmap(picture: Any) -> Array:
        decoded = picture.get_bitmap()  # whose memory goes with it
        return whole.with_channels(np.atleast_3d(decoded.to_numpy())[..., 2::-1].copy(), like)

    image = whole.deferred(like, size, lambda: _with_picture(document, index, bitmap))
    return orientation.upright(image, turn)


def _with_picture(document: Document, index: int, take: Callable[[Any], T]) -> T:
    with document.page(index) as page:
        return take(next(page.get_objects([api.FPDF_PAGEOBJ_IMAGE], max_depth=0)))


def _drawn(document: Document, index: int, size: Size) -> Array:
    with document.page(index) as page:
        scale = min(side / points for side, points in zip(size, page.get_size(), strict=True))
        with closing(page.render(scale * (1 - 1e-6), rev_byteorder=True)) as bitmap:
            pixels = bitmap.to_numpy()[: size.height, : size.width, :3]
            missing = [
                (0, size.height - pixels.shape[0]),
                (0, size.width - pixels.shape[1]),
                (0, 0),
            ]
            return np.pad(pixels, missing, "edge")


def _only_in_a_copy(name: str) -> Block:
    return Block(name, untrue_after=Change.DETAIL, is_precious=True)


def _is_hidden_text(thing: Any) -> bool:
    """As programs that recognise text lay it over a scan."""
    is_text = thing.type == api.FPDF_PAGEOBJ_TEXT
    return bool(
        is_text and api.FPDFTextObj_GetTextRenderMode(thing) == api.FPDF_TEXTRENDERMODE_INVISIBLE
    )


def _fills(thing: Any, page: Any) -> bool:
    if thing.type != api.FPDF_PAGEOBJ_IMAGE:
        return False
    left, bottom, right, top = thing.get_bounds()
    return bool((right - left) * (top - bottom) >= _SCAN_SHARE * math.prod(page.get_size()))


def _orientation(picture: Any, page: Any) -> int | None:
    """How it is turned on the page. None unless all of it shows, squarely and plainly."""
    inner, outer = picture.get_bounds(), page.get_bbox()
    reaches_out = max(np.subtract(inner, outer) * (-1, -1, 1, 1)) > 1  # a point
    is_clipped = api.FPDFClipPath_CountPaths(api.FPDFPageObj_GetClipPath(picture)) > 0
    if reaches_out or is_clipped or api.FPDFPageObj_HasTransparency(picture):
        return None
    matrix = np.reshape(picture.get_matrix().get()[:4], (2, 2))
    matrix = matrix @ np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), page.get_rotation() // 90)
    signs = tuple(np.sign(matrix.round(2)).flat)
    return next((turn for turn, own in SIGNS.items() if own == signs), None)


def _resolution(picture: Any) -> Resolution:
    a, b, c, d, _, _ = picture.get_matrix().get()
    width, height = picture.get_px_size()
    sides = (width / math.hypot(a, b), height / math.hypot(c, d))
    return Resolution(*(round(POINTS_PER_INCH * side, 2) for side in sides))


def _profile(picture: Any) -> bytes | None:
    length, get = ctypes.c_size_t(), api.FPDFImageObj_GetIccProfileDataDecoded
    if not get(picture, picture.page, None, 0, length) or not length.value:
        return None
    get(picture, picture.page, room := (ctypes.c_ubyte * length.value)(), length.value, length)
    return bytes(room)
