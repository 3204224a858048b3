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
    has_paper_beyond_bar,
    holds_paper,
    is_askew,
    runs_through_print,
    stands_out,
)

_TRIES = 8
_LEAST_SCORE = 120
_LEAST_SUPPORT = 0.72  # the share of an outline that lies on edges
_CROOKED = 1  # degrees
_LEAST_AREA = 0.03  # of the picture


def choose_outline(scene: Scene, outlines: Outlines, is_photo: bool) -> tuple[Array, Array] | None:
    """The sheet's sides from the top, and whether each is seen, or else is the picture's."""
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
        elif _is_sheet(scene, outlines, chosen, is_photo):
            if any(runs_through_print(scene, sides, k) for k in np.flatnonzero(is_seen).tolist()):
                break
            top = int((sides[:, 1] - np.roll(sides[:, 1], 2)).argmax())
            return np.roll(sides, -top, axis=0), np.roll(is_seen, -top)
        else:  # it may be a picture or a box on the sheet
            depths = geometry.distances(outlines.lines, geometry.find_corners(sides)).min(axis=0)
            is_open &= (depths[outlines.sides] > SLACK).all(axis=1)
    return None


def find_printed_frame(scene: Scene, outlines: Outlines) -> Array | None:
    """The best candidate's sides, if it is a frame printed on a page that fills the picture."""
    if outlines.scores.max(initial=0) < _LEAST_SCORE:
        return None
    sides, is_seen = _take_best(outlines)
    bars = sum(has_paper_beyond_bar(scene, sides, int(k)) for k in np.flatnonzero(is_seen))
    return sides if bars >= 2 and scene.draw_outline(sides).mean() > 0.6 else None


def find_suspect(scene: Scene, outlines: Outlines) -> Array | None:
    """The best candidate's sides if it may well be a sheet, even if it is not safe to cut."""
    if (
        outlines.scores.max(initial=0) < 2 * _LEAST_SCORE
        or find_printed_frame(scene, outlines) is not None
    ):
        return None
    sides, is_seen = _take_best(outlines)
    if count_desk_sides(scene, sides, is_seen) >= 2:
        return sides if geometry.measure_slant(sides).max() > _CROOKED else None
    is_held = geometry.distances(sides, scene.dark_text).min(axis=1) > 0
    holds_text = is_held.sum() >= 0.7 * len(is_held)
    return sides if is_seen.sum() >= 3 and is_askew(sides[is_seen]) and holds_text else None


def _take_best(outlines: Outlines) -> tuple[Array, Array]:
    return outlines.lines[outlines.sides[0]], outlines.sides[0] >= FRAME_SIDES


def _is_sheet(scene: Scene, outlines: Outlines, chosen: Array, is_photo: bool) -> bool:
    """Whether an outline is well drawn by edges, or else plainly a printed page on a desk."""
    sides, is_seen = outlines.lines[chosen], chosen >= FRAME_SIDES
    if scene.draw_outline(sides).mean() < _LEAST_AREA:
        return False
    seen, edge = _measure_sides(outlines, chosen)
    is_plain = edge.sum() > _LEAST_SUPPORT * seen.sum() or (
        (len(scene.dark_text) > MUCH_TEXT or edge[is_seen].sum() > 0.8 * seen[is_seen].sum())
        and holds_paper(scene, sides)
        and count_desk_sides(scene, sides, is_seen) >= 2
    )
    return is_plain and stands_out(scene, sides, is_seen, is_photo)


def _measure_sides(outlines: Outlines, chosen: Array) -> Array:
    """The length of each side that lies in the picture, and the length that lies on an edge."""
    sides = outlines.lines[chosen]
    starts = geometry.find_corners(sides)
    ends = ((np.roll(starts, k, axis=0) * geometry.directions(sides)).sum(axis=1) for k in (0, -1))
    return outlines.traces.add_up(chosen, *ends)[:2]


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
