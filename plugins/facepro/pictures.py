"""From any picture to the grey face that a library works with."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple, TypeAlias, TypeVar

import cv2
import numpy as np

from impro import Array, Image, Size, convert, threads

AnyPicture: TypeAlias = Image | Array
T = TypeVar("T")
U = TypeVar("U")

_CHUNK = 64
_LONGEST_SIDE = 1600


class Picture(NamedTuple):
    """A picture as 8-bit grey, of at most 1600 pixels a side.

    Attributes:
        is_crop: Whether `face-detect` cut it out.
        scale: Its size as a share of the original's.
    """

    gray: Array
    name: str = ""
    is_crop: bool = False
    scale: float = 1

    @classmethod
    def of(cls, picture: "AnyPicture | Picture") -> "Picture":
        if isinstance(picture, Picture):
            return picture
        image = picture if isinstance(picture, Image) else Image(picture)
        gray = convert.for_display(convert.to_gray(image).with_metadata(icc=None)).pixels
        scale = min(_LONGEST_SIDE / max(gray.shape), 1)
        size = Size(max(round(image.width * scale), 1), max(round(image.height * scale), 1))
        is_crop = any(step.split()[0] == "face-detect" for step in image.steps)
        return cls(resized(gray, size), image.origin.file, is_crop, scale)

    @property
    def aspect(self) -> float:
        return float(self.gray.shape[1] / self.gray.shape[0])


def resized(gray: Array, size: Size) -> Array:
    """Stretched to a size: by areas where it shrinks, and cubically where it grows."""
    least = (min(gray.shape[1], size[0]), min(gray.shape[0], size[1]))
    for goal, method in ((least, cv2.INTER_AREA), (tuple(size), cv2.INTER_CUBIC)):
        if gray.shape[::-1] != goal:
            gray = cv2.resize(gray, goal, interpolation=method)
    return np.ascontiguousarray(gray)


def viewable(signed: Array) -> Array:
    """An eigenface as bytes, stretched from black to white."""
    return convert.for_display(Image(signed)).pixels


def in_parallel(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """``map`` on the step's threads, a chunk at a time, with BLAS kept from competing."""
    from threadpoolctl import ThreadpoolController

    remaining, pools = iter(items), ThreadpoolController()
    with ThreadPoolExecutor(min(threads(), 8)) as workers:
        while chunk := list(islice(remaining, _CHUNK)):
            with pools.limit(limits=1):
                results = list(workers.map(function, chunk))
            yield from results
