"""Camera raw files, developed by LibRaw into 16 bits of sRGB.

The white balance, the crop and the exposure are the camera's. None depends on the picture.
"""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import numpy as np
import rawpy
from PIL.ExifTags import Base

from impro import Array, Block, Image, ImproError, Metadata, ReadRequest, Size
from impro_formats.raw import damage, directories, dng, tags
from impro_formats.support import orientation, whole

_ORIENTATIONS = dict(enumerate((1, 2, 4, 3, 5, 8, 6, 7)))  # by LibRaw's flip
_SRGB_CURVE = (2.4, 12.92)
_LEAST_SATURATION = 0.75  # of the range; LibRaw believes no lower one either


class _Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def cut(self, pixels: Array) -> Array:
        return pixels[self.top : self.top + self.height, self.left : self.left + self.width]


def read(file: BinaryIO, request: ReadRequest) -> list[Image]:
    data = file.read()
    ifds = directories.find_all(data)
    if ifds and "COOLSCAN" in str(ifds[0].get(Base.Model)).upper():  # LibRaw makes it white
        raise ImproError("a Nikon film scanner's NEF cannot be read; save the scan as TIFF")
    damage.check_container(data, ifds)
    dng_tags = dng.find(ifds)
    with _open(data) as raw:
        sizes, channels = raw.sizes, 1 if raw.num_colors == 1 else 3
    request.check((sizes.height, sizes.width))
    box, turn = _find_crop(sizes, dng_tags), _ORIENTATIONS.get(sizes.flip, 1)
    exif, xmp = tags.find(data)
    metadata = Metadata(exif=exif, xmp=xmp, blocks=(Block("raw sensor data"),))
    # This shape is how LibRaw reports Fujifilm's diagonal sensors, which developing turns.
    may_be_diagonal = sizes.height == sizes.width - 1
    if may_be_diagonal or sizes.pixel_aspect != 1:
        pixels = _cut_resampled(_develop(data, dng_tags, is_halved=False), box, sizes)
        return [orientation.turn_upright(Image(pixels, metadata=metadata), turn)]
    size = Size(box.width, box.height)
    is_halved = request.reduction(Size(*size[::-1]) if turn > 4 else size, (2,)) > 1
    if is_halved:
        left, top = box.left % 2 / 2, box.top % 2 / 2  # a crop may start within a halved pixel
        extent = left, top, box.width / 2, box.height / 2
        metadata = metadata._replace(reduction=2, extent=extent)
        width, height = math.ceil(left + box.width / 2), math.ceil(top + box.height / 2)
        box = _Box(box.left // 2, box.top // 2, width, height)

    def develop_and_cut() -> Array:
        pixels = _develop(data, dng_tags, is_halved)
        if is_halved and len(pixels) >= sizes.height:  # LibRaw halves only a mosaic
            pixels = _halve(pixels)
        return whole.with_channels(box.cut(pixels), like)

    like = whole.one_pixel(channels, np.uint16, metadata)
    image = whole.defer(like, Size(box.width, box.height), develop_and_cut)
    return [orientation.turn_upright(image, turn)]


def check(file: BinaryIO) -> None:
    """Unpack the sensor's data, without developing it."""
    with _open(data := file.read()) as raw:
        raw.unpack()
        damage.check_decoding(data, raw)


@contextmanager
def _open(data: bytes) -> Iterator[rawpy.RawPy]:
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            yield raw
    except rawpy.LibRawError as error:
        (why,) = error.args or ("",)
        why = why.decode(errors="replace") if isinstance(why, bytes) else why
        raise ImproError(f"damaged, or a kind of camera raw that cannot be read: {why}") from error


def _find_crop(sizes: rawpy.ImageSizes, dng_tags: dng.Dng | None) -> _Box:
    """The part of what LibRaw develops that the camera means to be seen."""
    x, y = sizes.crop_left_margin, sizes.crop_top_margin
    reported = x, y, x + sizes.crop_width, y + sizes.crop_height
    left, top, right, bottom = map(round, dng.find_crop(dng_tags, sizes) if dng_tags else reported)
    width, height = min(right - left, sizes.width), min(bottom - top, sizes.height)
    if min(width, height) < 1:
        return _Box(0, 0, sizes.width, sizes.height)
    # LibRaw may leave out a row or a column of the crop, to start on a whole cell of the mosaic.
    left = min(max(left - sizes.left_margin, 0), sizes.width - width)
    top = min(max(top - sizes.top_margin, 0), sizes.height - height)
    return _Box(left, top, width, height)


def _cut_resampled(pixels: Array, box: _Box, sizes: rawpy.ImageSizes) -> Array:
    """The crop of a picture whose pixels LibRaw has made square. A turned one stays whole."""
    down, across = len(pixels) / sizes.height, pixels.shape[1] / sizes.width
    if min(down, across) != 1:
        return pixels
    scaled = np.multiply(box, (across, down, across, down))
    return _Box(*map(round, scaled)).cut(pixels)


def _halve(pixels: Array) -> Array:
    """The mean of each 2x2 pixels."""
    height, width = pixels.shape[:2]
    even = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    total = sum(even[y::2, x::2].astype(np.uint32) for y in (0, 1) for x in (0, 1))
    return np.asarray((total + 2) // 4, np.uint16)


def _develop(data: bytes, dng_tags: dng.Dng | None, is_halved: bool) -> Array:
    """Develop all that the sensor saw, neither cropped nor turned."""
    with _open(data) as raw:
        damage.check_decoding(data, raw)
        if dng_tags:
            dng.apply_gain_maps(dng_tags, raw)
        pixels = raw.postprocess(
            half_size=is_halved,
            user_flip=0,
            output_bps=16,
            gamma=_SRGB_CURVE,
            bright=dng.find_brightness(dng_tags, data) if dng_tags else 1,
            user_sat=None if dng_tags else _find_saturation(raw),
            # By default LibRaw takes these three from the picture: the white balance where the
            # camera gives none, the brightness, and the level of white.
            use_camera_wb=raw.camera_whitebalance[0] > 0,
            no_auto_bright=True,
            adjust_maximum_thr=0,
        )
    return np.atleast_3d(pixels)


def _find_saturation(raw: rawpy.RawPy) -> int | None:
    """The level above black at which the sensor clips. Past it, highlights would turn pink."""
    levels = raw.camera_white_level_per_channel
    if not levels or raw.raw_type != rawpy.RawType.Flat:
        return None
    is_plausible = _LEAST_SATURATION * raw.white_level < min(levels) < raw.white_level
    return min(levels) - min(raw.black_level_per_channel) if is_plausible else None
