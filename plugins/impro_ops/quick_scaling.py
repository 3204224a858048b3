"""Shrinking a whole picture of bytes with pic-scale, whose integer code is thrice as quick.

Its weights are those of a widened `Kernel`. It takes no part of a picture, and weights by alpha
in only 8 bits, so all else goes through `weights`.
"""

from typing import NamedTuple

import numpy as np
import pic_scale

from impro import Array, Image, Size
from impro_ops.weights import Kernel

_FILTERS = {"linear": "BILINEAR", "cubic": "BICUBIC", "lanczos": "LANCZOS"}
_MODES = {"gray": "L", "rgb": "RGB"}


class _Picture(NamedTuple):
    """All that pic-scale asks of a Pillow image. A real one would copy the samples thrice."""

    mode: str
    size: Size
    data: bytes

    def tobytes(self) -> bytes:
        return self.data


def can_shrink(image: Image, size: Size) -> bool:
    is_bytes = image.dtype == np.uint8 and image.maxval == 255 and image.metadata.nodata is None
    fills_its_pixels = image.metadata.extent in (None, (0, 0, *image.size))
    shrinks = size.width < image.width and size.height < image.height
    return is_bytes and image.layout in _MODES and fills_its_pixels and shrinks


def shrunk(image: Image, size: Size, kernel: Kernel) -> Array:
    data = b"".join([np.ascontiguousarray(strip.pixels).data for strip in image.strips()])
    picture = _Picture(_MODES[image.layout], image.size, data)
    filter = getattr(pic_scale.Resampling, _FILTERS[kernel.name])
    return np.asarray(pic_scale.resize(picture, tuple(size), filter))
