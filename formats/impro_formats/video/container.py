"""What is read from a container's own structure, because PyAV does not pass it on."""

from collections.abc import Mapping
from typing import NamedTuple

from impro import Block

DOLBY_VISION_RECORDS = (b"dvcC", b"dvvC", b"dvwC")


class Aperture(NamedTuple):
    """The part of a coded frame that is shown."""

    left: int
    top: int
    width: int
    height: int


class Track(NamedTuple):
    """What a container says about a video track."""

    aperture: Aperture | None = None
    has_square_pixels: bool = False  # true where FFmpeg would mistake the crop for a stretch
    dolby_vision: bytes = b""  # its configuration record, if it has one


class ContainerInfo(NamedTuple):
    """What a container says, once its lengths have been checked.

    Attributes:
        kind: FFmpeg's name for the container.
        tracks: By their ID in MP4 and QuickTime, and by their place among the video in Matroska.
        may_be_cut: Whether a cut between two of its parts would leave a sound structure, so that
            only its stated duration can tell.
        xmp: XMP that lies where FFmpeg may not look.
        blocks: What else it holds that FFmpeg does not report.
        camera_time: The date among a camera's own data, if there is one.
    """

    kind: str
    tracks: Mapping[int, Track] = {}
    may_be_cut: bool = False
    xmp: bytes = b""
    blocks: tuple[Block, ...] = ()
    camera_time: str = ""
