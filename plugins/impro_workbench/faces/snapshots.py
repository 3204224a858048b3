"""Copies of a library's SQLite file, and replacing the file by one unless it has changed."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from impro import ImproError

Snapshot = bytes  # empty for a library that does not exist

_HEADER = 100  # bytes, in which SQLite counts every write
_WAIT_SECONDS = 10


class ChangedMeanwhile(ImproError):
    """The library is not as the one who would replace it last saw it."""


def make_version(snapshot: Snapshot) -> str:
    """A text that is the same for the same contents."""
    return hashlib.sha1(memoryview(snapshot)[_HEADER:]).hexdigest() if snapshot else ""


def take_snapshot(path: Path) -> Snapshot:
    if not path.exists():
        return b""
    with _connect(path) as database:
        database.execute("BEGIN")
        return _serialize(database)


def replace(path: Path, version: str, snapshot: Snapshot) -> None:
    """Put a snapshot in the place of that version, in one transaction and under SQLite's lock."""
    changed = ChangedMeanwhile(f"{path} was changed meanwhile, in another tab or program")
    if not path.exists():
        if version:
            raise changed
        os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
    with _connect(path) as database:
        database.execute("BEGIN EXCLUSIVE")
        if make_version(_serialize(database)) != version:
            raise changed
        if not snapshot:
            path.resolve().unlink()
            return
        database.execute("PRAGMA locking_mode = EXCLUSIVE")  # so the lock outlasts the rollback
        database.execute("ROLLBACK")
        with closing(sqlite3.connect(":memory:")) as source:
            source.deserialize(snapshot)
            source.backup(database)


def _serialize(database: sqlite3.Connection) -> Snapshot:
    has_tables = database.execute("SELECT 1 FROM sqlite_master").fetchall()
    return database.serialize() if has_tables else b""


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    """Only SQLite opens the file: closing it otherwise would drop all this process's locks."""
    try:
        address = f"{path.absolute().as_uri()}?mode=rw"
        database = sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
        with closing(database):
            yield database
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise ImproError(f"{path} is not a face library") from error
        raise ImproError(f"the face library {path} cannot be used: {error}") from error
