"""FITS, as measured values. Its first row is the lowest, so pictures are turned over both ways."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits

from impro import (
    Array,
    Block,
    Change,
    Codec,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Size,
    from_rows,
    stack_fields,
    stack_shape,
)
from impro_formats.support import whole

warnings.filterwarnings("ignore", module="astropy")  # what matters is checked here
_HEADER, _COORDINATES = "FITS header", "sky coordinates"
_RECORD_BYTES = 2880
_BEST_RATIO = 1 << 16
_LAYOUT_KEY = re.compile(
    "SIMPLE|XTENSION|BITPIX|NAXIS.*|EXTEND|PCOUNT|GCOUNT|BSCALE|BZERO|BLANK|CHECKSUM|DATASUM"
    "|DATAM(IN|AX)|ROWORDER|IMPRO.*"
)
_PLACE_KEY = re.compile(
    r"(CR(PIX|VAL|OTA)|CDELT|CTYPE|CUNIT|CD|PC|PV|[AB]P?_|WCS|LTV|LTM)[\d_A-Z]*"
)


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    units = fits.open(file, memmap=False, lazy_load_hdus=False)
    frames: list[Callable[[], Image]] = []
    for number, unit in enumerate(units):
        told = units.fileinfo(number)
        if told["datLoc"] + told["datSpan"] - _RECORD_BYTES >= request.size and told["datSpan"]:
            raise ImproError("truncated: the FITS data ends before the picture does")
        if unit.is_image and unit.shape and all(unit.shape):
            frames += _frames(unit, number, request)
    return LazyFrames(len(frames), lambda index: frames[index]())


def _frames(unit: Any, number: int, request: ReadRequest) -> Iterator[Callable[[], Image]]:
    header, (*outer, height, width) = unit.header, (1, *unit.shape)[-max(len(unit.shape), 2) :]
    request.check((height, width), least_bytes=math.prod(unit.shape) // _BEST_RATIO)
    is_rgb = outer[-1:] == [3] and str(header.get("CTYPE3", header.get("COLORSPC"))).startswith(
        "RGB"
    )
    channels = outer.pop() if outer and (is_rgb or "IMPROBND" in header) else 1
    is_top_down = header.get("ROWORDER") == "TOP-DOWN"

    def rows(place: tuple[int, ...], top: int, bottom: int) -> Array:
        wanted = slice(top, bottom) if is_top_down else slice(height - bottom, height - top)
        if len(unit.shape) == 1:
            return np.asarray(unit.section[:])[None]
        planes = (
            [(*place, channel) for channel in range(channels)]
            if len(unit.shape) > len(place) + 2
            else [place]
        )
        stored = np.dstack([unit.section[(*plane, wanted)] for plane in planes])
        return stored if is_top_down else stored[::-1]

    cards = [card for card in header.cards if not _LAYOUT_KEY.fullmatch(card.keyword)]
    placing = [
        card.image for card in cards if _PLACE_KEY.fullmatch(card.keyword) and card.value != "RGB"
    ]
    others = [card.image for card in cards if not _PLACE_KEY.fullmatch(card.keyword)]
    blocks = [Block(_HEADER, "".join(others), ("fits",))] if others else []
    blocks += [Block(_COORDINATES, "".join(placing), ("fits",), Change.MOVED)] if placing else []
    native = {"fits_unit": number, "fits_is_top_down": is_top_down}
    dtype = rows((0,) * len(outer), 0, 1).dtype
    told = {"maxval": header["IMPROMAX"] or None} if "IMPROMAX" in header else {}
    metadata = Metadata(blocks=tuple(blocks), native=native)
    like = whole.one_pixel(channels, dtype, metadata, layout="rgb" if is_rgb else "bands", **told)

    def frame(index: int, place: tuple[int, ...]) -> Image:
        image = from_rows(like, Size(width, height), partial(rows, place))
        return image.with_fields(stack_fields(index, outer[-1])) if math.prod(outer) > 1 else image

    return (partial(frame, *numbered) for numbered in enumerate(np.ndindex(*outer)))


def write(file: BinaryIO, images: Sequence[Image]) -> None:
    """Frames that are alike make a cube, and others each an extension."""
    units: list[list[Image]] = []
    for _, same in groupby(images, lambda image: image.metadata.native.get("fits_unit")):
        frames = list(same)
        units += [frames] if Codec.alike(frames) else [[frame] for frame in frames]
    for number, frames in enumerate(units):
        is_top_down = bool(frames[0].metadata.native.get("fits_is_top_down"))
        file.write(_header(frames, is_first=not number, is_top_down=is_top_down))
        for frame in frames:
            pixels = np.atleast_3d(frame.rows(0, frame.height))[:: 1 if is_top_down else -1]
            if pixels.dtype.kind == "u" and pixels.itemsize > 1:  # stored less BZERO
                pixels = pixels ^ pixels.dtype.type(1 << 8 * pixels.itemsize - 1)
            file.write(np.moveaxis(pixels, 2, 0).astype(pixels.dtype.newbyteorder(">"), "C").data)
        file.write(bytes(-file.tell() % _RECORD_BYTES))


def _header(frames: Sequence[Image], is_first: bool, is_top_down: bool) -> bytes:
    first = frames[0]
    times, slices = stack_shape(frames) or (1, len(frames))
    outer = [times, slices] if times > 1 else [slices] if slices > 1 else []
    shape = [*outer, *([first.channels] if first.channels > 1 else []), first.height, first.width]
    unit = fits.PrimaryHDU if is_first else fits.ImageHDU
    header = unit(np.zeros([1] * len(shape), first.dtype)).header
    header.update({f"NAXIS{axis}": side for axis, side in enumerate(shape[::-1], start=1)})
    for name in (_HEADER, _COORDINATES):
        header.extend(fits.Header.fromstring(first.metadata.block(name) or ""))
    if is_top_down:
        header["ROWORDER"] = "TOP-DOWN"
    if first.layout == "rgb":
        header["CTYPE3"] = "RGB"
    elif first.channels > 1:
        header["IMPROBND"] = True, "the third axis counts bands"
    if first.maxval != Image(np.zeros((1, 1), first.dtype)).maxval:
        header["IMPROMAX"] = first.maxval or 0, "the sample that means white, if any"
    return str(header.tostring()).encode("ascii")
