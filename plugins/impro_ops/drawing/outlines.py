"""The step `outline`, which draws the edges of objects."""

import math
from functools import partial
from typing import Annotated

import cv2
import numpy as np

from impro import Image, Range, by_strips, convert, for_the_eye, kit, operator, span_for_the_eye
from impro_ops.drawing.composites import as_rgb_bytes, composite, with_rgb_bytes

_MOST_JUDGED_PIXELS = 1 << 24


@operator(fields=())
def outline(
    image: Image,
    objects: Image,
    *,
    color: kit.Color = kit.Color("yellow", (1.0, 1.0, 0.0, 1.0)),
    width: Annotated[int, Range(1, 100, unit="pixels")] = 1,
) -> Image:
    """Draw the edges of objects on the picture, as it is shown to the eye.

    Args:
        objects: A mask or labels: a file, a template or a kept image.
        color: Of the lines.
        width: Of the lines, in pixels.

    Also: contours, edges, roi, boundaries, draw outlines, overlay labels

    Example: keep raw then threshold otsu then keep cells then use raw then outline cells
    """
    kit.require_same_size(image, objects)
    if not objects.is_labels:
        numbers = kit.find_labels(objects)
        objects = Image(kit.require_mask(objects) if numbers is None else numbers, copy=False)
    seen = composite(image) if image.layout == "bands" else _stretch_for_the_eye(image)
    return by_strips(partial(_draw, color=color, width=width), image, seen, objects, reach=width)


def _stretch_for_the_eye(image: Image) -> Image:
    """Make it bytes for a screen, in strips. A huge picture is judged by some of its pixels."""
    every = math.isqrt(image.width * image.height // _MOST_JUDGED_PIXELS) + 1
    some = image
    if every > 1:
        parts = image.hold().scan(lambda strip: strip.pixels[::every, ::every].copy())
        some = image.wrap(np.concatenate(list(parts)))
    if (span := span_for_the_eye([some])) is None and not image.maxval:
        return for_the_eye(image, None)  # which is stretched over its own range
    return by_strips(partial(for_the_eye, span=span), image)


def _draw(image: Image, seen: Image, objects: Image, color: kit.Color, width: int) -> Image:
    numbers = kit.number_objects(objects, has_labels=True)
    edges = (kit.find_borders(np.pad(numbers, 1))[1:-1, 1:-1] & (numbers != 0)).view(np.uint8)
    edges = cv2.dilate(edges, np.ones((width, width), np.uint8)) if width > 1 else edges
    pixels = convert.to_rgb(seen).pixels.copy()
    pixels.reshape(-1, 3)[np.flatnonzero(edges.view(bool))] = as_rgb_bytes(color)
    return with_rgb_bytes(image, pixels)
