"""The step `deskew`, which turns a page until its lines are level."""

import math
from typing import Annotated, TypedDict

import cv2
import numpy as np

from impro import SRGB, Array, Image, Range, Size, convert, kit, note, operator
from impro_ops.straightening.lines import measure_skew
from impro_ops.straightening.writing import find_ink, is_plain

_MEASURED_PIXELS, _LEAST_SIDE = 1_000_000, 16
_LEVEL, _PRECISION = 0.05, 0.1  # degrees


class Skew(TypedDict):
    skew: float


@operator()
def deskew(
    image: Image, *, max_angle: Annotated[float, Range(1, 45)] = 15, color: kit.Color | None = None
) -> tuple[Image, Skew]:
    """Straighten a page by its lines of text. The field skew is how far it was turned clockwise.

    A level or a blank page passes unchanged. One without clear lines is left too, and named.

    Args:
        max_angle: The most that it may have been turned, in degrees. Beyond that it is left.
        color: For the corners that come in. Default: that of the paper.

    Also: straighten, skew, crooked, straighten scan, tilt

    Example: rotate 4 --keep-size --color white then deskew
    """
    image = convert.apply_palette(kit.require_real(image))
    skew = _find_skew(image)
    if skew is None:
        note("deskew: no clear lines were found, so nothing is turned")
    elif abs(skew) > max_angle + _PRECISION:
        note(
            f"deskew: it is crooked by {abs(skew):.1f} degrees, "
            f"more than --max-angle {max_angle:g}, so nothing is turned"
        )
    elif abs(skew) >= _LEVEL:
        skew = float(np.clip(round(skew, 2), -max_angle, max_angle))
        return _turn_on_paper(image, -skew, color), Skew(skew=skew)
    return image, Skew(skew=0.0)


def _find_skew(image: Image) -> float | None:
    """Degrees clockwise on paper: 0 for a level or a blank page, and None without clear lines."""
    levels = kit.require_gray(image).with_metadata(color_space=SRGB)
    page = _shrink(kit.alike_for_the_eye([levels])[0].pixels, kit.pixel_aspect(image))
    is_blank = True
    for _ in range(2):  # the second time at half the size, for large letters
        if min(page.shape) < _LEAST_SIDE:
            return None
        if (ink := find_ink(page)) is not None:
            if (skew := measure_skew(ink)) is not None:
                return skew
            is_blank = False
        page = cv2.pyrDown(page)
    return 0.0 if is_blank and is_plain(page) else None


def _shrink(page: Array, aspect: float) -> Array:
    """A copy that is small enough to measure, with square pixels."""
    height, width = page.shape
    factor = max(math.sqrt(width * height * aspect / _MEASURED_PIXELS), 1)
    size = Size(max(round(width / factor), 1), max(round(height * aspect / factor), 1))
    # Averaging is quick only by whole factors. What remains is too little to alias.
    across, down = (
        max(round(old / new), 1) for old, new in zip((width, height), size, strict=True)
    )
    whole = page[: height - height % down, : width - width % across]
    near = cv2.resize(whole, (width // across, height // down), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(near, size))


def _turn_on_paper(image: Image, degrees: float, color: kit.Color | None) -> Image:
    """Turn clockwise about the middle, keeping the canvas and the shape of its pixels."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    aspect, middle = kit.pixel_aspect(image), (np.array(image.size) - 1) / 2
    matrix = np.array([[cos, -sin * aspect, 0], [sin / aspect, cos, 0], [0, 0, 1]])
    matrix[:2, 2] = middle - matrix[:2, :2] @ middle
    paper = None if image.has_alpha else _find_paper_color(image)
    return kit.warp_page(image, matrix, image.size, color or paper)


def _find_paper_color(image: Image) -> kit.Color:
    some = image.wrap(np.ascontiguousarray(image.pixels[::8, ::8]))
    usual = np.nan_to_num(np.nanmedian(np.atleast_3d(convert.to_srgb(some).values), axis=(0, 1)))
    if image.layout == "rgb" and image.maxval:
        return kit.Color("paper", (*(usual / image.maxval).tolist(), 1.0))
    return kit.Color.parse(f"{usual.mean():f}")
