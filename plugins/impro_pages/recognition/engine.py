"""Running Tesseract within this process, on as many threads as there are pages in hand."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from impro import Array, UsageError, Word
from impro_pages.recognition.languages import Languages

LONGEST_SIDE = 32767
_BLANKS = " \N{LEFT-TO-RIGHT MARK}\N{RIGHT-TO-LEFT MARK}"
_UNSPACED = re.compile("[\u0e00-\u17ff\u2e80-\u9fff\uff00-\uffef]")  # from Thai to Khmer, and CJK
_WORD_LEVEL = "5"  # in the first column of Tesseract's table


class Reading(NamedTuple):
    """Words in reading order, and the confidence in each as the engine gave them, out of 100."""

    words: list[Word]
    confidences: list[float]


class Engine:
    """Tesseract with some languages loaded. It takes bytes that are dark on light."""

    def __init__(self, languages: Languages, folder: Path) -> None:
        import tesserocr

        tesserocr.set_leptonica_log_level(tesserocr.LeptLogLevel.NONE)
        self._api: Any = tesserocr.PyTessBaseAPI(init=False)
        self._api.SetVariable("debug_file", os.devnull)
        try:
            self._api.Init(str(folder), str(languages), tesserocr.OEM.LSTM_ONLY)
            loaded = self._api.GetLoadedLanguages()
        except RuntimeError:
            loaded = []
        if failed := [code for code in languages.codes if code not in loaded]:
            raise UsageError(f"{folder / failed[0]}.traineddata is damaged, or is no language")

    def read_page(self, tones: Array) -> Reading:
        from tesserocr import PSM

        return self._read(tones, PSM.AUTO)

    def read_line(self, tones: Array) -> Reading:
        from tesserocr import PSM

        return self._read(tones, PSM.SINGLE_LINE)

    def _read(self, tones: Array, layout: int) -> Reading:
        height, width = tones.shape
        self._api.SetPageSegMode(layout)
        self._api.SetImageBytes(tones.tobytes(), width, height, 1, width)
        try:
            self._api.Recognize()
            return _collect_words(self._api)
        finally:
            self._api.Clear()


# Engines that no thread is using.
_idle: dict[tuple[Languages, Path], list[Engine]] = {}


@contextmanager
def borrow_engine(languages: Languages) -> Iterator[Engine]:
    """An engine for this thread alone. It is kept for the next page."""
    folder = languages.find_folder()
    idle = _idle.setdefault((languages, folder), [])
    try:
        engine = idle.pop()
    except IndexError:
        engine = Engine(languages, folder)
    yield engine
    idle.append(engine)


def _collect_words(api: Any) -> Reading:
    from tesserocr import RIL, iterate_level

    # The table has each word's letters in reading order, and the iterator has its baseline.
    table = (line.split("\t", 11) for line in api.GetTSVText(0).split("\n"))
    rows = [row for row in table if row[0] == _WORD_LEVEL]
    places = iterate_level(api.GetIterator(), RIL.WORD) if rows else ()
    words: list[Word] = []
    confidences, last_line = [], None
    for row, place in zip(rows, (at for at in places if not at.Empty(RIL.WORD)), strict=True):
        line, text = row[2:5], row[11].strip(_BLANKS)
        if not text or not (baseline := place.Baseline(RIL.WORD)):
            continue
        sizes = place.RowAttributes()
        descent = abs(sizes["descenders"])
        word = Word(text, baseline[0], baseline[1], sizes["row_height"] - descent, descent, "\n")
        if line == last_line:
            words[-1:] = _continue_line(words[-1], word, place.BlanksBeforeWord() > 0)
        else:
            words.append(word)
        confidences.append(float(row[10]))
        last_line = line
    return Reading(words, confidences)


def _continue_line(last: Word, word: Word, has_space: bool) -> list[Word]:
    """Two words that follow each other in a line; or one, in a script without spaces."""
    along = np.subtract(last.end, last.start)
    lies_behind = np.dot(np.subtract(word.start, last.start), along) < 0  # as in Hebrew
    if has_space or lies_behind or not _UNSPACED.search(last.text[-1] + word.text[0]):
        return [last._replace(separator=" "), word]
    # The engine cuts such a run at places that are far less exact than its ends.
    end = max(last.end, word.end, key=lambda point: math.dist(last.start, point))
    return [last._replace(text=last.text + word.text, end=end)]
