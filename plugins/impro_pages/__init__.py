"""Steps for documents: from a photo or a scan to a clean page that can be searched."""

from impro import hookimpl
from impro_pages.cutting import page


@hookimpl
def impro_operators() -> list[object]:
    return [page]
