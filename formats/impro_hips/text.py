"""HIPS pixels that are written as numbers in text."""

from typing import Any, BinaryIO

import numpy as np

from impro import Array, ImproError, Spool

_PIECE_BYTES = 1 << 16


class TextPlanes:
    """All the planes, parsed once and spooled, because only the last number settles their type.

    Attributes:
        end: Where the last number ends in the file.
    """

    def __init__(self, file: BinaryIO, planes: int, rows: int, columns: int) -> None:
        self._file, self._rest, self._are_whole = file, b"", True
        self._planes: list[Any] = []
        spool, count = Spool(), rows * columns
        for plane in range(planes):
            numbers = self._numbers(count)
            if len(numbers) < count:
                held = plane * count + len(numbers)
                raise ImproError(f"truncated: it holds {held} of {planes * count} numbers")
            self._planes.append(spool.put(numbers.reshape(rows, columns)))
        self.dtype = np.dtype(np.int32 if self._are_whole else float)
        self.end = file.tell() - len(self._rest)

    def rows(self, plane: int, top: int, bottom: int) -> Array:
        return np.asarray(self._planes[plane][top:bottom], self.dtype)

    def _numbers(self, count: int) -> Array:
        """So many more, or as many as there are."""
        numbers, filled = np.empty(count), 0
        while filled < count and (words := self._words(count - filled)):
            try:
                numbers[filled : filled + len(words)] = list(map(float, words))
            except ValueError:
                raise ImproError("its text pixels hold something that is not a number") from None
            self._are_whole &= all(word.lstrip(b"+-").isdigit() for word in words)
            filled += len(words)
        self._are_whole &= bool(np.all(np.abs(numbers[:filled]) < 2**31))
        return numbers[:filled]

    def _words(self, most: int) -> list[bytes]:
        """The next words. The last of a piece waits, since the next piece may continue it."""
        while True:
            piece = self._file.read(min(2 * most, _PIECE_BYTES))
            text = self._rest + piece
            words = text.split(None, most)
            is_open = bool(piece) and not text[-1:].isspace()
            self._rest = words.pop() if len(words) > most or (words and is_open) else b""
            if words or not piece:
                return words
