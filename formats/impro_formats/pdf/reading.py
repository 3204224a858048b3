"""From PDF pages to images: a scan's own picture, or else the page as it is drawn."""

import math
from contextlib import closing
from typing import Any, BinaryIO

import numpy as np
import pypdfium2.raw as api

from impro import Array, Block, Change, Image, LazyFrames, Metadata, ReadRequest, Resolution, Size
from impro_formats.pdf import placement, scans
from impro_formats.pdf.document import Document
from impro_formats.pdf.placement import POINTS_PER_INCH
from impro_formats.support import whole

_DEFAULT_DPI, _FINEST_DPI = 150.0, 600.0


def read(file: BinaryIO, request: ReadRequest, *, dpi: float | None) -> LazyFrames:
    document = Document(file)
    has_masks, is_deep = document.survey()
    texts, extras = document.described()

    def frame(index: int) -> Image:
        with document.page(index) as page:
            objects = list(page.get_objects(max_depth=0))
            shown = [each for each in objects if not _is_hidden_text(each)]
            turn = None if dpi or has_masks else _scan_orientation(shown, page)
            if turn:
                image = scans.image(scans.Scan(document, index), shown[0], turn, is_deep, request)
                lost = [_only_in_a_copy("searchable text")] if len(objects) > 1 else []
            else:
                image = _as_drawn(document, index, page, dpi or _fitting_dpi(shown, page), request)
                image = image.with_metadata(native={"pdf_is_redrawn": dpi is not None})
                lost = [_only_in_a_copy("text and drawings")]
                lost += [scans.LOWER_BITS] if is_deep else []
        blocks = (*image.metadata.blocks, *lost, *map(Block, extras))
        return image.with_metadata(texts=tuple(texts.items()), blocks=blocks)

    return LazyFrames(document.count, frame)


def _scan_orientation(shown: list[Any], page: Any) -> int | None:
    """None unless the page is one picture."""
    if len(shown) != 1 or not placement.fills(shown[0], page) or api.FPDFPage_GetAnnotCount(page):
        return None
    return placement.orientation(shown[0], page)


def _fitting_dpi(shown: list[Any], page: Any) -> float:
    of_scans = [placement.resolution(each).x for each in shown if placement.fills(each, page)]
    return min(max([_DEFAULT_DPI, *of_scans]), _FINEST_DPI)


def _as_drawn(document: Document, index: int, page: Any, dpi: float, request: ReadRequest) -> Image:
    size = Size(*(math.ceil(side * dpi / POINTS_PER_INCH - 1e-3) for side in page.get_size()))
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


def _only_in_a_copy(name: str) -> Block:
    return Block(name, untrue_after=Change.DETAIL, is_precious=True)


def _is_hidden_text(thing: Any) -> bool:
    """As programs that recognise text lay it over a scan."""
    is_text = thing.type == api.FPDF_PAGEOBJ_TEXT
    return bool(
        is_text and api.FPDFTextObj_GetTextRenderMode(thing) == api.FPDF_TEXTRENDERMODE_INVISIBLE
    )
