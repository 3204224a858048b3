"""Telling which files a job has done, so that resuming it does each of the others once.

A file replaced in place looks like one that is still to do. So a job that replaces files keeps a
journal in the user's state folder. It holds digests and times, and no names.
"""

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from impro.errors import UsageError, describe

_KEPT_SECONDS = 90 * 86400
_DONE, _TO_DO, _STARTED = "+", "-", "@"


class Journal:
    """The journal of one job. Until it is opened, it knows nothing and records nothing."""

    def __init__(self, job: str = "") -> None:
        self._job = job
        self._path: Path | None = None
        self._done: set[str] = set()
        self._started = 0  # outputs from before this time are not this job's
        self._opening = ""

    def open(self, sources: Iterable[str], resumes: bool, is_trial: bool) -> None:
        """Read what was done. A job that does not resume starts over with its sources."""
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        path = Path(state, "impro", _digest(self._job))
        with suppress(OSError), path.open(encoding="ascii", errors="replace") as lines:
            for line in lines:
                self._replay(line[0], line[1:].strip())
        if is_trial:
            return
        self._path = path
        if resumes:
            try:
                self._append("")
            except OSError as error:
                raise UsageError(
                    f"cannot keep track in {path.parent}: {describe(error)}"
                ) from error
            return
        self._opening = f"{_STARTED}{time.time_ns()}\n"
        if self._done and (again := self._done.intersection(map(_mark, sources))):
            with suppress(OSError):
                self._append("".join(f"{_TO_DO}{mark}\n" for mark in again))

    def is_done(self, path: str, source: str | None, may_replace: bool) -> bool:
        try:
            output = os.stat(path)
            made_from = os.stat(source) if source else None
        except OSError:
            return False
        if made_from and os.path.samestat(output, made_from):
            return _mark(path) in self._done
        # Some file systems round times down to even seconds.
        slack = 2 * 10**9 if output.st_mtime_ns % 10**9 == 0 else 0
        is_fresh = made_from is None or output.st_mtime_ns + slack >= made_from.st_mtime_ns
        is_ours = not may_replace or output.st_ctime_ns >= self._started
        return os.path.isfile(path) and output.st_size > 0 and is_fresh and is_ours

    def record(self, temporary: str, path: str, source: str | None) -> None:
        """Before a file replaces another. If that never happens, the entry matches no file."""
        if not self._path:
            return
        with suppress(OSError):
            is_in_place = source is not None and os.path.samefile(path, source)
            entry = f"{_DONE}{_mark(path, temporary)}\n" if is_in_place else ""
            if entry or self._opening:
                self._append(entry)

    def _replay(self, kind: str, value: str) -> None:
        if kind == _DONE:
            self._done.add(value)
        elif kind == _TO_DO:
            self._done.discard(value)
        elif kind == _STARTED and value.isdigit():
            self._started = int(value)

    def _append(self, text: str) -> None:
        assert self._path
        if not self._path.exists():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for old in self._path.parent.iterdir():
                if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    old.unlink(missing_ok=True)
        with self._path.open("a", encoding="ascii") as file:
            file.write(self._opening + text)
            file.flush()
            os.fsync(file.fileno())
        self._opening = ""


def _mark(path: str, content: str | None = None) -> str:
    """What tells a file, as it is now or as ``content`` will make it, from any other."""
    checksum = 0
    try:
        with open(content or path, "rb") as file:
            while data := file.read(1 << 20):
                checksum = zlib.crc32(data, checksum)
            return _digest(f"{os.path.realpath(path)}\0{file.tell()}\0{checksum}")
    except OSError:
        return ""


def _digest(text: str) -> str:
    from hashlib import blake2b

    return blake2b(os.fsencode(text), digest_size=10).hexdigest()
