"""A page of any sample type as grey bytes."""

import numpy as np

from impro import Array, Image, convert, kit


def make_gray_page(image: Image) -> Image:
    """The page in one channel. What is transparent is paper."""
    return convert.flatten(kit.require_gray(convert.apply_palette(image)))


def read_tones(page: Image) -> Array:
    """The bytes of a grey page. Deeper samples are stretched, as they seldom fill their range."""
    if convert.is_linear_in_floats(page) and page.maxval:
        page = convert.rescale(page, np.uint16, 65535)
    if page.dtype == np.uint8 and kit.needs_no_floats(page) and page.maxval == 255:
        return page.pixels
    values = page.values
    is_known = np.isfinite(values)
    black, white = values.min(initial=0, where=is_known), values.max(initial=0, where=is_known)
    tones = np.where(is_known, (values - black) / ((white - black) or 1), 1)
    return convert.quantize(tones * 255, np.uint8)
