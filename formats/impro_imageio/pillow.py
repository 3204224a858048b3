"""Images from what Pillow decodes.

Its format classes are used directly, not through `PIL.Image.open`, whose size guard is global
and lower than IMPRO's own limit.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import PIL.Image

from impro import Array, Image, LazyFrames, Metadata, ReadRequest, Resolution, Size, from_rows
from impro_imageio import exif

# A compressed picture this small may be decoded without asking whether its file could hold it.
_HARMLESS_PIXELS = 1 << 22
_DEFAULT_MILLISECONDS = 100


def least_bytes(pixels: int, best_ratio: float) -> float:
    """The shortest file for so many pixels, at the most pixels per byte that a format reaches."""
    return pixels / best_ratio if pixels > _HARMLESS_PIXELS else 0


def metadata_of(picture: PIL.Image.Image) -> Metadata:
    dpi = picture.info.get("dpi")
    return Metadata(
        icc=picture.info.get("icc_profile") or None,
        exif=picture.info.get("exif", b"").removeprefix(exif.PREFIX) or None,
        resolution=Resolution(float(dpi[0]), float(dpi[1])) if dpi and min(dpi) > 0 else None,
    )


def still(size: Size, channels: int, metadata: Metadata, decode: Callable[[], Any]) -> Image:
    """An upright picture of bytes, decoded all at once when its samples are first needed."""
    like = Image(np.zeros((1, 1, channels), np.uint8), metadata=metadata)
    image = from_rows(like, size, lambda top, bottom: np.asarray(decode()), block=size[1])
    return exif.upright(image)


def frames(
    picture: PIL.Image.Image, count: int, metadata: Metadata, *, gray: bool
) -> Sequence[Image]:
    """The composed frames of an animation, without alpha if all are opaque.

    With ``gray``, frames that hold no colour become grey.
    """
    has_color, has_alpha = not gray, False

    def composed() -> Iterator[Image]:
        nonlocal has_color, has_alpha
        for index in range(count):
            picture.seek(index)
            array = np.asarray(picture.convert("RGBA"))
            has_color = has_color or not _is_gray(array)
            has_alpha = has_alpha or array[..., 3].min() < 255
            duration = picture.info.get("duration", 0) if count > 1 else None
            yield Image(array, metadata=metadata._replace(duration=duration), copy=False)

    decoded = ReadRequest.gather(composed())
    channels = ([0, 1, 2] if has_color else [0]) + ([3] if has_alpha else [])

    def frame(index: int) -> Image:
        rgba = decoded[index]
        return still(
            rgba.size,
            len(channels),
            rgba.metadata,
            lambda: np.take(decoded[index], channels, axis=2),
        )

    return LazyFrames(count, frame)


def milliseconds(frame: Image) -> float:
    """How long a frame of an animation shows, also if it came with no timing."""
    duration = frame.metadata.duration
    return _DEFAULT_MILLISECONDS if duration is None else duration


def cmyk_to_rgb(picture: PIL.Image.Image, profile: bytes | None) -> Array:
    """CMYK as sRGB, through its profile if it has one."""
    if profile and profile[16:20] == b"CMYK":
        return np.asarray(_from_inks(profile).apply(picture))
    return np.asarray(picture.convert("RGB"))


@lru_cache(maxsize=4)
def _from_inks(profile: bytes) -> Any:
    from PIL import ImageCms

    srgb = ImageCms.createProfile("sRGB")
    no_cache = ImageCms.Flags.NOCACHE  # so that threads can share it
    return ImageCms.buildTransform(io.BytesIO(profile), srgb, "CMYK", "RGB", flags=no_cache)


def _is_gray(array: Array) -> bool:
    return bool(np.all(array[..., :2] == array[..., 1:3]))
