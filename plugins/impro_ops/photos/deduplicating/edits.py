"""Whether one picture is a slightly cropped, marked or retouched version of another.

A perceptual hash proposes pairs. One picture is then laid on the other, and most of the places that
have detail must show the same detail. Two portraits that only share a pose fail that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from impro import Array
from impro_ops.photos.deduplicating.copies import are_other_shots, is_exact
from impro_ops.photos.deduplicating.fingerprints import Fingerprint, shrink

SIDE = 96
_HASH_SIDE, _HASH_WAVES = 32, 9
_FINENESS = np.hypot(*np.indices((_HASH_WAVES, _HASH_WAVES), np.float32)).ravel()[1:]
_FAINT_SLOPE = 0.3  # levels a pixel
_STAGES = ((24, 6), (48, 4), (SIDE, 3))  # a side, and the rounds of alignment at it
_BLOCK = 8
_FAINT = 1.0  # levels: a block with less detail tells nothing
_SAME_DETAIL, _OTHER_DETAIL = 0.8, 0.3  # correlations; under a translucent mark it lies between
_UNTOUCHED, _SOFTER = 0.975, 1.4
_LEAST_SAME, _MOST_OTHER, _FEWEST_BLOCKS = 0.35, 0.35, 8
_LEAST_LIKENESS, _LEAST_OVERLAP = 0.33, 0.6
_LEAST_CROP = 0.008  # of the area
_MARK_SHARE, _SAME_ENERGY = 0.3, 0.2
_MOST_MEAN_SHIFT, _MOST_UNEXPLAINED = 0.25, 0.5  # of the difference that a blur makes
_BORDER_SLACK = 4  # levels
_LARGEST_ICON, _FLAT_SHARE, _BLACK = 512, 0.7, 16
_PAPER_LEVEL, _PAPER_SHARE = 160, 0.9


class Overlay(NamedTuple):
    """Two pictures in the frame of the first, `SIDE` pixels each way.

    Attributes:
        first: The first one's luma.
        second: The second one's, where it lies in the first.
        matrix: The 2x3 map from the second to the first, both counted from -0.5 to 0.5.
        correlations: Of their detail, for each block. NaN where they have none or do not overlap.
    """

    first: Array
    second: Array
    matrix: Array
    correlations: Array

    @property
    def agrees(self) -> Array:
        return self.correlations > _SAME_DETAIL

    @property
    def differs(self) -> Array:
        return self.correlations <= _SAME_DETAIL


def may_have_edits(each: Fingerprint) -> bool:
    """Whether it is a still photo. A small mark makes another page, screen or icon."""
    if each.picture.origin.stored_frames > 1 or _is_drawn(each):
        return False
    luma = each.thumbnail.luma
    if np.count_nonzero(luma >= _PAPER_LEVEL) < luma.size // 2 or not each.thumbnail.has_one_hue:
        return True
    paper = cv2.dilate(luma, np.ones((7, 7), np.uint8))  # which thins print out
    return bool(np.mean(paper >= _PAPER_LEVEL) < _PAPER_SHARE)


def _is_drawn(each: Fingerprint) -> bool:
    """Whether it is an icon, or much of it has the few flat levels of a screen's panels."""
    if each.thumbnail.alpha is not None and min(each.picture.size) <= _LARGEST_ICON:
        return True
    without_text = cv2.medianBlur(each.thumbnail.luma, 5)
    shares = np.bincount(without_text.ravel(), minlength=256) / without_text.size
    if np.sort(shares)[-3:].sum() > _FLAT_SHARE:
        return True
    # Screenshots have no loss. A photo may have black borders.
    return is_exact(each.picture) and np.sort(shares[_BLACK:])[-3:].sum() > _FLAT_SHARE / 2


def describe(each: Fingerprint) -> Array:
    """A vector of length 1 that such edits move little: a perceptual hash with soft bits.

    It takes only the direction of each slope, so a bold mark changes no more than its own place.
    """
    coarse = shrink(each.thumbnail.luma, (_HASH_SIDE, _HASH_SIDE)).astype(np.float32)
    across, down = _find_slopes(cv2.GaussianBlur(coarse, None, 0.8))
    steepness = cv2.magnitude(across, down)
    steepness += np.median(steepness) / 2 + _FAINT_SLOPE
    bends = cv2.Sobel(across / steepness, -1, 1, 0) + cv2.Sobel(down / steepness, -1, 0, 1)
    waves = cv2.dct(bends)[:_HASH_WAVES, :_HASH_WAVES].ravel()[1:] / _FINENESS
    bits = np.tanh(waves / (2 * np.median(np.abs(waves)) + 1e-3))
    return np.asarray(bits / (np.linalg.norm(bits) or 1))


