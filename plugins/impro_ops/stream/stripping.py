"""The step `strip`, which drops metadata."""

from itertools import filterfalse

from impro import Block, Image, Metadata, note, operator

_PART_OF_THE_PICTURE = (
    *("duration", "plays", "nodata", "source_palette", "indices", "moves"),
    *("edited", "exact", "changed", "is_lossy", "chroma", "slice_place", "pads_with_nan"),
    *("words", "may_have_faded_words"),
)


@operator(fields=(), keeps_pixels=True)
def strip(image: Image, *, location: bool = False, extras: bool = False) -> Image:
    """Drop metadata: all of it, unless an option says which. Samples, timing and words stay.

    It never lets a file be replaced without its content, such as a film's sound or a PDF's text.
    Only --extras gives up what is attached to a still picture.

    Args:
        location: The position, a GeoTIFF's too, and the maker note, which may hide it.
        extras: What cannot be carried, such as a photo's video, gain map, pyramid or CMYK inks.

    Also: remove exif, anonymize

    Example: strip --location
    """
    old = image.metadata
    if location or extras:

        def is_given_up(block: Block) -> bool:
            return location if block.is_location else extras and block.is_extra

        new = old._replace(blocks=tuple(filterfalse(is_given_up, old.blocks)))
        if location:
            from impro import tags

            new, _ = tags.without_location(new)
        return image.with_metadata(new)
    if old.color_space.transfer == "profile":
        note("strip: the ICC profile was dropped; put `srgb` first to keep the colours' look")
    kept = {name: getattr(old, name) for name in _PART_OF_THE_PICTURE}
    if old.resolution_is_content:
        kept |= {"resolution": old.resolution, "resolution_is_content": True}
    if old.color_space.transfer != "profile":  # a named one tells nothing about the subject
        kept["color_space"] = old.color_space._replace(icc=None)
    attachments = tuple(block for block in old.blocks if block.is_attachment)
    new = Metadata(**kept, hints=old.storage_hints, blocks=attachments)
    return image.with_metadata(new.with_content_of(old))
