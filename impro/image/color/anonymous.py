"""An ICC profile without what may tell of a person or a device."""

import re
import struct
from itertools import accumulate

from impro.image.color import icc

_COLOR_TAGS = re.compile(rb"[rgb]XYZ|[rgbk]TRC|wtpt|bkpt|chad|chrm|cicp|lumi|[AD]2B\d|B2[AD]\d")
# The texts of the profiles that cameras and programs give everyone.
_PUBLIC_TEXTS = {
    b"desc": re.compile(
        r"Display P3( Gamut with sRGB Transfer)?|DCI[- ]P3|(Compatible with )?Adobe RGB \(1998\)"
        r"|ProPhoto RGB|ROMM RGB|Rec\. ?2020|eciRGB v2|Gray Gamma \d\.\d|Dot Gain \d\d%"
    ),
    b"cprt": re.compile(
        r"(Copyright )?(\d{4} )?(Apple Inc\.|Google Inc\.|Adobe Systems Incorporated),?( \d{4})?"
        r"|No copyright, use freely"
    ),
}
_NEUTRAL_TEXTS = {b"desc": "Colour profile", b"cprt": "Not stated"}
# In the header: the version, class and spaces; the signature; the intent and the illuminant.
_COLOR_FIELDS = slice(8, 24), slice(36, 40), slice(64, 80)
_DEVICE_MODEL = slice(52, 56)


def make_anonymous(profile: bytes) -> bytes:
    """A profile with the same colours, and no name, date, maker, model or serial number.

    A stock profile, such as Display P3, tells none of those, and keeps its bytes.
    """
    old = {name: profile[at : at + length] for name, at, length in icc.list_entries(profile)}
    tags = {name: data for name, data in old.items() if _COLOR_TAGS.fullmatch(name)}
    stated = {name: _read_texts(old.get(name, b"")) for name in _PUBLIC_TEXTS}
    public = {
        name: texts.pop()
        for name, texts in stated.items()
        if len(texts) == 1 and all(map(_PUBLIC_TEXTS[name].fullmatch, texts))
    }
    is_stock = len(public) == len(stated) and old.keys() == tags.keys() | public.keys()
    if is_stock and profile[_DEVICE_MODEL] in (bytes(4), b"none"):
        return profile
    for name, text in (_NEUTRAL_TEXTS | public).items():
        tags[name] = _make_text_tag(name, text, version=profile[8])
    header = bytearray(icc.HEADER_BYTES)
    header[icc.DATE] = icc.FIXED_DATE
    for part in _COLOR_FIELDS:
        header[part] = profile[part]
    return _assemble(bytes(header), tags)


def _read_texts(tag: bytes) -> set[str]:
    """What a tag of text says, in each of its languages."""
    if tag.startswith(b"mluc"):
        records = tag[16 : 16 + 12 * int.from_bytes(tag[8:12])]
        places = struct.iter_unpack(">4xII", records[: len(records) // 12 * 12])
        return {tag[at : at + n].decode("utf-16-be", "replace").strip("\0") for n, at in places}
    start = 12 if tag.startswith(b"desc") else 8
    return {tag[start:].partition(b"\0")[0].decode("latin-1")}


def _make_text_tag(name: bytes, text: str, version: int) -> bytes:
    if version >= 4:
        coded = text.encode("utf-16-be")
        return struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", len(coded), 28) + coded
    coded = text.encode() + b"\0"
    if name == b"desc":  # the room after it is for translations
        return struct.pack(">4s4xI", b"desc", len(coded)) + coded + bytes(78)
    return struct.pack(">4s4x", b"text") + coded


def _assemble(header: bytes, tags: dict[bytes, bytes]) -> bytes:
    """Tags with the same data, as the three curves often are, share it."""
    padded = {data: data + bytes(-len(data) % 4) for data in tags.values()}
    start = len(header) + 4 + icc.ENTRY.size * len(tags)
    places = dict(zip(padded, accumulate(map(len, padded.values()), initial=start), strict=False))
    table = b"".join(icc.ENTRY.pack(name, places[data], len(data)) for name, data in tags.items())
    rest = header[4:] + len(tags).to_bytes(4) + table + b"".join(padded.values())
    return (4 + len(rest)).to_bytes(4) + rest
