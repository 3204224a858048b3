"""The extended parameters of version 2."""

from typing import NamedTuple, TypeAlias

import numpy as np

from impro import Array, ImproError
from impro_hips.scanner import Scanner

# `d` is Videometer's; the original programs reject it.
_TYPES = {"c": "u1", "b": "u1", "s": "i2", "i": "i4", "f": "f4", "d": "f8"}


class Value(NamedTuple):
    """A parameter's type letter and its elements. Arrays are as if the file were little-endian."""

    type: str
    elements: Array

    @classmethod
    def of_text(cls, text: str) -> "Value":
        return cls("c", np.frombuffer(text.encode("latin-1") + b"\0", np.uint8))

    @property
    def text(self) -> str:
        return self.elements.tobytes().decode("latin-1").rstrip("\0")

    @property
    def has_byte_order(self) -> bool:
        return self.elements.size > 1 and self.elements.itemsize > 1


Parameters: TypeAlias = dict[str, Value]


def read_parameters(scanner: Scanner) -> Parameters:
    lines = [scanner.line() for _ in range(*scanner.numbers(1))]
    area = scanner.take(*scanner.numbers(1))
    parameters = {}
    for line in lines:
        try:
            name, letter, count, *last = line.split()
            parameters[name] = Value(letter, _elements(letter, int(count), last, area))
        except (ValueError, KeyError, IndexError, OverflowError):
            raise ImproError(f"the HIPS parameter line {line[:60]!r} is damaged") from None
    return parameters


def _elements(letter: str, count: int, last: list[str], area: bytes) -> Array:
    dtype = np.dtype("<" + _TYPES[letter])
    if count < 0:
        raise ValueError(count)
    if count == 0:
        return np.empty(0, dtype)
    if count == 1:
        with np.errstate(over="ignore"):
            return np.array([float(last[0]) if dtype.kind == "f" else int(last[0])]).astype(dtype)
    return np.frombuffer(area, dtype, count, int(last[0]))


def write_parameters(parameters: Parameters) -> tuple[list[str], bytes]:
    """The lines and the binary area."""
    lines, area = [], b""
    for name, (letter, elements) in parameters.items():
        last = str(len(area) if elements.size else 0)
        if elements.size == 1:
            last = format(elements.item(), {"f": ".9g", "d": ".17g"}.get(letter, "d"))
        else:
            area += elements.tobytes() + b"\0" * (-elements.nbytes % 4)
        lines.append(f"{name} {letter} {elements.size} {last}")
    return lines, area
