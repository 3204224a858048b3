"""What the reader of a film passes on to the writer: hints, and the names of tags."""

from dataclasses import dataclass
from fractions import Fraction

from impro import Hint, SourceFile

# The names of blocks.
POSITION, SOUND, UNKNOWN_SOUND = "GPS position", "sound", "sound of an unknown coding"
# From our name for a text to its key among a container's tags.
TEXT_NAMES = {
    "Title": "title",
    "Author": "artist",
    "Copyright": "copyright",
    "Description": "description",
    "Comment": "comment",
}


@dataclass(frozen=True)
class Language(Hint):
    """The language of a film's video track."""

    code: str | None = None


@dataclass(frozen=True)
class SampleFormat(Hint):
    """How a film stored its samples. Several code points of ITU-T H.273 count as sRGB's."""

    survives_strip = True

    bits: int = 8
    primaries: int | None = None
    transfer: int | None = None


@dataclass(frozen=True)
class SourceFrame(Hint):
    """The frame of a film that an image was made from, by which the writer finds the sound.

    Attributes:
        kind: FFmpeg's name for the film's container.
        sound_streams: The indices of the sound tracks that FFmpeg has a decoder for.
        start: When the film's first frame shows, in seconds on the clock that its tracks share.
        count: How many frames the film has.
        duration: How long this one shows there, in milliseconds.
    """

    survives_strip = True

    file: SourceFile | None = None
    kind: str = ""
    sound_streams: tuple[int, ...] = ()
    start: Fraction = Fraction(0)
    count: int = 0
    index: int = 0
    duration: float | None = None
