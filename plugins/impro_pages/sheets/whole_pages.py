"""Telling that a picture is all page."""

import cv2
import numpy as np

from impro import Array
from impro_pages.sheets.scene import Scene, find_even, look_up, take_rim

_SOME_TEXT, _DENSE_TEXT = 20, 300  # cells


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


def reaches_frame(scene: Scene) -> bool:
    """Whether paper fills the picture, and is blank or has text spread over it."""
    rim = take_rim(scene.ground)
    if np.mean(rim[:, 0] >= 245) > 0.4:
        return True
    has_text = len(scene.dark_text) >= _SOME_TEXT
    grounds = look_up(scene.ground, scene.dark_text)[:, 0]
    is_printed_on = has_text and np.mean(abs(grounds - np.median(rim[:, 0])) < 5) > 0.2
    if scene.likeness_to_paper(rim).mean() < 0.5 and not is_printed_on:
        return False
    if not has_text:
        return bool(scene.paper[0] > 180 and scene.ground[..., 0].std() < 10)
    extent = np.ptp(scene.dark_text, axis=0) / scene.ground.shape[1::-1]
    bare = 0.25 if len(scene.dark_text) > _DENSE_TEXT else 0.5  # the least share without ink
    grain = np.quantile(cv2.absdiff(scene.ground, scene.colors)[::2, ::2, 0], bare)
    return bool(extent.max() > 0.5 and find_even(scene.ground).mean() > 0.5 and grain < 9)
