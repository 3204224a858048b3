"""An open PDF. PDFium serves one thread at a time, whatever the document."""

import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

import pypdfium2 as pdfium

from impro import ImproError

_LOCK = threading.RLock()
_PIECE_BYTES = 1 << 22
# A picture's dictionary is never compressed, and PDFium does not tell of these entries.
_RECOLORING = re.compile(
    rb"/(?:S?Mask(?!\s*/None)|ImageMask\s+true|Decode\s*\[\s*(?!0(?:\.0)?\s+1))"
)


class Document:
    """Its pages are only valid within the block that opens them."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        with _LOCK:
            try:
                self._pdf = pdfium.PdfDocument(file)
            except pdfium.PdfiumError as error:
                is_locked = "password" in str(error).lower()
                raise ImproError(
                    "it needs a password" if is_locked else "the PDF is damaged"
                ) from error
            self._pdf.init_forms()
            self.count = len(self._pdf)
        weakref.finalize(self, _close, self._pdf)

    @contextmanager
    def page(self, index: int) -> Iterator[Any]:
        with _LOCK, closing(self._pdf[index]) as page:
            yield page

    def has_masks(self) -> bool:
        """Whether any picture has a mask or inverts its samples. It also finds a cut file."""
        self._file.seek(0)
        is_found, piece = False, b""
        while more := self._file.read(_PIECE_BYTES):
            piece = piece[-4096:] + more
            is_found = is_found or _RECOLORING.search(piece) is not None
        if piece.rfind(b"%%EOF") <= piece.rfind(b"obj"):
            raise ImproError("truncated: the PDF ends before its last page does")
        return is_found


def _close(pdf: Any) -> None:
    with _LOCK:
        pdf.close()
