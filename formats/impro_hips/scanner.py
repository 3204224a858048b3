"""Bounded reading of a header's lines, numbers and counted bytes."""

import re
from typing import BinaryIO

from impro import ImproError

_LINE_BYTES = 65536
_HEADER_LINES = 100_000
_NUMBER = re.compile(r"[0-9]{1,18}(?![0-9])")


class Scanner:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size, self._lines = file, size, 0

    def line(self) -> str:
        line = self._file.readline(_LINE_BYTES)
        self._lines += 1
        if not line.endswith(b"\n") or self._lines > _HEADER_LINES:
            raise ImproError("the HIPS header is truncated or damaged")
        return line[:-1].decode("latin-1")

    def numbers(self, count: int) -> list[int]:
        """Whole numbers on one or several lines. The rest of the last line is dropped."""
        words: list[str] = []
        while len(words) < count:
            words += self.line().split()
        numbers = []
        for word in words[:count]:
            if not (match := _NUMBER.match(word)):
                raise ImproError(f"the HIPS header has {word[:20]!r} where a count belongs")
            numbers.append(int(match[0]))
        return numbers

    def take(self, count: int) -> bytes:
        if count > self._size - self._file.tell():
            raise ImproError("truncated: the HIPS header promises more than the file holds")
        return self._file.read(count)
