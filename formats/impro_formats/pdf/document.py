"""An open PDF. PDFium serves one thread at a time, whatever the document."""

import io
import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import pypdfium2 as pdfium

from impro import Hint, ImproError

_LOCK = threading.RLock()
_PIECE_BYTES, _KEPT_BYTES = 1 << 22, 1 << 24
# A picture's dictionary is never compressed, and PDFium does not tell of these entries.
_RECOLORING = re.compile(
    rb"/(?:S?Mask(?!\s*/None)|ImageMask\s+true|Decode\s*\[\s*(?!0(?:\.0)?\s+1))"
)
_DEEP = re.compile(rb"/BitsPerComponent\s+16")


@dataclass(frozen=True)
class Making(Hint):
    """The texts that say which program made a PDF, and when."""

    texts: tuple[tuple[str, str], ...] = ()


class Document:
    """Its pages are only valid within the block that opens them."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        with _LOCK:
            self._open()
        self.count = len(self._pdf)
        self._page_bytes = file.seek(0, io.SEEK_END) / max(self.count, 1)

    @contextmanager
    def page(self, index: int) -> Iterator[Any]:
        with _LOCK:
            if len(self._seen) * self._page_bytes > _KEPT_BYTES and index not in self._seen:
                self._close()  # PDFium keeps all that it has read
                self._open()
            self._seen.add(index)
            with closing(self._pdf[index]) as page:
                yield page

    def _open(self) -> None:
        try:
            self._pdf = pdfium.PdfDocument(self._file)
        except pdfium.PdfiumError as error:
            if "password" in str(error).lower():
                raise ImproError("it needs a password") from error
            raise ImproError("the PDF is damaged") from error
        self._pdf.init_forms()
        self._seen: set[int] = set()
        self._close = weakref.finalize(self, _close, self._pdf)

    def survey(self) -> tuple[bool, bool]:
        """Whether any picture is masked or inverted, and any has 16 bits. It finds a cut file."""
        self._file.seek(0)
        has_masks, is_deep, piece = False, False, b""
        while more := self._file.read(_PIECE_BYTES):
            piece = piece[-4096:] + more
            has_masks = has_masks or _RECOLORING.search(piece) is not None
            is_deep = is_deep or _DEEP.search(piece) is not None
        if piece.rfind(b"%%EOF") <= piece.rfind(b"obj"):
            raise ImproError("truncated: the PDF ends before its last page does")
        return has_masks, is_deep


def _close(pdf: Any) -> None:
    with _LOCK:
        pdf.close()
