"""GIF. Frames are written one by one, because Pillow's own writer merges equal ones."""

import io
import struct
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
from PIL import GifImagePlugin

from impro import Image, ImproError, Metadata, ReadRequest, convert, note
from impro_imageio import pillow

_PIXELS_PER_BYTE = 2731  # a code of 12 bits stands for 4096 pixels at most
_CLEAR_AFTER_SHOWING = 2
_LOOP = b"!\xff\x0bNETSCAPE2.0\x03\x01"


def read(file: BinaryIO, request: ReadRequest) -> Sequence[Image]:
    data = file.read()
    width, height = struct.unpack("<HH", data[6:10])
    request.admit(
        (height, width), np.uint8, least_bytes=pillow.least_bytes(width * height, _PIXELS_PER_BYTE)
    )
    count = _count_frames(data, width, height)
    request.admit((height, width, 4), np.uint8, frames=count)
    picture = GifImagePlugin.GifImageFile(io.BytesIO(data))
    repeats = picture.info.get("loop")
    plays = 1 if repeats is None else repeats and repeats + 1
    return pillow.frames(picture, count, Metadata(_profile(data), plays=plays), gray=True)


def _count_frames(data: bytes, width: int, height: int) -> int:
    """Walk the blocks to the trailer: Pillow takes a cut between frames for the end."""

    def after_table(flags_at: int, end: int) -> int:
        return end + (6 << (data[flags_at] & 7) if data[flags_at] & 128 else 0)

    position, count = 0, 0
    try:
        position = after_table(10, 13)
        while data[position] != ord(";"):
            if data[position] == ord(","):
                left, top, across, down = struct.unpack_from("<4H", data, position + 1)
                if (left + across) * (top + down) > 2 * max(width * height, 1 << 20):
                    raise ImproError("a GIF frame lies far outside the picture")
                position, count = after_table(position + 9, position + 10) + 1, count + 1
            elif data[position] == ord("!"):
                position += 2
            else:  # padding between blocks
                position += 1
                continue
            while data[position]:
                position += data[position] + 1
            position += 1
    except (IndexError, struct.error):
        if count == 1 and position == len(data) and data[-1] == 0 and _LOOP not in data:
            return count  # a whole still picture, which some programs leave without a trailer
        raise ImproError("truncated: the GIF data ends before its trailer") from None
    return count


def _profile(data: bytes) -> bytes | None:
    blocks = io.BytesIO(data.partition(b"!\xff\x0bICCRGBG1012")[2])
    return b"".join(iter(lambda: blocks.read(int.from_bytes(blocks.read(1))), b"")) or None


def write(file: BinaryIO, images: Sequence[Image]) -> None:
    first = images[0]
    file.write(b"GIF89a" + struct.pack("<HH3B", first.width, first.height, 0x70, 0, 0))
    if len(images) > 1 and first.metadata.plays != 1:
        repeats = min(max(first.metadata.plays - 1, 0), 65535)
        file.write(_LOOP + struct.pack("<H", repeats) + b"\0")
    has_holes = any(_has_holes(image) for image in images if image.has_alpha)
    for image in images:
        options: dict[str, Any] = (
            {"transparency": 255, "disposal": _CLEAR_AFTER_SHOWING} if has_holes else {}
        )
        if len(images) > 1:
            options["duration"] = round(pillow.milliseconds(image), -1)
        indexed = _indexed(image.strip(0, image.height), has_holes)
        file.writelines(GifImagePlugin.getdata(indexed, include_color_table=True, **options))
    file.write(b";")


def _has_holes(image: Image) -> bool:
    return bool(min(strip.pixels[..., -1].min() for strip in image.hold().strips()) < 128)


def _indexed(image: Image, has_holes: bool) -> PIL.Image.Image:
    """The frame in a palette, exactly if it has few enough colours. Index 255 is the hole."""
    limit = 256 - has_holes
    colors = convert.to_rgb(convert.flatten(image)).pixels
    shows = np.ones(colors.shape[:2], bool) if image.alpha is None else image.alpha >= 128
    if image.alpha is not None and np.any(image.alpha % 255):
        note("written as gif: partial transparency made either clear or flattened on white")
    packed = colors.astype(np.uint32) @ np.array([1, 1 << 8, 1 << 16], np.uint32)
    distinct = np.unique(packed[shows])
    if len(distinct) <= limit:
        indices = np.searchsorted(distinct, packed).astype(np.uint8)
        palette = distinct.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3].tobytes()
    else:
        note(f"written as gif: colours reduced to {limit}")
        reduced = PIL.Image.fromarray(colors).quantize(limit)
        indices, palette = np.array(reduced), bytes(reduced.getpalette() or [])
    indices[~shows] = 255
    picture = PIL.Image.fromarray(indices)
    picture.putpalette(palette.ljust(768, b"\0"))
    return picture
