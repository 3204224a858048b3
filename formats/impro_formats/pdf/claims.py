"""Refusing a page whose pictures claim more than their data can hold, before PDFium sees it."""

import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import pikepdf
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile

from impro import ImproError, ReadRequest
from impro_formats.support.claims import least_bytes_believed

# The most bytes that one byte can stand for.
_BEST_RATIOS = {
    "/ASCIIHexDecode": 1,
    "/ASCII85Decode": 4,
    "/RunLengthDecode": 64,
    "/FlateDecode": 1032,
    "/LZWDecode": 2731,
    "/DCTDecode": 512,
}
_SLACK_BYTES = 64  # viewers pass over a tiny picture that lacks its data, and some files have one
_OWN_HEADERS: dict[str, Callable[[io.BytesIO], Any]] = {
    "/DCTDecode": JpegImageFile,
    "/JPXDecode": Jpeg2KImageFile,
}
# The entries that lead to something drawn, and those that lead to a collection of such things.
_LINKS = ("/Resources", "/SMask", "/Mask", "/G", "/AP", "/N")
_COLLECTIONS = ("/XObject", "/Pattern", "/ExtGState", "/Font", "/CharProcs", "/Annots", "/N")
_INLINE_START = re.compile(rb"BI\s*/")


class Claims:
    """Checks the pages of one document. What they share is checked once."""

    def __init__(self, request: ReadRequest) -> None:
        self._request = request
        self._sound: set[tuple[int, int]] = set()

    def check(self, page: pikepdf.Page) -> None:
        seen: set[tuple[int, int]] = set()
        for thing in self._reached_from(page.obj, seen):
            if isinstance(thing, pikepdf.Stream) and "/Width" in thing:
                self._check_picture(thing, thing.read_raw_bytes)
                continue
            for inline in _inline_pictures(thing):
                self._check_picture(inline.obj, inline.read_raw_bytes)
        self._sound |= seen

    def _reached_from(self, page: Any, seen: set[tuple[int, int]]) -> Iterator[Any]:
        """The page, and its forms, patterns, glyphs, annotations, pictures and masks."""
        waiting = [page]
        while waiting:
            thing = waiting.pop()
            if not isinstance(thing, pikepdf.Dictionary | pikepdf.Stream):
                continue
            if thing.is_indirect:
                if thing.objgen in seen or thing.objgen in self._sound:
                    continue
                seen.add(thing.objgen)
            yield thing
            for key in thing.keys():  # noqa: SIM118 (a stream cannot be iterated over)
                if key in _LINKS:
                    waiting.append(thing.get(key))
                if key in _COLLECTIONS:
                    waiting += _members(thing.get(key))

    def _check_picture(self, entries: Any, read: Callable[[], bytes]) -> None:
        filters = [str(name) for name in _listed(entries.get("/Filter"))]
        sizes = [(_number(entries, "/Width"), _number(entries, "/Height"))]
        data = read()
        if len(filters) == 1 and filters[0] in _OWN_HEADERS:
            with suppress(SyntaxError, OSError, ValueError):  # its decoder will say what is wrong
                sizes.append(_OWN_HEADERS[filters[0]](io.BytesIO(data)).size)
        width, height = max(sizes, key=math.prod)
        if min(width, height) < 1:
            return
        self._request.check((height, width))
        bits = min(max(_number(entries, "/BitsPerComponent"), 1), 16)
        if _least_bytes(width, height, bits, filters) > len(data) + _SLACK_BYTES:
            raise ImproError(
                f"truncated: a picture in the PDF promises {width}x{height}, "
                f"more than its {len(data):,} bytes can hold"
            )


def _least_bytes(width: int, height: int, bits: int, filters: list[str]) -> float:
    ratio = math.prod(_BEST_RATIOS.get(name, 1) for name in filters)
    if "/CCITTFaxDecode" in filters:
        return height / 8 / ratio  # a row like the one before costs one bit
    if ratio > max(_BEST_RATIOS.values()) or not _BEST_RATIOS.keys() >= set(filters):
        return least_bytes_believed(width * height)
    return width * height * bits / 8 / ratio


def _inline_pictures(thing: Any) -> list[Any]:
    """Those within the drawing instructions of a page or a stream."""
    streams = [thing] if isinstance(thing, pikepdf.Stream) else _listed(thing.get("/Contents"))
    streams = [each for each in streams if isinstance(each, pikepdf.Stream)]
    with suppress(pikepdf.PdfError):  # of damaged instructions, PDFium draws what it can
        if any(_INLINE_START.search(stream.read_bytes()) for stream in streams):
            found = pikepdf.parse_content_stream(thing, "BI ID EI")
            return [
                each.iimage for each in found if isinstance(each, pikepdf.ContentStreamInlineImage)
            ]
    return []


def _members(collection: Any) -> list[Any]:
    is_dictionary = isinstance(collection, pikepdf.Dictionary)
    return [value for _, value in collection.items()] if is_dictionary else _listed(collection)


def _listed(value: Any) -> list[Any]:
    """An entry that may be an array, one item or missing."""
    if isinstance(value, pikepdf.Array):
        return list(value)
    return [] if value is None else [value]


def _number(entries: Any, key: str) -> int:
    try:
        return int(entries.get(key))
    except (TypeError, ValueError):
        return 0
