"""Hidden temporary files, in which outputs wait until they are whole."""

import enum
import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from impro.errors import ImproError, describe
from impro.files.fingerprints import Fingerprint

_TEMPORARY = re.compile(
    r"\.impro-(?P<destination>[0-9a-f]{8})-(?P<run>[0-9a-f]{12})-[0-9a-f]{8}\..*"
)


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
    """A finished file, waiting for its name."""

    shown: str  # its path as messages give it, or "-" for standard output
    path: str  # its absolute path
    root: str  # the `Target.absolute_root` of its step
    name: str  # its path below that root
    temporary: str | None  # where it waits; None if nothing was written, as in a dry run
    existing: Existing
    source: str | None = None  # the path of its own input, the only input that it may replace
    objection: str = ""  # why it must not replace that input, if it holds less
    concatenates: bool = False  # other files may follow it on standard output
    is_copy: bool = False  # it holds its source's own bytes
    is_companion: bool = False  # its source is no input, but follows one
    staged: Fingerprint = Fingerprint()  # of the temporary file, taken during the commit

    @property
    def is_stdout(self) -> bool:
        return self.shown == "-"


class Staging:
    """The temporary files of one run. Each file's name encodes its run and its destination."""

    def __init__(self, dry_run: bool = False) -> None:
        self.dry_run, self.run = dry_run, os.urandom(6).hex()
        self.folders: set[str] = set()  # those that may hold its temporary files
        # In a worker, this passes the arguments of `add_folder` on to the main process.
        self.on_new_folder: Callable[[str, list[str]], None] | None = None
        self._created: list[str] = []

    def temporary_path(self, path: str, suffix: str = ".tmp") -> str:
        """A fresh name beside ``path``, so that renaming it is atomic. Folders are created."""
        folder, name = os.path.split(path)
        if folder not in self.folders:
            self._create_folder(folder)
        unique = os.urandom(4).hex()
        return f"{path.removesuffix(name)}.impro-{_hash_name(name)}-{self.run}-{unique}{suffix}"

    def add_folder(self, folder: str, created: list[str]) -> None:
        """Remember a folder for `clear`, and the folders that were created on the way to it."""
        self._created += created
        self.folders.add(folder)

    def clear(self, *, leftovers: bool) -> None:
        """Remove this run's temporary files, and the folders that it made and left empty.

        With ``leftovers``, also remove other runs' files, but only if their destination exists
        by now. That spares a run which is still working in the same folder.
        """
        for folder in self.folders:
            with suppress(OSError):
                with os.scandir(folder) as entries:
                    found = [m for entry in entries if (m := _TEMPORARY.fullmatch(entry.name))]
                done = set(map(_hash_name, os.listdir(folder))) if found and leftovers else set()
                for match in found:
                    if match["run"] == self.run or match["destination"] in done:
                        discard(os.path.join(folder, match[0]))
        for folder in sorted(self._created, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)

    def _create_folder(self, folder: str) -> None:
        missing, above = [], folder
        while not os.path.lexists(above) and above != os.path.dirname(above):
            missing.append(above)
            above = os.path.dirname(above)
        if self.on_new_folder:
            self.on_new_folder(folder, missing)
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            raise ImproError(f"cannot create {folder}: {describe(error)}") from error
        self.add_folder(folder, missing)


def discard(temporary: str | None) -> None:
    if temporary:
        with suppress(OSError):
            os.unlink(temporary)


def _hash_name(name: str) -> str:
    return f"{zlib.crc32(os.fsencode(name)):08x}"
