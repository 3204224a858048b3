"""Pictures for the eye, in which data that would look black is stretched."""

from collections.abc import Sequence

import numpy as np

import impro.convert as convert
from impro.image import Image
from impro.samples import Array, quantize

Span = tuple[float, float]

_DIM_DATA, _DIM_BYTES = 1 / 4, 1 / 16  # of white
_SAMPLED = 1 << 16


def span_for_the_eye(images: Sequence[Image]) -> Span | None:
    """The samples to show as black and as white in all these pictures; None if they look fine.

    It counts in fractions of white, or else in plain numbers: give it pictures of one kind.
    """
    shown = [convert.apply_palette(image) for image in images]
    numbers = [(_finite(image), image.maxval or 1) for image in shown]
    numbers = [(each, white) for each, white in numbers if each.size]
    if not numbers:
        return None
    brightest = max(float(each.max()) / white for each, white in numbers)
    if images[0].maxval is None:
        return min(float(each.min()) / white for each, white in numbers), brightest
    if all((image.maxval or 0) <= 255 and image.dtype.kind != "f" for image in images):
        return (0, brightest) if 0 < brightest < _DIM_BYTES else None
    # A few hot pixels do not count.
    usual = max(
        float(np.quantile(each[:: each.size // _SAMPLED + 1], 0.999)) / white
        for each, white in numbers
    )
    top = brightest if brightest < 2 * usual else 1.25 * usual
    return (0, top) if 0 < usual <= _DIM_DATA else None


def for_the_eye(image: Image, span: Span | None) -> Image:
    """`convert.for_display`, with a span from `span_for_the_eye` stretched from black to white."""
    if span is None:
        return convert.for_display(image)
    image = convert.apply_palette(image)
    stretched = convert.as_real(image).values - span[0] * (image.maxval or 1)
    with np.errstate(over="ignore"):  # what lies far beyond the span is white all the same
        stretched /= span[1] - span[0] or 1
        if image.maxval:
            return convert.for_display(image.with_values(stretched))
        return convert.for_display(image.with_pixels(quantize(stretched * 255, np.uint8), 255))


def notebook_picture(image: Image) -> bytes:
    """The PNG that a notebook shows for an image."""
    from imagecodecs import png_encode

    return bytes(png_encode(for_the_eye(image, span_for_the_eye([image])).pixels.copy()))


def _finite(image: Image) -> Array:
    if image.dtype.kind in "iu" and image.metadata.nodata is None:
        return image.color.ravel()
    numbers = convert.as_real(image).values.ravel()
    is_finite = np.isfinite(numbers)
    return numbers if is_finite.all() else numbers[is_finite]
