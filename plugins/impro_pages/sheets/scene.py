"""A small copy of a picture, with what tells paper from desk."""

from typing import NamedTuple

import cv2
import numpy as np

from impro import Array
from impro_pages.sheets.lines import find_corners, shrink
from impro_pages.sheets.text import find_text

_SIDE = 512
_WIDEST_STROKE = np.ones((7, 7), np.uint8)


class Scene(NamedTuple):
    """A picture of about 512 pixels. Colours are CIELAB, in OpenCV's bytes.

    Attributes:
        gray: The picture in grey, at the larger size in which text is sought.
        colors: The picture itself.
        ground: The picture without its thin dark marks.
        dark_ground: The picture without its thin light marks.
        paper: The colour under the text, or else in the middle.
        dark_text: Places, n x 2.
        light_text: Places, n x 2.
    """

    gray: Array
    colors: Array
    ground: Array
    dark_ground: Array
    paper: Array
    dark_text: Array
    light_text: Array

    @property
    def has_paper(self) -> bool:
        """Whether the paper's colour is one that paper has, or else bears much text."""
        is_pale = self.paper[0] > 90 and np.linalg.norm(self.paper[1:] - 128) < 25
        return bool(is_pale or (self.paper[0] > 50 and len(self.dark_text) > 500))

    def likeness_to_paper(self, colors: Array) -> Array:
        """From 1 for the paper's colour, also in a shadow, to 0 for one that is far from it."""
        tint = np.hypot(colors[..., 1] - self.paper[1], colors[..., 2] - self.paper[2])
        light = colors[..., 0] / max(self.paper[0], 1)
        return np.asarray(np.clip((20 - tint) / 12, 0, 1) * np.clip((light - 0.4) / 0.3, 0, 1))

    def draw_outline(self, sides: Array) -> Array:
        """Bytes that are 1 inside four sides."""
        mask = np.zeros(self.ground.shape[:2], np.uint8)
        return np.asarray(cv2.fillConvexPoly(mask, find_corners(sides).astype(np.int32), 1))


def survey_scene(picture: Array) -> Scene:
    """The scene in a picture of RGB bytes."""
    small = shrink(picture, _SIDE)
    colors = cv2.cvtColor(small, cv2.COLOR_RGB2Lab)
    ground, dark_ground = (_remove_marks(small, way) for way in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN))
    height, width = small.shape[:2]
    gray = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    dark, light = (each * (width, height) for each in find_text(gray))
    central = dark[(np.abs(dark / (width, height) - 0.5) < 0.35).all(axis=1)]
    if len(central) >= 20:
        some = look_up(ground, central)
    else:
        some = ground[height // 3 : height - height // 3, width // 3 : width - width // 3]
    some = some.reshape(-1, 3)
    paper = np.median(some[some[:, 0] >= np.median(some[:, 0])], axis=0)
    return Scene(gray, colors, ground, dark_ground, paper, dark, light)


def _remove_marks(picture: Array, operation: int) -> Array:
    bare = cv2.medianBlur(cv2.morphologyEx(picture, operation, _WIDEST_STROKE), 5)
    return np.asarray(cv2.cvtColor(bare, cv2.COLOR_RGB2Lab))


def find_even(ground: Array) -> Array:
    """Where a ground hardly changes from one pixel to the next."""
    change = cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.asarray(cv2.inRange(change, (0, 0, 0), (8, 4, 4)) > 0)


def take_rim(picture: Array) -> Array:
    """The pixels along the frame."""
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def look_up(picture: Array, places: Array) -> Array:
    """The pixels at some places."""
    return np.asarray(picture[places[:, 1].astype(int), places[:, 0].astype(int)])
