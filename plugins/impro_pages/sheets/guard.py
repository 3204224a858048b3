"""Moving a sheet's sides out, so that none runs through its lettering or cuts some off."""

import cv2
import numpy as np

from impro import Array
from impro_pages.sheets import lines as geometry
from impro_pages.sheets.lettering import A_FEW_WORDS, Lettering, find_lettering
from impro_pages.sheets.scene import Scene, look_up

_LETTERING_SIDE = 1600  # pixels at which small print still shows its strokes
# These are in the scene's pixels.
_OVERLAP = 14  # how far inside a side a word that crosses it is followed
_WIDEST_BAR = 14
_MARGIN = 3
_DEEPEST_BANNER = 0.5  # of the rest of the sheet
_PARALLEL, _ROUGHLY_PARALLEL = np.cos(np.radians([10, 18]))


def hold_lettering(picture: Array, scene: Scene, sides: Array, is_seen: Array) -> Array | None:
    """A sheet's sides in a picture, each beyond all the lettering that is printed on the sheet.

    That may be on a banner of the desk's colour, outside a printed frame, or where paper curls.
    None if a side proves to be no edge of the sheet, but that of a shadow or a fold.
    """
    gray = geometry.shrink(picture, _LETTERING_SIDE)
    gray = cv2.cvtColor(gray, cv2.COLOR_RGB2GRAY) if gray.ndim == 3 else gray
    sides = geometry.rescale_lines(sides, picture, scene.ground)
    inner = scene.draw_outline(sides - np.outer(np.where(is_seen, _OVERLAP, -1), (0, 0, 1)))
    is_wanted = cv2.resize(inner, gray.shape[::-1], interpolation=cv2.INTER_NEAREST) == 0
    words = find_lettering(gray, is_wanted, len(scene.ground) / len(gray))
    moved = sides.copy()
    for index in np.flatnonzero(is_seen).tolist():
        side, opposite = sides[index], sides[index - 2]
        is_lost = _find_lost(scene, np.roll(sides, -index, axis=0), words)
        out, back = (
            -geometry.distances(side, words.centers),
            geometry.distances(opposite, words.centers),
        )
        turns = abs(words.directions @ np.array([side[:2], geometry.directions(side)]).T).max(
            axis=1
        )
        is_astray = (out > _DEEPEST_BANNER * (back - out)) | (turns < _ROUGHLY_PARALLEL)
        if words.lengths[is_lost & is_astray & ~words.is_light].sum() > A_FEW_WORDS:
            return None
        if not (is_lost := is_lost & ~is_astray).any():
            continue
        margins = _MARGIN + words.heights[:, None] / 2
        places = (words.find_corners() - margins * side[:2])[:, is_lost].reshape(-1, 2)
        # A sum of opposite sides runs to their vanishing point, so the perspective stays true.
        shift = opposite if is_seen[index - 2] else np.array([0, 0, 1])
        shares = -geometry.distances(side, places) / geometry.distances(shift, places)
        moved[index] = side + shares.max() * shift
    return geometry.rescale_lines(moved, scene.ground, picture)


def _find_lost(scene: Scene, sides: Array, words: Lettering) -> Array:
    """Which words belong to the sheet, and lie partly or wholly beyond the first of its sides."""
    depths = geometry.distances(sides, words.centers)
    is_lost = geometry.distances(sides[0], words.find_corners()).min(axis=0) < 0
    is_lost &= (depths[:, 1:] > 0).all(axis=1)
    is_lost &= abs(words.directions @ geometry.directions(sides).T).max(axis=1) > _PARALLEL
    for word in np.flatnonzero(is_lost):
        ground = scene.dark_ground if words.is_light[word] else scene.ground
        path = words.centers[word] + np.arange(max(-depths[word, 0], 1))[:, None] * sides[0, :2]
        colors = look_up(ground, path.clip(0, np.subtract(ground.shape[1::-1], 1))).astype(float)
        differs = abs(colors[:, 0] - colors[0, 0]) > 12 + 0.1 * colors[0, 0]
        is_on_paper = scene.likeness_to_paper(colors[0]) > 0.8
        is_lost[word] = differs.sum() <= (_WIDEST_BAR if is_on_paper else _MARGIN)
    return np.asarray(is_lost)
