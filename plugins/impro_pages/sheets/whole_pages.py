"""Telling that a picture is all page, and that a part of one is a page."""

import cv2
import numpy as np

from impro import Array
from impro_pages.sheets import lines as geometry
from impro_pages.sheets.candidates import Outlines
from impro_pages.sheets.lettering import A_FEW_LINES, A_FEW_WORDS, find_lettering
from impro_pages.sheets.outline import find_suspect
from impro_pages.sheets.scene import Scene, find_even, look_up, take_rim
from impro_pages.sheets.surroundings import SLACK

_SOME_TEXT, _MUCH_TEXT, _DENSE_TEXT = 20, 100, 300  # cells


def has_white_margins(scene: Scene) -> bool:
    """Whether the picture is pure white all round, as no desk is."""
    return bool(np.mean(take_rim(scene.ground)[:, 0] >= 250) > 0.97)


def is_slide(scene: Scene) -> bool:
    """Whether one exact colour runs all round, and bears letters beside the largest thing on it."""
    rim = take_rim(scene.colors)[:, 0]
    level = np.median(rim)
    if np.mean(abs(rim - level) <= 1) < 0.97:
        return False
    is_marked = cv2.absdiff(scene.colors[..., 0], (level,) * 4) > 60
    stats = cv2.connectedComponentsWithStats(is_marked.astype(np.uint8))[2][1:]
    if not len(stats):
        return False
    starts, sizes, areas = stats[:, :2], stats[:, 2:4], stats[:, 4]
    largest = sizes.prod(axis=1).argmax()
    is_apart = ((starts + sizes <= starts[largest]) | (starts >= (starts + sizes)[largest])).any(1)
    is_letter = is_apart & (areas >= 8) & (sizes.max(axis=1) < 100)
    return bool(is_letter.sum() >= 3 and areas[is_letter].sum() > 60)


def lies_between_borders(scene: Scene, is_border: Array) -> bool:
    """Whether paper reaches the frame at those of the top, right, bottom and left without one."""
    rims = scene.ground[0], scene.ground[:, -1], scene.ground[-1], scene.ground[:, 0]
    shares = np.array([scene.likeness_to_paper(rim).mean() for rim in rims])[~is_border]
    return scene.has_paper and bool(shares.sum() >= 0.3 * len(shares))


def looks_like_page(scene: Scene, sides: Array) -> bool:
    """Whether four sides hold text, or blank paper, or a picture with margins."""
    if np.count_nonzero(geometry.distances(sides, scene.dark_text).min(axis=1) > 0) > _MUCH_TEXT:
        return True
    outer, inner = (scene.draw_outline(sides - (0, 0, depth)) > 0 for depth in (SLACK, 3 * SLACK))
    if not (margins := outer & ~inner).any() or geometry.measure_spread(sides) > 25:
        return False
    is_blank = _find_paper(scene)[outer].mean() > 0.8
    return bool(
        is_blank or (find_even(scene.ground) & (scene.ground[..., 0] > 110))[margins].mean() > 0.8
    )


def is_all_page(scene: Scene, outlines: Outlines | None) -> bool:
    """Whether a picture from which nothing is cut is a page, with no desk beside it."""
    if outlines and _shows_desk_edge(scene, outlines):
        return False
    is_page = _is_plainly_page(scene)
    suspect = find_suspect(scene, outlines) if outlines else None
    if is_page and suspect is None:
        return True
    scale = len(scene.ground) / len(scene.gray)
    words = find_lettering(scene.gray, np.ones(scene.gray.shape, bool), scale)
    lengths = words.lengths
    if suspect is not None:  # with lettering beyond it, it is a box or the field under a banner
        is_beyond = geometry.distances(suspect, words.centers).min(axis=1) < -SLACK
        if scene.draw_outline(suspect).mean() < 0.35 or lengths[is_beyond].sum() < A_FEW_WORDS:
            return False
    is_bare = scene.has_paper and _find_paper(scene).mean() > 0.85
    is_full = lengths.sum() > A_FEW_LINES and _reaches_frame(scene)
    return bool(is_page or is_full or (is_bare and lengths.sum() > A_FEW_WORDS))


def _is_plainly_page(scene: Scene) -> bool:
    """Whether paper fills the picture, and is blank or has text spread over it."""
    cells = len(scene.dark_text)
    if np.mean(take_rim(scene.ground)[:, 0] >= 245) > (0.4 if cells > _MUCH_TEXT else 0.9):
        return True
    if scene.paper[0] < (80 if cells > _DENSE_TEXT else 150) or not _reaches_frame(scene):
        return False
    paper = _find_paper(scene).mean()
    if cells < _SOME_TEXT:
        return bool(paper > 0.95 and scene.ground[..., 0].std() < 20)
    if cells > _MUCH_TEXT and take_rim(_find_paper(scene)).mean() > 0.95:
        return True
    extent = np.ptp(scene.dark_text, axis=0) / scene.ground.shape[1::-1]
    bare = 0.25 if cells > _DENSE_TEXT else 0.5  # the least share without ink
    grain = np.quantile(cv2.absdiff(scene.ground, scene.colors)[::2, ::2, 0], bare)
    least_paper = 0.58 if cells > 2 * _DENSE_TEXT else 0.85
    return bool(extent.max() > 0.5 and paper > least_paper and grain < 9)


def _find_paper(scene: Scene) -> Array:
    """From 0 to 1, how far each pixel is even and of the paper's colour."""
    return np.asarray(find_even(scene.ground) * scene.likeness_to_paper(scene.ground))


def _reaches_frame(scene: Scene) -> bool:
    """Whether the picture's rim has the paper's colour, or one on which much text stands."""
    rim = take_rim(scene.ground)
    grounds = look_up(scene.ground, scene.dark_text)[:, 0]
    printed = np.count_nonzero(abs(grounds - np.median(rim[:, 0])) < 5)
    return bool(
        scene.likeness_to_paper(rim).mean() >= 0.5 or printed > 0.2 * max(len(grounds), _SOME_TEXT)
    )


def _shows_desk_edge(scene: Scene, outlines: Outlines) -> bool:
    """Whether one edge crosses the whole picture, with something unprinted beyond it."""
    lines, traces = outlines.lines, outlines.traces
    seen, edge, _, _ = traces.add_up(np.arange(len(lines)), np.array([-1e6]), np.array([1e6]))
    is_long = (seen > 0.9 * min(scene.ground.shape[:2])) & (edge > 0.85 * seen)
    text = np.vstack([scene.dark_text, scene.light_text])
    places = np.argwhere(np.ones_like(scene.ground[::4, ::4, 0]))[:, ::-1] * 4
    colors, is_even = look_up(scene.ground, places), look_up(find_even(scene.ground), places)
    for line in lines[is_long]:
        depths = geometry.distances(line, places)
        is_beyond = depths < -SLACK
        lost = np.count_nonzero(geometry.distances(line, text) < -SLACK)
        if not 0.04 < is_beyond.mean() < 0.6 or lost > min(0.03 * len(text), _SOME_TEXT):
            continue
        inner, outer = (np.median(colors[abs(depths - at) < 4], axis=0) for at in (7, -7))
        # Beyond a fold or a bar, the paper's colour comes back.
        far = np.median(colors[is_beyond], axis=0)
        differs = min(np.linalg.norm(inner - each) for each in (outer, far)) > 6
        is_margin = far[0] > inner[0] and (far[0] >= 250 or is_beyond.mean() < 0.12)
        is_picture = is_even[is_beyond].mean() < 0.92 and geometry.measure_slant(line) < 0.5
        if differs and not is_margin and not is_picture:
            return True
    return False
