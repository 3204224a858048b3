"""HEIC, by libheif, which turns each picture upright."""

from typing import Any, BinaryIO

import numpy as np
import pi_heif

from impro import (
    Array,
    Block,
    ColorSpace,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Size,
    threads,
)
from impro_formats.support import orientation, whole


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    data = file.read()
    headers = list(opened(data))

    def frame(index: int) -> Image:
        header = headers[index]
        request.check(header.size[::-1])
        like = described(header)

        def decoded() -> Array:
            picture = opened(data)[index]  # anew, because it keeps what it has decoded
            pixels = np.array(picture)  # a copy, because that memory goes with it
            return _unmultiplied(pixels, like) if header.premultiplied_alpha else pixels

        like = like.replace(metadata=orientation.already_turned(like.metadata))
        return whole.deferred(like, Size(*header.size), decoded)

    return LazyFrames(len(headers), frame)


def opened(data: bytes) -> Any:
    pi_heif.options.DECODE_THREADS = threads()
    try:
        return pi_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    except EOFError as error:
        raise ImproError("truncated: the data ends before the picture does") from error


def described(header: Any) -> Image:
    """One pixel with a picture's type, range and metadata. AVIF has the same container."""
    info, bands = header.info, header.mode.partition(";")[0]
    icc, named = info.get("icc_profile"), info.get("nclx_profile")
    codes = (named["color_primaries"], named["transfer_characteristics"]) if named else (1, 13)
    extras = ["depth map"] if info["depth_images"] else []
    extras += ("HDR gain map" if "gainmap" in kind else "matte" for kind in info.get("aux", ()))
    metadata = Metadata(
        color_space=ColorSpace.from_icc(icc) if icc else ColorSpace.from_cicp(*codes),
        exif=(info["exif"] or b"").removeprefix(b"Exif\0\0") or None,
        xmp=info.get("xmp"),
        iptc=next((each["data"] for each in info["metadata"] if each["type"] == "iptc"), None),
        blocks=tuple(map(Block.attachment, dict.fromkeys(extras))),
        is_lossy=not named or named["matrix_coefficients"] != 0,
        chroma="444" if info.get("chroma") == 444 else None,
    )
    bits = info["bit_depth"]
    dtype = np.uint16 if bits > 8 else np.uint8
    return whole.one_pixel(len(bands), dtype, metadata, maxval=2**bits - 1)


def _unmultiplied(pixels: Array, like: Image) -> Array:
    image = like.replace(pixels=pixels)
    cover = np.maximum(pixels[..., -1:], 1) / np.float32(like.maxval or 1)
    return image.with_values(np.atleast_3d(image.values) / cover).pixels
