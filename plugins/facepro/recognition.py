"""Deciding who a picture shows."""

import dataclasses
import threading
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from facepro import training
from facepro.contents import Contents, Member
from facepro.detection import Box, main_faces
from facepro.framing import Framing
from facepro.maths import gabor
from facepro.maths.model import FACE_COSINE, TOO_FAR, Model
from facepro.pictures import Picture, in_parallel, resized
from impro import Array, ImproError, Size, note

LEARNT_COSINE = 0.75
# A picture this like a member's is framed as that one is, so the detector need not look.
_SAME_FRAMING_COSINE = 0.70
_NEAR_FRAMING_COSINE = 0.55  # enough for `gabor`, which a slight shift does not mislead
# Cutting a picture that was framed rightly hardly ever makes it this much more like a member.
_REFRAMING_GAIN = 0.10
_REFRAME = (
    "it is framed unlike the library's pictures: crop it as they are, "
    "or train a library on uncropped photographs"
)


@dataclass(frozen=True)
class Recognition:
    """The answer for one picture.

    Attributes:
        status: ``known``, ``unknown`` or ``not-a-face``.
        person: The name if known, otherwise the status.
        nearest: The best candidate, whatever the status.
        distance: To that candidate; smaller is closer.
        threshold: The distance within which a face can be known.
        face_distance: From face space.
        reason: Why it is not known.
        likeness: The cosine between its Gabor vector and the candidate's nearest picture.
    """

    status: str
    person: str
    nearest: str
    distance: float
    threshold: float
    face_distance: float
    reason: str | None = None
    likeness: float = 0

    def refused(self, status: str, reason: str) -> "Recognition":
        return dataclasses.replace(self, status=status, person=status, reason=reason)

    def as_fields(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "likeness" and v is not None}


