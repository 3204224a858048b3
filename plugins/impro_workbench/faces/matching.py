"""Who a library says that some faces are, kept up to date as the library changes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from impro import ImproError, Result
from impro_workbench.faces.feeding import Feeding
from impro_workbench.faces.finding import Face
from impro_workbench.faces.libraries import Contents, Library
from impro_workbench.jobs import Take

# The distance within which a face is a stored picture. A crop is aligned a little otherwise than
# the same face was in its whole photo.
_SAME_PORTRAIT, _SAME_CROP = 0.03, 0.09
_COPY = 0.005  # a face that is this much farther than the nearest is a copy of it


class Answer(NamedTuple):
    """What the library said of a face, by pictures, which keep their ids when people are renamed.

    Attributes:
        theirs: The pictures of the person whom it was recognised as.
        picture: The stored picture that it may be.
        distance: From that.
    """

    theirs: tuple[str, ...]
    picture: str | None
    distance: float


class Identity(NamedTuple):
    """A face's person, if known, and the stored picture that it is, if any."""

    person: str | None = None
    picture: str | None = None


class Matching:
    """The answers of one library for some faces.

    Attributes:
        has_answers: Whether every face has been asked about, if only of an earlier version.
        revision: Rises when the answers are worth showing anew.
    """

    def __init__(self, library: Library, faces: Mapping[str, Face]) -> None:
        self.has_answers, self.revision = False, 0
        self.feeding: Feeding | None = None
        self._library, self._faces = library, faces
        self._answers: dict[str, Answer] = {}
        self._faceless: set[str] = set()  # pictures in which the library finds no face either
        self._version: str | None = None  # that the background job is for
        self._latest = ""  # the only version whose answers are taken
        self._status: dict[str, Any] = {}

    def follow(self, contents: Contents) -> dict[str, Any]:
        """Start again in the background if the library has changed, and give the status."""
        if contents.version != self._version:
            self._start(contents)
        elif not self._status["isRunning"]:
            return self._status
        if self.feeding:
            self._status = self.feeding.status()
        if not self._status["isRunning"]:
            if self._status.get("error"):
                self._answers = {}
            self.has_answers, self.revision = True, self.revision + 1
        return self._status

    def ask_now(self, faces: Sequence[Face], contents: Contents) -> None:
        """Ask about a few faces, and wait for the answers."""
        if not faces or not contents.owners or contents.is_untrained:
            return
        steps, take = self._library.make_steps(), self._make_taker(contents)
        try:
            results = steps.run(steps.make("face-match"), [face.probe for face in faces])
        except ImproError:
            self._answers = {}
            raise
        for result in results:
            take(result)
        self.revision += 1

    def identify(self, contents: Contents, rivals: "Matching | None" = None) -> dict[str, Identity]:
        """Say who each face is. Of several that are like a stored picture, it is the nearest."""
        owners, answers = contents.owners, dict(self._answers)
        nearest: dict[str | None, float] = {}
        for _, picture, distance in (dict(rivals._answers if rivals else {}) | answers).values():
            nearest[picture] = min(distance, nearest.get(picture, distance))

        @cache
        def find_owner(pictures: tuple[str, ...]) -> str | None:
            votes = Counter(owners[picture] for picture in pictures if picture in owners)
            return votes.most_common(1)[0][0] if votes else None

        def identify(answer: Answer) -> Identity:
            picture = answer.picture
            if picture and picture in owners and answer.distance <= nearest[picture] + _COPY:
                return Identity(owners[picture], picture)
            return Identity(find_owner(answer.theirs))

        return {id: identify(answers[id]) if id in answers else Identity() for id in self._faces}

    def _start(self, contents: Contents) -> None:
        if self.feeding:
            self.feeding.job.cancel()
            self.feeding.job.wait()
        self._version, self.feeding, self._status = contents.version, None, {"isRunning": False}
        if not contents.owners or not self._faces or contents.is_untrained:
            return
        try:
            pipeline = self._library.make_steps().make("face-match")
        except ImproError as error:
            self._status["error"] = str(error)
            return
        probes = [face.probe for id, face in self._faces.items() if id not in self._faceless]
        self.feeding = Feeding(pipeline, probes, self._make_taker(contents))

    def _make_taker(self, contents: Contents) -> Take:
        self._latest, people = contents.version, contents.list_by_person()

        def take(result: Result) -> None:
            if not (row := result.row) or contents.version != self._latest:
                return
            face, distance = self._faces[row["face"]], row.get("picture_distance", 1)
            if not face.crop and not row.get("picture"):
                self._faceless.add(face.id)
            is_near = distance <= (_SAME_PORTRAIT if face.portrait else _SAME_CROP)
            theirs = tuple(people.get(row["person"], ()))
            self._answers[face.id] = Answer(theirs, row["picture"] if is_near else None, distance)

        return take
