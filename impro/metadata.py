"""What an image carries besides its samples: where it came from and what its file said."""

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

_UNSAFE = re.compile(r"[/\\:\x00-\x1f]" if os.name == "nt" else r"[/\\\x00-\x1f]")
_PER_INCH = {"inch": 1.0, "cm": 2.54, "mm": 25.4, "m": 0.0254, "um": 25.4e3, "nm": 25.4e6}


class Origin(NamedTuple):
    """The file, or the step, that an image came from.

    Attributes:
        file: The path as the user gave it; for a generated image, its name.
        path: The absolute path, or None for a generated image.
        dir: The folder below the common folder of the arguments, with forward slashes.
        stem: The file's name without its image extension.
        suffix: That extension as it was spelt, with its dot, or nothing.
        format: The name of the codec that read it.
        frames: How many frames the sequence has.
        stored_frames: How many the file holds, which is more once a step has combined them.
    """

    file: str = ""
    path: str | None = None
    dir: str = ""
    stem: str = ""
    suffix: str = ""
    format: str | None = None
    frames: int = 1
    stored_frames: int = 1

    @property
    def name(self) -> str:
        """The relative name, which a folder target mirrors."""
        return f"{self.dir}/{self.stem}{self.suffix}".lstrip("/")


def safe_name(text: str) -> str:
    """Text as one part of a path, which cannot lead to another folder."""
    return _UNSAFE.sub("_", text) if text.strip(". ") else "_" * max(len(text), 1)


class Resolution(NamedTuple):
    """Pixels per unit of length, across and down."""

    x: float
    y: float
    unit: str = "inch"

    def scaled(self, x: float, y: float) -> "Resolution":
        return Resolution(self.x * x, self.y * y, self.unit)

    @property
    def dpi(self) -> tuple[float, float] | None:
        """Dots per inch, or None where the unit is not a known length."""
        factor = _PER_INCH.get(self.unit)
        return (self.x * factor, self.y * factor) if factor else None


class Metadata(NamedTuple):
    """What a file said about its picture, in terms that every format shares.

    Attributes:
        icc: The colour profile.
        exif: The EXIF block, starting at its TIFF header.
        resolution: The size of a pixel.
        palette: A colour map, n x 3 bytes, that the samples index.
        region: A region of interest: left, top, width, height.
        duration: How long this frame of an animation shows, in milliseconds.
        plays: How often the animation plays; 0 is for ever.
        history: The file's own record of what was done to it.
        edited: Whether a step has changed the pixels since they were read.
        exact: Whether the samples are data, such as a mask, that lossy storage would spoil.
        reduction: By how much the codec shrank the picture for a step with a needed size.
        native: What only one plugin understands, under a key of its own.
    """

    icc: bytes | None = None
    exif: bytes | None = None
    resolution: Resolution | None = None
    palette: NDArray[Any] | None = None
    region: tuple[int, int, int, int] | None = None
    duration: float | None = None
    plays: int = 0
    history: str = ""
    edited: bool = False
    exact: bool = False
    reduction: int = 1
    native: Mapping[str, Any] = {}  # never changed in place