class Recognizer:
    """Judges pictures against a library's contents. Many threads may share one."""

    def __init__(self, contents: Contents) -> None:
        if contents.model is None:
            raise ImproError("the library is not trained: run `face-retrain` on it")
        self.model: Model = contents.model
        self.learnt = [member for member in contents.members if member.is_learnt]
        self._contents = contents
        self._vectors: dict[str, list[Array]] = defaultdict(list)
        for member in contents.members:
            self._vectors[member.person].append(member.vector)
        self._building = threading.Lock()
        self._cropped: list[Recognizer | None] = []

    def recognize(
        self, picture: Picture, threshold: float | None = None, face_threshold: float | None = None
    ) -> Recognition:
        """Frame a picture as the library's are, judge it, and fall back on the learnt faces."""
        answer = self._among_members(picture, threshold, face_threshold)
        if answer.status != "unknown" or not self.learnt:
            return answer
        face = self.face(picture)
        assert face is not None  # or the status would be not-a-face
        vector = gabor.describe(resized(face, self._contents.settings.size))
        cosines = [float(member.vector.astype(np.float32) @ vector) for member in self.learnt]
        if (best := max(cosines)) <= LEARNT_COSINE:
            return answer
        name = self.learnt[cosines.index(best)].person
        return Recognition(
            "known", name, name, max(1 - best, 0), 1 - LEARNT_COSINE, answer.face_distance
        )

    def face(self, picture: Picture) -> Array | None:
        """A picture's largest face in the library's framing, if it has one."""
        framing = self._contents.framing
        if not framing.crops:
            box = self._misframed(picture, self.judge(picture.gray))
            return framing.cut(picture, box) if box else picture.gray
        if picture.is_crop:
            return picture.gray
        return next((box.cut(picture.gray) for box in main_faces(picture.gray)), None)

    def judge(
        self, face: Array, threshold: float | None = None, face_threshold: float | None = None
    ) -> Recognition:
        """The answer for a face that is already framed as the library's are."""
        face = resized(face, self._contents.settings.size)
        return self.judge_described(face, gabor.describe(face), threshold, face_threshold)

    def judge_described(
        self, face: Array, vector: Array, threshold: float | None, face_threshold: float | None
    ) -> Recognition:
        settings, model = self._contents.settings, self.model
        threshold = settings.threshold if threshold is None else threshold
        face_threshold = settings.face_threshold if face_threshold is None else face_threshold
        weights = model.space.project([face])
        distances = model.distances(weights, vector[None])[0]
        label = int(distances.argmin())
        name, distance = self._contents.people[label], float(distances[label])
        likeness = float((np.array(self._vectors[name], np.float32) @ vector).max())
        outside = float(model.space.distance_from([face], weights)[0])
        limit = model.threshold if threshold is None else threshold
        answer = Recognition("known", name, name, distance, limit, outside, likeness=likeness)
        if model.mean_vector @ vector < FACE_COSINE:
            return answer.refused("not-a-face", "it does not look like the library's faces")
        if face_threshold is not None and outside > face_threshold:
            return answer.refused("not-a-face", "farther from face space than the face threshold")
        if threshold is None:
            doubt = model.doubt(vector, label, distance, likeness)
        else:
            doubt = TOO_FAR if distance > threshold else None
        return answer.refused("unknown", doubt) if doubt else answer

    def _misframed(self, picture: Picture, whole: Recognition) -> Box | None:
        """The face of a picture that is framed unlike those of a library that does not crop."""
        framing = self._contents.framing
        is_tolerant = self.model.method == "gabor" and framing.has_shape_of(picture)
        if whole.likeness >= (_NEAR_FRAMING_COSINE if is_tolerant else _SAME_FRAMING_COSINE):
            return None
        box = next(iter(main_faces(picture.gray)), None)
        if box is None or not box.is_clear:
            return None
        if framing.differs(picture, box):
            return box
        if framing.face is None:
            return None
        gain = self.judge(framing.cut(picture, box)).likeness - whole.likeness
        return box if gain > _REFRAMING_GAIN else None

    def _among_members(self, picture: Picture, *limits: float | None) -> Recognition:
        framing = self._contents.framing
        if framing.crops:
            face = self.face(picture)
            answer = self.judge(picture.gray if face is None else face, *limits)
            return answer.refused("not-a-face", "no face was found") if face is None else answer
        whole = self.judge(picture.gray, *limits)
        box = (
            Box(0, 0, *picture.gray.shape[::-1])
            if picture.is_crop
            else self._misframed(picture, whole)
        )
        if box is None:
            return whole
        cropped = self._as_the_detector_frames()
        if cropped is None:
            return whole.refused("unknown", _REFRAME)
        # Its distances have a scale of their own, so a threshold set by hand may only tighten.
        threshold, face_threshold = limits
        answer = cropped.judge(box.cut(picture.gray), None, face_threshold)
        threshold = self._contents.settings.threshold if threshold is None else threshold
        if answer.status == "known" and threshold is not None and answer.distance > threshold:
            answer = dataclasses.replace(answer, threshold=threshold).refused("unknown", TOO_FAR)
        return answer if picture.is_crop or answer.likeness > whole.likeness else whole

    def _as_the_detector_frames(self) -> "Recognizer | None":
        """The same library with its pictures put through the detector, fitted when first needed."""
        with self._building:
            if not self._cropped:
                self._cropped.append(self._fit_cropped())
        return self._cropped[0]

    def _fit_cropped(self) -> "Recognizer | None":
        contents = self._contents
        named = [member for member in contents.members if not member.is_learnt]

        def cropped(member: Member) -> Member | None:
            height = round(128 / min(member.aspect, 1))
            gray = resized(member.pixels, Size(round(height * member.aspect), height))
            boxes = main_faces(gray)
            if not boxes or boxes[0].area < gray.size / 5:
                return None
            return Member.of(member.person, boxes[0].cut(gray), contents.settings.size)

        found = [m for m in in_parallel(cropped, named) if m] if contents.framing.face else []
        if {member.person for member in found} != set(contents.people):
            return None
        note(
            "some pictures are framed unlike the library's, so both went through the face detector"
        )
        settings = dataclasses.replace(contents.settings, threshold=None)
        people, model = training.fit(found, settings)
        return Recognizer(Contents(settings, Framing(True), (), tuple(found), people, model))
