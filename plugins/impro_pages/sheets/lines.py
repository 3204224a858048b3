"""Straight lines, and the samples beside them.

A place is counted from the picture's top left corner. A line is ``(a, b, c)``, such that
``a * x + b * y + c`` is the distance from it, which is positive on the side of the sheet. The four
sides of a sheet run clockwise, and corner ``i`` is where side ``i`` starts.
"""

import cv2
import numpy as np

from impro import Array, Size


def frame_sides(picture: Array) -> Array:
    """The top, right, bottom and left of a picture."""
    height, width = picture.shape[:2]
    return np.array([[0, 1, 0], [-1, 0, width], [0, -1, height], [1, 0, 0]], float)


def directions(lines: Array) -> Array:
    """The unit vectors along lines, with the sheet on their right."""
    return np.stack([lines[..., 1], -lines[..., 0]], axis=-1)


def distances(lines: Array, places: Array) -> Array:
    """How far each place lies inside each line, as places x lines."""
    return np.asarray(places @ lines[..., :2].T + lines[..., 2])


def intersect(first: Array, second: Array) -> Array:
    """Where lines cross. Parallel ones do so far away."""
    crossing = np.cross(first, second)
    return np.asarray(crossing[..., :2] / np.where(crossing[..., 2:], crossing[..., 2:], 1e-9))


def find_corners(sides: Array) -> Array:
    """The four corners of four sides."""
    return intersect(np.roll(sides, 1, axis=0), sides)


def fit_line(places: Array, inwards: Array, loss: int = cv2.DIST_L1) -> Array:
    """The line through most of some places, with the sheet in the direction ``inwards``."""
    dx, dy, x, y = cv2.fitLine(places.astype(np.float32), loss, 0, 0.01, 0.001).ravel()
    line = np.array([-dy, dx, dy * x - dx * y], float)
    return line if line[:2] @ inwards > 0 else -line


def rescale_lines(lines: Array, old: Array, new: Array) -> Array:
    """The lines of one picture in a copy of another size."""
    return scale_lines(lines, new.shape[1] / old.shape[1], new.shape[0] / old.shape[0])


def scale_lines(lines: Array, x: float, y: float) -> Array:
    """Lines after the picture is stretched by two factors."""
    scaled = lines / (x, y, 1)
    return np.asarray(scaled / np.linalg.norm(scaled[..., :2], axis=-1, keepdims=True))


def sample_beside(picture: Array, line: Array, along: Array, across: Array) -> Array:
    """The samples at some distances along a line and inside it: across x along x channels."""
    places = places_beside(line, along, across[:, None]).astype(np.float32) - 0.5
    samples = cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.atleast_3d(samples).astype(np.float32)


def places_beside(line: Array, along: Array, across: Array) -> Array:
    """The places at some distances along a line and inside it."""
    return np.asarray(
        along[..., None] * directions(line) + (across[..., None] - line[2]) * line[:2]
    )


def shrink(picture: Array, longest: int) -> Array:
    """A picture with no side longer than this."""
    while max(picture.shape) >= 2 * longest and min(picture.shape[:2]) > 1:  # halving is quickest
        height, width = picture.shape[0] // 2, picture.shape[1] // 2
        picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_LINEAR)
    scale = min(longest / max(picture.shape), 1)
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


def measure_slant(lines: Array) -> Array:
    """By how many degrees each line differs from level or upright."""
    return np.asarray(np.degrees(np.arcsin(np.abs(lines[..., :2]).min(axis=-1))))


def measure_spread(lines: Array) -> float:
    """By how many degrees some lines miss being the sides of one rectangle."""
    angles = np.degrees(np.arctan2(lines[:, 1], lines[:, 0]))
    return float(np.ptp((angles - angles[0] + 45) % 90))


def walk_side(picture: Array, sides: Array, index: int, count: int) -> Array:
    """Distances along a side, from corner to corner, as far as it lies in a picture."""
    ends = find_corners(sides)[[index, (index + 1) % 4]] @ directions(sides[index])
    along = np.linspace(ends[0], ends[1], count + 2)[1:-1]
    return np.asarray(along[is_within(picture, places_beside(sides[index], along, np.array(0.5)))])


def clip_to_frame(sides: Array, size: Size) -> Array:
    """The corners of the part of a picture that lies inside some sides."""
    bounds = np.vstack([sides, frame_sides(np.empty((size.height, size.width, 0)))])
    corners = intersect(*(bounds[each] for each in np.triu_indices(len(bounds), 1)))
    return np.asarray(corners[distances(bounds, corners).min(axis=1) > -1e-3])


def is_within(picture: Array, places: Array) -> Array:
    """Whether each place lies in a picture."""
    return np.asarray(((places > 0) & (places < picture.shape[1::-1])).all(axis=-1))
