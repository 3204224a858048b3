"""Choosing the sheet's outline among the candidates, so that nothing printed is left outside."""

import cv2
import numpy as np

from impro import Array
from impro_pages.sheets import lines as geometry
from impro_pages.sheets.candidates import FRAME_SIDES, Outlines
from impro_pages.sheets.scene import Scene, look_up, take_rim

_TRIES = 8
_LEAST_SCORE = 120
_LEAST_AREA = 0.03  # of the picture
_LEAST_TEXT = 5  # cells
_SLACK = 3  # pixels by which a sheet's edge may stray from a line


def choose_outline(scene: Scene, outlines: Outlines, is_photo: bool) -> tuple[Array, Array] | None:
    """The sheet's four sides, and whether each is seen. The frame stands in for the others."""
    is_open = outlines.scores > max(_LEAST_SCORE, 0.4 * outlines.scores.max(initial=0))
    is_open &= (outlines.sides >= FRAME_SIDES).sum(axis=1) >= 2
    for _ in range(_TRIES):
        if not is_open.any():
            break
        best = int(is_open.argmax())
        is_open[best] = False
        chosen = _extend(outlines, outlines.sides[best])
        sides, is_seen = outlines.lines[chosen], chosen >= FRAME_SIDES
        is_likely = is_seen.sum() >= 3 and (is_photo or _is_askew(sides[is_seen]))
        inside = _draw_outline(scene, sides)
        if len(lost := _find_lost_text(scene, inside, is_likely)) >= _LEAST_TEXT:
            cuts = (geometry.distances(outlines.lines, lost) < 0).mean(axis=0) > 0.3
            is_open &= ~cuts[outlines.sides].any(axis=1)
        elif inside.mean() > _LEAST_AREA:
            return (sides, is_seen) if _stands_out(scene, sides, is_seen, is_photo) else None
    return None


def suspects_sheet(outlines: Outlines) -> bool:
    """Whether the best candidate looks like a sheet seen askew, even if it is not safe to cut."""
    if not len(outlines.scores) or outlines.scores[0] < 2 * _LEAST_SCORE:
        return False
    seen = outlines.lines[outlines.sides[0][outlines.sides[0] >= FRAME_SIDES]]
    return len(seen) == 4 and _is_askew(seen)


def _is_askew(sides: Array) -> bool:
    """Whether sides lie as no box on a scanned page does."""
    return bool(geometry.measure_slant(sides).max() > 5 or geometry.measure_spread(sides) > 1)


def _extend(outlines: Outlines, chosen: Array) -> Array:
    """Move each side out for as long as its neighbours go on: past a banner, a picture, a fold."""
    for index in range(4):
        before, side, after, opposite = np.roll(chosen, 1 - index)
        if min(before, after) < FRAME_SIDES:
            continue
        shares = np.isin(outlines.sides, (before, after, opposite))
        others = outlines.sides[shares.sum(axis=1) == 3]
        others = others[~np.isin(others, chosen)]
        others = others[outlines.lines[others, :2] @ outlines.lines[side, :2] > 0.9]
        goes_on, gain = np.ones(len(others), bool), np.zeros(len(others))
        for neighbor, sign in ((before, 1), (after, -1)):
            line = outlines.lines[neighbor]
            old, new = (
                geometry.intersect(line, outlines.lines[each]) @ geometry.directions(line)
                for each in (side, others)
            )
            ends = np.minimum(old, new), np.maximum(old, new)
            seen, edge = outlines.traces.add_up(neighbor, *ends)[:2]
            goes_on &= sign * (new - old) > 2 * _SLACK
            goes_on &= edge >= 0.6 * seen
            gain += edge - 0.7 * seen
        if (gain := gain * goes_on).max(initial=0) > 4:
            chosen = np.where(chosen == side, others[gain.argmax()], chosen)
    return chosen


def _draw_outline(scene: Scene, sides: Array) -> Array:
    mask = np.zeros(scene.ground.shape[:2], np.uint8)
    return np.asarray(cv2.fillConvexPoly(mask, geometry.find_corners(sides).astype(np.int32), 1))


def _find_lost_text(scene: Scene, inside: Array, is_likely: bool) -> Array:
    """The text outside an outline that no stretch of desk parts from it.

    Around a likely sheet, a few marks on a ground that reaches the frame are the desk's pattern.
    """
    away = cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3)
    lost = [np.empty((0, 2))]
    for ground, text in ((scene.ground, scene.dark_text), (scene.dark_ground, scene.light_text)):
        change = cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        is_even = cv2.inRange(change, (0, 0, 0), (8, 4, 4)) & (away > _SLACK)
        count, regions = cv2.connectedComponents(is_even, connectivity=4)
        rim = regions[(away > _SLACK) & (away < _SLACK + 5)]
        touches = np.bincount(rim, minlength=count) > (300 if is_likely else 120)
        owners = look_up(regions, text)
        for region in np.unique(owners[touches[owners] & (owners > 0)]):
            area, cells = regions == region, text[owners == region]
            grain = cv2.absdiff(ground[..., 0], scene.colors[..., 0])[area]
            usual = np.median(look_up(ground, cells), axis=0)
            is_paper = abs(usual[0] - scene.paper[0]) < 20 and scene.likeness_to_paper(usual) > 0.8
            may_be_desk = is_likely and np.count_nonzero(take_rim(area)) > 100
            is_smooth = np.quantile(grain, 0.35) <= (6 if is_paper and not may_be_desk else 2)
            least = len(grain) / ((400 if is_paper else 150) if may_be_desk else 1500)
            if is_smooth and len(cells) > max(least, _LEAST_TEXT if is_paper else 12):
                lost.append(cells)
    return np.vstack(lost)


def _stands_out(scene: Scene, sides: Array, is_seen: Array, is_photo: bool) -> bool:
    """Whether an outline is a sheet on a desk, and no box, frame or picture on a page."""
    seen = sides[is_seen]
    is_askew = is_photo or _is_askew(seen)
    text = scene.dark_text[scene.likeness_to_paper(look_up(scene.ground, scene.dark_text)) > 0.9]
    held = np.count_nonzero((geometry.distances(sides, text) > -_SLACK).all(axis=1))
    clear = sum(_is_desk_beyond(scene, sides, index) for index in np.flatnonzero(is_seen))
    if is_askew and clear >= 3:
        return True
    if len(text) - held > max(40, held * (4 if is_askew else 0.3)):
        return False
    if clear == len(seen):  # upright strips at the frame are for `find_borders` to judge
        return bool(len(seen) == 4 or geometry.measure_slant(seen).max() > 0.3)
    if len(seen) == 2 or not is_askew:
        return clear >= 3
    return bool(clear >= 2 or held >= max(0.6 * len(text), _LEAST_TEXT))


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
