"""The types of the arguments that several families of steps take."""

import math
import re
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from impro import Point, Range, Size, UsageError

if TYPE_CHECKING:  # the kit loads OpenCV, which some families do without
    from impro import kit

Sigma = Annotated[float, Range(above=0, max=1000, unit="pixels")]
Side = Annotated[int, Range(1, 2001, unit="pixels")]
SPECK_SIZE = 3  # the side of a filter that removes specks, and leaves print legible
Positive = Annotated[float, Range(above=0)]
Depth: TypeAlias = Literal[8, 16, "float"]
SAMPLE_TYPES: dict[Depth, tuple[Any, float]] = {  # the type and the maxval
    8: (np.uint8, 255),
    16: (np.uint16, 65535),
    "float": (np.float32, 1.0),
}


class Length(NamedTuple):
    """Pixels, or a percentage of a side of the picture."""

    number: float
    is_percent: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)%?", text) or float(text.rstrip("%")) > 1e5:
            raise ValueError("must be pixels or a percentage, such as 20 or 5%")
        return cls(float(text.rstrip("%")), text.endswith("%"))

    def in_pixels(self, side: int) -> int:
        return round(self.number * side / 100 if self.is_percent else self.number)

    def word(self) -> str:
        return format_exactly(self.number) + ("%" if self.is_percent else "")

    def __str__(self) -> str:
        return self.word()


class Distance(NamedTuple):
    """A length with its unit, such as ``0.25um``; or one across and one down, ``2x4um``."""

    across: float
    down: float
    unit: str

    @classmethod
    def parse(cls, text: str) -> Self:
        number = r"((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)"
        spelt = re.sub("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]m|microns?", "um", text)
        units = "pm|nm|um|mm|cm|km|m|inch|in|dpi|deg"
        match = re.fullmatch(rf"{number}(?:x{number})? ?({units})", spelt)
        sides = [float(match[1]), float(match[2] or match[1])] if match else [0]
        if not match or not 1e-30 < min(sides) <= max(sides) < 1e30:
            raise ValueError("must be a length with its unit, such as 0.25um, 2mm or 300dpi")
        across, down = (1 / side if match[3] == "dpi" else side for side in sides)
        return cls(across, down, "inch" if match[3] in ("in", "dpi") else match[3])

    def word(self) -> str:
        sides = dict.fromkeys(
            map(format_exactly, (self.across, self.down))
        )  # just one, if they are equal
        return "x".join(sides) + self.unit

    def __str__(self) -> str:
        return self.word()


class FieldNames(NamedTuple):
    """The names of some fields, with commas between."""

    needed_fields: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        names = tuple(name.strip() for name in text.split(","))
        if not all(names):
            raise ValueError("must name a field, such as well")
        return cls(names)

    def word(self) -> str:
        return ",".join(self.needed_fields)

    def __str__(self) -> str:
        return self.word()


Place: TypeAlias = Literal[
    "top-left", "top", "top-right",
    "left", "center", "right",
    "bottom-left", "bottom", "bottom-right",
]  # fmt: skip


class Anchor(NamedTuple):
    """A place, as the shares of the spare width and height that lie to its left and above it."""

    across: float
    down: float

    @classmethod
    def of(cls, place: Place) -> Self:
        across = 0 if "left" in place else 1 if "right" in place else 0.5
        return cls(across, 0 if "top" in place else 1 if "bottom" in place else 0.5)

    def find_corner(self, size: Size, picture: Size, gap: int = 0) -> Point:
        """Find the top left corner for something of ``size``, at least a gap from the edges."""
        x = math.floor((picture.width - size.width - 2 * gap) * self.across)
        y = math.floor((picture.height - size.height - 2 * gap) * self.down)
        return Point(gap + x, gap + y)


def find_corner(place: Place | Point, margin: Length, size: Size, picture: Size) -> Point:
    """Find the top left corner for something of ``size`` at a place in the picture."""
    if not isinstance(place, str):
        return place
    return Anchor.of(place).find_corner(size, picture, margin.in_pixels(min(picture)))


def format_exactly(number: float) -> str:
    """Write a number with all its digits, so that parsing gives the same value again."""
    return np.format_float_positional(number, trim="-")


def check_not_negative(level: "kit.Level", label: str) -> None:
    if level.number < 0:
        raise UsageError(f"{label} must not be negative")


class Matrix(tuple[tuple[float, ...], ...]):
    """Rows separated by semicolons, of numbers separated by commas."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            lines = text.strip("; ").replace(",", " ").split(";")
            rows = [tuple(float(Fraction(word)) for word in line.split()) for line in lines]
        except (ValueError, ZeroDivisionError, OverflowError):
            rows = []
        if len({len(row) for row in rows}) != 1 or not rows[0]:
            raise ValueError('must be rows of equal length, such as "1,2,1;2,4,2;1,2,1"')
        return cls(rows)

    def __str__(self) -> str:
        return ";".join(",".join(f"{number:.9g}" for number in row) for row in self)

    def word(self) -> str:
        return ";".join(",".join(format_exactly(float(number)) for number in row) for row in self)
