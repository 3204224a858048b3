"""Changes to a library, by FACEPRO's steps, and the record from which they are undone."""

import secrets
from collections.abc import Sequence
from typing import TypedDict

from impro import ImproError
from impro_workbench.faces.finding import Face
from impro_workbench.faces.libraries import Change, Steps

_MOST_KEPT_BYTES = 512 << 20


class Stored(TypedDict):
    """A stored picture, and whose the page saw it to be."""

    person: str
    picture: str


def name_faces(steps: Steps, name: str, faces: Sequence[Face], stored: Sequence[Stored]) -> None:
    """Give a name to faces that are not in the library, and to pictures that are."""
    for person in dict.fromkeys(each["person"] for each in stored):
        pictures = [each["picture"] for each in stored if each["person"] == person]
        steps.run(steps.make("face-rename", person, name, picture=pictures))
    if faces:
        enrolling = steps.make("face-enroll --move", person=[name])
        summary = steps.run(enrolling, [face.probe for face in faces])[-1].row
        if summary and summary["eigenfaces"] is None:
            steps.notes = [text for text in steps.notes if "not trained yet" not in text]
            steps.run(steps.make("face-retrain"))


class History:
    """The changes of all tabs, by id. They stay in memory, so no file keeps a forgotten person."""

    def __init__(self) -> None:
        self._changes: dict[str, Change] = {}

    def add(self, change: Change) -> str:
        id = secrets.token_hex(8)
        kept, size = {id: change}, len(change.other)
        for other, earlier in reversed(self._changes.items()):
            size += len(earlier.other)
            if size <= _MOST_KEPT_BYTES:
                kept[other] = earlier
        self._changes = dict(reversed(kept.items()))
        return id

    def get(self, id: str) -> Change:
        if id not in self._changes:
            raise ImproError("that change is too long ago to be undone")
        return self._changes[id]
