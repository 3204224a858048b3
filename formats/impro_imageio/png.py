"""PNG. libpng does the samples, because Pillow cuts 16-bit colour to 8; the rest is chunks."""

import itertools
import logging
import struct
import zlib
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import BinaryIO

import numpy as np

from impro import Image, ImproError, LazyFrames, Metadata, ReadRequest, Resolution, note
from impro_imageio import png_samples
from impro_imageio.png_samples import SIGNATURE, packed

_STORED_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
_COLOR_HINTS = (b"sRGB", b"gAMA", b"cHRM")  # carried from PNG to PNG, never applied
_DEFLATE_RATIO = 1032
_PROFILE_BYTES = 1 << 24
_METRES_PER_INCH = 0.0254

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # libpng's remarks on style


def read(file: BinaryIO, request: ReadRequest) -> Sequence[Image]:
    chunks = {
        kind: file.read(length)
        for kind, length in png_samples.chunks(file, request.size)
        if kind not in (b"IDAT", b"fdAT")
    }
    width, height, bits, color = struct.unpack(">IIBB", chunks[b"IHDR"][:10])
    count, plays = struct.unpack(">II", chunks.get(b"acTL", b"\0\0\0\1\0\0\0\0"))
    stored = width * height * _STORED_CHANNELS.get(color, 1) * bits // 8
    request.check((height, width), frames=count, least_bytes=stored // _DEFLATE_RATIO + 12 * count)
    metadata = _metadata(chunks, plays, is_animated=count > 1)
    if count > 1:
        request.admit((height, width, 4), np.uint8, frames=count)
        return _animation(file, bits, metadata, gray=color in (0, 4))
    image = png_samples.image(file, request.size, chunks).replace(metadata=metadata)
    if metadata.exif:
        from impro_imageio import exif

        image = exif.upright(image)
    return [image]


def _metadata(chunks: dict[bytes, bytes], plays: int, is_animated: bool) -> Metadata:
    icc = resolution = None
    if b"iCCP" in chunks:
        deflated = chunks[b"iCCP"].partition(b"\0")[2][1:]
        icc = zlib.decompressobj().decompress(deflated, _PROFILE_BYTES)
    if b"pHYs" in chunks:
        x, y, is_metric = struct.unpack(">IIB", chunks[b"pHYs"])
        resolution = Resolution(x, y).scaled(_METRES_PER_INCH, _METRES_PER_INCH)
        resolution = resolution if is_metric and x and y else None
    block = chunks.get(b"eXIf", b"").removeprefix(b"Exif\0\0")
    hints = [(kind, chunks[kind]) for kind in _COLOR_HINTS if kind in chunks and not icc]
    native = {"png_color": hints, **({"apng": True} if is_animated else {})}
    return Metadata(icc or None, block or None, resolution, plays=plays, native=native)


def _animation(file: BinaryIO, bits: int, metadata: Metadata, gray: bool) -> Sequence[Image]:
    from PIL.PngImagePlugin import PngImageFile

    from impro_imageio import pillow

    if bits == 16:
        raise ImproError("IMPRO does not read animated PNG of 16 bits")
    file.seek(0)
    picture = PngImageFile(file)
    frames = pillow.frames(picture, picture.n_frames, metadata, gray=gray)
    posters = int(picture.default_image)  # which are no part of the animation
    return LazyFrames(len(frames) - posters, lambda index: frames[index + posters])


def write(file: BinaryIO, images: Sequence[Image], *, keep_location: bool) -> None:
    file.write(SIGNATURE)
    for kind, body in _file_chunks(images, keep_location):
        file.write(packed(kind, body))


def _file_chunks(images: Sequence[Image], keep_location: bool) -> Iterator[tuple[bytes, bytes]]:
    first, order = images[0], itertools.count()
    for index, image in enumerate(images):
        if index == 0:
            yield b"IHDR", png_samples.header(image)
            yield from _metadata_chunks(first, keep_location)
        if len(images) > 1:
            if index == 0:
                yield b"acTL", struct.pack(">II", len(images), first.metadata.plays)
            place = (next(order), image.width, image.height, 0, 0)
            delay = Fraction(round(image.metadata.duration or 0), 1000)
            delay = delay if delay.numerator <= 65535 else Fraction(min(round(delay), 65535))
            yield b"fcTL", struct.pack(">5I2H2B", *place, *delay.as_integer_ratio(), 0, 0)
        elif image.metadata.duration is not None:
            note("written as png: frame timing dropped")
        for body in png_samples.encoded(image):
            yield (b"fdAT", struct.pack(">I", next(order)) + body) if index else (b"IDAT", body)
    yield b"IEND", b""


def _metadata_chunks(image: Image, keep_location: bool) -> Iterator[tuple[bytes, bytes]]:
    metadata = image.metadata
    if metadata.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    else:
        yield from metadata.native.get("png_color", ())
    if metadata.resolution:
        per_metre = [round(dots / _METRES_PER_INCH) for dots in metadata.resolution.dpi or (0, 0)]
        if 0 < min(per_metre) <= max(per_metre) < 2**31:
            yield b"pHYs", struct.pack(">IIB", *per_metre, 1)
        else:
            note("written as png: resolution dropped")
    if metadata.exif:
        from impro_imageio import exif

        if block := exif.to_write(image, keep_location):
            yield b"eXIf", block
