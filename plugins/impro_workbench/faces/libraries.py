"""A library file: who is in it, and changes that are made wholly or not at all."""

import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from impro import Image, ImproError, Pipeline, Result, escaped
from impro_workbench.faces import snapshots
from impro_workbench.faces.drawing import draw_jpeg
from impro_workbench.faces.snapshots import Snapshot, make_version

_STORED_SIDE = 128


@dataclass(frozen=True)
class Contents:
    """One version of a library.

    Attributes:
        owners: The person of each stored picture, by its id.
        pictures: Each as a JPEG.
        problem: Why the file cannot be read.
    """

    version: str = ""
    owners: dict[str, str] = field(default_factory=dict)
    pictures: dict[str, bytes] = field(default_factory=dict)
    notes: Sequence[str] = ()
    problem: str = ""
    is_untrained: bool = False

    def spell(self, name: str, but: str = "") -> str:
        """The name as the library has it, in whatever case. The person ``but`` does not count."""
        people = [person for person in self.list_by_person() if person != but]
        alike = (person for person in people if person.casefold() == name.casefold())
        return name if name in people else next(alike, name)

    def list_by_person(self) -> dict[str, list[str]]:
        people: dict[str, list[str]] = {}
        for picture, person in self.owners.items():
            people.setdefault(person, []).append(picture)
        return people


class Steps:
    """Runs steps on one library file, and collects their notes."""

    def __init__(self, base: Pipeline, path: Path) -> None:
        self.path, self._base = path, base
        self.notes: list[str] = []

    def make(self, step: str, *words: str, **options: Sequence[str]) -> Pipeline:
        """The step on the library. Its words and its options' values are taken literally."""
        named = [f"--{name}={escaped(v)}" for name, values in options.items() for v in values]
        given = [part for word in (str(self.path), *words) for part in ("--", escaped(word))]
        return self._base.then_words([*step.split(), *named, *given])

    def run(self, pipeline: Pipeline, *inputs: Sequence[Image]) -> list[Result]:
        run = pipeline.run(*inputs)
        results = list(run)
        self.notes += run.notes
        for result in results:
            if result.error:
                raise result.error
        return results


@dataclass
class Change:
    """A change that was made. ``other`` is what undoing it, and then redoing it, puts back."""

    path: Path
    version: str = ""  # what the library must be for that
    other: Snapshot = b""
    is_undone: bool = False

    def turn(self, is_undone: bool) -> None:
        if is_undone != self.is_undone:
            present = snapshots.take_snapshot(self.path)
            snapshots.replace(self.path, self.version, self.other)
            self.version, self.other, self.is_undone = make_version(self.other), present, is_undone


class Library:
    """A library file, which need not exist, and which other programs may change at any time."""

    def __init__(self, base: Pipeline, path: Path) -> None:
        self.path, self._base = path, base
        self.changing, self._reading = threading.Lock(), threading.Lock()
        self._stamp: object = None
        self._contents = Contents()

    def make_steps(self) -> Steps:
        return Steps(self._base, self.path)

    def read(self) -> Contents:
        """What the file holds now."""
        with self._reading:
            stamp = self._take_stamp()
            if stamp != self._stamp:
                try:
                    self._contents, self._stamp = self._load(), stamp
                except ImproError as error:
                    self._contents, self._stamp = Contents(problem=str(error)), None
            return self._contents

    @contextmanager
    def change(self, made: Change) -> Iterator[Steps]:
        """Give steps on a copy, which replaces the library if the block ends well."""
        before = snapshots.take_snapshot(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".impro-", dir=self.path.parent) as folder:
            steps = Steps(self._base, Path(folder, self.path.name))
            steps.path.write_bytes(before)
            try:
                yield steps
            except ImproError as error:
                raise ImproError(str(error).replace(str(steps.path), str(self.path))) from error
            after = steps.path.read_bytes()
        steps.notes = [text.replace(str(steps.path), str(self.path)) for text in steps.notes]
        snapshots.replace(self.path, make_version(before), after)
        made.version, made.other = make_version(after), before

    def _take_stamp(self) -> tuple[int, ...]:
        try:
            stat = os.stat(self.path)
        except OSError:
            return ()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns

    def _load(self) -> Contents:
        version = make_version(snapshots.take_snapshot(self.path))
        if not version:
            return Contents()
        steps, owners, pictures = self.make_steps(), {}, {}
        for image, row, _ in steps.run(steps.make("face-members --ids")):
            if image and row:
                id = row["picture"]
                owners[id] = row["person"]
                pictures[id] = self._contents.pictures.get(id) or draw_jpeg(image, _STORED_SIDE)
        return Contents(version, owners, pictures, steps.notes, is_untrained=self._is_untrained())

    def _is_untrained(self) -> bool:
        try:
            self.make_steps().make("face-match")
        except ImproError as error:
            return "is not trained" in str(error)
        return False
