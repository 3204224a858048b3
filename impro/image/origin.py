"""Where an image came from, and the names that follow from that."""

import os
import re
from typing import NamedTuple

_UNSAFE = re.compile(r"[/\\:\x00-\x1f]" if os.name == "nt" else r"[/\\\x00-\x1f]")
_DOCUMENT_FORMATS = ("pdf", "tiff")


class Companion(NamedTuple):
    """A file that lies beside a photo and belongs to it, such as a sidecar.

    Attributes:
        ending: What its name adds to the photo's stem, or with ``follows_extension`` to its name.
        stamp: Its size and time of modification.
    """

    path: str
    ending: str
    follows_extension: bool
    stamp: tuple[int, int]

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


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
        companions: Its XMP sidecars; in a line that copies, all the files that follow it.
    """

    file: str = ""
    path: str | None = None
    dir: str = ""
    stem: str = ""
    suffix: str = ""
    format: str | None = None
    frames: int = 1
    stored_frames: int = 1
    companions: tuple[Companion, ...] = ()

    @property
    def has_pages(self) -> bool:
        """Whether its frames may be the pages of a document."""
        return self.format in _DOCUMENT_FORMATS and self.frames == self.stored_frames > 1

    @property
    def name(self) -> str:
        """The relative name, which a folder target mirrors."""
        return f"{self.dir}/{self.stem}{self.suffix}".lstrip("/")


def safe_name(text: str) -> str:
    """Text as one part of a path, which cannot lead to another folder."""
    return _UNSAFE.sub("_", text) if text.strip(". ") else "_" * max(len(text), 1)
