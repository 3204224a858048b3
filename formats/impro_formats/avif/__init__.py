"""AVIF, by libavif. Pillow has its tags and animations, imagecodecs and OpenCV its depth."""

import io
from collections.abc import Sequence
from functools import partial
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import PIL.Image
from PIL.AvifImagePlugin import AvifImageFile

from impro import (
    ColorSpace,
    Image,
    ImproError,
    LazyFrames,
    Metadata,
    ReadRequest,
    Size,
    convert,
    give_up,
    note,
    threads,
)
from impro.tags import exif
from impro_formats import heic
from impro_formats.avif.container import Container, with_plays
from impro_formats.avif.libavif import DeepFrames
from impro_formats.support import animation, orientation, whole

DEFAULT_QUALITY = 75
_SPEED, _LOSSLESS = 6, 100


def read(file: BinaryIO, request: ReadRequest) -> Sequence[Image]:
    data = file.read()
    picture = AvifImageFile(io.BytesIO(data))
    size, count = Size(*picture.size), picture.n_frames
    request.check(size[::-1], frames=count)
    container = Container(data)
    container.check_sizes()
    like = _one_pixel(data, picture).with_metadata(blocks=tuple(container.extras()))
    decode = partial(imagecodecs.avif_decode, data, numthreads=threads())
    if count == 1:
        still = whole.deferred(like, size, lambda: whole.with_channels(decode(), like))
        return [orientation.upright(still)]
    request.admit((*size[::-1], like.channels), like.dtype)
    bits, metadata = container.film_bits, like.metadata._replace(plays=container.plays)
    deep = DeepFrames(data) if bits > 8 else None
    like = whole.one_pixel(like.channels, "u2" if deep else "u1", metadata, maxval=2**bits - 1)

    def frame(index: int) -> Image:
        picture.seek(index)
        picture.load()
        pixels = whole.with_channels(deep.samples(index) if deep else np.asarray(picture), like)
        timed = like.with_metadata(duration=picture.info["duration"])
        pixels = pixels[..., 0] if like.channels == 1 else pixels
        return orientation.upright(timed.replace(pixels=pixels))

    return LazyFrames(count, frame)


def _one_pixel(data: bytes, picture: AvifImageFile) -> Image:
    try:
        like = heic.described(heic.opened(data)[0])
    except (ValueError, IndexError, ImproError):  # an animation need not have a still's header
        like = whole.one_pixel(len(picture.mode), np.uint8, Metadata(is_lossy=True))
    # Pillow has put the container's orientation into the EXIF block, which alone counts from here.
    block = picture.info.get("exif", b"").removeprefix(b"Exif\0\0") or None
    if like.metadata.exif:  # the stored one, whose texts Pillow has not reduced to ASCII
        block = exif.with_orientation(like.metadata.exif, exif.orientation(block))
    icc = picture.info.get("icc_profile")
    space = ColorSpace.from_icc(icc) if icc else like.metadata.color_space
    return like.with_metadata(exif=block, xmp=picture.info.get("xmp"), color_space=space)


def write(
    file: BinaryIO, images: Sequence[Image], *, quality: int | None, chroma: str | None
) -> None:
    first = images[0]
    was_lossless = first.origin.format == "avif" and first.metadata.is_lossy is False
    quality = quality or (_LOSSLESS if was_lossless else DEFAULT_QUALITY)
    is_deep, is_lossless = first.dtype != np.uint8, quality == _LOSSLESS and chroma != "420"
    if len(images) == 1 and (is_lossless or (is_deep and chroma != "444")):
        file.write(_by_opencv(first.strip(0, first.height), quality))
        return
    if is_deep:
        give_up("depth", "written as avif: 8 bits, because it is animated or has full chroma")
    chroma = chroma or ("444" if quality > 90 and not is_deep else "420")
    options: dict[str, Any] = {"subsampling": ":".join(chroma)} if first.colors > 1 else {}
    _Frames(images).save(
        encoded := io.BytesIO(),
        "AVIF",
        save_all=len(images) > 1,
        duration=[round(animation.milliseconds(image)) for image in images],
        quality=quality,
        speed=_SPEED,
        max_threads=threads(),
        icc_profile=first.metadata.icc,
        exif=orientation.unstated(first.metadata.exif),  # or Pillow writes it anew, in ASCII
        xmp=first.metadata.xmp,
        **options,
    )
    plays = first.metadata.plays if len(images) > 1 else 0
    file.write(with_plays(encoded.getvalue(), plays) if plays else encoded.getbuffer())


class _Frames(PIL.Image.Image):
    """An animation for Pillow, of which only one frame is in memory."""

    def __init__(self, images: Sequence[Image]) -> None:
        super().__init__()
        self._images, self._index, self.is_animated = images, -1, len(images) > 1
        self.seek(0)

    def seek(self, frame: int) -> None:
        if frame >= len(self._images):
            raise EOFError
        if frame != self._index:
            image, space = self._images[frame], self._images[0].metadata.color_space
            image = convert.to_color_space(image.strip(0, image.height), space)
            picture = PIL.Image.fromarray(convert.rescale(image, np.uint8, 255).pixels)
            self.im, self._mode, self._size = picture.im, picture.mode, picture.size
            self._index = frame

    def tell(self) -> int:
        return self._index


def _by_opencv(image: Image, quality: int) -> bytes:
    import cv2

    white = image.maxval or np.iinfo(image.dtype).max
    bits = 8
    if image.dtype != np.uint8:
        bits = 10 if white < 1024 else 12
    if white > 4095:
        note("written as avif: samples scaled to 12 bits")
    image = image.replace(maxval=white)
    if image.has_alpha:
        image = convert.to_rgb(image)
    image = convert.rescale(image, image.dtype, 2**bits - 1)
    pixels, metadata = image.pixels, image.metadata
    if image.colors > 1:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if image.has_alpha else cv2.COLOR_RGB2BGR)
    tags = {
        cv2.IMAGE_METADATA_EXIF: metadata.exif,
        cv2.IMAGE_METADATA_XMP: metadata.xmp,
        cv2.IMAGE_METADATA_ICCP: metadata.icc,
    }
    held = {kind: np.frombuffer(content, np.uint8) for kind, content in tags.items() if content}
    options = [
        *(cv2.IMWRITE_AVIF_DEPTH, bits),
        *(cv2.IMWRITE_AVIF_QUALITY, quality),
        *(cv2.IMWRITE_AVIF_SPEED, _SPEED),
    ]
    kinds, contents = list(held), list(held.values())
    is_done, data = cv2.imencodeWithMetadata(".avif", pixels, kinds, contents, options)
    if not is_done:
        raise ImproError("the avif codec failed")
    return bytes(data)
