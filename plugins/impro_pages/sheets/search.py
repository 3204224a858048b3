"""The search for a sheet, from a small copy of the picture to its full size."""

from typing import NamedTuple

import cv2
import numpy as np

from impro import Array
from impro_pages.sheets import lines as geometry
from impro_pages.sheets.borders import find_borders
from impro_pages.sheets.candidates import list_outlines
from impro_pages.sheets.edges import refine_side
from impro_pages.sheets.guard import hold_lettering
from impro_pages.sheets.outline import choose_outline, find_printed_frame
from impro_pages.sheets.scene import Scene, survey_scene
from impro_pages.sheets.surroundings import SLACK
from impro_pages.sheets.whole_pages import (
    has_white_margins,
    is_all_page,
    is_slide,
    lies_between_borders,
    looks_like_page,
)

_TEXT_SIDE = 1024  # pixels at which a page's text still shows
_SMALLEST_SIDE, _SMALLEST_PHOTO = 16, 128
_DOUBT_OF_OUTLINE, _DOUBT_OF_BORDER = 0.015, 0.004  # shares of the longer side


class Sheet(NamedTuple):
    """A sheet in a picture.

    Attributes:
        sides: Its top, right, bottom and left.
        is_seen: Whether each is an edge in the picture. The frame stands in for the others.
        text: Places on it that show text.
    """

    sides: Array
    is_seen: Array
    text: Array


def find_sheet(picture: Array, is_photo: bool) -> Sheet | None:
    """The sheet in grey or RGB bytes. If the picture is all page, none of its sides is seen."""
    small = geometry.shrink(picture, _TEXT_SIDE)
    if min(small.shape[:2]) < _SMALLEST_SIDE:
        return None
    small = cv2.cvtColor(small, cv2.COLOR_GRAY2RGB) if small.ndim == 2 else small
    scene = survey_scene(small)
    whole = Sheet(geometry.frame_sides(picture), np.zeros(4, bool), np.empty((0, 2)))
    if is_slide(scene):
        return whole
    may_show_desk = max(small.shape) >= _SMALLEST_PHOTO and not has_white_margins(scene)
    outlines = list_outlines(scene) if may_show_desk else None
    printed_frame = find_printed_frame(scene, outlines) if outlines else None
    sides, is_outline = geometry.frame_sides(scene.ground), np.zeros(4, bool)
    if outlines and printed_frame is None:
        sides, is_outline = choose_outline(scene, outlines, is_photo) or (sides, is_outline)
    sides, is_seen = _add_borders(small, scene, sides, is_outline, printed_frame)
    if not is_seen.any():
        return whole if is_all_page(scene, outlines) else None
    is_bounded = is_outline.any() or lies_between_borders(scene, is_seen)
    if not is_bounded or not looks_like_page(scene, sides):
        return None
    text = scene.dark_text[geometry.distances(sides, scene.dark_text).min(axis=1) > 0]
    text = text * np.divide(picture.shape[1::-1], scene.ground.shape[1::-1])
    sides = geometry.rescale_lines(sides, scene.ground, picture)
    for index in np.flatnonzero(is_seen).tolist():
        doubt = _DOUBT_OF_OUTLINE if is_outline[index] else _DOUBT_OF_BORDER
        sides[index] = refine_side(picture, sides, index, text, doubt)
    safe_sides = hold_lettering(picture, scene, sides, is_seen)
    return None if safe_sides is None else Sheet(safe_sides, is_seen, text)


def _add_borders(
    picture: Array, scene: Scene, sides: Array, is_seen: Array, printed_frame: Array | None
) -> tuple[Array, Array]:
    """Put a scanner's borders in place of sides that are not seen. A printed frame is no border."""
    sides, is_seen = sides.copy(), is_seen.copy()
    printed = np.empty((0, 2)) if printed_frame is None else geometry.find_corners(printed_frame)
    for index, border in enumerate([] if is_seen.all() else find_borders(picture)):
        if border is not None and not is_seen[index]:
            edge = geometry.rescale_lines(border, picture, scene.ground)
            if (geometry.distances(edge, printed) > SLACK).all():
                sides[index], is_seen[index] = edge, True
    return sides, is_seen
