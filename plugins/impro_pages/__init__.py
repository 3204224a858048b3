"""Steps for documents: from a photo or a scan to a clean page that can be searched."""

from impro import hookimpl
from impro_pages.binarizing import ink
from impro_pages.cutting import page
from impro_pages.reading import ocr
from impro_pages.turning import upright


@hookimpl
def impro_operators() -> list[object]:
    return [page, upright, ink, ocr]
