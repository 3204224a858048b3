"""What a PDF holds that its images lack, and writing would lose. An unknown entry counts too."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import pikepdf

from impro import Block
from impro_formats.pdf import INFO_NAMES, placement, scans
from impro_formats.pdf.layers import Layers
from impro_formats.pdf.objects import as_dict
from impro_formats.pdf.resources import Resources

# Entries of the catalogue or of a page that only build the file, or say how a window opens it.
_STRUCTURAL = {
    *("/Type", "/Pages", "/Version", "/Extensions", "/PageLayout", "/PageMode", "/Parent"),
    *("/Resources", "/Contents", "/MediaBox", "/Rotate", "/Group", "/Tabs", "/Thumb"),
    *("/ProcSet", "/LastModified", "/MarkInfo", "/StructParents"),
}
_METADATA = {
    "/Metadata": "XMP",
    "/Lang": "language",
    "/OutputIntents": "output intent",
    "/ViewerPreferences": "viewer preferences",
}
_CONTENT = {
    "/AA": "scripts",
    "/AF": "attachments",
    "/AcroForm": "form or signatures",
    "/Annots": "annotations or links",
    "/Dests": "link targets",
    "/EmbeddedFiles": "attachments",
    "/JavaScript": "scripts",
    "/OCProperties": "layers",
    "/OpenAction": "scripts",
    "/Outlines": "bookmarks",
    "/PageLabels": "page labels",
    "/Perms": "form or signatures",
    "/PieceInfo": "editor's own data",
    "/StructTreeRoot": "logical structure",
    "/UserUnit": "page scale",
} | dict.fromkeys(("/ArtBox", "/BleedBox", "/CropBox", "/TrimBox"), "page boxes")
# Each of these dictionaries is as good as empty unless its main entry holds something.
_MAIN_ENTRIES = {"/Outlines": "/First", "/AcroForm": "/Fields", "/OCProperties": "/OCGs"}
_PRODUCER_KEYS = ("Creator", "Producer", "CreationDate", "ModDate", "PTEX.Fullbanner")
_ANNOTATIONS_THAT_COVER_NOTHING = {"/Link", "/Popup", "/Text", "/Underline", "/Widget"}
CROPPED_AWAY = Block("cropped-away parts", is_content=True, is_private=True, is_attachment=True)
PAGE_MARGINS = Block("page margins", is_content=True)
SEARCHABLE_TEXT = Block("searchable text", is_content=True)
EARLIER_REVISIONS = Block.attachment("earlier revisions")
_HIDDEN_LAYERS = Block("switched-off layers", is_content=True, is_private=True, is_attachment=True)


def list_document_blocks(pdf: pikepdf.Pdf, layers: Layers) -> list[Block]:
    encryption = [Block("encryption", is_content=True)] if pdf.is_encrypted else []
    return [*list_blocks(pdf.Root), *encryption, *([_HIDDEN_LAYERS] if layers.off else [])]


def list_blocks(holder: Any) -> Iterator[Block]:
    """A block for each entry of the catalogue, or of a page, that writing would lose."""
    for key, value in holder.items():
        if key in _STRUCTURAL or _is_default(key, value, holder):
            continue
        if key == "/Names" and isinstance(value, pikepdf.Dictionary):
            yield from list_blocks(value)
        elif key in _METADATA:
            yield Block(_METADATA[key])
        else:
            yield Block(_CONTENT.get(key, f"PDF entry {key}"), is_content=True)


def _is_default(key: str, value: Any, holder: Any) -> bool:
    is_dictionary = isinstance(value, pikepdf.Dictionary)
    if key.endswith("Box"):
        return bool(value == holder.get("/MediaBox"))
    if key == "/UserUnit":
        return bool(value == 1)
    if key == "/OpenAction":  # an array only names the page to show first
        return not is_dictionary or value.get("/S") == "/GoTo"
    if key in _MAIN_ENTRIES and is_dictionary and "/XFA" not in value:
        value = value.get(_MAIN_ENTRIES[key])
    is_container = isinstance(value, pikepdf.Dictionary | pikepdf.Array)
    return value is None or (is_container and not len(value))


def read_info(pdf: pikepdf.Pdf) -> tuple[dict[str, str], dict[str, str]]:
    """The document's texts, and the entries that say when and by which program it was made."""
    info = {key[1:]: as_text(value) for key, value in as_dict(pdf.trailer.get("/Info")).items()}
    producer = {name: text for name in _PRODUCER_KEYS if (text := info.pop(name, ""))}
    texts = {key: info.pop(name, "") for key, name in INFO_NAMES.items()}
    return {key: text for key, text in (*texts.items(), *info.items()) if text}, producer


def as_text(value: Any) -> str:
    try:
        return str(value) if isinstance(value, pikepdf.String | Decimal) else ""
    except UnicodeDecodeError:
        return bytes(value).decode(errors="replace")


def list_drawing_losses(marks: list[Any], used: Resources, is_for_writing: bool) -> list[Block]:
    if not marks:
        return []
    are_pictures = all(map(placement.is_picture, marks))
    name = "original pictures" if are_pictures else "text and drawings"
    # A mask, a box or a note may hide part of a picture, or a box some text. Calling that an
    # attachment keeps a pipeline with an editing step from copying the file as it is.
    may_hide = is_for_writing and (_may_hide_pictures(marks, used) or _may_hide_text(marks, used))
    lost = Block(name, is_content=True, is_attachment=may_hide)
    return [lost, scans.LOWER_BITS] if any(map(scans.is_deep, used.pictures)) else [lost]


def _may_hide_text(marks: list[Any], used: Resources) -> bool:
    kinds = {str(each.get("/Subtype")) for each in used.dictionaries if "/Rect" in each}
    return bool(kinds - _ANNOTATIONS_THAT_COVER_NOTHING) or placement.covers_text(marks)


def _may_hide_pictures(marks: list[Any], used: Resources) -> bool:
    """False only if each picture is laid plainly on the page, and nothing lies over it."""
    if not used.pictures:
        return False
    holders = list(map(as_dict, used.dictionaries))
    has_extras = any(
        not {"/PatternType", "/PieceInfo", "/Alternates"}.isdisjoint(holder)
        or ("/Rect" in holder and (holder.get("/Subtype") != "/Link" or "/AP" in holder))
        for holder in holders
    )
    shown = {mark.get_px_size() for mark in marks if placement.is_picture(mark)}
    are_drawn = all(
        each.key and (each.entries.Width, each.entries.Height) in shown for each in used.pictures
    )
    is_plain = are_drawn and not has_extras and not scans.may_change_look(holders)
    return not is_plain or placement.overlaps_picture(marks)
