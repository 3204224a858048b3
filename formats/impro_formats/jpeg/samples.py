"""The samples of a JPEG, both ways, by libjpeg-turbo."""

import io
import math
import struct
from collections.abc import Iterator

import imagecodecs
import numpy as np
import PIL.Image
from PIL.JpegImagePlugin import JpegImageFile

from impro import Array, Image, ImproError, arrays
from impro_formats.jpeg import segments
from impro_formats.jpeg.segments import END, START_OF_FRAME, START_OF_SCAN

_BAND_BYTES = 1 << 21
_HUGE_PIXELS, _USUAL_PIXELS_PER_BYTE = 1 << 26, 20
# The run of zeros that calls for a check. It is longer where that means decoding twice.
_SUSPECT_ZEROS, _SECTOR_BYTES = 64, 512
_NO_CODE = b"\xff\0" * 8  # bits that cannot stand for a run of empty blocks
_BLOCK = {"444": (8, 8), "422": (16, 8), "420": (16, 16)}
_RESTART_INTERVAL, _FIRST_RESTART = 0xDD, 0xD0


def decoded(data: bytes, mode: str, is_progressive: bool, reduction: int) -> Array:
    """Grey, RGB or CMYK. A picture that ends early is refused, where libjpeg would fill it in."""
    # The other decoders would fill in all of a picture whose header overstates its size.
    is_doubtful = segments.pixel_count(data) > max(_HUGE_PIXELS, _USUAL_PIXELS_PER_BYTE * len(data))
    watched = _watched(data, reduction) if is_doubtful else None
    if segments.has_zeros(data, _SUSPECT_ZEROS if reduction == 1 else _SECTOR_BYTES):
        from impro_formats.jpeg import damage

        sound = damage.checked(data)
        if sound is not None and reduction == 1:
            return sound
    if watched is not None:
        return watched
    if reduction == 1 and mode != "CMYK" and not is_progressive and data.rfind(END, -4096) > 0:
        samples = imagecodecs.jpeg8_decode(data, outcolorspace="GRAY" if mode == "L" else "RGB")
        if not np.isin(samples[-1, -1], (127, 128)).all():  # a short scan leaves a grey corner
            return np.asarray(samples)
    return _watched(data, reduction)


def _watched(data: bytes, reduction: int) -> Array:
    """By Pillow's decoder, which copies more, but can shrink, and tells how much it has read."""
    picture = JpegImageFile(io.BytesIO(data))
    if reduction > 1:
        picture.draft(None, (picture.width // reduction, picture.height // reduction))
    mode = "RGBX" if picture.mode == "RGB" else picture.mode
    samples = np.empty((picture.height, picture.width, len(mode)), np.uint8)
    canvas = PIL.Image.frombuffer(mode, picture.size, samples, "raw", mode, 0, 1)
    decoder = PIL.Image._getdecoder(mode, "jpeg", picture.tile[0].args, picture.decoderconfig)
    decoder.setimage(canvas.im, (0, 0, *picture.size))
    # Without the end marker, which would excuse it, and with some bytes to read ahead into.
    coded = data[: segments.end_of_picture(data)]
    if is_closed := coded.endswith(END):
        coded = coded[: -len(END)].rstrip(b"\xff") + _NO_CODE
    read, status = decoder.decode(coded)
    # Between scans it passes over any single byte. Within one, it waits for several.
    if is_closed and read == len(coded) and decoder.decode(b"\0")[0] == 1:
        read, status = decoder.decode(END)
    decoder.cleanup()
    if status < 0:
        raise ImproError("the JPEG data is damaged")
    if read >= 0:
        raise ImproError("truncated: the JPEG data ends before the picture does")
    return arrays.colors_of(samples) if mode == "RGBX" else samples


def encoded_in_passes(image: Image, quality: int, chroma: str) -> Iterator[bytes]:
    import cv2  # Pillow would need to guess the file's length beforehand

    pixels = image.rows(0, image.height)
    options = {
        cv2.IMWRITE_JPEG_QUALITY: quality,
        cv2.IMWRITE_JPEG_PROGRESSIVE: 1,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR: getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{chroma}"),
    }
    pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if image.colors > 1 else pixels
    _, data = cv2.imencode(".jpg", pixels, [number for pair in options.items() for number in pair])
    yield segments.with_metadata(data.tobytes(), image.metadata)


def encoded(image: Image, quality: int, chroma: str) -> Iterator[bytes]:
    """A JPEG from bands that are coded apart, on any thread, and joined at restart markers."""
    across, down = _BLOCK[chroma if image.colors > 1 else "444"]
    blocks = math.ceil(image.width / across)  # in a row of them
    height = max(_BAND_BYTES // (blocks * across * down * image.colors), 1) * down

    def coded(band: Image) -> bytes:
        samples, sampling = np.ascontiguousarray(band.pixels), chroma if band.colors > 1 else None
        return bytes(imagecodecs.jpeg8_encode(samples, quality, subsampling=sampling))

    bands = image.scan(coded, height)
    first = next(bands)
    file = io.BytesIO(first)
    starts = {marker: file.tell() - len(body) for marker, body in segments.segments(file)}
    scan, height_at = starts[START_OF_SCAN] - 4, starts[START_OF_FRAME] + 1
    header = first[:height_at] + image.height.to_bytes(2) + first[height_at + 2 : scan]
    if image.height > height:
        header += struct.pack(">BBHH", 0xFF, _RESTART_INTERVAL, 4, blocks * height // down)
    yield segments.with_metadata(header + first[scan : -len(END)], image.metadata)
    for index, band in enumerate(bands):
        yield bytes([0xFF, _FIRST_RESTART + index % 8]) + band[file.tell() : -len(END)]
    yield END
