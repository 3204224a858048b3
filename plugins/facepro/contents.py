"""What a face library holds: its settings, its enrolled pictures and its model."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from facepro.alignment import Alignment
from facepro.methods import METHODS, Method, MethodName, Model
from facepro.pictures import Face, stretch
from impro import Array, Size, UsageError

_DEFAULT_SIZE = Size(128, 128)
_SIDES = (4, 512)


@dataclass(frozen=True)
class Settings:
    """The options of `face-train`."""

    method: MethodName = "gabor"
    size: Size = _DEFAULT_SIZE
    components: int | None = None
    false_accept: float = 0.01
    threshold: float | None = None
    face_threshold: float | None = None
    train_per_person: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", Size(*self.size))
        if self.method not in METHODS:
            raise UsageError(f"the method must be one of {', '.join(METHODS)}")
        if not _SIDES[0] <= min(self.size) <= max(self.size) <= _SIDES[1]:
            raise UsageError(f"a face's sides must be from {_SIDES[0]} to {_SIDES[1]} pixels")
        if not 0 < self.false_accept < 1:
            raise UsageError("the false-accept rate must lie between 0 and 1")
        if any(n is not None and n < 1 for n in (self.components, self.train_per_person)):
            raise UsageError("a count of eigenfaces or of pictures must be at least 1")

    @property
    def algorithm(self) -> Method:
        return METHODS[self.method]


class Probe(NamedTuple):
    """A face, its pixels at a library's size, and its embedding."""

    face: Face
    pixels: Array
    vector: Array
    is_refined: bool = False

    @classmethod
    def from_face(cls, face: Face, method: Method, size: Size) -> "Probe":
        pixels = stretch(face.gray, size)
        return cls(face, pixels, method.embed(face, pixels))

    def refine(self, method: Method) -> "Probe":
        if self.is_refined:
            return self
        return self._replace(vector=method.refine(self.face, self.vector), is_refined=True)


@dataclass(frozen=True, eq=False)
class Member:
    """One stored picture of a person.

    Attributes:
        pixels: The face as bytes, at the size that the library had when it joined. Retraining
            at another size leaves it so, and loses nothing.
        aspect: Its width over its height before it was stretched to that size.
        vectors: Its embeddings, as float16, by `Method.vector_key`. The `gabor` one is of the face
            at the library's present size.
        digest: A hash by which the same picture is recognised when it is enrolled again.
        is_learnt: Whether `face-learn` added it, and no one has named it yet.
        name: The file that it came from, for messages. It is not stored.
    """

    person: str
    pixels: Array
    aspect: float
    vectors: Mapping[str, Array]
    digest: bytes
    is_learnt: bool = False
    name: str = ""

    @property
    def id(self) -> str:
        """What steps call this picture. It stays the same under any name."""
        return self.digest[:8].hex()

    @classmethod
    def from_probe(cls, person: str, probe: Probe, method: Method, name: str = "") -> "Member":
        gray = probe.face.gray
        vectors = {method.vector_key: probe.refine(method).vector.astype(np.float16)}
        digest = hashlib.sha256(gray.tobytes()).digest()
        return cls(person, probe.pixels, gray.shape[1] / gray.shape[0], vectors, digest, name=name)


@dataclass(frozen=True, eq=False)
class Contents:
    """Everything in a library file.

    Attributes:
        preparation: The steps that the training pictures went through, as text only.
        people: The names behind the model's labels.
        model: None until the library is trained.
    """

    settings: Settings
    alignment: Alignment
    preparation: tuple[str, ...] = ()
    members: tuple[Member, ...] = field(default=(), repr=False)
    people: tuple[str, ...] = ()
    model: Model | None = field(default=None, repr=False)

    @property
    def aligner(self) -> Alignment:
        """How further pictures are aligned, which changes on retraining with `deep`."""
        return self.settings.algorithm.adapt_alignment(self.alignment)


def say_left_out(file: str, person: str, reason: str) -> str:
    return f"{file or f'a picture of {person}'} was left out: {reason}"
