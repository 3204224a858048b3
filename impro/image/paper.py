"""Sizes of paper, and how large a picture is on it."""

import math
import re
from typing import NamedTuple, Self

from impro.image.measures import Resolution, Size

_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "in": 25.4, "pt": 25.4 / 72}
_SIDES = re.compile(r"(\d*\.?\d+) ?x ?(\d*\.?\d+) ?(mm|cm|in|pt)")
_SHORTEST_SIDE, _LONGEST_SIDE = 3 * _MILLIMETRES["pt"], 200 * _MILLIMETRES["in"]  # as PDF has them


class Paper(NamedTuple):
    """A sheet's width and height in millimetres, written ``a4``, ``210x297mm`` or ``8.5x11in``."""

    width: float
    height: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if named := _NAMED.get(text.lower()):
            return cls(*named)
        if not (match := _SIDES.fullmatch(text.lower())):
            raise ValueError(
                "must be a0 to a8, b0 to b8, letter, legal, tabloid or executive, "
                "or a size such as 210x297mm or 8.5x11in"
            )
        paper = cls(*(float(side) * _MILLIMETRES[match[3]] for side in match.groups()[:2]))
        if min(paper) < _SHORTEST_SIDE or max(paper) > _LONGEST_SIDE:
            raise ValueError("must have sides from 3pt to 200in")
        return paper

    @classmethod
    def covered_by(cls, size: Size, resolution: Resolution | None) -> Self:
        """The sheet that a picture just covers. Without a resolution it has 72 dpi."""
        across, down = (resolution and resolution.dpi) or (72, 72)
        return cls(
            size.width / across * _MILLIMETRES["in"], size.height / down * _MILLIMETRES["in"]
        )

    @property
    def name(self) -> str | None:
        """The name of a usual size that it has, either way round and within a hundredth."""
        return next((name for name, sides in _NAMED.items() if self.is_like(sides)), None)

    def is_like(self, other: tuple[float, float], tolerance: float = 0.01) -> bool:
        """Whether another sheet has these sides, either way round."""
        pairs = zip(sorted(self), sorted(other), strict=True)
        return all(math.isclose(*sides, rel_tol=tolerance) for sides in pairs)

    def turned_like(self, other: "Paper") -> "Paper":
        """The same sheet, landscape or portrait as another is."""
        is_other_way = (self.width - self.height) * (other.width - other.height) < 0
        return Paper(self.height, self.width) if is_other_way else self

    def fit(self, size: Size, resolution: Resolution | None) -> Resolution:
        """The resolution at which a picture just fits on it, with its pixels' shape."""
        across, down, _ = resolution or Resolution(1, 1)
        own = Paper.covered_by(size, Resolution(across, down))
        sheet = self.turned_like(own)
        factor = max(own.width / sheet.width, own.height / sheet.height)
        return Resolution(across * factor, down * factor)

    def __str__(self) -> str:
        exact = (name for name, sides in _NAMED.items() if sides == self)
        return next(exact, f"{self.width:.10g}x{self.height:.10g}mm")


def _list_series(letter: str, width: int, height: int) -> dict[str, tuple[float, float]]:
    """ISO 216: each size is half the one before it, rounded down to millimetres."""
    sizes: dict[str, tuple[float, float]] = {}
    for number in range(9):
        sizes[f"{letter}{number}"] = width, height
        width, height = height // 2, width
    return sizes


_NAMED = _list_series("a", 841, 1189) | _list_series("b", 1000, 1414)
_NAMED |= {"letter": (215.9, 279.4), "legal": (215.9, 355.6), "tabloid": (279.4, 431.8)}
_NAMED |= {"executive": (184.15, 266.7)}
