"""Steps for documents: from a photo or a scan to a clean page that can be searched."""

from impro import hookimpl


@hookimpl
def impro_operators() -> list[object]:
    return []
