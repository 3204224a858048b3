"""Editing EXIF, XMP, IPTC and texts by one set of rules. What needs no edit keeps its bytes."""

import re

from PIL.ExifTags import Base

from impro.errors import ImproError
from impro.image.changes import Change
from impro.image.color.space import SRGB, ColorSpace
from impro.image.metadata import Metadata
from impro.tags import dates, exif, iptc, xmp

POSITION, MAKER_NOTE = "GPS position", "maker note"
# ImageMagick copies EXIF into texts called exif:GPSLatitude and so on.
_LOCATION_KEY = re.compile(r"gps|latitude|longitude", re.IGNORECASE)
_SERIAL_KEY = r"(?i)SerialNumber$"
_EXIF_TEXTS: dict[str, int] = {
    "Title": Base.DocumentName,
    "Description": Base.ImageDescription,
    "Software": Base.Software,
    "Author": Base.Artist,
    "Copyright": Base.Copyright,
}


def drop_untrue(metadata: Metadata) -> Metadata:
    """Drop the previews, sizes and coordinates that the changes to a picture have made untrue."""
    changed = metadata.changed
    return metadata._replace(
        exif=metadata.exif and exif.drop_untrue(metadata.exif, changed),
        xmp=metadata.xmp and xmp.drop_untrue(metadata.xmp, changed),
        iptc=metadata.iptc and (iptc.without_preview(metadata.iptc) if changed else metadata.iptc),
        texts=tuple(text for text in metadata.texts if not _is_stale(text[0], changed)),
    )


def without_location(metadata: Metadata) -> tuple[Metadata, list[str]]:
    """Drop the position, and the maker note that may hide it. The list names what was dropped."""
    exif_data, in_exif, had_note = exif.without_location(metadata.exif)
    packet = metadata.xmp and xmp.without_location(metadata.xmp)
    locates = xmp.POSITION_IN_TEXT.search
    texts = tuple((k, v) for k, v in metadata.texts if not (_LOCATION_KEY.search(k) or locates(v)))
    records = metadata.iptc
    if records and locates(records.decode("latin-1")):
        records = b"".join(
            d for d in iptc.split_datasets(records) if not locates(d.decode("latin-1"))
        )
    is_changed = (packet, texts, records) != (metadata.xmp, metadata.texts, metadata.iptc)
    had_position = in_exif or is_changed
    found = [name for name, had in ((POSITION, had_position), (MAKER_NOTE, had_note)) if had]
    return metadata._replace(exif=exif_data, xmp=packet, texts=texts, iptc=records or None), found


def without_serial_numbers(metadata: Metadata) -> Metadata:
    """Drop the camera's and the lens's serial numbers, other than those in a maker note."""
    return metadata._replace(
        exif=metadata.exif and exif.without_serial_numbers(metadata.exif),
        xmp=metadata.xmp and xmp.without(metadata.xmp, _SERIAL_KEY),
        texts=tuple(text for text in metadata.texts if not re.search(_SERIAL_KEY, text[0])),
    )


def strip_color_space(space: ColorSpace) -> ColorSpace:
    """A space with the same colours and nothing else: no profile at all, if none is needed."""
    if space.transfer != "profile":  # a named one tells nothing about the subject
        return space._replace(icc=None)
    from impro.image.color.anonymous import make_anonymous
    from impro.image.color.transforms import look_alike

    colors = 3 if space.icc_for(3) else 1
    try:
        if not (profile := space.icc_for(colors)) or look_alike(space, SRGB, colors):
            return SRGB
    except ImproError:  # it is damaged, and so gives no colours
        return SRGB
    return space._replace(icc=make_anonymous(profile))


def with_texts_in_exif(metadata: Metadata, has_comments: bool) -> Metadata:
    """Move each text into its EXIF tag if that is free, for a format that holds no texts."""
    if not metadata.texts:
        return metadata
    tag_for = dict(_EXIF_TEXTS)
    if not has_comments and not xmp.text_of(metadata.xmp or b"", xmp.CAPTION):
        tag_for["Comment"] = _EXIF_TEXTS["Description"]
    tags, remaining = exif.parse(metadata.exif), []
    for key, text in metadata.texts:
        if key in tag_for and tag_for[key] not in tags:
            tags[tag_for[key]] = exif.to_text_tag(text)
        else:
            remaining.append((key, text))
    if len(remaining) == len(metadata.texts):
        return metadata
    return metadata._replace(exif=exif.serialize(tags, metadata.exif), texts=tuple(remaining))


def with_date_in_exif(metadata: Metadata, has_texts: bool) -> Metadata:
    """Give a still from a film its date where photo programs look for it."""
    date = dates.parse(dict(metadata.texts).get(dates.TEXT, ""))
    if not date or metadata.exif:
        return metadata
    texts = tuple(text for text in metadata.texts if has_texts or text[0] != dates.TEXT)
    return metadata._replace(exif=exif.serialize(dates.with_original({}, date)), texts=texts)


def with_keywords_in_xmp(metadata: Metadata) -> Metadata:
    """Move the text Keywords into the XMP list that photo programs search, unless there is one."""
    keywords = dict(metadata.texts).get("Keywords")
    if not keywords or xmp.text_of(metadata.xmp or b"", xmp.KEYWORDS):
        return metadata
    words = [word for word in map(str.strip, re.split("[,;]", keywords)) if word]
    texts = tuple(text for text in metadata.texts if text != ("Keywords", keywords))
    return metadata._replace(xmp=xmp.with_keywords(metadata.xmp, words), texts=texts)


def _is_stale(key: str, changed: Change) -> bool:
    is_size = re.search(r"^exif:.*(Dimension|Width|Length|Orientation)|^Thumb::", key)
    return bool(changed and (is_size or "thumbnail:" in key))
