"""The common formats: PNG, JPEG, TIFF, WebP, GIF, BMP and NPY.

This table imports nothing heavy. A format's module, and the library under it, loads when a
file of that format is first met.
"""

import re
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, Any, Literal

from impro import Codec, Holds, Image, Parameter, Range, hookimpl

_QUALITY = Parameter(
    "quality",
    Annotated[int, Range(1, 100)] | None,
    None,
    "From 1 to 100, for JPEG (default 90) and WebP (default lossless, or 90 for a lossy source).",
)
_OME = Parameter("ome", bool, False, "For TIFF: write OME, as a name ending in .ome.tif does.")
_AXES = Parameter(
    "axes",
    Literal["frames", "bands"] | None,
    None,
    "For NPY with three axes: the first counts grey frames, or the last counts bands.",
)
_COMPRESSION = Parameter(
    "compression",
    Literal["none", "deflate", "lzw"] | None,
    None,
    "For TIFF. Default: deflate if the source was a compressed TIFF, otherwise none.",
)
_PHOTO = ("icc", "exif", "xmp", "iptc", "resolution")
_TIFF_START = rb"II[*+]\x00|MM\x00[*+]"
_OME_NAME = re.compile(r"\.ome\.tiff?$", re.IGNORECASE)
_BMP_START = rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0"
_DIB_START = (
    rb"[\x28\x34\x38\x6c\x7c]\0\0\0.{3}\0.{3}[\0\xff]"  # the header's length, and the size
    rb"\x01\0[\x01\x04\x08\x10\x18\x20]\0[\0-\3]\0\0\0"  # planes, bits and coding
)
_NUMBERS = ("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64")
_RAW = "3fr arw cr2 cr3 crw dng erf iiq kdc mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw x3f"

# Formats that are known but not read, so that a folder's photos never go missing unremarked.
_UNREAD = {
    "HEIC": ("heic heif hif", rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)"),
    "AVIF": ("avif", rb"....ftypavi[fs]"),
    "camera raw": (_RAW, _TIFF_START + rb"|....ftypcrx |FUJIFILMCCD|II(?:RO|RS|U\x00)|\x00MRM"),
    "JPEG XL": ("jxl", rb"\x00\x00\x00\x0cJXL |\xff\x0a"),
    "JPEG 2000": ("jp2 j2k jpx", rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51"),
    "Photoshop": ("psd psb", rb"8BPS\x00[\x01\x02]"),
    "OpenEXR": ("exr", rb"v/1\x01"),
    "FITS": ("fits fts", rb"SIMPLE  = +T"),
    "DICOM": ("dcm", rb".{128}DICM"),
    "microscope vendor": ("czi nd2 lif", rb"ZISRAWFILE"),
    "SVG, icon, Targa or PCX": ("svg ico icns tga pcx", rb"(?!)"),
}


def _starts(pattern: bytes) -> Callable[[bytes], object]:
    return re.compile(pattern, re.DOTALL).match


def _later(module: str, name: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        return getattr(import_module(f"impro_imageio.{module}"), name)(*args, **kwargs)

    return call


def _is_upright(image: Image) -> bool:
    """Whether it was not turned on reading. One that was is written upright."""
    return not image.metadata.changed


def _same_size(images: Sequence[Image]) -> bool:
    return len({image.size for image in images}) == 1


def _was_animated_png(images: Sequence[Image]) -> bool:
    first = images[0]
    return "apng" in first.metadata.native and Codec.alike(images)


@hookimpl
def impro_codecs() -> list[Codec]:
    unread = [
        Codec(name.lower(), tuple(extensions.split()), f"{name} files", _starts(start))
        for name, (extensions, start) in _UNREAD.items()
    ]
    return [
        Codec(
            "png",
            ("png", "apng"),
            "PNG, 8 and 16 bits",
            _starts(rb"\x89PNG"),
            _later("png", "read"),
            _later("png", "write"),
            Holds(
                dtypes=("uint8", "uint16"),
                metadata=(*_PHOTO, "texts", "duration", "icc_is_implied"),
            ),
            joins=_was_animated_png,
            copies=_is_upright,
        ),
        Codec(
            "jpeg",
            ("jpg", "jpeg", "jpe", "jfif"),
            "JPEG, lossy",
            _starts(rb"\xff\xd8\xff"),
            _later("jpeg", "read"),
            _later("jpeg", "write"),
            Holds(("gray", "rgb"), metadata=(*_PHOTO, "comments"), lossy=True, longest_side=65500),
            fallbacks=("png", "tiff"),
            write_options=(_QUALITY,),
            copies=lambda image: True,
            rewrite=_later("jpeg", "rewrite"),
        ),
        Codec(
            "tiff",
            ("tif", "tiff"),
            "TIFF, with pages and ImageJ or OME stacks",
            _starts(_TIFF_START),
            _later("tiff.reading", "read"),
            _later("tiff.writing", "write"),
            Holds(
                layouts=("gray", "gray-alpha", "rgb", "rgba", "bands"),
                dtypes=(*_NUMBERS, "float32", "float64", "complex64", "complex128"),
                maxval=True,
                metadata=(*_PHOTO, "texts", "nodata", "channel_names"),
            ),
            joins=lambda images: True,
            write_options=(_COMPRESSION, _OME),
            options_by_name=lambda name: {"ome": True} if _OME_NAME.search(name) else {},
            # OME's description names its own file, and may name the machine that wrote it.
            copies=lambda image: (
                _is_upright(image) and not any("OME" in b.name for b in image.metadata.blocks)
            ),
        ),
        Codec(
            "webp",
            ("webp",),
            "WebP, still or animated",
            _starts(rb"RIFF....WEBP"),
            _later("webp", "read"),
            _later("webp", "write"),
            Holds(("rgb", "rgba"), metadata=("icc", "exif", "xmp", "duration"), longest_side=16383),
            joins=_same_size,
            fallbacks=("png", "tiff"),
            write_options=(_QUALITY,),
            copies=_is_upright,
            rewrite=_later("webp", "rewrite"),
        ),
        Codec(
            "gif",
            ("gif",),
            "GIF, still or animated, 256 colours",
            _starts(rb"GIF8[79]a"),
            _later("gif", "read"),
            _later("gif", "write"),
            Holds(metadata=("duration", "comments"), longest_side=65535),
            copies=_is_upright,
            joins=_same_size,
            fallbacks=("png", "tiff"),
        ),
        Codec(
            "bmp",
            ("bmp", "dib"),
            "Windows bitmap",
            _starts(_BMP_START + b"|" + _DIB_START),
            _later("bmp", "read"),
            _later("bmp", "write"),
            Holds(("gray", "rgb", "rgba"), metadata=("resolution",)),
            copies=lambda image: image.origin.suffix.lower() != ".dib",
            fallbacks=("png", "tiff"),
        ),
        Codec(
            "npy",
            ("npy",),
            "NumPy array of raw samples",
            _starts(rb"\x93NUMPY"),
            _later("npy", "read"),
            _later("npy", "write"),
            joins=lambda images: len({(image.shape, image.dtype) for image in images}) == 1,
            read_options=(_AXES,),
        ),
        *unread,
    ]
