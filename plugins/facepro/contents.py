"""What a face library holds."""

import hashlib
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from facepro.framing import Framing
from facepro.maths import gabor
from facepro.maths.model import Method, Model
from facepro.pictures import resized
from impro import Array, Size, UsageError

_DEFAULT_SIZE = Size(128, 128)
_SIDES = (4, 512)


@dataclass(frozen=True)
class Settings:
    """The options of `face-train`."""

    method: Method = "gabor"
    size: Size = _DEFAULT_SIZE
    components: int | None = None
    false_accept: float = 0.01
    threshold: float | None = None
    face_threshold: float | None = None
    train_per_person: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", Size(*self.size))
        if self.method not in get_args(Method):
            raise UsageError(f"the method must be one of {', '.join(get_args(Method))}")
        if not _SIDES[0] <= min(self.size) <= max(self.size) <= _SIDES[1]:
            raise UsageError(f"a face's sides must be from {_SIDES[0]} to {_SIDES[1]} pixels")
        if not 0 < self.false_accept < 1:
            raise UsageError("the false-accept rate must lie between 0 and 1")


@dataclass(frozen=True, eq=False)
class Member:
    """One stored picture of a person.

    Attributes:
        pixels: The face as bytes, at the size that the library had when it joined. Retraining
            at another size leaves it so, and loses nothing.
        aspect: Its width over its height before it was stretched to that size.
        vector: Its Gabor vector at the library's present size, as float16.
        digest: Tells the same picture when it comes again.
        is_learnt: Whether `face-learn` added it, and no one has named it yet.
        name: The file that it came from, for messages. It is not stored.
    """

    person: str
    pixels: Array
    aspect: float
    vector: Array
    digest: bytes
    is_learnt: bool = False
    name: str = ""

    @classmethod
    def of(cls, person: str, face: Array, size: Size, name: str = "") -> "Member":
        pixels = resized(face, size)
        vector = gabor.describe(pixels).astype(np.float16)
        digest = hashlib.sha256(face.tobytes()).digest()
        return cls(person, pixels, face.shape[1] / face.shape[0], vector, digest, name=name)


@dataclass(frozen=True, eq=False)
class Contents:
    """Everything in a library file.

    Attributes:
        preparation: The steps that the training pictures went through, as text only.
        people: The names behind the model's labels.
        model: None until the library is trained.
    """

    settings: Settings
    framing: Framing
    preparation: tuple[str, ...] = ()
    members: tuple[Member, ...] = field(default=(), repr=False)
    people: tuple[str, ...] = ()
    model: Model | None = field(default=None, repr=False)
