"""Taking out the metadata that may say who is in a picture."""

import re

from PIL.ExifTags import IFD, Base

from impro import Metadata
from impro.tags import exif, iptc, xmp

# Within the name of a text, a tag or an XMP property. Photo managers each have their own.
_WORDS = (
    "(?i:title|description|caption|headline|comment|notes|alttext|extdescr|keyword|tagslist"
    "|categories|catalogsets|subject$)"
)
_PROPERTIES = rf"(?<!rdf-syntax-ns#) \w*{_WORDS}"  # RDF calls its own frame a description
_BLOCKS = rf"TIFF tag \w*{_WORDS}"
_IMAGE_TITLE = 0xA436
_EXIF_TAGS = (
    *(Base.DocumentName, Base.ImageDescription, Base.UserComment, _IMAGE_TITLE),
    *(Base.XPTitle, Base.XPComment, Base.XPKeywords, Base.XPSubject),
)
# The name, further categories, keywords, headline, caption, local caption and catalogue sets.
_IPTC_DATASETS = {bytes([2, number]) for number in (5, 20, 25, 105, 120, 121, 255)}


def without_captions(metadata: Metadata) -> Metadata:
    """Without tagged people, titles, captions, comments and keywords. Credits stay."""
    packet = metadata.xmp and xmp.without_people(metadata.xmp)
    records = iptc.datasets(metadata.iptc or b"")
    kept = b"".join(record for record in records if record[1:3] not in _IPTC_DATASETS)
    return metadata._replace(
        exif=metadata.exif and _exif_without_captions(metadata.exif),
        xmp=packet and xmp.without(packet, _PROPERTIES),
        iptc=kept or None,
        texts=tuple((key, text) for key, text in metadata.texts if not re.search(_WORDS, key)),
        blocks=tuple(block for block in metadata.blocks if not re.match(_BLOCKS, block.name)),
    )


def _exif_without_captions(block: bytes) -> bytes | None:
    tags, is_changed = exif.parse(block), False
    for directory in (tags, tags.get(IFD.Exif, {})):
        for tag in directory.keys() & _EXIF_TAGS:
            del directory[tag]
            is_changed = True
    return exif.serialized(tags, block) if is_changed else block
