"""PDF: examined by qpdf through pikepdf, drawn by PDFium, and written with Pillow's PDF writer."""

from impro import Codec, Holds, Image
from impro_formats.support import entries, options

# From our name for a text to its key in a document's /Info dictionary.
INFO_NAMES = {
    "Title": "Title",
    "Author": "Author",
    "Description": "Subject",
    "Keywords": "Keywords",
}
# Viewers skip a short preamble.
_SIGNATURE = rb"\s*%PDF-|(?:\xef\xbb\xbf)?(?:[\t-\r -~]{0,1023}[\r\n])?%PDF-\d"


def _is_page_as_stored(image: Image) -> bool:
    from impro_formats.support.hints import PdfPage

    return not image.metadata.hint(PdfPage).is_redrawn


_CODEC = Codec(
    "pdf",
    ("pdf",),
    "PDF pages",
    entries.starts_with(_SIGNATURE),
    entries.import_later("pdf.reading", "read"),
    entries.import_later("pdf.writing", "write"),
    Holds(
        ("gray", "rgb"),
        ("uint8", "uint16"),
        maxval=True,
        metadata=("icc", "resolution", "texts", "words"),
    ),
    joins=entries.always,
    fallbacks=("tiff",),
    read_options=(options.DPI,),
    write_options=(options.QUALITY, options.COMPRESSION),
    copies=_is_page_as_stored,
    copy_without_private=entries.import_later("pdf.resaving", "copy_without_private"),
    is_still=False,
    carries=entries.import_later("pdf.paper", "list_carried"),
)
CODECS = [entries.with_extra("pdf", "pypdfium2", _CODEC)]
