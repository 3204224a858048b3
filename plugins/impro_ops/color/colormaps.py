"""The step `colormap`, which shows grey as colours."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from impro import SRGB, Array, Change, Image, arrays, by_strips, convert, kit, operator


class Colormap(NamedTuple):
    """One of Matplotlib's colour maps, as 256 x 3 bytes."""

    name: str
    table: Array

    @classmethod
    def parse(cls, text: str) -> Self:
        from matplotlib import colormaps

        if text not in colormaps:
            raise ValueError("must be a Matplotlib colour map, such as viridis, magma or turbo")
        return cls(text, colormaps[text](np.linspace(0, 1, 256), bytes=True)[:, :3])

    def __str__(self) -> str:
        return self.name


@operator(fields=(), keeps_words=True)
def colormap(image: Image, name: Colormap | None = None) -> Image:
    """Show grey as colours. Plain numbers, such as labels, are spread over their own range.

    Args:
        name: A Matplotlib colour map. Default: the HIPS file's own, or else viridis.

    Also: lut, clut, lookup table, false color, heat map, heatmap, pseudocolor, palette, colorize,
        viridis

    Example: colormap magma
    """
    if name is None and image.metadata.palette is not None:
        return by_strips(convert.apply_palette, image)
    image = by_strips(kit.require_gray, image.with_metadata(palette=None, color_space=SRGB))
    low, high = kit.black_and_white(image)
    table = (name or Colormap.parse("viridis")).table

    def colorize(strip: Image) -> Image:
        if strip.maxval:
            levels = kit.color_bytes(strip)
        else:
            levels = convert.quantize((strip.values - low) * (255 / (high - low or 1)), np.uint8)
        colors = cv2.applyColorMap(levels, table[:, None])
        if strip.has_alpha:
            colors = arrays.with_alpha(colors, convert.rescale(strip, np.uint8, 255).pixels[..., 1])
        return strip.with_pixels(colors, 255, copy=False, change=Change.VALUES)

    return by_strips(colorize, image)
