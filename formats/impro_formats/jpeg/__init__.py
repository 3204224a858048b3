"""JPEG."""

from impro import Codec, Holds
from impro_formats.support import entries, options

CODECS = [
    Codec(
        "jpeg",
        ("jpg", "jpeg", "jpe", "jfif"),
        "JPEG, lossy",
        entries.starts_with(rb"\xff\xd8\xff"),
        entries.import_later("jpeg.codec", "read"),
        entries.import_later("jpeg.codec", "write"),
        Holds(
            ("gray", "rgb"),
            metadata=(*entries.PHOTO_TAGS, "comments"),
            lossy=True,
            longest_side=65500,
        ),
        fallbacks=entries.LOSSLESS,
        write_options=(options.QUALITY, options.PROGRESSIVE, options.CHROMA),
        check=entries.import_later("jpeg.codec", "check"),
        copies=entries.always,
        rewrite=entries.import_later("jpeg.codec", "rewrite"),
        copy_with_xmp=entries.import_later("jpeg.segments", "copy_with_xmp"),
    )
]
