"""Faces and photos as the page shows them."""

import base64

import cv2
import numpy as np

from impro import Array, Image, for_the_eye, span_for_the_eye


def shrink(image: Image, side: int) -> Array:
    """The picture as bytes for a screen, with no side longer than ``side``."""
    pixels = for_the_eye(image, span_for_the_eye([image])).pixels
    if max(image.size) <= side:
        return pixels
    size = [max(round(each * side / max(image.size)), 1) for each in image.size]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))


def draw_jpeg(image: Image, side: int) -> bytes:
    shown = shrink(image, side)
    stored = cv2.cvtColor(shown, cv2.COLOR_RGB2BGR) if shown.ndim == 3 else shown
    return bytes(cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].data)


def draw_data_address(image: Image) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(draw_jpeg(image, max(image.size))).decode()}"
