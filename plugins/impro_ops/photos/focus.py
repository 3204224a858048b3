"""The step `sharpness`, which measures the focus."""

from typing import TypedDict

import cv2
import numpy as np

from impro import Image, by_strips, kit, operator


class Sharpness(TypedDict):
    sharpness: float


@operator()
def sharpness(image: Image) -> Sharpness:
    """Report the focus: the variance of the Laplacian, with white as 255. More is sharper.

    It compares pictures of one subject and one size.

    Also: focus, blurry, blurriness, out of focus, blur detection

    Example: sharpness then where sharpness below 50
    """
    scale = 255 / image.maxval if image.maxval else 1

    def find_edges(strip: Image) -> Image:
        values = kit.colors_on_black(kit.require_gray(strip))
        with np.errstate(invalid="ignore"):
            return Image(cv2.Laplacian(values, -1, scale=scale), copy=False)

    laplacian = by_strips(find_edges, kit.require_real(image), reach=1)
    return Sharpness(sharpness=kit.Moments.of(laplacian).std ** 2)
