"""Putting names to faces, by FACEPRO's own steps."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from impro import Image, Pipeline, Result, Spool, UsageError, parked
from impro_workbench.jobs import Job
from impro_workbench.pictures import Picture

_SIDE, _EIGENFACES = 96, 24


class Faces:
    """The faces that each of the searches found: groups, recognized and eigenfaces."""

    def __init__(self, base: Pipeline) -> None:
        self.jobs: dict[str, Job] = {}
        self._found: dict[str, dict[int, Image]] = {}
        self._base, self._spool, self._ids = base, Spool(), count()

    def search(self, kind: str, read: Sequence[str], library: str) -> None:
        library = _literal(library)
        words = {
            "groups": [*read, "then", "face-group"],
            "recognized": [*read, "then", "face-detect", "then", "face-recognize", "--", library],
            "eigenfaces": ["face-eigenfaces", "--", library],
        }[kind]
        pipeline, found = self._base.then_words(words), dict[int, Image]()
        if kind in self.jobs:
            self.jobs[kind].stop()

        def take(result: Result) -> None:
            if result.image and not (kind == "eigenfaces" and len(found) > _EIGENFACES):
                found[next(self._ids)] = parked(result.image, self._spool)

        self._found[kind], self.jobs[kind] = found, Job(pipeline, take=take)

    def status(self, kind: str) -> dict[str, Any] | None:
        if kind not in self.jobs:
            return None
        status = self.jobs[kind].status()
        faces = {} if status["isRunning"] else self._found[kind]
        told = [
            {"id": id, "file": face.origin.file, "person": face.fields.get("person") or "unknown"}
            for id, face in faces.items()
        ]
        return status | {"faces": told}

    def thumbnail(self, kind: str, id: int) -> bytes:
        return Picture(self._found[kind][id]).thumbnail(_SIDE)

    def enrol(self, people: Mapping[str, list[int]], library: str) -> dict[str, Any]:
        """Add the faces under their names, and train the library if that was never done."""
        if not people:
            raise UsageError("name a group first")
        library, summary = _literal(library), dict[str, Any]()
        for name, ids in people.items():
            words = ["face-enroll", f"--person={_doubled(name)}", "--", library]
            summary = self._row(words, [self._found["groups"][id] for id in ids])
        if summary["eigenfaces"] is None:
            summary = self._row(["face-retrain", "--", library])
        return summary

    def _row(self, words: list[str], *inputs: list[Image]) -> dict[str, Any]:
        results = list(self._base.then_words(words).run(*inputs, images=False))
        for result in results:
            if result.error:
                raise result.error
        return results[-1].row or {}


def _literal(path: str) -> str:
    if not path.strip():
        raise UsageError("give the library a file name, such as people.faces")
    return _doubled(path)


def _doubled(text: str) -> str:
    """Braces that the user typed here name no field."""
    return text.replace("{", "{{").replace("}", "}}")
