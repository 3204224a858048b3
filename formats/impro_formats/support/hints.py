"""The hints that more than one module of this package reads."""

from dataclasses import dataclass
from typing import Literal

from impro import Hint, Paper


@dataclass(frozen=True)
class Polarity(Hint):
    """Whether a TIFF or a PDF stored white as 0; None for other sources."""

    survives_strip = True
    min_is_white: bool | None = None


@dataclass(frozen=True)
class StackKind(Hint):
    """The description with which a stack goes into a TIFF; None if it came from plain pages."""

    kind: Literal["imagej", "ome"] | None = None


@dataclass(frozen=True)
class SeriesNumber(Hint):
    """Which of its file's stacks a frame belongs to."""

    survives_strip = True
    number: int | None = None


@dataclass(frozen=True)
class PngLayout(Hint):
    """The bits of a PNG's samples, and whether it was an animation."""

    survives_strip = True
    bits: int = 8
    is_animated: bool = False


@dataclass(frozen=True)
class Exposure(Hint):
    """Whether a JPEG's tags are a camera's, which states the same resolution for every photo."""

    is_by_camera: bool = False


@dataclass(frozen=True)
class PdfPage(Hint):
    """How a page came out of its PDF.

    Attributes:
        is_redrawn: Whether the page was rendered because of ``read --dpi``.
        jpeg_orientation: For a page that is one JPEG, how it is turned, as an EXIF orientation.
        paper: For a scan with margins, the page's size.
        picture: The size of that scan on it.
        is_centred: Whether opposite margins were equal.
    """

    survives_strip = True
    is_redrawn: bool = False
    jpeg_orientation: int | None = None
    paper: Paper | None = None
    picture: Paper | None = None
    is_centred: bool = False
