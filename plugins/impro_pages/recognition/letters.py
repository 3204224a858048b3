"""The marks on a page that may be letters: how large they are, and which no word accounts for."""

from collections.abc import Sequence

import cv2
import numpy as np

from impro import Array, Word

_LEAST_HEIGHT = 4  # pixels
_PALEST = 245  # a page with nothing darker has only the last of its grain
_MOST_GROUPS = 150
_GRID = 4  # pixels on a side of the cells in which marks are grouped


def find_marks(tones: Array) -> Array:
    """The left, top, width and height of each piece of ink shaped like a letter or a word."""
    halved = np.minimum(tones[:, :-1:2], tones[:, 1::2])  # the labels take four bytes a pixel
    if halved.min(initial=255) > _PALEST:
        return np.empty((0, 4), int)
    cv2.threshold(halved, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU, halved)
    boxes = cv2.connectedComponentsWithStats(halved)[2][1:] * (2, 1, 2, 1, 2)
    width, height, area = boxes[:, 2:].T
    is_compact = (height < 12 * width) & (width < 8 * height) & (area > 0.12 * width * height)
    return np.asarray(boxes[is_compact & (height >= _LEAST_HEIGHT), :4])


def measure_letter_height(marks: Array) -> float:
    """The usual height of some marks. Each counts by its height, so that dust does not prevail."""
    heights = marks[:, 3]
    return float(np.quantile(heights, 0.5, weights=np.minimum(heights, 60), method="inverted_cdf"))


def find_unread(marks: Array, words: Sequence[Word], height: float) -> list[Array]:
    """The boxes of the rows of letters, of about this height, that lie outside all words."""
    marks = marks[(marks[:, 3] > 0.6 * height) & (marks[:, 3] < 5 * height)]
    if not len(marks):
        return []
    shape = ((marks[:, :2] + marks[:, 2:]).max(axis=0) // _GRID + 1)[::-1]
    is_read, rows = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    for word in words:
        along = np.subtract(word.end, word.start)
        along = along / max(np.hypot(*along), 1)
        up, spare = along[::-1] * (1, -1), along * height * 1.5  # its ends are not exact
        start, end = word.start - spare, word.end + spare
        above, below = up * word.ascent, up * word.descent
        corners = np.array([start + above, end + above, end - below, start - below])
        cv2.fillConvexPoly(is_read, np.int32(corners / _GRID), 1)
    x, y = ((marks[:, :2] + marks[:, 2:] // 2) // _GRID).T
    is_unread = is_read[y, x] == 0
    marks, x, y = marks[is_unread], x[is_unread], y[is_unread]
    for (_, _, width, tall), across, down in zip(
        marks.tolist(), x.tolist(), y.tolist(), strict=True
    ):
        reach, rise = (width // 2 + tall) // _GRID, tall // 4 // _GRID
        cv2.rectangle(rows, (across - reach, down - rise), (across + reach, down + rise), 1, -1)
    labels = cv2.connectedComponents(rows)[1][y, x]
    numbers, counts = np.unique(labels, return_counts=True)
    groups = (marks[labels == n] for n in np.sort(numbers[np.argsort(-counts)[:_MOST_GROUPS]]))
    return [
        np.append(g[:, :2].min(axis=0), (g[:, :2] + g[:, 2:]).max(axis=0))
        for g in groups
        if np.ptp(g[:, 1]) < g[:, 3].max()
    ]
