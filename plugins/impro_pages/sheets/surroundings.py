"""What lies around an outline: a desk, or more of the page."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from impro import Array
from impro_pages.sheets import lines as geometry
from impro_pages.sheets.scene import Scene, find_even, look_up, take_rim

LEAST_TEXT = 5  # cells
SLACK = 3  # pixels by which a sheet's edge may stray from a line
MUCH_TEXT = 200  # cells


def is_askew(sides: Array) -> bool:
    """Whether sides lie as no box on a scanned page does."""
    return bool(geometry.measure_slant(sides).max() > 5 or geometry.measure_spread(sides) > 1)


def find_lost_text(scene: Scene, sides: Array, is_likely: bool) -> Array:
    """The text outside an outline that no stretch of desk parts from it.

    Around a likely sheet, a few marks on a ground that reaches the frame are the desk's pattern.
    """
    away = cv2.distanceTransform(1 - scene.draw_outline(sides), cv2.DIST_L2, 3)
    is_on_desk = count_desk_sides(scene, sides, np.ones(4, bool)) >= 3
    lost = [np.empty((0, 2)) if is_on_desk else _find_text_cut_off(scene, away)]
    for ground, text in ((scene.ground, scene.dark_text), (scene.dark_ground, scene.light_text)):
        is_even = (find_even(ground) & (away > SLACK)).astype(np.uint8)
        count, regions = cv2.connectedComponents(is_even, connectivity=4)
        rim = regions[(away > SLACK) & (away < SLACK + 5)]
        may_be_desk = is_likely & (np.bincount(take_rim(regions), minlength=count) > 100)
        touches = np.bincount(rim, minlength=count) > (300 if is_likely else 120)
        owners = look_up(regions, text)
        for region in np.unique(owners[touches[owners] & (owners > 0)]):
            cells = text[owners == region]
            if _is_printed(scene, ground, regions == region, cells, bool(may_be_desk[region])):
                lost.append(cells)
    return np.vstack(lost)


def _find_text_cut_off(scene: Scene, away: Array) -> Array:
    """The text on paper just outside an outline, if there is more than a desk's specks make."""
    gaps, grounds = look_up(away, scene.dark_text), look_up(scene.ground, scene.dark_text)
    is_on_paper = (abs(grounds[:, 0] - scene.paper[0]) < 20) & (
        scene.likeness_to_paper(grounds) > 0.8
    )
    text = scene.dark_text[is_on_paper & (gaps > SLACK) & (gaps < 5 * SLACK)]
    return np.asarray(text if len(text) > 4 * LEAST_TEXT else text[:0])


def _is_printed(scene: Scene, ground: Array, area: Array, text: Array, may_be_desk: bool) -> bool:
    """Whether an area has enough text, and is smooth between the strokes, unlike a carpet."""
    usual = np.median(look_up(ground, text), axis=0)
    is_paper = abs(usual[0] - scene.paper[0]) < 20 and scene.likeness_to_paper(usual) > 0.8
    pixels_per_cell = (400 if is_paper else 150) if may_be_desk else 1500
    if len(text) <= max(area.sum() / pixels_per_cell, LEAST_TEXT if is_paper else 12):
        return False
    if is_paper and not may_be_desk:
        return True
    grain = cv2.absdiff(ground[..., 0], scene.colors[..., 0])[area]
    return bool(np.quantile(grain, 0.3) <= 2)


def stands_out(scene: Scene, sides: Array, is_seen: Array, is_photo: bool) -> bool:
    """Whether an outline is a sheet on a desk, and no box, frame or picture on a page."""
    seen, indices = sides[is_seen], np.flatnonzero(is_seen).tolist()
    is_tilted = is_photo or is_askew(seen)
    clear = count_desk_sides(scene, sides, is_seen)
    if is_tilted and clear == 4:
        return True
    if clear < 4 and not holds_paper(scene, sides):
        return False
    if is_tilted and clear == 3:
        return True
    grounds = look_up(scene.ground, scene.dark_text)
    is_on_paper = (scene.likeness_to_paper(grounds) > 0.9) | (grounds[:, 0] > scene.paper[0])
    text = scene.dark_text[is_on_paper]
    held = int((geometry.distances(sides, text).min(axis=1) > -SLACK).sum())
    left_out = len(text) - held
    if left_out > max(40, held * (4 if is_tilted else 0.3)):
        return False
    if clear == len(seen):  # upright strips at the frame are for `find_borders` to judge
        return bool(len(seen) == 4 or geometry.measure_slant(seen).max() > 0.3)
    if len(seen) == 2 or not is_tilted:
        return clear >= 3
    inside, edge, outside = np.transpose([_measure_levels(scene, sides, k) for k in indices])
    if np.count_nonzero(edge < 0.6 * np.minimum(inside, outside)) >= 2:  # a printed frame
        return False
    is_pale = held > MUCH_TEXT or np.median(inside / np.maximum(outside, 1)) > 0.88
    return bool(clear >= 2 or (is_pale and held >= max(5 * left_out, LEAST_TEXT)))


