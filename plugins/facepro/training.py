"""From pictures to members, and from members to a model."""

import dataclasses
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np

from facepro.contents import Member, Settings
from facepro.framing import Framing
from facepro.maths.eigenspace import Eigenspace
from facepro.maths.model import FACE_COSINE, Gallery, Model, mean_direction
from facepro.maths.trials import rank_within
from facepro.naming import checked_name
from facepro.pictures import AnyPicture, Picture, in_parallel, resized
from impro import Array, ImproError, Size, note

Labelled = tuple[AnyPicture | Picture, str]


def gather(
    labelled: Iterable[Labelled], size: Size, framing: Framing | None = None
) -> tuple[Framing, list[Member]]:
    """Members for some pictures and their people. Without a framing, the pictures decide it."""
    people: deque[str] = deque()

    def pictures() -> Iterator[Picture]:
        for picture, person in labelled:
            people.append(checked_name(str(person)))
            yield Picture.of(picture)

    is_founding = framing is None
    chosen, stream = Framing.of(pictures()) if framing is None else (framing, pictures())

    def admit(pair: tuple[Picture, str]) -> Member | str:
        picture, person = pair
        is_normalised = not chosen.crops and picture.gray.shape[::-1] == size
        face = picture.gray if is_normalised else chosen.member(picture, is_founding=is_founding)
        if isinstance(face, str):
            return _left_out(picture.name, person, face)
        return Member.of(person, face, size, picture.name)

    members = []
    for admitted in in_parallel(admit, ((picture, people.popleft()) for picture in stream)):
        if isinstance(admitted, str):
            note(admitted)
        else:
            members.append(admitted)
    if not members:
        raise ImproError("no picture shows one clear face")
    return chosen, members


def numbered(names: Iterable[str]) -> tuple[tuple[str, ...], Array]:
    """The people in order of appearance, and each name's place among them."""
    numbers: dict[str, int] = {}
    labels = np.array([numbers.setdefault(name, len(numbers)) for name in names])
    return tuple(numbers), labels


def gallery_of(members: Sequence[Member], settings: Settings) -> tuple[tuple[str, ...], Gallery]:
    """The people in order of appearance, and their faces as the mathematics takes them."""
    people, labels = numbered(member.person for member in members)
    trains = rank_within(labels) < (settings.train_per_person or len(labels))
    pixels = [resized(member.pixels, settings.size) for member in members]
    vectors = [member.vector for member in members]
    return people, Gallery(pixels, vectors, labels, trains, settings.components)


def eigenfaces_of(gallery: Gallery) -> Eigenspace:
    faces = [face for face, trains in zip(gallery.pixels, gallery.trains, strict=True) if trains]
    return Eigenspace.fit(faces, gallery.components)


def fit(
    members: Sequence[Member], settings: Settings, space: Eigenspace | None = None
) -> tuple[tuple[str, ...], Model | None]:
    """A calibrated model of the named members, on new eigenfaces unless given some."""
    # A learnt face may be a member seen badly, and as a second person would spoil the first.
    named = [member for member in members if not member.is_learnt]
    if not named:
        return (), None
    people, gallery = gallery_of(named, settings)
    if space is None or not len(space.axes):
        space = eigenfaces_of(gallery)
        if settings.components and len(space.axes) < settings.components:
            note(f"these pictures give only {len(space.axes)} eigenfaces")
    else:
        gallery = gallery._replace(components=len(space.axes))
    model = Model.fit(settings.method, gallery, space, settings.false_accept, settings.threshold)
    for pair in model.misfiled:
        one, other = (f"{named[i].name or 'a picture'} (as {named[i].person})" for i in pair)
        note(
            f"{one} and {other} seem to show one person: "
            "`face-enroll --move` or `face-rename` mends that"
        )
    return people, model


def only_faces(newcomers: Sequence[Member], members: Sequence[Member]) -> list[Member]:
    """Without the odd picture that the library itself would call not a face."""
    vectors = [member.vector for member in (*members, *newcomers)]
    mean = mean_direction(vectors)
    cosines = np.array([vector @ mean for vector in vectors])
    is_face = cosines >= FACE_COSINE
    if is_face.mean() < 0.75 or np.median(cosines) < 0.5:  # then there is no norm to go by
        return list(newcomers)
    for member in compress(newcomers, ~is_face[len(members) :]):
        note(_left_out(member.name, member.person, "it shows no face"))
    return list(compress(newcomers, is_face[len(members) :]))


def at_size(members: Iterable[Member], size: Size) -> tuple[Member, ...]:
    """The members with their Gabor vectors computed at another size."""

    def described(member: Member) -> Member:
        vector = Member.of(member.person, member.pixels, size).vector
        return dataclasses.replace(member, vector=vector)

    return tuple(in_parallel(described, members))


def _left_out(file: str, person: str, reason: str) -> str:
    return f"{file or f'a picture of {person}'} was left out: {reason}"
