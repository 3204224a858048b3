"""Choosing the sheet's outline among the candidates, so that nothing printed is left outside."""

import numpy as np

from impro import Array
from impro_pages.sheets import lines as geometry
from impro_pages.sheets.candidates import FRAME_SIDES, Outlines
from impro_pages.sheets.scene import Scene
from impro_pages.sheets.surroundings import (
    LEAST_TEXT,
    MUCH_TEXT,
    SLACK,
    count_desk_sides,
    find_lost_text,
    holds_paper,
    is_askew,
    stands_out,
)

_TRIES = 8
_LEAST_SCORE = 120
_CROOKED = 1  # degrees
_LEAST_AREA = 0.03  # of the picture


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
        is_likely = is_seen.sum() >= 3 and (is_photo or is_askew(sides[is_seen]))
        is_likely |= is_seen.all() and geometry.measure_slant(sides).max() > _CROOKED
        if len(lost := find_lost_text(scene, sides, bool(is_likely))) >= LEAST_TEXT:
            cuts = (geometry.distances(outlines.lines, lost) < 0).mean(axis=0) > 0.3
            is_open &= ~cuts[outlines.sides].any(axis=1)
        elif scene.draw_outline(sides).mean() > _LEAST_AREA:
            is_printed = len(scene.dark_text) > MUCH_TEXT and holds_paper(scene, sides)
            is_sheet = is_printed or _measure_support(outlines, chosen) > 0.72
            is_sheet = is_sheet and stands_out(scene, sides, is_seen, is_photo)
            return (sides, is_seen) if is_sheet else None
    return None


def suspects_sheet(scene: Scene, outlines: Outlines) -> bool:
    """Whether the best candidate may well be a sheet, even if it is not safe to cut."""
    if outlines.scores.max(initial=0) < 2 * _LEAST_SCORE:
        return False
    sides, is_seen = outlines.lines[outlines.sides[0]], outlines.sides[0] >= FRAME_SIDES
    if count_desk_sides(scene, sides, is_seen) >= 2:
        return bool(geometry.measure_slant(sides).max() > _CROOKED)
    is_held = geometry.distances(sides, scene.dark_text).min(axis=1) > 0
    return is_askew(sides) and bool(is_seen.all() and is_held.sum() >= 0.7 * len(is_held))


def _measure_support(outlines: Outlines, chosen: Array) -> float:
    """The share of an outline in the picture that lies on edges."""
    sides = outlines.lines[chosen]
    starts = geometry.find_corners(sides)
    ends = ((np.roll(starts, k, axis=0) * geometry.directions(sides)).sum(axis=1) for k in (0, -1))
    seen, edge = outlines.traces.add_up(chosen, *ends)[:2].sum(axis=1)
    return float(edge / max(seen, 1))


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
            goes_on &= sign * (new - old) > 2 * SLACK
            goes_on &= edge >= 0.6 * seen
            gain += edge - 0.7 * seen
        if (gain := gain * goes_on).max(initial=0) > 4:
            chosen = np.where(chosen == side, others[gain.argmax()], chosen)
    return chosen
