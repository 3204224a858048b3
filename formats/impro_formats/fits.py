"""FITS, as measured values. Its first row is the lowest, so pictures are turned over both ways."""

import math
import re
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import accumulate, groupby
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from astropy.io import fits

from impro import (
    Array,
    Block,
    Change,
    Codec,
    Hint,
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
from impro_formats.support.claims import least_bytes_believed

warnings.filterwarnings("ignore", module="astropy")  # what matters is checked here
_HEADER, _PRIMARY = "FITS header", "FITS primary header"
_RECORD_BYTES = 2880
_TILE_ENTRY_BYTES = 8
# The most samples that one byte can stand for, by compression and for any other.
_BEST_RATIOS = {"NOCOMPRESS": 1, "RICE_1": 128, "RICE_ONE": 128, "GZIP_1": 1032, "GZIP_2": 1032}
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


@dataclass(frozen=True)
class _Unit(Hint):
    """Which header and data unit a frame came from, and how that was laid out."""

    survives_strip = True
    number: int | None = None
    has_bare_primary: bool = False
    is_top_down: bool = False
    outer_axes: tuple[int, ...] = ()


def read(file: BinaryIO, request: ReadRequest) -> LazyFrames:
    units = fits.open(file, memmap=False, lazy_load_hdus=False)
    for unit in units:
        _check_length(unit, request)
    numbers = [number for number, unit in enumerate(units) if _is_picture(unit)]
    counts = (math.prod(_axes(units[n], _header_of(units[n], file)).outer) for n in numbers)
    starts = [0, *accumulate(counts)]
    shared = [Block(name, is_content=True) for name in _beside_the_pictures(units, file)]
    if not _is_picture(units[0]):
        shared += _blocks(units[0].header, _PRIMARY)

    @lru_cache(maxsize=1)
    def frames_of(number: int) -> Callable[[int], Image]:
        hints = (_Unit(number, has_bare_primary=numbers[0] > 0),)
        unit = units[number]
        return _frames(unit, _header_of(unit, file), Metadata(blocks=tuple(shared), hints=hints))

    def frame(index: int) -> Image:
        place = bisect_right(starts, index) - 1
        return frames_of(numbers[place])(index - starts[place])

    return LazyFrames(starts[-1], frame)


def _is_image(unit: Any) -> bool:
    return isinstance(unit, fits.PrimaryHDU | fits.ImageHDU) and not isinstance(
        unit, fits.GroupsHDU
    )


def _is_picture(unit: Any) -> bool:
    return _is_image(unit) and bool(unit.shape) and all(unit.shape)


def _sides(unit: Any) -> list[int]:
    """Its shape, in which a spectrum is one row."""
    sides = list(unit.shape)
    return sides if len(sides) > 1 else [1, *sides]


def _header_of(unit: Any, file: BinaryIO) -> Any:
    """Read anew where that is possible, because a unit keeps every card that it has parsed."""
    if isinstance(unit, fits.CompImageHDU):
        return unit.header
    told = unit.fileinfo()
    file.seek(told["hdrLoc"])
    return fits.Header.fromstring(file.read(told["datLoc"] - told["hdrLoc"]))


def _check_length(unit: Any, request: ReadRequest) -> None:
    told = unit.fileinfo()
    if told["datLoc"] + told["datSpan"] - _RECORD_BYTES >= request.size and told["datSpan"]:
        raise ImproError("truncated: the FITS data ends before the picture does")
    if not _is_picture(unit):
        return
    *planes, height, width = _sides(unit)
    least: float = 0
    if isinstance(unit, fits.CompImageHDU):
        tile = list(map(int, unit.tile_shape))
        tiles = math.prod(-(-side // part) for side, part in zip(unit.shape, tile, strict=True))
        least = max(
            told["datLoc"] + tiles * _TILE_ENTRY_BYTES,
            math.prod(unit.shape) / _BEST_RATIOS.get(unit.compression_type, _BEST_RATIO),
            least_bytes_believed(math.prod(tile)),
        )
    request.check((height, width), frames=math.prod(planes), least_bytes=least)


def _beside_the_pictures(units: Any, file: BinaryIO) -> Iterator[str]:
    if not all(map(_is_image, units)):
        yield "FITS tables"
    if any(_is_image(units[n]) and not _is_picture(units[n]) for n in range(1, len(units))):
        yield "FITS extensions without data"
    told = units[-1].fileinfo()
    file.seek(told["datLoc"] + told["datSpan"])
    if file.read(_RECORD_BYTES).strip(b"\0\r\n "):
        yield "data after the last FITS extension"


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
        Block(f"sky coordinates in the {name}", place, ("fits",), Change.MOVED, is_content=True),
        Block(name, rest, ("fits",)),
    )
    return [block for block in blocks if block.value]


def _cards(image: Image, name: str) -> Any:
    held = (block.value for block in image.metadata.blocks if block.name.endswith(name))
    return fits.Header.fromstring("".join(held))


class _Axes(NamedTuple):
    """What the axes of a unit mean.

    Attributes:
        outer: The lengths of those that count frames, the slowest first.
    """

    outer: list[int]
    size: Size
    channels: int
    is_rgb: bool


def _axes(unit: Any, header: Any) -> _Axes:
    *outer, height, width = _sides(unit)
    third_axis = str(header.get("CTYPE3", header.get("COLORSPC")))
    is_rgb = outer[-1:] == [3] and third_axis.startswith("RGB")
    channels = outer.pop() if outer and (is_rgb or "IMPROBND" in header) else 1
    return _Axes(outer, Size(width, height), channels, is_rgb)


def _frames(unit: Any, header: Any, of_file: Metadata) -> Callable[[int], Image]:
    """What makes each frame of one unit."""
    outer, size, channels, is_rgb = _axes(unit, header)
    height = size.height
    is_top_down = header.get("ROWORDER") == "TOP-DOWN"

    def rows(index: int, top: int, bottom: int) -> Array:
        place = tuple(map(int, np.unravel_index(index, outer))) if outer else ()
        wanted = slice(top, bottom) if is_top_down else slice(height - bottom, height - top)
        if len(unit.shape) == 1:
            return np.asarray(unit.section[:])[None]
        planes = [place]
        if len(unit.shape) > len(place) + 2:
            planes = [(*place, channel) for channel in range(channels)]
        stored = np.dstack([unit.section[(*plane, wanted)] for plane in planes])
        return stored if is_top_down else stored[::-1]

    hint = replace(of_file.hint(_Unit), is_top_down=is_top_down, outer_axes=tuple(outer))
    dtype = rows(0, 0, 1).dtype
    told = {"maxval": header["IMPROMAX"] or None} if "IMPROMAX" in header else {}
    metadata = Metadata(blocks=(*of_file.blocks, *_blocks(header, _HEADER)), hints=(hint,))
    like = whole.one_pixel(channels, dtype, metadata, layout="rgb" if is_rgb else "bands", **told)

    def frame(index: int) -> Image:
        image = from_rows(like, size, partial(rows, index))
        return image.with_fields(stack_fields(index, outer[-1])) if math.prod(outer) > 1 else image

    return frame


def write(file: BinaryIO, images: Sequence[Image]) -> None:
    """Frames that are alike make a cube, and others each an extension."""
    units: list[list[Image]] = []
    for _, same in groupby(images, lambda image: image.metadata.hint(_Unit).number):
        frames = list(same)
        units += [frames] if Codec.alike(frames) else [[frame] for frame in frames]
    primary = _cards(images[0], _PRIMARY)
    if primary or images[0].metadata.hint(_Unit).has_bare_primary:
        file.write((fits.PrimaryHDU().header + primary).tostring().encode("ascii"))
    for frames in units:
        is_top_down = frames[0].metadata.hint(_Unit).is_top_down
        file.write(_header(frames, is_first=not file.tell(), is_top_down=is_top_down))
        for frame in frames:
            pixels = np.atleast_3d(frame.rows(0, frame.height))
            pixels = pixels if is_top_down else pixels[::-1]
            if pixels.dtype.kind == "u" and pixels.itemsize > 1:  # stored less BZERO
                pixels = pixels ^ pixels.dtype.type(2 ** (8 * pixels.itemsize - 1))
            file.write(np.moveaxis(pixels, 2, 0).astype(pixels.dtype.newbyteorder(">"), "C").data)
        file.write(bytes(-file.tell() % _RECORD_BYTES))


def _outer_axes(frames: Sequence[Image]) -> list[int]:
    """Those that the frames were read with, if they still fill them: coordinates go by axis."""
    as_read = list(frames[0].metadata.hint(_Unit).outer_axes)
    if as_read and math.prod(as_read) == len(frames):
        return as_read
    times, slices = stack_shape(frames) or (1, len(frames))
    if times > 1:
        return [times, slices]
    return [slices] if slices > 1 else []


def _header(frames: Sequence[Image], is_first: bool, is_top_down: bool) -> bytes:
    first = frames[0]
    bands = [first.channels] if first.channels > 1 else []
    shape = [*_outer_axes(frames), *bands, first.height, first.width]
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
