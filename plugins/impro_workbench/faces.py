"""Putting names to faces, by FACEPRO's own steps."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from impro import Image, Result, Spool, UsageError, escaped, parked
from impro_workbench.jobs import Job
from impro_workbench.lines import Lines
from impro_workbench.tiles import Picture

_SIDE, _EIGENFACES = 96, 24


class Faces:
    """The faces that each kind of search found: groups, recognized and eigenfaces."""

    def __init__(self, lines: Lines) -> None:
        base = lines.base
        self.jobs: dict[str, Job] = {}
        self._found: dict[str, dict[str, Image]] = {}
        self._base, self._spool = base, Spool()
        self._library = ""  # the one that faces were last recognised with
        self._people: list[str] = []  # everyone in it, whether they were seen or not

    def list_jobs(self) -> list[Job]:
        return list(self.jobs.values())

    def search(self, kind: str, read: Sequence[str], library: str) -> None:
        library = _escape_library(library)
        words = {
            "groups": [*read, "then", "face-group"],
            "recognized": [*read, "then", "face-detect", "then", "face-recognize", "--", library],
            "eigenfaces": ["face-eigenfaces", "--", library],
        }[kind]
        pipeline, found = self._base.then_words(words), dict[str, Image]()
        if kind in self.jobs:
            self.jobs[kind].cancel()
        if kind == "recognized":
            self._library, self._people = library, self._list_people(library)

        def take(result: Result) -> None:
            if result.image and not (kind == "eigenfaces" and len(found) > _EIGENFACES):
                found[_make_id(result.image)] = parked(result.image, self._spool)

        self._found[kind], self.jobs[kind] = found, Job(pipeline, take=take)

    def status(self, kind: str) -> dict[str, Any] | None:
        if kind not in self.jobs:
            return None
        status = self.jobs[kind].status()
        faces = {} if status["isRunning"] else self._found[kind]
        listed = [
            {"id": id, "file": face.origin.file, "person": face.fields.get("person") or "unknown"}
            for id, face in faces.items()
        ]
        return status | {"faces": listed, "people": self._people if kind == "recognized" else []}

    def thumbnail(self, kind: str, id: str) -> bytes:
        return Picture(self._found[kind][id]).draw_thumbnail(_SIDE)

    def enrol(self, people: Mapping[str, list[str]], library: str) -> dict[str, Any]:
        """Store the faces under these names alone, and train the library if it never was."""
        if not people:
            raise UsageError("name a group first")
        library, summary = _escape_library(library), dict[str, Any]()
        for name, ids in people.items():
            words = ["face-enroll", "--move", f"--person={escaped(name)}", "--", library]
            summary = self._run(words, [self._found["groups"][id] for id in ids])[-1]
        if summary["eigenfaces"] is None:
            summary = self._run(["face-retrain", "--", library])[-1]
        return summary

    def rename(self, old: str, new: str) -> None:
        """Rename a person in the library that recognised the faces, and in the faces found."""
        self._run(["face-rename", "--", self._library, "--", escaped(old), "--", escaped(new)])
        before, self._people = self._people, self._list_people(self._library)
        stored = next((name for name in self._people if name not in before), new)  # as it spells it
        found = self._found["recognized"]
        for id, face in found.items():
            if face.fields.get("person") == old:
                found[id] = face.without_fields("person").with_fields(person=stored)

    def _list_people(self, library: str) -> list[str]:
        return [row["person"] for row in self._run(["face-list", "--", library])]

    def _run(self, words: list[str], *inputs: list[Image]) -> list[dict[str, Any]]:
        results = list(self._base.then_words(words).run(*inputs, images=False))
        for result in results:
            if result.error:
                raise result.error
        return [result.row for result in results if result.row]


def _make_id(face: Image) -> str:
    """An id that is the same in every search, so that the page keeps the names it has given."""
    place = face.origin, face.frame, face.fields.get("x"), face.fields.get("y"), face.steps
    return hashlib.sha1(ascii(place).encode() + face.pixels[0].tobytes()).hexdigest()[:16]


def _escape_library(path: str) -> str:
    if not path.strip():
        raise UsageError("give the library a file name, such as people.faces")
    return escaped(path)
