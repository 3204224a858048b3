"""What a pinhole camera says of a rectangle: its proportions, and the sides that are not seen."""

from typing import NamedTuple

import numpy as np

from impro import Array, Image, Size
from impro_pages.sheets import lines as geometry

_FILM_DIAGONAL = 43.27  # millimetres
_PHONE_LENS = 28  # millimetres, as on that film
_SQUARENESS = 0.008  # radians by which a measured corner may miss a right angle
_USUAL_TILT = 0.3  # radians


class Lens(NamedTuple):
    """A focal length as a share of the picture's diagonal, and the spread of its logarithm."""

    length: float = _PHONE_LENS / _FILM_DIAGONAL
    doubt: float = 0.3


def read_lens(image: Image) -> Lens | None:
    """The lens that took a picture, or None if its EXIF data does not show it to be a photo."""
    from PIL.ExifTags import IFD, Base

    from impro.tags import exif

    tags = exif.parse(image.metadata.exif).get(IFD.Exif, {})
    stated = exif.get_value(tags, Base.FocalLengthIn35mmFilm)
    stated = stated[0] if isinstance(stated, tuple) and stated else stated
    if isinstance(stated, int) and stated > 0:
        return Lens(stated / _FILM_DIAGONAL, 0.04)
    return Lens() if Base.FocalLength in tags or Base.ExposureTime in tags else None


def measure_proportions(corners: Array, size: Size, lens: Lens) -> float:
    """The width over the height of the rectangle whose picture has these corners.

    The right angle gives the focal length, but not for a sheet that has two parallel sides in
    the picture. So this weighs the angle against what is known of the lens.
    """
    rays = np.insert((corners - np.divide(size, 2)) / np.hypot(*size), 2, 1, axis=1)
    depths = np.linalg.solve(np.stack([rays[1], -rays[2], rays[3]], axis=1), rays[0])
    doubts = np.linspace(-4, 4, 161)
    scales = np.ones((len(doubts), 3))
    scales[:, 2] = lens.length * np.exp(doubts * lens.doubt)
    across, down = ((depths[k] * rays[k + 1] - rays[0]) * scales for k in (0, 2))
    widths, heights = np.linalg.norm(across, axis=1), np.linalg.norm(down, axis=1)
    cosines = (across * down).sum(axis=1) / (widths * heights)
    best = np.argmin(np.square(cosines / _SQUARENESS) + np.square(doubts))
    return float(widths[best] / heights[best])


def complete_sides(sides: Array, is_seen: Array, size: Size, lens: Lens) -> Array:
    """Replace the sides that are not seen by those of the least rectangle around all that is."""
    focal = np.hypot(*size) * lens.length
    camera = np.array([[focal, 0, size.width / 2], [0, focal, size.height / 2], [0, 0, 1]])
    planes = sides @ camera  # through the lens and each side
    first = int(np.argmax(is_seen.astype(int) + (is_seen & np.roll(is_seen, 2))))
    partner = planes[first - 2] if is_seen[first - 2] else (0, 0, 1)
    axis = np.cross(planes[first], partner)
    crossing = [planes[k] for k in (first - 1, first - 3) if is_seen[k]]
    # The other axis lies along a crossing side, at about a right angle to the first. Where that
    # leaves it ill determined, it is taken to be roughly level with the picture.
    demands = np.array([axis, (0, 0, 1), *crossing[:1]])
    slacks = np.array([_SQUARENESS * 3, _USUAL_TILT, 1e-6])[: len(demands)]
    other_axis = np.linalg.svd(demands / (np.linalg.norm(demands, axis=1) * slacks)[:, None])[2][-1]
    visible = geometry.clip_to_frame(sides[is_seen], size)
    completed = sides.copy()
    for index in np.flatnonzero(~is_seen):
        vanishing = camera @ (other_axis if (index - first) % 2 else axis)
        through = np.cross(np.insert(visible, 2, 1, axis=1), vanishing)
        through /= np.linalg.norm(through[:, :2], axis=1, keepdims=True)
        through *= np.sign(through[:, :2] @ sides[index, :2])[:, None]
        completed[index] = through[geometry.distances(through, visible).min(axis=0).argmax()]
    return completed
