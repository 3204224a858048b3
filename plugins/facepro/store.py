"""The library file: SQLite, with arrays as NPY and everything else as JSON."""

import dataclasses
import io
import itertools
import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from facepro.contents import Contents, Member, Settings
from facepro.framing import Framing
from facepro.maths import matchers
from facepro.maths.eigenspace import Eigenspace
from facepro.maths.model import Model
from impro import Array, ImproError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"FACE")
_WAIT_SECONDS = 3600  # for another writer, which may be retraining a large library
_LEARNT = "learnt-"
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE description (json TEXT NOT NULL)",
    "CREATE TABLE learning AS SELECT 0 AS last_number",
    "CREATE TABLE arrays (id INTEGER PRIMARY KEY, npy BLOB NOT NULL)",
    "CREATE TABLE members (id INTEGER PRIMARY KEY, person TEXT NOT NULL,"
    " is_learnt INTEGER NOT NULL, digest BLOB NOT NULL, aspect REAL NOT NULL,"
    " width INTEGER NOT NULL, pixels BLOB NOT NULL, vector BLOB NOT NULL)",
)
# The only classes that a file can name. They hold numbers, and building one runs nothing.
_CLASSES = {
    kind.__name__: kind
    for kind in (
        *(Settings, Framing, Model, Eigenspace),
        *(matchers.Nearest, matchers.Cosine, matchers.Fisher, matchers.Network, matchers.Linear),
    )
}


def load(path: Path) -> Contents:
    with _transaction(path, "BEGIN") as database:
        return _read(database, path)[0]


def create(path: Path, contents: Contents) -> None:
    """Write a new file that only its owner can read."""
    _create_empty(path, os.O_EXCL)
    update(path, lambda _: contents, may_start=True)


def update(
    path: Path, change: Callable[[Contents | None], Contents], *, may_start: bool = False
) -> Contents:
    """Change a library in one transaction, after any other writer. None stands for a new one."""
    if may_start:
        _create_empty(path, 0)
    with _transaction(path, "BEGIN IMMEDIATE") as database:
        old = None
        rows: dict[Member, int] = {}
        if may_start and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            path.chmod(0o600)
            for statement in _SCHEMA:
                database.execute(statement)
        else:
            old, rows = _read(database, path)
        new = change(old)
        gone = rows.keys() - set(new.members)
        database.executemany(
            "DELETE FROM members WHERE id = ?", [(rows[member],) for member in gone]
        )
        for member in new.members:
            if member not in rows:
                _insert(database, member)
        _write_description(database, new)
    return new


def add_learnt(path: Path, member: Member) -> Member:
    """Store a face under the next free name. The model does not change."""
    with _transaction(path, "BEGIN IMMEDIATE") as database:
        _check(database, path)
        names = {name for (name,) in database.execute("SELECT DISTINCT person FROM members")}
        # Numbers only rise, so that a name in an old log never comes to mean someone else.
        (last,) = database.execute("SELECT last_number FROM learning").fetchone()
        number = next(n for n in itertools.count(last + 1) if f"{_LEARNT}{n}" not in names)
        database.execute("UPDATE learning SET last_number = ?", [number])
        member = dataclasses.replace(member, person=f"{_LEARNT}{number}", is_learnt=True)
        _insert(database, member)
    return member


def settle(path: Path) -> None:
    """Before another file takes a path: SQLite would apply a killed writer's journal to it."""
    journal = path.with_name(f"{path.name}-journal")
    if journal.exists() and path.exists():
        with _transaction(path, "BEGIN IMMEDIATE"):  # waits for a live writer, undoes a dead one
            journal.unlink(missing_ok=True)
    else:
        journal.unlink(missing_ok=True)


def compact(path: Path) -> None:
    """Rebuild the file, so that no page keeps a remnant of what was deleted."""
    with _connection(path) as database:
        _patiently(database, "VACUUM")


