"""Saliency: how much there is to see in each part of a picture.

Much detail does not make a subject: foliage and gravel have more than a face. A subject differs in
colour or texture from what lies along the picture's border, and has an outline.
"""

import math

import cv2
import numpy as np

from impro import Array, Image, Size, kit
from impro_ops.geometry.heads import map_heads

_THUMBNAIL_PIXELS = 144 * 108  # the search for faces takes most of the time, which grows with this
_SHORTEST_SIDE, _LONGEST_SIDE = 24, 800
_PIXELS_PER_POINT, _PIXELS_PER_CELL = 3, 7  # along a side: of the map, and of the compared cells
_MOST_GAIN = 4

# Differences in lightness, the two chromas, alpha and log texture that count as one unit.
_UNITS = np.array([63, 22, 22, 63, 2.75], np.float32)
_LEAST_DIFFERENCE = 0.1  # in those units; less is noise
_NEAREST_SHARE = 0.1  # of the border's cells, which must be alike to make a cell background
_SKIN_WEIGHT = 7
_TEXTURE_WEIGHT = 0.02
_CENTER_BIAS = 3  # the middle of an edge counts about half as much as the centre


def choose_thumbnail_size(size: Size) -> Size:
    """The size at which a picture is judged. One of extreme proportions is distorted."""
    factor = math.sqrt(_THUMBNAIL_PIXELS / math.prod(size))
    return Size(*(min(max(round(side * factor), _SHORTEST_SIDE), _LONGEST_SIDE) for side in size))


def map_saliency(image: Image, size: Size) -> Array:
    """A small map of weights, from a thumbnail of this size. It is 0 where nothing stands out."""
    lab = _to_lab(kit.make_thumbnail(image, size, "linear"))
    points, cells = (
        Size(size.width // n, size.height // n) for n in (_PIXELS_PER_POINT, _PIXELS_PER_CELL)
    )
    texture = _shrink(np.abs(cv2.Laplacian(cv2.extractChannel(lab, 0), -1)), cells)
    features = np.dstack([_shrink(lab, cells), np.log(texture + 4)]) / _UNITS
    small = _shrink(lab, points)
    weights = cv2.resize(_compare_with_border(features), points) * _find_outlines(small)
    # This decides where nothing else does, as when the only detail runs along the border.
    unusual_texture = np.maximum(texture - 2 * np.quantile(texture, 0.1) - 1, 0)
    weights += _TEXTURE_WEIGHT * cv2.resize(unusual_texture, points)
    weights *= 1 + _SKIN_WEIGHT * _find_skin(small)
    x, y = (np.linspace(-0.5, 0.5, side) for side in points)
    weights = weights * np.exp(-_CENTER_BIAS * (x**2 + y[:, None] ** 2))
    return np.asarray(weights / (weights.sum() or 1) + map_heads(lab, points))


def _shrink(array: Array, size: Size) -> Array:
    return np.asarray(cv2.resize(array, size, interpolation=cv2.INTER_AREA))


def _to_lab(thumbnail: Image) -> Array:
    """Rows x columns x 4: L, a, b and alpha, on the scale of bytes, with a and b around 0."""
    shown = np.atleast_3d(kit.alike_for_the_eye([thumbnail])[0].pixels)
    rgb = cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB) if shown.shape[2] == 1 else shown
    lab = np.zeros((*rgb.shape[:2], 4), np.float32)
    lab[..., :3] = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB) - np.array([0, 128, 128], np.float32)
    if thumbnail.alpha is not None:
        lab[..., 3] = np.nan_to_num(thumbnail.alpha * (255 / (thumbnail.maxval or 1)))
    if thumbnail.dtype.kind == "f" or thumbnail.metadata.nodata is not None:
        gaps = np.atleast_3d(thumbnail.gaps).any(axis=2)
        if gaps.any() and not gaps.all():  # they show as black, which would stand out
            lab[gaps] = np.median(lab[~gaps], axis=0)
    darkest, span = lab[..., 0].min(), np.ptp(lab[..., 0])
    lab[..., 0] = (lab[..., 0] - darkest) * (255 / max(span, 255 / _MOST_GAIN))
    return lab


def _compare_with_border(features: Array) -> Array:
    """How far each cell of rows x columns x features stands out from the background."""
    height, width, count = features.shape
    # The bottom counts half, since most people and many things reach it.
    border: Array = np.zeros((height, width), np.float32)
    border[-1] = 0.5
    border[0] = border[:, 0] = border[:, -1] = 1
    border, cells = border.ravel(), features.reshape(-1, count)
    squares = np.zeros((len(cells), len(cells)), np.float32)
    for feature in cells.T.copy():
        squares += (feature[:, None] - feature) ** 2
    to_border = np.sort(squares[:, border > 0], axis=1)
    nearest = math.ceil(_NEAREST_SHARE * to_border.shape[1])
    difference = np.sqrt(to_border[:, :nearest].mean(axis=1))
    # Boundary connectivity: the length of border that a cell's like take up, over the root of
    # their area. It is small for an object, and large for sky or ground.
    likeness = np.exp(-2 * np.minimum(squares, 20))  # the limit avoids slow subnormal numbers
    connectivity = (likeness * border).sum(axis=1) / np.sqrt(likeness.sum(axis=1))
    weights = np.maximum(difference - _LEAST_DIFFERENCE, 0) * np.exp(-(connectivity**2) / 2)
    return np.asarray(weights.reshape(height, width))


def _find_outlines(lab: Array) -> Array:
    """The strength of the edges near each point. Level ones, such as a horizon, count little."""
    squares = cv2.Sobel(lab, -1, 1, 0) ** 2 + 0.05 * cv2.Sobel(lab, -1, 0, 1) ** 2
    strength = np.sqrt(squares.mean(axis=2))
    return np.asarray(cv2.GaussianBlur(strength, (0, 0), 1.5))


def _find_skin(lab: Array) -> Array:
    """How near each point is to the hue and chroma of skin, light or dark, from 0 to 1."""
    hue, chroma = np.arctan2(lab[..., 2], lab[..., 1]), np.hypot(lab[..., 1], lab[..., 2])
    return np.asarray(np.exp(-(((hue - 0.8) / 0.3) ** 2) - ((chroma - 27) / 14) ** 2))
