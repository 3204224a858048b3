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
from impro_pages.sheets.scene import survey_scene
from impro_pages.sheets.surroundings import SLACK
from impro_pages.sheets.whole_pages import (
    has_white_margins,
    is_all_page,
    is_slide,
    lies_between_borders,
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
    sides, is_seen = geometry.frame_sides(picture), np.zeros(4, bool)
    whole = Sheet(sides, is_seen, np.empty((0, 2)))
    if is_slide(scene):
        return whole
    may_show_desk = max(small.shape) >= _SMALLEST_PHOTO and not has_white_margins(scene)
    outlines = list_outlines(scene) if may_show_desk else None
    printed_frame = find_printed_frame(scene, outlines) if outlines else None
    outline = (
        choose_outline(scene, outlines, is_photo) if outlines and printed_frame is None else None
    )
    if outline:
        sides, is_seen = outline
        top = int((sides[:, 1] - np.roll(sides[:, 1], 2)).argmax())
        sides = geometry.rescale_lines(np.roll(sides, -top, axis=0), scene.ground, picture)
        is_seen = np.roll(is_seen, -top)
    doubts = np.where(is_seen, _DOUBT_OF_OUTLINE, _DOUBT_OF_BORDER)
    for index, border in enumerate([] if is_seen.all() else find_borders(small)):
        if border is None or is_seen[index]:
            continue
        edge = geometry.rescale_lines(border, small, scene.ground)
        if printed_frame is None or _lies_outside(edge, printed_frame):
            sides[index], is_seen[index] = geometry.rescale_lines(border, small, picture), True
    if not is_seen.any():
        return whole if is_all_page(scene, outlines) else None
    if not outline and not lies_between_borders(scene, is_seen):
        return None
    text = scene.dark_text * np.divide(picture.shape[1::-1], scene.ground.shape[1::-1])
    text = text[geometry.distances(sides, text).min(axis=1) > 0]
    for index in np.flatnonzero(is_seen).tolist():
        sides[index] = refine_side(picture, sides, index, text, doubts[index])
    return Sheet(hold_lettering(picture, scene, sides, is_seen), is_seen, text)


def _lies_outside(line: Array, sides: Array) -> bool:
    return bool(geometry.distances(line, geometry.find_corners(sides)).min() > SLACK)
