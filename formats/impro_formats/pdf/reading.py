"""From PDF pages to images: a scan's own picture, or else the page as it is drawn."""

import math
from contextlib import closing
from typing import Any, BinaryIO

import numpy as np
import pikepdf
import pypdfium2.raw as api

from impro import (
    Array,
    Block,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Resolution,
    Size,
)
from impro_formats.pdf import inventory, placement, scans
from impro_formats.pdf.claims import Claims
from impro_formats.pdf.document import Document, Making
from impro_formats.pdf.placement import POINTS_PER_INCH
from impro_formats.support import whole
from impro_formats.support.claims import most_pixels_believed
from impro_formats.support.hints import PdfPage

_DEFAULT_DPI, _FINEST_DPI = 150.0, 600.0


def read(file: BinaryIO, request: ReadRequest, *, dpi: float | None) -> LazyFrames:
    document = Document(file)
    has_masks, is_deep = document.survey()
    structure, claims = _structure(file, document.count), Claims(request)
    texts, making = inventory.information(structure)
    shared = inventory.of_document(structure)

    def frame(index: int) -> Image:
        entries = structure.pages[index]
        claims.check(entries)
        with document.page(index) as page:
            objects = list(page.get_objects(max_depth=0))
            shown = [each for each in objects if not _is_hidden_text(each)]
            turn = None if dpi or has_masks else _scan_orientation(shown, page)
            if turn:
                image = scans.image(scans.Scan(document, index), shown[0], turn, is_deep, request)
                lost = _beside_the_scan(shown[0], objects, page)
            else:
                chosen_dpi = dpi or _fitting_dpi(shown, page)
                _check_size(page, min(dpi, _DEFAULT_DPI) if dpi else chosen_dpi, request)
                image = _as_drawn(document, index, page, chosen_dpi, request)
                image = image.with_hint(PdfPage(is_redrawn=dpi is not None))
                lost = _lost_by_drawing(objects, is_deep)
        return image.with_hint(Making(tuple(making.items()))).with_metadata(
            texts=tuple(texts.items()),
            blocks=(*image.metadata.blocks, *lost, *inventory.blocks_of(entries.obj), *shared),
            resolution_is_content=True,
        )

    return LazyFrames(document.count, frame)


def _structure(file: BinaryIO, pages: int) -> pikepdf.Pdf:
    """The file's dictionaries, which PDFium does not show."""
    file.seek(0)
    try:
        structure = pikepdf.open(file, access_mode=pikepdf.AccessMode.stream)
    except pikepdf.PdfError as error:
        raise ImproError("the PDF is damaged") from error
    if len(structure.pages) != pages:
        raise ImproError(
            f"the PDF is damaged: it states {pages} pages, and has {len(structure.pages)}"
        )
    return structure


def _beside_the_scan(picture: Any, objects: list[Any], page: Any) -> list[Block]:
    names = ["searchable text"] if len(objects) > 1 else []
    names += ["page margins"] if placement.leaves_margins(picture, page) else []
    return [Block(name, is_content=True) for name in names]


def _lost_by_drawing(objects: list[Any], is_deep: bool) -> list[Block]:
    if not objects:
        return []
    are_pictures = all(each.type == api.FPDF_PAGEOBJ_IMAGE for each in objects)
    marks = Block("original pictures" if are_pictures else "text and drawings", is_content=True)
    return [marks, scans.LOWER_BITS] if is_deep else [marks]


def _scan_orientation(shown: list[Any], page: Any) -> int | None:
    """None unless the page is one picture."""
    if len(shown) != 1 or not placement.fills(shown[0], page) or api.FPDFPage_GetAnnotCount(page):
        return None
    return placement.orientation(shown[0], page)


def _fitting_dpi(shown: list[Any], page: Any) -> float:
    of_scans = [placement.resolution(each).x for each in shown if placement.fills(each, page)]
    return min(max([_DEFAULT_DPI, *of_scans]), _FINEST_DPI)


def _size(page: Any, dpi: float) -> Size:
    return Size(*(math.ceil(side * dpi / POINTS_PER_INCH - 1e-3) for side in page.get_size()))


def _check_size(page: Any, dpi: float, request: ReadRequest) -> None:
    """A page can state any size in a few bytes."""
    width, height = _size(page, dpi)
    if width * height > most_pixels_believed(request.size):
        raise ImproError(
            f"a page would be {width}x{height} at {dpi:g} dpi, more than {request.size:,} bytes "
            "can fill: give a lower `read --dpi`"
        )


def _as_drawn(document: Document, index: int, page: Any, dpi: float, request: ReadRequest) -> Image:
    size = _size(page, dpi)
    request.check(size[::-1])
    like = whole.one_pixel(3, np.uint8, Metadata(resolution=Resolution(dpi, dpi)))
    return whole.deferred(like, size, lambda: _drawn(document, index, size))


def _drawn(document: Document, index: int, size: Size) -> Array:
    with document.page(index) as page:
        scale = min(side / points for side, points in zip(size, page.get_size(), strict=True))
        with closing(page.render(scale * (1 - 1e-6), rev_byteorder=True)) as bitmap:
            pixels = bitmap.to_numpy()[: size.height, : size.width, :3]
            below, beside = size.height - pixels.shape[0], size.width - pixels.shape[1]
            return np.pad(pixels, [(0, below), (0, beside), (0, 0)], "edge")


def _is_hidden_text(thing: Any) -> bool:
    """As programs that recognise text lay it over a scan."""
    is_text = thing.type == api.FPDF_PAGEOBJ_TEXT
    return bool(
        is_text and api.FPDFTextObj_GetTextRenderMode(thing) == api.FPDF_TEXTRENDERMODE_INVISIBLE
    )
