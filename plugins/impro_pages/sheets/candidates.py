"""The straight edges of a scene, and the four-sided outlines that they make."""

from typing import NamedTuple

import cv2
import numpy as np

from impro import Array
from impro_pages.sheets import lines as geometry
from impro_pages.sheets.scene import Scene

FRAME_SIDES = 4  # the first lines are the picture's own sides
_MOST_EDGES = 32
_STEP = 2  # pixels between the samples along a line
_ACROSS = np.arange(-8.0, 9.0)
_WEIGHTS = np.array([1, 1.5, 1.5], np.float32)  # paper often differs from a pale desk by tint alone
_OVERSHOOT = (4, 28)  # the pixels past a corner in which an edge should have ended
_SHORTEST_SIDE = 40


class Traces:
    """What lies along each of some lines."""

    def __init__(self, scene: Scene, lines: Array) -> None:
        reach = np.hypot(*scene.ground.shape[:2])
        self._along = np.arange(-reach, reach, _STEP)
        traces = np.stack([_trace_line(scene, line, self._along) for line in lines], axis=1)
        self._sums = np.pad(traces.cumsum(axis=2) * _STEP, ((0, 0), (0, 0), (1, 0)))

    def add_up(self, line: Array, start: Array, end: Array) -> Array:
        """The lengths of stretches that are seen, on an edge, beside paper, and both of those."""
        first, last = (
            ((at - self._along[0]) / _STEP).clip(0, len(self._along)).astype(int)
            for at in (start, end)
        )
        return np.asarray(self._sums[:, line, last] - self._sums[:, line, first])


class Outlines(NamedTuple):
    """Candidates for the sheet, best first: ``lines[sides[i]]`` are the four sides of one."""

    lines: Array
    sides: Array
    scores: Array
    traces: Traces


def list_outlines(scene: Scene) -> Outlines:
    """Every outline whose sides mostly follow edges, or else the picture's frame."""
    edges = _find_edges(scene.ground)
    lines = np.vstack([geometry.frame_sides(scene.ground), edges, -edges])
    forwards = geometry.directions(lines)
    corners = geometry.intersect(lines[:, None], lines[None])
    size = np.array(scene.ground.shape[1::-1])
    is_near = (np.abs(corners - size / 2) < size / 2 + 0.25 * size.max()).all(axis=2)
    may_follow = (lines[:, :2] @ forwards.T).T < -0.72  # a turn to the right, of 46 to 134 degrees
    may_follow &= is_near
    before, side, after = np.nonzero(may_follow[:, :, None] & may_follow[None])
    start = (corners[before, side] * forwards[side]).sum(axis=1)
    end = (corners[side, after] * forwards[side]).sum(axis=1)
    table = np.full((len(lines),) * 3, -np.inf, np.float32)
    traces = Traces(scene, lines)
    table[before, side, after] = _score_sides(traces, side, start, end)
    a, b, c = np.nonzero(np.isfinite(table))
    a, b, c = (each[(a < b) & (a < c)] for each in (a, b, c))  # each outline once
    scores = table[a, b, c][:, None] + table[b, c] + table[c, :, a] + table[:, a, b].T
    first, d = np.nonzero((scores > -100) & (np.arange(len(lines)) > a[:, None]))
    order = np.argsort(-scores[first, d])
    sides = np.stack([a[first], b[first], c[first], d], axis=1)
    return Outlines(lines, sides[order], scores[first, d][order], traces)


def _find_edges(ground: Array) -> Array:
    """The lines along which most straight pieces of edge lie."""
    detector = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE, 0.6, 0.6, 0.5)
    light, _, yellow = cv2.split(ground)
    found = [detector.detect(plane)[0] for plane in (light, cv2.blur(yellow, (3, 3)))]
    ends = np.vstack([np.empty((0, 4)), *(f.reshape(-1, 4) for f in found if f is not None)])
    ends = ends.reshape(-1, 2, 2) + 0.5
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    order = np.argsort(-lengths)[: min(np.count_nonzero(lengths > 12), 400)]
    ends, lengths = ends[order], lengths[order]
    lines = np.cross(*np.insert(ends, 2, 1, axis=2).transpose(1, 0, 2)) / lengths[:, None]
    edges: list[Array] = []
    is_free, totals = np.ones(len(ends), bool), []
    for index, line in enumerate(lines):
        if not is_free[index] or len(edges) == 3 * _MOST_EDGES:
            continue
        is_parallel = np.abs(lines[:, :2] @ line[:2]) > 0.99
        for reach in (4, 2.5):
            joins = is_parallel & (np.abs(geometry.distances(line, ends)).max(axis=1) < reach)
            joins[index] = True
            places = np.linspace(ends[joins, 0], ends[joins, 1], 4).transpose(1, 0, 2)
            places = places.repeat((lengths[joins] // 12).astype(int), axis=0).reshape(-1, 2)
            line = geometry.fit_line(places, line[:2], cv2.DIST_L2)
        edges.append(line)
        totals.append(lengths[joins & is_free].sum())
        is_free &= ~joins
    return np.reshape(edges, (-1, 3))[np.argsort(totals)[::-1][:_MOST_EDGES]]


def _score_sides(traces: Traces, side: Array, start: Array, end: Array) -> Array:
    """How well stretches of lines would do as a sheet's side: about their length, at best."""
    seen, edge, paper, paper_edge = traces.add_up(side, start, end)
    near, far = _OVERSHOOT
    overshoot = traces.add_up(side, start - far, start - near)[1]
    overshoot += traces.add_up(side, end + near, end + far)[1]
    scores = 0.3 * edge + 0.7 * paper_edge - 0.7 * (seen - edge) - 1.5 * overshoot
    is_frame = side < FRAME_SIDES
    scores = np.where(is_frame, 0.5 * (paper - seen), scores)
    is_possible = is_frame | ((edge > 0.45 * seen) & (seen > np.maximum(0.4 * (end - start), 30)))
    return np.where(is_possible & (end - start > _SHORTEST_SIDE), scores, -np.inf)


def _trace_line(scene: Scene, line: Array, along: Array) -> Array:
    """From 0 to 1 along a line: it is in the picture; on an edge; has paper inside; has both."""
    is_seen = geometry.is_within(scene.ground, geometry.places_beside(line, along, np.array(0.5)))
    trace = np.zeros((4, len(along)), np.float32)
    if not is_seen.any():
        return trace
    ground, colors = (
        cv2.blur(geometry.sample_beside(picture, line, along[is_seen], _ACROSS), (5, 1))
        for picture in (scene.ground, scene.colors)
    )
    steps = np.sqrt(np.square(ground[2:] - ground[:-2]) @ _WEIGHTS**2)
    step, inside = steps[5:10].max(axis=0), steps[12:].max(axis=0)
    edge = np.clip((step - 1.5 * inside - 1) / (3 + inside), 0, 1)
    # On a desk as pale as the paper, only a thin shadow shows the edge.
    shadow = (ground[5:11, :, 0] - colors[5:11, :, 0]).max(axis=0)
    marks = (ground[12:, :, 0] - colors[12:, :, 0]).max(axis=0)
    is_no_ink = shadow < 0.3 * ground[13, :, 0]
    edge = np.maximum(edge, 0.7 * is_no_ink * np.clip((shadow - 2 * marks - 1) / 4, 0, 1))
    is_lighter = 0.7 + 0.3 * np.clip((ground[12, :, 0] - ground[4, :, 0]) / 20, -1, 1)
    paper = scene.likeness_to_paper(ground[13])
    trace[:, is_seen] = np.ones_like(edge), edge, paper, edge * paper * is_lighter
    return trace