def find_source(edit: Fingerprint, candidates: Sequence[Fingerprint]) -> Fingerprint | None:
    """The first candidate that shows the same photograph."""
    # A file for print may have been made from the other or before it, so both must stay.
    for each in (each for each in candidates if each.is_cmyk == edit.is_cmyk):
        overlay = lay_over(each, edit)
        if overlay and _is_same_photo(overlay) and not are_other_shots(each, edit):
            return each
    return None


def lay_over(one: Fingerprint, other: Fingerprint) -> Overlay | None:
    """Align two pictures. None if even their coarse shapes do not fit."""
    lumas = [each.thumbnail.luma for each in (one, other)]
    blur = max(SIDE / min(min(luma.shape) for luma in lumas), 1)
    first, second = (shrink(luma, (SIDE, SIDE)).astype(np.float32) for luma in lumas)
    matrix = np.eye(2, 3)
    for side, rounds in _STAGES:
        pair = [_normalize(shrink(each, (side, side))) for each in (first, second)]
        matrix, likeness = _align(pair[0], pair[1], matrix, rounds)
        if likeness < _LEAST_LIKENESS and side < SIDE:
            return None
    second = _place(second, matrix)
    details = [_keep_corners(each, blur) for each in (first, second)]
    strengths = [np.median(np.abs(each)) for each in details]
    if max(strengths) > _SOFTER * min(strengths):  # one was blurred, so look less closely
        details = [_keep_corners(each, 1.5 * blur) for each in (first, second)]
    product, *energies = (
        _average_blocks(details[a] * details[b]) for a, b in ((0, 1), (0, 0), (1, 1))
    )
    counts = _average_blocks(_find_covered(SIDE, matrix)) > 0.99
    counts &= np.maximum(*energies) > _FAINT**2
    correlations = product / np.sqrt(energies[0] * energies[1] + 0.01)
    return Overlay(first, second, matrix, np.where(counts, correlations, np.nan))


def compare_framing(one: Fingerprint, other: Fingerprint) -> int:
    """1 if the second is a crop of the first, or the first within a border; -1 for the reverse."""
    if (overlay := lay_over(one, other)) is None:
        return 0
    growth = np.log(np.linalg.det(overlay.matrix[:, :2]))
    if abs(growth) < max(_LEAST_CROP, 3 / np.sqrt(min(one.area, other.area))):
        return 0
    if growth < 0:
        return -1 if _has_border(one.thumbnail.luma, overlay.matrix) else 1
    return 1 if _has_border(other.thumbnail.luma, cv2.invertAffineTransform(overlay.matrix)) else -1


def compare_marks(one: Fingerprint, other: Fingerprint) -> int:
    """1 if the second has a mark or a blurred patch where the two differ; -1 for the reverse."""
    overlay = lay_over(one, other)
    if overlay is None or not (overlay.agrees.any() and overlay.differs.any()):
        return 0
    first, second = (_keep_detail(each) for each in (overlay.first, overlay.second))
    energies = [_average_blocks(each * each) + 1e-3 for each in (first, second)]
    if abs(np.median(np.log(energies[0] / energies[1])[overlay.agrees])) > _SAME_ENERGY:
        return 0  # all of it was sharpened, blurred or toned
    added = (energies[1] - energies[0])[overlay.differs].sum()
    changed = _average_blocks((second - first) ** 2)[overlay.differs].sum()
    sharp, soft = (overlay.second, overlay.first)[:: 1 if added > 0 else -1]
    if _is_blurred(soft, sharp, np.kron(overlay.differs, np.ones((_BLOCK, _BLOCK), bool))):
        return -int(np.sign(added))
    return int(np.sign(added)) if abs(added) > _MARK_SHARE * changed else 0


def _is_blurred(soft: Array, sharp: Array, places: Array) -> bool:
    """Whether a blur explains the difference at these places. A mark would move their mean too."""
    difference = (sharp - soft)[places]
    left = min(cv2.norm((cv2.GaussianBlur(sharp, None, s) - soft)[places]) for s in (1, 2, 4))
    keeps_mean = abs(difference.mean()) < _MOST_MEAN_SHIFT * np.abs(difference).mean()
    return bool(keeps_mean and left < _MOST_UNEXPLAINED * cv2.norm(difference))


