"""The step `overlay`: one picture on top of another."""

from typing import Annotated

import cv2
import numpy as np

from impro import (
    Array,
    Change,
    Image,
    Point,
    Range,
    Size,
    arrays,
    by_strips,
    convert,
    kit,
    note,
    operator,
    rowwise,
    with_rows,
)
from impro_ops.arguments import Length, Place, find_corner

_SEE_THROUGH_OPACITY = 0.5  # under which words can still be read


@operator(fields=())
def overlay(
    image: Image,
    other: Image,
    *,
    at: Place | Point | None = None,
    margin: Length = Length(0),
    size: Length | None = None,
    opacity: Annotated[float, Range(0, 1)] = 1,
) -> Image:
    """Lay another image on top, through its alpha.

    Args:
        other: A file, a template or a kept image.
        at: A place from top-left to bottom-right, or X,Y for its top left corner. Default: center.
        margin: From the edges, at a named place: pixels, or a percentage of the shorter side.
        size: Its width, in pixels or as a percentage of the picture's. Default: its own.
        opacity: From 0, unseen, to 1.

    Also: watermark, logo, composite, gravity, dissolve, blend, paste, superimpose, sticker, insert
        image

    Example: overlay other.png --opacity 0.5
    """
    source = image
    image, other = (by_strips(convert.apply_palette, each) for each in (image, other))
    if size:
        width = max(size.in_pixels(image.width), 1)
        height = max(round(width * other.height / other.width), 1)
        other = kit.resize(other.with_metadata(indices=None), Size(width, height), "auto")
    if image.colors != other.colors:
        image, other = (by_strips(convert.to_rgb, each) for each in (image, other))
    other = by_strips(lambda strip: convert.to_color_space_of(image, strip), other)
    whites = convert.white(image), convert.white(other)
    x, y = find_corner(at or "center", margin, other.size, image.size)
    if not (-other.width < x < image.width and -other.height < y < image.height):
        note(f"nothing is drawn at {x},{y}, which lies outside the picture")
    growth = 4 if image.has_alpha or other.has_alpha else 1

    def lay(result: Array, below: Array, above: Array) -> None:
        _blend_over(result, image.wrap(below), other.wrap(above), opacity, *whites)

    def make_rows(top: int, bottom: int) -> Array:
        below, corner = np.atleast_3d(image.rows(top, bottom)), Point(x, y - top)
        covered, above = kit.find_overlap(below, other, corner)
        if not covered.size:
            return below
        result = np.empty_like(below, order="C") if covered.shape == below.shape else below.copy()
        rowwise(lay, kit.part_under(result, other.size, corner), covered, above, growth=growth)
        return result

    result = with_rows(image, image.size, make_rows, change=Change.MIXED).with_words_of(source)
    if (words := source.metadata.words) is None or opacity <= _SEE_THROUGH_OPACITY:
        return result
    is_opaque = opacity == 1 and not other.has_alpha
    return result.with_metadata(words=words.outside((x, y, *other.size), is_opaque))


def _blend_over(
    result: Array, below: Image, above: Image, opacity: float, white: float, upper_white: float
) -> None:
    """Fill ``result`` with one picture laid over another of the same size."""
    scale = white / upper_white
    is_opaque = not (above.has_alpha or below.has_alpha)
    if is_opaque and kit.needs_no_floats(below) and kit.needs_no_floats(above):
        under, over, out = map(arrays.flat, (below.pixels, above.pixels, result))
        depth = kit.OPENCV_DEPTHS[below.dtype]
        cv2.addWeighted(under, 1 - opacity, over, opacity * scale, 0, out, depth)
        return
    wide = kit.float_type(below)
    share = np.array(opacity, wide)
    if above.has_alpha:
        share = share * (above.pixels[..., -1] / wide.type(upper_white))
    if below.has_alpha:
        total = share + (1 - share) * (below.pixels[..., -1] / wide.type(white))
        share = share / total.clip(1e-9, 2)
    under, over = np.atleast_3d(kit.color_samples(below), kit.color_samples(above))
    over = over if scale == 1 else over * wide.type(scale)
    colors = convert.quantize(arrays.blend(under, over, share), below.dtype, white, copy=False)
    if below.has_alpha:
        colors = arrays.with_alpha(colors, convert.quantize(total * white, below.dtype, white))
    result[:] = colors
