"""All the words of a page: preparing it for the engine, and going back for what that overlooks."""

import math
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from impro import Array, Word, Words, note
from impro_pages.recognition.engine import LONGEST_SIDE, Engine
from impro_pages.recognition.letters import find_marks, find_unread, measure_letter_height

_SMALL, _ENOUGH = 16, 20  # heights of letters in pixels: which are enlarged, and to what
_MOST_GROWTH, _MOST_PIXELS = 3, 20e6
_MARGIN = 64  # pixels kept around the outermost letters
_LETTER_GAP = 0.25  # of a line's height: less than a space
_SURE = 75  # a confidence, out of 100, from which a word is seldom wrong


def read_page(engine: Engine, tones: Array, is_bilevel: bool, stretch: Array) -> Words:
    """The words of a page that is dark on light, in bytes.

    ``stretch`` holds the factors across and down that make its pixels square.
    """
    marks = find_marks(tones)
    if not len(marks):
        return Words()
    # The engine's time grows with the area, blank or not.
    corner = np.maximum(marks[:, :2].min(axis=0) - _MARGIN, 0)
    right, bottom = (marks[:, :2] + marks[:, 2:]).max(axis=0) + _MARGIN
    tones, marks = tones[corner[1] : bottom, corner[0] : right], marks - [*corner, 0, 0]
    size, height = np.array(tones.shape[::-1]), measure_letter_height(marks) * stretch[1]
    growth = min(_ENOUGH / height, _MOST_GROWTH, math.sqrt(_MOST_PIXELS / np.prod(size * stretch)))
    growth = max(growth, 1) if height < _SMALL else 1
    new_size = np.minimum(np.rint(size * stretch * growth), LONGEST_SIDE).astype(int)
    scale = new_size / size
    if is_bilevel:  # the engine has learnt from letters with soft edges
        tones = cv2.GaussianBlur(tones, (3, 3), 0.7)
    tones = cv2.resize(tones, new_size.tolist(), interpolation=cv2.INTER_CUBIC)
    reading = engine.read_page(tones)
    words = _join_split_lines(reading.words)
    if words and np.percentile(reading.confidences, 75) < _SURE:
        note("ocr: little could be read; it needs sharp, upright print, and the right --language")
    for box in find_unread((marks * np.tile(scale, 2)).astype(int), words, height * growth):
        _insert_line(words, _read_box(engine, tones, box))
    return Words(words).transform(_make_map(1 / scale, corner))


def _join_split_lines(words: list[Word]) -> list[Word]:
    """Mend the lines that the engine has cut within a word, where it saw a column's edge."""
    lines: list[list[Word]] = []
    ends = [at + 1 for at, word in enumerate(words) if word.separator == "\n"]
    for start, end in pairwise([0, *ends]):
        first, *rest = words[start:end]
        reach = _LETTER_GAP * (first.ascent + first.descent)
        before = (line for line in lines if math.dist(line[-1].end, first.start) < reach)
        if line := next(before, None):
            line[-1:] = first._replace(text=line[-1].text + first.text, start=line[-1].start), *rest
        else:
            lines.append([first, *rest])
    return [word for line in lines for word in line]


def _read_box(engine: Engine, tones: Array, box: Array) -> list[Word]:
    """Read what a search for columns passes over, such as a page's number or a table's cell."""
    left, top, right, bottom = box.tolist()
    spare = (bottom - top) // 3
    left, top = max(left - spare, 0), max(top - spare, 0)
    piece = np.pad(tones[top : bottom + spare, left : right + spare], spare, constant_values=255)
    reading = engine.read_line(piece)
    has_letters = any(map(str.isalnum, Words(reading.words).text))
    if not has_letters or np.mean(reading.confidences) < _SURE:
        return []
    return list(Words(reading.words).transform(_make_map((1, 1), (left - spare, top - spare))))


def _make_map(scale: ArrayLike, shift: ArrayLike) -> Array:
    matrix = np.diag(np.append(scale, 1.0))
    matrix[:2, 2] = shift
    return matrix


def _insert_line(words: list[Word], line: list[Word]) -> None:
    """Put a line after the last one that begins above it, or beside it."""
    if not line:
        return
    level = line[0].start[1] + line[0].ascent / 2
    ends = [at + 1 for at, w in enumerate(words) if w.separator == "\n" and w.end[1] < level]
    at = max(ends, default=0)
    words[at:at] = line
