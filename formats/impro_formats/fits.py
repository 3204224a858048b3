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
    convert,
    from_rows,
    stack_fields,
    stack_shape,
)
from impro_formats.support import whole

warnings.filterwarnings("ignore", module="astropy")  # what matters is checked here
_HEADER, _PRIMARY = "FITS header", "FITS primary header"
_RECORD_BYTES = 2880
_BEST_RATIO = 1 << 16
_LAYOUT_KEY = re.compile(
    "SIMPLE|XTENSION|BITPIX|NAXIS.*|EXTEND|PCOUNT|GCOUNT|BSCALE|BZERO|BLANK|CHECKSUM|DATASUM"
    "|DATAM(IN|AX)|ROWORDER|IMPRO.*"
)
_SITE_KEY = re.compile(
    "SITE.*|OBSGEO.*|.*(LAT|LONG?)-?OBS|OBS[-_]?(LAT|LONG?)|GEOL.*|LATITUDE|LONGITUD|GPS.*"
)
_PLACE_KEY = re.compile(
    r"(CR(PIX|VAL|OTA)|CDELT|CTYPE|CUNIT|CD|PC|PV|[AB]P?_|WCS|LTV|LTM)[\d_A-Z]*"
)


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    units = fits.open(file, memmap=False, lazy_load_hdus=False)
    frames: list[Callable[[], Image]] = []
    shared = [Block("FITS tables")] if any(not unit.is_image for unit in units) else []
    if not units[0].shape:
        shared += _blocks(units[0].header, _PRIMARY)
    for number, unit in enumerate(units):
        told = units.fileinfo(number)
        if told["datLoc"] + told["datSpan"] - _RECORD_BYTES >= request.size and told["datSpan"]:
            raise ImproError("truncated: the FITS data ends before the picture does")
        if unit.is_image and unit.shape and all(unit.shape):
            frames += _frames(unit, number, shared, request)
    return LazyFrames(len(frames), lambda index: frames[index]())


def _blocks(header: Any, name: str) -> list[Block]:
    """The cards that do not describe the layout, by what becomes of them."""
    site = place = rest = ""
    for card in header.cards:
        if _LAYOUT_KEY.fullmatch(card.keyword) or (card.keyword, card.value) == ("CTYPE3", "RGB"):
            continue
        if _SITE_KEY.fullmatch(card.keyword):
            site += card.image
        elif _PLACE_KEY.fullmatch(card.keyword):
            place += card.image
        else:
            rest += card.image
    blocks = (
        Block(f"site in the {name}", site, ("fits",), is_location=True, is_private=True),
        Block(f"sky coordinates in the {name}", place, ("fits",), Change.MOVED),
        Block(name, rest, ("fits",)),
    )
    return [block for block in blocks if block.value]


def _cards(image: Image, name: str) -> Any:
    held = (block.value for block in image.metadata.blocks if block.name.endswith(name))
    return fits.Header.fromstring("".join(held))


def _frames(
    unit: Any, number: int, shared: list[Block], request: ReadRequest
) -> Iterator[Callable[[], Image]]:
    header = unit.header
    *outer, height, width = unit.shape if len(unit.shape) > 1 else (1, *unit.shape)
    request.check((height, width), least_bytes=math.prod(unit.shape) // _BEST_RATIO)
    third_axis = str(header.get("CTYPE3", header.get("COLORSPC")))
    is_rgb = outer[-1:] == [3] and third_axis.startswith("RGB")
    channels = outer.pop() if outer and (is_rgb or "IMPROBND" in header) else 1
    is_top_down = header.get("ROWORDER") == "TOP-DOWN"

    def rows(place: tuple[int, ...], top: int, bottom: int) -> Array:
        wanted = slice(top, bottom) if is_top_down else slice(height - bottom, height - top)
        if len(unit.shape) == 1:
            return np.asarray(unit.section[:])[None]
        planes = [place]
        if len(unit.shape) > len(place) + 2:
            planes = [(*place, channel) for channel in range(channels)]
        stored = np.dstack([unit.section[(*plane, wanted)] for plane in planes])
        return stored if is_top_down else stored[::-1]

    native = {"fits_unit": number, "fits_is_top_down": is_top_down}
    dtype = rows((0,) * len(outer), 0, 1).dtype
    told = {"maxval": header["IMPROMAX"] or None} if "IMPROMAX" in header else {}
    metadata = Metadata(blocks=(*shared, *_blocks(header, _HEADER)), native=native)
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
    if primary := _cards(images[0], _PRIMARY):
        file.write((fits.PrimaryHDU().header + primary).tostring().encode("ascii"))
    for frames in units:
        is_top_down = bool(frames[0].metadata.native.get("fits_is_top_down"))
        file.write(_header(frames, is_first=not file.tell(), is_top_down=is_top_down))
        for frame in frames:
            pixels = np.atleast_3d(frame.rows(0, frame.height))
            pixels = pixels if is_top_down else pixels[::-1]
            if pixels.dtype.kind == "u" and pixels.itemsize > 1:  # stored less BZERO
                pixels = pixels ^ pixels.dtype.type(2 ** (8 * pixels.itemsize - 1))
            file.write(np.moveaxis(pixels, 2, 0).astype(pixels.dtype.newbyteorder(">"), "C").data)
        file.write(bytes(-file.tell() % _RECORD_BYTES))


def _header(frames: Sequence[Image], is_first: bool, is_top_down: bool) -> bytes:
    first = frames[0]
    times, slices = stack_shape(frames) or (1, len(frames))
    shape = [first.height, first.width]
    if first.channels > 1:
        shape = [first.channels, *shape]
    if times > 1:
        shape = [times, slices, *shape]
    elif slices > 1:
        shape = [slices, *shape]
    unit = fits.PrimaryHDU if is_first else fits.ImageHDU
    header = unit(np.zeros([1] * len(shape), first.dtype)).header
    header.update({f"NAXIS{axis}": side for axis, side in enumerate(shape[::-1], start=1)})
    header.extend(_cards(first, _HEADER))
    if is_top_down:
        header["ROWORDER"] = "TOP-DOWN"
    if first.layout == "rgb":
        header["CTYPE3"] = "RGB"
    elif first.channels > 1:
        header["IMPROBND"] = True, "the third axis counts bands"
    if first.maxval != convert.full_range(first.dtype):
        header["IMPROMAX"] = first.maxval or 0, "the sample that means white, if any"
    return str(header.tostring()).encode("ascii")