def _create_empty(path: Path, flags: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    os.close(os.open(path, os.O_CREAT | os.O_RDONLY | flags, 0o600))


@contextmanager
def _transaction(path: Path, begin: str) -> Iterator[sqlite3.Connection]:
    with _connection(path) as database:  # closing it without a commit rolls back
        _patiently(database, begin)
        _patiently(database, "SELECT 1 FROM sqlite_master")  # takes the read lock
        yield database
        _patiently(database, "COMMIT")


@contextmanager
def _connection(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist: `face-train` makes one"
        raise ImproError(f"the face library {path} {cause}")
    try:
        address = f"{path.absolute().as_uri()}?mode=rw"  # read-only where the file is
        with closing(
            sqlite3.connect(address, timeout=0.2, isolation_level=None, uri=True)
        ) as database:
            _patiently(database, "PRAGMA trusted_schema = OFF")
            _patiently(database, "PRAGMA secure_delete = ON")  # what is deleted is overwritten
            yield database
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise ImproError(f"{path} is not a face library") from error
        raise ImproError(f"the face library {path} cannot be used: {error}") from error


def _patiently(database: sqlite3.Connection, statement: str) -> None:
    """Wait for a lock in short spells, because SQLite's own waiting is deaf to Ctrl-C."""
    for spells_left in reversed(range(5 * _WAIT_SECONDS)):
        try:
            database.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or not spells_left:
                raise
        else:
            return


def _check(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise ImproError(f"{path} is not a face library")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise ImproError(
            f"{path} has format version {version}, from a later IMPRO; "
            f"this one reads up to version {FORMAT_VERSION}: upgrade IMPRO"
        )


def _read(database: sqlite3.Connection, path: Path) -> tuple[Contents, dict[Member, int]]:
    """The contents, and each member's row."""
    _check(database, path)

    def revive(item: dict[str, Any]) -> Any:
        if "array" in item:
            (npy,) = database.execute(
                "SELECT npy FROM arrays WHERE id = ?", [item["array"]]
            ).fetchone()
            return np.load(io.BytesIO(npy), allow_pickle=False)
        return _CLASSES[item.pop("class")](**item) if "class" in item else item

    try:
        (text,) = database.execute("SELECT json FROM description").fetchone()
        parts = json.loads(text, object_hook=revive)
        rows = {}
        query = "SELECT id, person, is_learnt, digest, aspect, width, pixels, vector FROM members"
        for row, person, is_learnt, digest, aspect, width, pixels, vector in database.execute(
            f"{query} ORDER BY id"
        ):
            face = np.frombuffer(pixels, np.uint8).reshape(-1, width)
            rows[
                Member(person, face, aspect, np.frombuffer(vector, "<f2"), digest, bool(is_learnt))
            ] = row
        preparation, people = tuple(parts["preparation"]), tuple(parts["people"])
        if model := parts["model"]:
            _try_out(model, parts["settings"], people)
        return Contents(
            parts["settings"], parts["framing"], preparation, tuple(rows), people, parts["model"]
        ), rows
    except (sqlite3.Error, MemoryError):
        raise
    except Exception as error:  # JSON, NumPy and the classes each have their own
        raise ImproError(f"the face library {path} is damaged") from error


def _try_out(model: Model, settings: Settings, people: tuple[str, ...]) -> None:
    """Raise now, where the parts of a damaged file do not fit together."""
    face = np.zeros(settings.size[::-1], np.uint8)
    with np.errstate(all="ignore"):
        distances = model.distances(model.space.project([face]), model.mean_vector[None])
    if distances.shape != (1, len(people)):
        raise ValueError(distances.shape)


def _insert(database: sqlite3.Connection, member: Member) -> None:
    arrays = (member.pixels.tobytes(), member.vector.astype("<f2").tobytes())
    database.execute(
        "INSERT INTO members VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (
            member.person,
            member.is_learnt,
            member.digest,
            member.aspect,
            member.pixels.shape[1],
            *arrays,
        ),
    )


def _write_description(database: sqlite3.Connection, contents: Contents) -> None:
    database.execute("DELETE FROM description")
    database.execute("DELETE FROM arrays")
    stored: dict[int, int | None] = {}  # a witness shares its eigenfaces with its model

    def store(array: Array) -> int | None:
        if id(array) not in stored:
            np.save(npy := io.BytesIO(), array, allow_pickle=False)
            stored[id(array)] = database.execute(
                "INSERT INTO arrays VALUES (NULL, ?)", [npy.getbuffer()]
            ).lastrowid
        return stored[id(array)]

    def flatten(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return {"array": store(item)}
        return (
            item.item()
            if isinstance(item, np.generic)
            else {"class": type(item).__name__, **vars(item)}
        )

    names = ("settings", "framing", "preparation", "people", "model")
    text = json.dumps({name: getattr(contents, name) for name in names}, default=flatten)
    database.execute("INSERT INTO description VALUES (?)", [text])