def _has_border(luma: Array, inner: Array) -> bool:
    """Whether most of what lies around an inner picture has one level, which ends there."""
    luma = cv2.resize(luma, (2 * SIDE, 2 * SIDE))
    is_outside = 1 - _find_covered(2 * SIDE, inner)
    depth = cv2.distanceTransform((1 - is_outside).astype(np.uint8), cv2.DIST_C, 3)
    is_margin = cv2.erode(is_outside, np.ones((3, 3), np.uint8)) > 0
    is_margin[1:-1, 1:-1] = False  # a caption may stand within it
    margin = luma[is_margin]
    rim = luma[(depth > 1) & (depth <= 3)]
    if not (margin.size and rim.size):
        return False
    flat = [np.mean(np.abs(each - np.median(margin)) <= _BORDER_SLACK) for each in (margin, rim)]
    return bool(flat[0] > 0.8 and flat[1] < 0.3)


def _is_same_photo(overlay: Overlay) -> bool:
    shared = _find_covered(SIDE, overlay.matrix).mean()
    overlap = shared / max(np.linalg.det(overlay.matrix[:, :2]), 1)
    known = overlay.correlations[~np.isnan(overlay.correlations)]
    same, other = np.sum(known > _SAME_DETAIL), np.sum(known < _OTHER_DETAIL)
    is_enough = same >= max(_LEAST_SAME * known.size, _FEWEST_BLOCKS)
    if not is_enough or other > _MOST_OTHER * known.size or overlap < _LEAST_OVERLAP:
        return False
    # Two shots from one place are alike everywhere, but nowhere quite the same.
    return bool(np.quantile(known, 0.9) > _UNTOUCHED)


def _align(first: Array, second: Array, matrix: Array, rounds: int) -> tuple[Array, float]:
    """Improve a map by Gauss-Newton steps, in which places that differ much count little.

    It also gives the correlation of the two planes.
    """
    side = len(first)
    y, x = (np.indices(first.shape, np.float32) + 0.5) / side - 0.5
    by_term = [slope * term for slope in _find_slopes(first) for term in (x, y, 1)]
    slopes = np.array(by_term).reshape(6, -1) * side
    for _ in range(rounds):
        placed = _place(second, matrix)
        error = placed - first
        weights = _find_covered(side, matrix) / (0.1 + cv2.blur(error * error, (5, 5)))
        weighted = slopes * weights.ravel()
        step = np.linalg.solve(weighted @ slopes.T + np.eye(6), weighted @ error.ravel())
        matrix = np.eye(2, 3) + (matrix + step.reshape(2, 3) - np.eye(2, 3)).clip(-0.3, 0.3)
    return matrix, float(np.vdot(first, placed) / (cv2.norm(first) * cv2.norm(placed) + 1e-3))


def _place(plane: Array, matrix: Array, border: int = cv2.BORDER_REPLICATE) -> Array:
    """A square plane, moved by a map within a frame of its own size."""
    centre, moves = np.full(2, (len(plane) - 1) / 2), matrix.copy()
    moves[:, 2] = matrix[:, 2] * len(plane) + centre - matrix[:, :2] @ centre
    return np.asarray(cv2.warpAffine(plane, moves, plane.shape, borderMode=border))


def _find_covered(side: int, matrix: Array) -> Array:
    placed = _place(np.ones((side, side), np.float32), matrix, cv2.BORDER_CONSTANT)
    return np.asarray(np.rint(placed))


def _find_slopes(plane: Array) -> list[Array]:
    return [cv2.Sobel(plane, -1, across, 1 - across, scale=1 / 8) for across in (1, 0)]


def _normalize(plane: Array) -> Array:
    """Detail of one strength everywhere, so that neither tone nor a bold mark leads alignment."""
    detail = _keep_detail(plane)
    return np.asarray(detail / np.sqrt(cv2.GaussianBlur(detail * detail, (13, 13), 3) + _FAINT**2))


def _keep_detail(plane: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(plane, (5, 5), 0.8) - cv2.GaussianBlur(plane, (13, 13), 2))


def _keep_corners(plane: Array, blur: float) -> Array:
    """Detail without level and upright edges, since frames and horizons are alike in any photo."""
    return np.asarray(cv2.Sobel(cv2.GaussianBlur(plane, None, blur), -1, 1, 1, scale=blur**2))


def _average_blocks(plane: Array) -> Array:
    return shrink(plane, (SIDE // _BLOCK, SIDE // _BLOCK))