def count_desk_sides(scene: Scene, sides: Array, is_seen: Array) -> int:
    """How many sides have something beyond them that is clearly not the paper."""
    return sum(_is_desk_beyond(scene, sides, int(index)) for index in np.flatnonzero(is_seen))


def holds_paper(scene: Scene, sides: Array) -> bool:
    """Whether much of an outline has the paper's colour, and is even."""
    inside = scene.draw_outline(sides) > 0
    is_paper = find_even(scene.ground)[inside] * scene.likeness_to_paper(scene.ground[inside])
    return scene.has_paper and bool(is_paper.mean() > 0.35)


def runs_through_print(scene: Scene, sides: Array, index: int) -> bool:
    """Whether the same marks go on across a side, as they do under the edge of a shadow."""
    along = geometry.walk_side(scene.ground, sides, index, 200)
    if len(along) < 50:
        return False
    samples = geometry.sample_beside(scene.colors, sides[index], along, np.array([2.0, -2.0]))
    light = np.log(samples[..., 0].astype(np.float32) + 10)
    # A median keeps a step, so a shadow that crosses a true edge leaves nothing here.
    nearby = sliding_window_view(np.pad(light, ((0, 0), (30, 30)), "edge"), 61, axis=1)
    inside, outside = light - np.median(nearby, axis=2)
    step = light[0] - light[1]
    # A shadow takes the same share of the light all along its edge.
    is_steady = np.mean(abs(step - np.median(step)) < 0.25) > 0.78 and np.median(step) > 0.4
    is_shared = np.minimum(abs(inside), abs(outside)) * np.sign(inside * outside) > 0.06
    return bool(is_steady and is_shared.mean() > 0.1)


def has_paper_beyond_bar(scene: Scene, sides: Array, index: int) -> bool:
    """Whether a dark bar runs along a side, and the same paper goes on from it to the frame."""
    along = geometry.walk_side(scene.ground, sides, index, 40)
    if not len(along):
        return False
    across = np.arange(14.0, -60, -1)  # what lies out of the picture repeats its rim
    samples = geometry.sample_beside(scene.colors, sides[index], along, across)
    inside = np.take_along_axis(samples, samples[:14, :, :1].argmax(axis=0)[None], axis=0)[0]
    outside = np.median(samples[-20:], axis=0)
    is_same = (abs(outside - inside) < (0.1 * scene.paper[0], 5, 5)).all(axis=1)
    bar = np.count_nonzero(samples[6:40, :, 0] < 0.6 * inside[:, 0], axis=0)
    return bool(np.mean(is_same & (bar >= 2) & (bar < 20)) > 0.3)


def _measure_levels(scene: Scene, sides: Array, index: int) -> tuple[float, float, float]:
    """The lightness inside a side, at its darkest on it, and outside it."""
    along = geometry.walk_side(scene.ground, sides, index, 40)
    if not len(along):
        return 0, 0, 0
    samples = geometry.sample_beside(scene.colors, sides[index], along, np.arange(-14.0, 15))
    profile = np.median(samples[..., 0], axis=1)
    return profile[19:].max(), profile[9:20].min(), profile[:10].max()


def _is_desk_beyond(scene: Scene, sides: Array, index: int) -> bool:
    """Whether all the way from a side to the frame it is darker than inside, or tinted."""
    along = geometry.walk_side(scene.ground, sides, index, 40)
    across = -np.geomspace(2, max(scene.ground.shape), 40)
    places = geometry.places_beside(sides[index], along, across[:, None])
    is_seen = geometry.is_within(scene.ground, places)
    if not is_seen.any():
        return False
    beyond = look_up(scene.colors, places[is_seen])
    margin = geometry.sample_beside(scene.ground, sides[index], along, np.array([4.0]))[0]
    paper = margin[np.nonzero(is_seen)[1]]
    tint = np.linalg.norm(beyond[:, 1:] - paper[:, 1:], axis=1)
    is_colored = np.linalg.norm(beyond[:, 1:] - 128.0, axis=1) > 8
    differs = (beyond[:, 0] < 0.85 * paper[:, 0]) | ((tint > 8) & is_colored)
    return bool(differs.mean() > 0.75)
