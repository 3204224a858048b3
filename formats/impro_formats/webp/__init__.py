"""WebP, still or animated."""

from impro import Codec, Holds
from impro_formats.support import entries, options

CODECS = [
    Codec(
        "webp",
        ("webp",),
        "WebP, still or animated",
        entries.starts_with(rb"RIFF....WEBP"),
        entries.import_later("webp.codec", "read"),
        entries.import_later("webp.codec", "write"),
        Holds(("rgb", "rgba"), metadata=("icc", "exif", "xmp", "duration"), longest_side=16383),
        joins=entries.has_one_size,
        fallbacks=entries.LOSSLESS,
        write_options=(options.QUALITY,),
        least_quality=30,
        copies=entries.is_upright,
        rewrite=entries.import_later("webp.codec", "rewrite"),
    )
]
