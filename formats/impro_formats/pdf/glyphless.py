"""A font that draws nothing, for text that can be searched and selected in any script."""

import re
import struct
import zlib
from typing import Any

from PIL.PdfParser import PdfName

# In ems. A space is narrow enough to fit between any two words.
ASCENT, DESCENT, WIDTH, SPACE_WIDTH = 0.8, 0.2, 0.5, 0.1
_EM = 1000
_TOP, _BOTTOM = round(ASCENT * _EM), -round(DESCENT * _EM)
_WIDTH, _SPACE_WIDTH = round(WIDTH * _EM), round(SPACE_WIDTH * _EM)
_MOST_CODES = 0xFFFF
_CMAP_SECTION = 100  # the most entries that one may have
_UNKNOWN = "\N{REPLACEMENT CHARACTER}"
_SYMBOLIC = 4


class GlyphlessFont:
    """Gives each character of one document a code of two bytes, as it is first used."""

    def __init__(self, pdf: Any) -> None:
        self._pdf, self._reference = pdf, None
        self._codes = {" ": 1, _UNKNOWN: 2}

    @property
    def reference(self) -> Any:
        """The font's object, for a page's resources."""
        self._reference = self._reference or self._pdf.next_object_id(0)
        return self._reference

    def encode(self, text: str) -> bytes:
        """The string operand that shows a text."""
        for character in text:
            if character not in self._codes and len(self._codes) < _MOST_CODES:
                self._codes[character] = len(self._codes) + 1
        codes = [self._codes.get(character) or self._codes[_UNKNOWN] for character in text]
        escaped = re.sub(rb"[()\\]", rb"\\\g<0>", struct.pack(f">{len(codes)}H", *codes))
        return b"(%b)" % escaped.replace(b"\r", rb"\r")

    def write(self) -> None:
        """Write the font after the last page, if any has used it."""
        if self._reference is None:
            return
        name, program = PdfName("Glyphless"), _build_truetype()
        descriptor = self._pdf.write_obj(
            None,
            Type=PdfName("FontDescriptor"),
            FontName=name,
            Flags=_SYMBOLIC,
            FontBBox=[0, _BOTTOM, _WIDTH, _TOP],
            ItalicAngle=0,
            Ascent=_TOP,
            Descent=_BOTTOM,
            CapHeight=_TOP,
            StemV=80,
            FontFile2=write_deflated(self._pdf, program, Length1=len(program)),
        )
        glyphs = struct.pack(">2H", 0, 1) + struct.pack(">H", 2) * (len(self._codes) - 1)
        descendant = self._pdf.write_obj(
            None,
            Type=PdfName("Font"),
            Subtype=PdfName("CIDFontType2"),
            BaseFont=name,
            CIDSystemInfo={"Registry": b"Adobe", "Ordering": b"Identity", "Supplement": 0},
            FontDescriptor=descriptor,
            DW=_WIDTH,
            W=[self._codes[" "], [_SPACE_WIDTH]],
            CIDToGIDMap=write_deflated(self._pdf, glyphs),
        )
        self._pdf.write_obj(
            self._reference,
            Type=PdfName("Font"),
            Subtype=PdfName("Type0"),
            BaseFont=name,
            Encoding=PdfName("Identity-H"),
            DescendantFonts=[descendant],
            ToUnicode=write_deflated(self._pdf, self._build_to_unicode()),
        )

    def _build_to_unicode(self) -> bytes:
        pairs = [f"<{code:04x}> <{to_hex(character)}>" for character, code in self._codes.items()]
        lines = [
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
            "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
            "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
            "1 begincodespacerange <0000> <ffff> endcodespacerange",
        ]
        for start in range(0, len(pairs), _CMAP_SECTION):
            section = pairs[start : start + _CMAP_SECTION]
            lines += [f"{len(section)} beginbfchar", *section, "endbfchar"]
        lines.append("endcmap CMapName currentdict /CMap defineresource pop end end")
        return "\n".join(lines).encode()


def to_hex(text: str) -> str:
    """A text in UTF-16, as the digits of a hexadecimal string."""
    return text.encode("utf-16-be", "replace").hex()


def write_deflated(pdf: Any, data: bytes, **entries: Any) -> Any:
    return pdf.write_obj(None, Filter=PdfName("FlateDecode"), stream=zlib.compress(data), **entries)


def _build_truetype() -> bytes:
    """A font of three glyphs: the undefined one, the space, and one for all else."""
    widths = (_WIDTH, _SPACE_WIDTH, _WIDTH)
    glyphs = list(map(_build_glyph, widths))
    count, version, bounds = len(glyphs), 0x10000, (0, _BOTTOM, _WIDTH, _TOP)
    tables = {
        b"glyf": b"".join(glyphs),
        b"head": struct.pack(
            ">4I2H16x4h6xh2x", version, version, 0, 0x5F0F3CF5, 3, _EM, *bounds, 1
        ),
        b"hhea": struct.pack(">I2h2xH4x2h14xH", version, _TOP, _BOTTOM, _WIDTH, _WIDTH, 1, count),
        b"hmtx": b"".join(struct.pack(">H2x", width) for width in widths),
        b"loca": b"".join(struct.pack(">I", n * len(glyphs[0])) for n in range(count + 1)),
        b"maxp": struct.pack(">I3H4xH16x", version, count, 2, 2, 1),
        b"post": struct.pack(">I28x", 3 * version),
    }
    directory, body = struct.pack(">I4H", version, len(tables), 64, 2, 16 * len(tables) - 64), b""
    for tag, table in tables.items():
        padded = table + bytes(-len(table) % 4)
        checksum = sum(word for (word,) in struct.iter_unpack(">I", padded)) % 2**32
        offset = 12 + 16 * len(tables) + len(body)
        directory += struct.pack(">4s3I", tag, checksum, offset, len(table))
        body += padded
    return directory + body


def _build_glyph(width: int) -> bytes:
    """Two contours of one point each. They enclose nothing, but give viewers a box to select."""
    header = struct.pack(">5h2H2x", 2, 0, _BOTTOM, width, _TOP, 0, 1)
    on_curve, across, up = b"\1\1", (0, width), (_BOTTOM, _TOP - _BOTTOM)
    return header + on_curve + struct.pack(">4h2x", *across, *up)
