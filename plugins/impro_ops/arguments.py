"""The words that several families of operators take."""

import math
from fractions import Fraction
from typing import Annotated, NamedTuple, Self

import numpy as np

from impro import Array, Image, Range, UsageError, convert

Sigma = Annotated[float, Range(above=0, max=1000)]
Side = Annotated[int, Range(1, 2001)]


class Level(NamedTuple):
    """A sample value, or a percentage of white."""

    number: float
    is_percent: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            level = cls(float(text.removesuffix("%")), text.endswith("%"))
        except ValueError:
            level = cls(math.nan)
        if not math.isfinite(level.number) or (level.is_percent and not 0 <= level.number <= 100):
            raise ValueError("must be a sample value or a percentage up to 100%")
        return level

    def __str__(self) -> str:
        return f"{self.number:g}{'%' * self.is_percent}"


def not_negative(level: Level, label: str) -> None:
    if level.number < 0:
        raise UsageError(f"{label} must not be negative")


def in_samples(level: Level, image: Image) -> float:
    return level.number * convert.white(image) / 100 if level.is_percent else level.number


class Color(NamedTuple):
    """A name such as ``red``, a code such as ``#ff8000``, ``transparent``, or a grey `Level`."""

    text: str
    value: Level | tuple[float, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        from PIL import ImageColor

        try:
            if text[:1].isdigit() or text[:1] in "-.":
                return cls(text, Level.parse(text))
            rgba = ImageColor.getrgb("#0000" if text == "transparent" else text)
        except ValueError:
            raise ValueError("must be a colour name, a code such as #ff8000, or a level") from None
        return cls(text, tuple(part / 255 for part in (*rgba, 255)[:4]))

    def __str__(self) -> str:
        return self.text


WHITE = Color("white", (1.0, 1.0, 1.0, 1.0))


def with_room_for(color: Color | None, image: Image) -> tuple[Image, Array]:
    """The image with the channels that a colour needs, and that colour as one of its pixels.

    No colour means zeros: black, or transparent where there is alpha.
    """
    if color is None:
        return image, np.zeros(image.channels, image.dtype)
    image = convert.apply_palette(image)
    if isinstance(color.value, Level):
        pixel = [in_samples(color.value, image)] * image.channels
        pixel[-1] = pixel[-1] if image.alpha is None else convert.white(image)
    else:
        *rgb, opacity = (part * convert.white(image) for part in color.value)
        image = (
            convert.to_rgb(image) if len(set(rgb)) > 1 or opacity < convert.white(image) else image
        )
        if image.alpha is None and opacity < convert.white(image):
            opaque = np.full(image.pixels.shape[:2], image.maxval, image.dtype)
            image = image.with_pixels(np.dstack([image.pixels, opaque]), copy=False)
        count = image.channels - (image.alpha is not None)
        pixel = (rgb if count == 3 else rgb[:1] * count) + [opacity] * (image.alpha is not None)
    return image, convert.quantize(np.array(pixel, float), image.dtype, image.maxval)


class Matrix(tuple[tuple[float, ...], ...]):
    """Rows separated by semicolons, of numbers separated by commas."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            rows = [
                tuple(float(Fraction(word)) for word in row.replace(",", " ").split())
                for row in text.strip("; ").split(";")
            ]
        except (ValueError, ZeroDivisionError, OverflowError):
            rows = []
        if len({len(row) for row in rows}) != 1 or not rows[0]:
            raise ValueError('must be rows of equal length, such as "1,2,1;2,4,2;1,2,1"')
        return cls(rows)

    def __str__(self) -> str:
        return ";".join(",".join(f"{number:.9g}" for number in row) for row in self)
