"""Framing: where in a picture a window goes, by a named place or by what there is to see."""

from typing import Literal, TypeAlias

import numpy as np

from impro import Array, Frames, Image, ImproError, Size
from impro_ops.arguments import Anchor, Place
from impro_ops.geometry.saliency import choose_thumbnail_size, map_saliency

Framing: TypeAlias = Literal[Place, "detail"]

_MOST_FRAMES = 16  # that are judged of a sequence
_POSITIONS = np.linspace(0, 1, 129)  # an odd number, so that the centre is among them
_EDGE_DISCOUNT = 0.2  # of what lies at the window's edge, so that a subject comes to its middle
_CENTER_PULL = 0.5  # so that of equal windows, the one nearest the centre wins
_STRAY_SHARE = 0.005  # of the weight on either side, which is not taken for the subject
_HEAD_SHARE = 0.03  # of the weight, which lies above the subject's top
_HEADROOM = 0.09  # left above that top, in heights of the picture
_HEAD_REACH = 0.25  # how far above the window the top is sought, and the most headroom, in windows


def is_in_sequence(image: Image) -> bool:
    """Whether it is a frame of a film, an animation or a stack, and not a picture of its own."""
    return image.metadata.duration is not None or not image.fields.keys().isdisjoint("zt")


def get_frame_reach(at: object) -> int | None:
    """Only `detail` looks at the other frames."""
    return None if at == "detail" else 0


def find_anchor(
    image: Image,
    shares: tuple[float, float],
    at: Framing | None,
    sequence: Frames | bool,
    stand_in: Image | None = None,
) -> Anchor:
    """Place a window that has these shares of the picture's width and height.

    A ``stand_in`` is a smaller copy of the picture, which is quicker to judge.
    """
    if at != "detail":
        return Anchor.of(at or "center")
    if min(shares) >= 1:
        return Anchor.of("center")
    if isinstance(sequence, Frames) and is_in_sequence(image):
        if not sequence:
            raise ImproError("for a sequence of frames, --at detail cannot come from a field")
        return sequence.once(_find_common_anchor, image.size, shares)
    size = choose_thumbnail_size(image.size)
    is_enough = stand_in is not None and size.width <= stand_in.width < image.width
    judged = stand_in if stand_in is not None and is_enough else image
    return _place_window(map_saliency(judged.hold(), size), *shares)


def _find_common_anchor(frames: Frames, size: Size, shares: tuple[float, float]) -> Anchor:
    alike = [frame for frame in frames if frame.size == size]
    chosen = np.linspace(0, len(alike) - 1, min(len(alike), _MOST_FRAMES)).round().astype(int)
    maps = [map_saliency(alike[index], choose_thumbnail_size(size)) for index in chosen]
    return _place_window(np.sum(maps, axis=0), *shares)


def _place_window(weights: Array, width: float, height: float) -> Anchor:
    """Place a window, whose sides are given in shares of the map's, over the most weight."""
    if not weights.any():
        return Anchor.of("center")
    rows, columns = _list_windows(len(weights), height), _list_windows(weights.shape[1], width)
    # Not by `@`, whose threads take longer to start than such small products take.
    in_rows = np.einsum("yx,cx->cy", weights, columns)
    kept = np.einsum("ry,cy->rc", rows, in_rows)
    off_center = (_POSITIONS - 0.5) ** 2
    pull = off_center * (1 - width) ** 2 + off_center[:, None] * (1 - height) ** 2
    row, column = np.unravel_index(np.argmax(kept * (1 - _CENTER_PULL * pull)), kept.shape)
    across = _center_subject(weights.sum(axis=0), width)
    down = _center_subject(weights.sum(axis=1), height)
    if down is None:
        down = _make_headroom(in_rows[column], height, _POSITIONS[row])
    return Anchor(float(_POSITIONS[column] if across is None else across), float(down))


def _list_windows(count: int, side: float) -> Array:
    """Positions x points: how much each point along an axis counts, for each place of a window."""
    middles = _POSITIONS[:, None] * (1 - side) + side / 2
    distances = np.abs((np.arange(count) + 0.5) / count - middles)
    half = max(side / 2, 1 / count)
    covered = np.clip((half - distances) * count + 0.5, 0, 1)
    return np.asarray(covered * (1 - _EDGE_DISCOUNT * (distances / half) ** 2))


def _find_quantile(profile: Array, share: float) -> float:
    """How far along a profile, from 0 to 1, this share of its weight is reached."""
    sums = np.concatenate([[0], np.cumsum(profile)])
    return float(np.interp(share * sums[-1], sums, np.linspace(0, 1, len(sums))))


def _to_position(start: float, side: float) -> float:
    return min(max(start / (1 - side), 0), 1) if side < 1 else 0.5


def _center_subject(profile: Array, side: float) -> float | None:
    """The position that has the whole subject in its middle, or None if that does not fit."""
    start, end = (_find_quantile(profile, share) for share in (_STRAY_SHARE, 1 - _STRAY_SHARE))
    return _to_position((start + end - side) / 2, side) if end - start <= side else None


def _make_headroom(profile: Array, side: float, position: float) -> float:
    """Raise a window to above its subject's top. A head weighs little, but matters most."""
    top = position * (1 - side)
    places = (np.arange(len(profile)) + 0.5) / len(profile)
    near = profile * ((places > top - _HEAD_REACH * side) & (places < top + side))
    if not near.any():
        return position
    room = min(_HEADROOM, _HEAD_REACH * side)
    return _to_position(min(top, _find_quantile(near, _HEAD_SHARE) - room), side)
