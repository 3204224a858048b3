"""Hidden temporary files, in which outputs wait until they are whole."""

import contextlib
import enum
import os
import re
import zlib
from typing import NamedTuple

from impro.errors import ImproError, describe
from impro.files.journal import Journal

_TEMPORARY = re.compile(r"\.impro-([0-9a-f]{8})-([0-9a-f]{12})-[0-9a-f]{8}\..*")


class Existing(enum.Enum):
    """What to do about a file that is already there."""

    REFUSE = enum.auto()
    OVERWRITE = enum.auto()
    SKIP = enum.auto()
    FINISH = enum.auto()  # skip what is done, and replace what is not

    @property
    def replaces(self) -> bool:
        return self in (Existing.OVERWRITE, Existing.FINISH)

    @property
    def resumes(self) -> bool:
        return self in (Existing.SKIP, Existing.FINISH)


class Output(NamedTuple):
    """A finished file, waiting for its name.

    Attributes:
        shown: Its path as messages give it; ``-`` for standard output.
        path: Its absolute path.
        temporary: Where it waits; None when nothing was written, as in a dry run.
        existing: What to do if the path is taken.
        source: The path of the input that it was made from, the only one it may replace.
        objection: Why it must not replace that input, if it holds less.
        concatenates: Whether other files may follow it on standard output.
    """

    shown: str
    path: str
    temporary: str | None
    existing: Existing
    source: str | None = None
    objection: str = ""
    concatenates: bool = False


class Staging:
    """The temporary files of one run. A name tells its run and its destination."""

    def __init__(self, dry_run: bool = False, journal: Journal | None = None) -> None:
        self.dry_run, self.journal = dry_run, journal or Journal()
        self.folders: set[str] = set()
        self._created: list[str] = []
        self._run = os.urandom(6).hex()

    def is_done(self, output: Output) -> bool:
        """Whether a resumed job may skip an output."""
        if not output.existing.resumes or output.shown == "-":
            return False
        return self.journal.is_done(output.path, output.source, output.existing.replaces)

    def temporary(self, path: str, suffix: str = ".tmp") -> str:
        """A fresh name beside ``path``, so that renaming it is atomic. Folders are created."""
        folder, name = os.path.split(path)
        if folder not in self.folders:
            try:
                self._create(folder)
            except OSError as error:
                raise ImproError(f"cannot create {folder}: {describe(error)}") from error
            self.folders.add(folder)
        unique = os.urandom(4).hex()
        return f"{path.removesuffix(name)}.impro-{_digest(name)}-{self._run}-{unique}{suffix}"

    def clear(self, *, leftovers: bool) -> None:
        """Remove this run's temporary files, and the folders that it made and left empty.

        With ``leftovers``, also those of other runs whose destination exists by now. That
        spares a run which is still working in the same folder.
        """
        for folder in self.folders:
            with contextlib.suppress(OSError):
                with os.scandir(folder) as entries:
                    found = [m for entry in entries if (m := _TEMPORARY.fullmatch(entry.name))]
                done = set(map(_digest, os.listdir(folder))) if found and leftovers else set()
                for match in found:
                    if match[2] == self._run or match[1] in done:
                        discard(os.path.join(folder, match[0]))
        for folder in sorted(self._created, reverse=True):
            with contextlib.suppress(OSError):
                os.rmdir(folder)

    def _create(self, folder: str) -> None:
        missing = folder
        while not os.path.lexists(missing) and missing != os.path.dirname(missing):
            self._created.append(missing)
            missing = os.path.dirname(missing)
        os.makedirs(folder, exist_ok=True)


def discard(temporary: str | None) -> None:
    if temporary:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def _digest(name: str) -> str:
    return f"{zlib.crc32(os.fsencode(name)):08x}"
