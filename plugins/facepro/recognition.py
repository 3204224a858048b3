"""Recognising a whole picture: aligning it, identifying it, and trying the learnt faces."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from facepro.alignment import NO_FACE, AsGiven
from facepro.contents import Contents, Member, Probe
from facepro.identification import Identifier, Recognition, Thresholds
from facepro.pictures import AnyPicture, Face
from facepro.realignment import Realigner
from impro import Array

_MAY_BE_STORED = 0.8  # the cosine to a stored picture above which a probe may be that picture


class Match(NamedTuple):
    """An answer, and a function that gets the probe, aligned as the library's faces are."""

    answer: Recognition
    probe: Callable[[], Probe | None]


class Recognizer:
    """Aligns a picture as a library's are, identifies it, and falls back on the learnt faces.

    Many threads may share one.
    """

    def __init__(self, contents: Contents) -> None:
        self.identifier, self.aligner = Identifier(contents), contents.aligner
        self.model, self._method = self.identifier.model, contents.settings.algorithm
        self._size = contents.settings.size
        self._learnt: list[Member] = []
        self._members = [m for m in contents.members if self._method.vector_key in m.vectors]
        is_as_given = type(self.aligner) is AsGiven
        self._realigner = Realigner(contents, self.identifier) if is_as_given else None
        for member in contents.members:
            self.remember(member)

    def remember(self, member: Member) -> None:
        if member.is_learnt and self._method.vector_key in member.vectors:
            self._learnt.append(member)

    def recognize(self, picture: AnyPicture, limits: Thresholds = Thresholds()) -> Match:
        answer, probe = self._match_members(picture, limits)
        probe = cache(probe)
        if answer.status == "unknown" and self._learnt and (aligned := probe()):
            answer = self._match_learnt(aligned.vector, answer)
        return Match(answer, probe)

    def cut_main_face(self, picture: AnyPicture) -> Face | None:
        """Cut out a picture's main face in the library's alignment, if it has one."""
        if self._realigner is None:
            return self.aligner.cut_main_face(self.aligner.view(picture))
        probe = self.recognize(picture).probe()
        return probe.face if probe else None

    def find_nearest_picture(self, picture: AnyPicture, probe: Probe) -> tuple[Member, float]:
        """Find the stored picture that is most like a picture's probe, and its cosine distance."""
        cosines = self._vectors @ probe.vector
        if cosines.max() > _MAY_BE_STORED:
            # Enrolment aligns a face a little otherwise, and describes it more fully.
            faces = self.aligner.cut_candidates(
                self.aligner.view(picture), self._size, is_new=False
            )
            if not isinstance(faces, str):
                probes = (self.identifier.make_probe(face) for face, _ in faces)
                enrolled = max(probes, key=lambda each: each.vector @ probe.vector)
                cosines = np.maximum(cosines, self._vectors @ enrolled.refine(self._method).vector)
        return self._members[cosines.argmax()], max(1 - float(cosines.max()), 0)

    @cached_property
    def _vectors(self) -> Array:
        return np.array([m.vectors[self._method.vector_key] for m in self._members], np.float32)

    def _match_members(self, picture: AnyPicture, limits: Thresholds) -> Match:
        view = self.aligner.view(picture)
        face = self.aligner.cut_main_face(view)
        answer, probe = self.identifier.identify(face or self.aligner.take_whole(view), limits)
        if face is None:
            return Match(answer.reject("not-a-face", NO_FACE), lambda: None)
        if self._realigner:
            return Match(*self._realigner.reconsider(view, answer, probe, limits))
        return Match(answer, lambda: probe)

    def _match_learnt(self, vector: Array, answer: Recognition) -> Recognition:
        name = self._method.vector_key
        cosines = [float(m.vectors[name].astype(np.float32) @ vector) for m in self._learnt]
        distance = max(1 - max(cosines), 0)
        limit = self._method.to_learnt_threshold(answer.threshold)
        if distance >= limit:
            return answer
        person = self._learnt[cosines.index(max(cosines))].person
        return Recognition("known", person, person, distance, limit, answer.face_distance)
