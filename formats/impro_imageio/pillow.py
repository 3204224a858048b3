"""Images from what Pillow decodes.

Its format classes are used directly, not through `PIL.Image.open`, whose size guard is global
and lower than IMPRO's own limit.
"""

import io

import numpy as np
import PIL.Image

from impro import Array, Image, Metadata, Resolution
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


def frames(picture: PIL.Image.Image, count: int, metadata: Metadata, *, gray: bool) -> list[Image]:
    """The composed frames of an animation, without alpha if all are opaque.

    With ``gray``, frames that hold no colour become grey.
    """
    arrays, durations = [], []
    for index in range(count):
        picture.seek(index)
        arrays.append(np.asarray(picture.convert("RGBA")))
        durations.append(picture.info.get("duration", 0) if count > 1 else None)
    channels = [0] if gray and all(_is_gray(array) for array in arrays) else [0, 1, 2]
    channels += [3] * any(array[..., 3].min() < 255 for array in arrays)
    images = []
    for duration in durations:
        timed = metadata._replace(duration=duration)
        images.append(Image(np.take(arrays.pop(0), channels, axis=2), metadata=timed, copy=False))
    return [exif.upright(image) for image in images]


def milliseconds(frame: Image) -> float:
    """How long a frame of an animation shows, also if it came with no timing."""
    duration = frame.metadata.duration
    return _DEFAULT_MILLISECONDS if duration is None else duration


def cmyk_to_rgb(picture: PIL.Image.Image, profile: bytes | None) -> Array:
    """CMYK as sRGB, through its profile if it has one."""
    from PIL import ImageCms

    if profile and profile[16:20] == b"CMYK":
        srgb = ImageCms.createProfile("sRGB")
        return np.asarray(
            ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode="RGB")
        )
    return np.asarray(picture.convert("RGB"))


def _is_gray(array: Array) -> bool:
    return bool(np.all(array[..., :2] == array[..., 1:3]))
