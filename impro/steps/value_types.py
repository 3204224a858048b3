"""Types for the parameters of operators, beyond Python's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple


class Range(NamedTuple):
    """Bounds of a number, as in ``sigma: Annotated[float, Range(above=0)]``.

    Attributes:
        unit: What it counts: a length in pixels, an area in pixels, or a picture's sample values.
            The workbench then fits its slider to the picture, and scales it in a rough preview.
    """

    min: float | None = None
    max: float | None = None
    above: float | None = None
    unit: Literal["pixels", "area", "samples"] | None = None

    def check(self, value: float) -> None:
        if (
            (self.min is not None and value < self.min)
            or (self.max is not None and value > self.max)
            or (self.above is not None and value <= self.above)
        ):
            raise ValueError(f"must be {self}")

    def __str__(self) -> str:
        bounds = {"above": self.above, "at least": self.min, "at most": self.max}
        return " and ".join(f"{word} {at:g}" for word, at in bounds.items() if at is not None)


class Verbatim:
    """Marks a parameter whose braces are no fields, as in ``pattern: Annotated[str, Verbatim]``."""


@dataclass(frozen=True)
class OutputFile:
    """A file that a step writes itself, under the same protection as ``write``.

    Use it as a path. It leads to a hidden temporary file, which becomes ``target`` only after
    the step has succeeded. The step gains the option ``--overwrite``.
    """

    path: Path
    target: Path

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__
