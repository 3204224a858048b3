"""A face library, and what can be done with one. Each change gives a new library."""

import dataclasses
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from facepro import enrolment, networks, store, training
from facepro.contents import Contents, Member, Settings
from facepro.identification import Recognition, Thresholds
from facepro.method_choice import choose_method
from facepro.person_names import check_name, normalize_name
from facepro.pictures import AnyPicture
from facepro.recognition import Recognizer
from impro import ImproError, UsageError, note


class Library(Contents):
    """Known people's pictures, their eigenfaces, and a calibrated recogniser."""

    @classmethod
    def train(cls, pictures: Iterable[AnyPicture], people: Iterable[str], **settings: Any) -> Self:
        """Train on images or arrays, given each one's person. Keywords are `Settings`."""
        return cls.start(_pair_up(pictures, people), **settings).retrain()

    @classmethod
    def start(cls, labelled: Iterable[enrolment.Labelled], **settings: Any) -> Self:
        """Start an untrained library. Without a method, it is `deep` where that can be."""
        method = settings.pop("method", None)
        options = Settings(method or "gabor", **settings)
        if method is None and options.threshold is None:  # one set by hand is on the scale of gabor
            method, labelled = choose_method(labelled)
            options = dataclasses.replace(options, method=method)
        if method == "deep":
            networks.require()
        ((alignment, members),) = enrolment.enrol_first(labelled, [options.algorithm], options.size)
        return cls(options, alignment).add_members(members)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_contents(store.load(Path(path)))

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        return cls(**{f.name: getattr(contents, f.name) for f in dataclasses.fields(contents)})

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write one file that only its owner can read. It appears whole or not at all."""
        path = Path(path)
        if path.exists() and not overwrite:
            raise ImproError(f"{path} exists: give overwrite=True to replace it")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".impro-", dir=path.parent) as folder:
            store.create(Path(folder, path.name), self)
            store.settle(path)
            Path(folder, path.name).replace(path)

    def recognize(
        self,
        picture: AnyPicture,
        *,
        threshold: float | None = None,
        face_threshold: float | None = None,
    ) -> Recognition:
        """Say who an image or an array shows. A threshold replaces the calibrated rules."""
        return self.recognizer.recognize(picture, Thresholds(threshold, face_threshold)).answer

    def enroll(self, pictures: Iterable[AnyPicture], people: Iterable[str]) -> Self:
        """Add pictures or people. The eigenfaces stay; matcher and threshold are refitted."""
        return self.add_members(enrolment.enrol_more(_pair_up(pictures, people), self))

    def retrain(self, **settings: Any) -> Self:
        """Compute eigenfaces and thresholds anew, with any `Settings` changed."""
        options = dataclasses.replace(self.settings, **settings)
        members = training.embed_members(self.members, options, self.settings, self.alignment)
        people, model = training.fit(members, options)
        return type(self)(options, self.alignment, self.preparation, members, people, model)

    def rename(self, old: str, new: str, pictures: Sequence[str] | None = None) -> Self:
        """Rename a person, or merge them into another. A learnt face becomes a full member.

        With ``pictures``, only the stored pictures with those ids get the new name.
        """
        chosen = self._select(old, pictures)
        old, new = normalize_name(old), check_name(new)
        theirs = [member for member in self.members if member.person in (old, new)]
        moving = [member for member in theirs if member in chosen or member.person == new]
        renamed = {m: dataclasses.replace(m, person=new, is_learnt=False) for m in moving}
        members = tuple(renamed.get(member, member) for member in self.members)
        if any(member.is_learnt or member not in chosen for member in theirs):
            distinct = {(member.person, member.digest): member for member in members}
            return self._with_members(list(distinct.values()))
        people = tuple(new if person == old else person for person in self.people)
        return dataclasses.replace(self, members=members, people=people)

    def forget(self, person: str, pictures: Sequence[str] | None = None) -> Self:
        """Remove a person's pictures, and retrain so that the eigenfaces keep no trace of them.

        With ``pictures``, only the stored pictures with those ids go.
        """
        chosen = self._select(person, pictures)
        others = tuple(member for member in self.members if member not in chosen)
        rest = dataclasses.replace(self, members=others)
        return rest.retrain() if self.model else rest

    def add_members(self, newcomers: Sequence[Member], *, move: bool = False) -> Self:
        """Add those members that the library does not have yet.

        A picture that it has under another name is taken over if it was learnt, or with ``move``.
        """
        members = {member.digest: member for member in self.members}
        # What `face-members` gives out is the stored picture, not the original.
        stored = {hash(member.pixels.tobytes()): member for member in self.members}
        newcomers = training.embed_members(newcomers, self.settings, self.settings, self.alignment)
        for member in training.drop_non_faces(newcomers, self.members, self.settings.algorithm):
            twin = members.get(member.digest) or stored.get(hash(member.pixels.tobytes()))
            if twin is None:
                members[member.digest] = member
            elif twin.is_learnt or (move and twin.person != member.person):
                members[twin.digest] = member
            elif twin.person != member.person:
                note(f"{member.name or 'a picture'} was left out: it is stored as {twin.person}")
            else:
                note("pictures that the library has already were not added again")
        joined = tuple(members.values())
        return self if joined == self.members else self._with_members(joined)

    @property
    def pictures_per_person(self) -> dict[str, int]:
        return dict(Counter(member.person for member in self.members))

    @cached_property
    def recognizer(self) -> Recognizer:
        return Recognizer(self)

    def _with_members(self, members: Sequence[Member]) -> Self:
        """Replace the members, and refit the matcher on the same eigenfaces."""
        if self.model is None:
            return dataclasses.replace(self, members=tuple(members))
        people, model = training.fit(members, self.settings, self.model.space)
        return dataclasses.replace(self, members=tuple(members), people=people, model=model)

    def _select(self, person: str, pictures: Sequence[str] | None) -> set[Member]:
        """A person's pictures: all, or those with these ids."""
        name = normalize_name(person)
        theirs = {member for member in self.members if member.person == name}
        if not theirs:
            raise UsageError(
                f"the library has no person '{person}': `face-list` shows who is in it"
            )
        if missing := set(pictures or ()) - {member.id for member in theirs}:
            raise UsageError(
                f"the library has no picture {min(missing)} of '{person}': "
                "`face-members --ids` gives each one's id"
            )
        return {member for member in theirs if pictures is None or member.id in pictures}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "recognizer"}


def _pair_up(pictures: Iterable[AnyPicture], people: Iterable[str]) -> Iterable[enrolment.Labelled]:
    """Pair each picture with its person. A single name stands for all the pictures."""
    if isinstance(people, str):
        return ((picture, people) for picture in pictures)
    return zip(pictures, people, strict=True)
