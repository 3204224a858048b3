"""One file to read: its names, and the format that its first bytes show."""

import io
import os
import sys
from typing import NamedTuple

from impro.access import is_accessible
from impro.codecs import Codec
from impro.errors import describe
from impro.files.fingerprints import Fingerprint
from impro.files.provenance import SeenFile
from impro.image.origin import Companion, Origin
from impro.registry import Registry

BUFFER_BYTES = 65536  # what codecs recognise a file by, and a small file in one system call
NOT_AN_IMAGE = "not an image in a known format (see `impro formats`)"


class Folder(NamedTuple):
    """What the inputs in one folder share, so that a million inputs stay small."""

    given: str  # as the line spells it, with a final slash
    absolute: str  # with a final slash too
    relative: str  # below the folder that all the line's paths have in common


class Input(NamedTuple):
    """A file to read."""

    folder: Folder
    name: str
    format: str | None = None
    suffix: str = ""
    problem: str | None = None  # why reading it is already known to fail
    spool: str | None = None  # the temporary file that holds it, if it came through a pipe
    fingerprint: Fingerprint = Fingerprint()  # when it was listed, with a digest if it is small
    is_done: bool = False  # its outputs are there, so it is read only for its table rows or images
    companions: tuple[Companion, ...] = ()

    @property
    def file(self) -> str:
        return self.folder.given + self.name

    @property
    def path(self) -> str:
        return self.spool or self.folder.absolute + self.name

    @property
    def seen(self) -> SeenFile:
        if not (self.folder.relative or self.spool):  # the usual case, which needs no origin
            return SeenFile(self.folder.absolute, self.name, self.fingerprint)
        return SeenFile.of(self.origin, self.fingerprint)

    @property
    def origin(self) -> Origin:
        stem = "stdin" if self.name == "-" and self.spool else self.name.removesuffix(self.suffix)
        names = self.file, self.path, self.folder.relative, stem, self.suffix
        return Origin(*names, self.format, 1, 1, self.companions)


def sniff(found: Input, registry: Registry) -> Input:
    """Read the start of a file, and fill in its format and fingerprint, or else its problem."""
    path = found.spool or found.file
    if not is_accessible(path):
        return found._replace(problem="it leads outside the folders that may be read")
    try:
        with io.FileIO(path) as file:
            status, head = os.fstat(file.fileno()), file.read(BUFFER_BYTES)
    except OSError as error:
        return found._replace(problem=describe(error))
    codec, suffix = _identify(head, found.name, registry)
    if codec is None:
        return found._replace(problem=NOT_AN_IMAGE)
    problem = None if head else "the file is empty"
    fingerprint = Fingerprint.of(status, head if len(head) == status.st_size else None)
    return Input(found.folder, found.name, codec.name, suffix, problem, found.spool, fingerprint)


def _identify(head: bytes, name: str, registry: Registry) -> tuple[Codec | None, str]:
    """A file's codec, by content or failing that by name, and its image extension if any."""
    suffix = sys.intern(os.path.splitext(name)[1])
    named = registry.codec(suffix[1:]) if suffix else None
    if named and named.recognize(head):  # even if another would: a raw photo is a TIFF too
        return named, suffix
    codec = next((codec for codec in registry.codecs() if codec.recognize(head)), named)
    return codec, suffix if named else ""
