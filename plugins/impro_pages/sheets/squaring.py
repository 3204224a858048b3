"""Cutting a sheet out square-on: by a crop, a turn or a perspective warp."""

import cv2
import numpy as np

from impro import Array, Image, Move, Size, convert, kit
from impro_pages.sheets import lines as geometry
from impro_pages.sheets.camera import Lens, complete_sides, measure_proportions
from impro_pages.sheets.search import Sheet

# The degrees by which a scanned sheet may miss being a rectangle, without a resolution and with.
_SQUARE, _ROUGHLY_SQUARE = 0.35, 2.5
# The blank paper that a plain crop may lose, as a share of the longer side. One or two edges
# may be a lid's shadow, which says nothing of how the sheet lies.
_SLIVER, _SLIVER_BESIDE_FEW_EDGES = 0.005, 0.03
_SAMPLED_SIDE = 1000
_FARTHEST_CORNER = 2.5  # times the longer side


def is_rectangle(sheet: Sheet, image: Image) -> bool:
    """Whether a sheet shows no perspective."""
    seen = geometry.scale_lines(sheet.sides[sheet.is_seen], 1, kit.pixel_aspect(image))
    return geometry.measure_spread(seen) < (
        _ROUGHLY_SQUARE if image.metadata.resolution else _SQUARE
    )


def cut_from_scan(image: Image, picture: Array, sheet: Sheet) -> Image:
    """The sheet at the same scale. It is resampled only if a plain crop would lose something."""
    low, high, sliver = _fit_box(sheet, image.size, np.eye(2))
    widest = _SLIVER if sheet.is_seen.sum() > 2 else _SLIVER_BESIDE_FEW_EDGES
    if sliver < 2 or (
        sliver < widest * max(image.size) and _is_blank_outside(picture, sheet, low, high)
    ):
        return _crop(image, low, high)
    stretch = np.diag([1, kit.pixel_aspect(image)])
    seen = geometry.scale_lines(sheet.sides, *stretch.diagonal())
    angles = np.arctan2(seen[:, 1], seen[:, 0]) - np.arange(1, 5) * np.pi / 2
    angle = np.median(((angles + np.pi) % (2 * np.pi) - np.pi)[sheet.is_seen])
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    turn = np.linalg.inv(stretch) @ turn @ stretch
    low, high, _ = _fit_box(sheet, image.size, turn)
    if len(text := sheet.text @ turn.T):
        low, high = np.minimum(low, text.min(axis=0)), np.maximum(high, text.max(axis=0))
    matrix = np.vstack([np.column_stack([turn, -low]), (0, 0, 1)])
    return _warp(
        image, picture, sheet, matrix, Size(*np.maximum(high - low, 1).astype(int).tolist())
    )


def cut_from_photo(image: Image, picture: Array, sheet: Sheet, lens: Lens) -> Image | None:
    """The sheet in its true proportions, so large that its nearest side is not shrunk.

    None if the sides are those of no rectangle that lies in front of the camera.
    """
    corners = geometry.find_corners(complete_sides(sheet.sides, sheet.is_seen, image.size, lens))
    is_near = np.abs(corners).max() < _FARTHEST_CORNER * max(image.size)
    if not is_near or not cv2.isContourConvex(corners.astype(np.float32)):
        return None
    proportions = measure_proportions(corners, image.size, lens)
    lengths = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1)
    height = max(lengths[1::2].max(), lengths[::2].max() / proportions)
    size = Size(max(round(height * proportions), 1), max(round(height), 1))
    target = np.array([(0, 0), (size.width, 0), size, (0, size.height)], np.float32)
    matrix = cv2.getPerspectiveTransform(corners.astype(np.float32), target)
    return _warp(image, picture, sheet, matrix, size)


def _fit_box(sheet: Sheet, size: Size, turn: Array) -> tuple[Array, Array, float]:
    """After a turn, the box inside the edges and around the rest, and the widest sliver lost."""
    visible = geometry.clip_to_frame(sheet.sides[sheet.is_seen], size)
    turned = visible @ turn.T
    low, high, sliver = turned.min(axis=0), turned.max(axis=0), 0.0
    for index in np.flatnonzero(sheet.is_seen):
        axis = 1 - index % 2
        ends = turned[np.abs(geometry.distances(sheet.sides[index], visible)) < 1e-3, axis]
        if not len(ends):
            continue
        sliver = max(sliver, np.ptp(ends))
        if index in (0, 3):
            low[axis] = ends.max()
        else:
            high[axis] = ends.min()
    return low, high, sliver


def _is_blank_outside(picture: Array, sheet: Sheet, low: Array, high: Array) -> bool:
    """Whether the part of the sheet that lies outside a box is bare paper."""
    step = max(picture.shape) // _SAMPLED_SIDE + 1
    levels = np.atleast_3d(picture)[::step, ::step, 0]
    is_lost = np.ones(levels.shape, bool)
    (left, top), (right, bottom) = (low / step).astype(int), (high / step).astype(int)
    is_lost[top : bottom + 1, left : right + 1] = False
    places = np.argwhere(is_lost)[:, ::-1] * step
    lost = levels[is_lost][geometry.distances(sheet.sides, places).min(axis=1) > 2 * step]
    return not len(lost) or int(np.sum(lost < 0.7 * np.median(lost))) < 10


def _crop(image: Image, low: Array, high: Array) -> Image:
    left, top = np.ceil(low - 0.25).clip(0, np.subtract(image.size, 1)).astype(int).tolist()
    right, bottom = np.floor(high + 0.25).clip((left + 1, top + 1), image.size).astype(int).tolist()

    def make_rows(source: Image, first: int, last: int) -> Array:
        return source.rows(top + first, top + last)[:, left:right]

    size = Size(right - left, bottom - top)
    return kit.rearrange(image, size, make_rows, Move(x0=left, y0=top), block=0)


def _warp(image: Image, picture: Array, sheet: Sheet, matrix: Array, size: Size) -> Image:
    """Warp by a map that counts from corners. What lay out of the frame gets the paper's colour."""
    to_centers = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    matrix = to_centers @ matrix @ np.linalg.inv(to_centers)
    image = convert.apply_palette(image)
    return kit.warp_page(image, matrix, size, _find_paper_color(image, picture, sheet))


def _find_paper_color(image: Image, picture: Array, sheet: Sheet) -> kit.Color:
    step = max(picture.shape) // 100 + 1
    places = np.mgrid[: image.width : step, : image.height : step].reshape(2, -1).T
    depths = geometry.distances(sheet.sides, places).min(axis=1)
    x, y = places[depths >= min(depths.max(), 0)].T
    shown = np.atleast_3d(picture)[y, x]
    is_light = shown.sum(axis=1) >= np.median(shown.sum(axis=1))
    if image.layout in ("rgb", "rgba") and image.maxval and shown.shape[1] == 3:
        return kit.Color("paper", (*(np.median(shown[is_light], axis=0) / 255).tolist(), 1.0))
    level = np.median(np.nan_to_num(image.color[y, x][is_light]))
    return kit.Color("paper", kit.Level(float(level)))
