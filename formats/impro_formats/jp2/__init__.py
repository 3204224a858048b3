"""JPEG 2000, by OpenJPEG. Its Python wrappers leave the boxes and the colours to their caller."""

from impro import Codec, Holds
from impro_formats.support import entries, options

_BARE = (".j2k", ".j2c")  # JPEG 2000 without its container

CODECS = [
    Codec(
        "jp2",
        ("jp2", "j2k", "j2c", "jpx", "jpf"),
        "JPEG 2000, up to 16 bits",
        entries.starts_with(rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51"),
        entries.import_later("jp2.reading", "read"),
        entries.import_later("jp2.writing", "write"),
        Holds(
            dtypes=("uint8", "uint16", "int16"),
            maxval=True,
            metadata=("icc", "exif", "xmp", "resolution"),
        ),
        fallbacks=("tiff",),
        write_options=(options.QUALITY,),
        least_quality=50,
        options_by_name=lambda name: {"bare": True} if name.lower().endswith(_BARE) else {},
        copies=lambda image: image.origin.suffix.lower() == ".jp2",
    )
]
