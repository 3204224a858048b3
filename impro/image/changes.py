"""What a step says that it did, from which follows what metadata is still true."""

import enum
import math
from functools import cache
from typing import NamedTuple

import numpy as np

from impro.arrays import Array
from impro.image.measures import Resolution, Size

# The cosine between a pixel's sides that still counts as a right angle. Scanners and PDFs state
# resolutions that differ by a fraction of a percent, and any turn shears such a pixel as much.
_MOST_SHEAR = 0.005


class Change(enum.Flag):
    """What steps have done to a picture. Each piece of metadata says which make it untrue.

    Attributes:
        NONE: Nothing beyond what a `Move` or a new number of channels implies.
        DETAIL: It looks different in any way. Every change includes this one.
        PLACE: It was cut, turned, mirrored or scaled, by a known `Move`.
        SCALE: A pixel stands for another length.
        ASTRAY: Its pixels may have moved, and nobody knows where.
        MIXED: Samples are mixtures of their neighbours, in the same unit.
        VALUES: Samples have new values.
        LIGHT: The new values stand for other light, and are not just in another range.
        COLORS: They are in another colour space.
        CHANNELS: It has other channels.
        FRAMES: It was made from several frames.
        MOVED: Any of PLACE, SCALE and ASTRAY.
    """

    NONE = 0
    DETAIL = enum.auto()
    PLACE = enum.auto()
    SCALE = enum.auto()
    ASTRAY = enum.auto()
    MIXED = enum.auto()
    VALUES = enum.auto()
    LIGHT = enum.auto()
    COLORS = enum.auto()
    CHANNELS = enum.auto()
    FRAMES = enum.auto()
    MOVED = PLACE | SCALE | ASTRAY

    # The enum module's own methods are slow enough to show in a run of tiny files.
    __hash__ = object.__hash__
    __or__, __and__ = cache(enum.Flag.__or__), cache(enum.Flag.__and__)


class Move(NamedTuple):
    """Where a point of the new picture lay in the old, counted from the top left corner.

    The old position is ``(xx * x + xy * y + x0, yx * x + yy * y + y0)``.
    """

    xx: float = 1
    xy: float = 0
    x0: float = 0
    yx: float = 0
    yy: float = 1
    y0: float = 0

    def then(self, later: "Move") -> "Move":
        """This move, followed by a later one."""
        if self is NO_MOVE:
            return later
        return Move(
            xx=self.xx * later.xx + self.xy * later.yx,
            xy=self.xx * later.xy + self.xy * later.yy,
            x0=self.xx * later.x0 + self.xy * later.y0 + self.x0,
            yx=self.yx * later.xx + self.yy * later.yx,
            yy=self.yx * later.xy + self.yy * later.yy,
            y0=self.yx * later.x0 + self.yy * later.y0 + self.y0,
        )

    def inverted(self) -> "Move":
        """The move that undoes this one."""
        area = self.xx * self.yy - self.xy * self.yx
        back = Move(self.yy / area, -self.xy / area, 0, -self.yx / area, self.xx / area, 0)
        return back.then(Move(x0=-self.x0, y0=-self.y0))

    @property
    def matrix(self) -> Array:
        """The 3x3 map from a place in the old picture to that in the new."""
        return np.reshape([*self.inverted(), 0, 0, 1], (3, 3))

    def in_shares(self, old: Size, new: Size) -> "Move":
        """The same move, with places as shares of each picture's width and height."""
        to_shares = Move(1 / old.width, yy=1 / old.height)
        return to_shares.then(self).then(Move(new.width, yy=new.height))

    @property
    def change(self) -> Change:
        """The kinds of `Change` that it implies."""
        keeps_lengths = abs(self.xx) == abs(self.yy) == 1 and self.xy == self.yx == 0
        return Change.PLACE if keeps_lengths else Change.PLACE | Change.SCALE

    def applied_to(self, resolution: Resolution) -> Resolution | None:
        """The new resolution, if the new pixels are still upright rectangles on the subject."""
        across = self.xx / resolution.x, self.yx / resolution.y
        down = self.xy / resolution.x, self.yy / resolution.y
        width, height = math.hypot(*across), math.hypot(*down)
        if abs(across[0] * down[0] + across[1] * down[1]) > _MOST_SHEAR * width * height:
            return None
        return Resolution(float(f"{1 / width:.14g}"), float(f"{1 / height:.14g}"), resolution.unit)


NO_MOVE = Move()


ANY_CHANGE = Change.VALUES | Change.ASTRAY
