"""Steps that show what a library holds, and how it sees a face."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, TypedDict

import numpy as np

from facepro.alignment import NO_FACE, ByBox
from facepro.pictures import as_viewable, stretch
from facepro.sample import draw_face
from facepro.steps.arguments import Count, LibraryFile, TrainedFile, check_networks
from facepro.steps.preparation import require_prepared
from impro import Array, Image, ImproError, Range, UsageError, convert, operator


class Person(TypedDict):
    person: str
    pictures: int


class Weights(TypedDict):
    weights: list[float]


@operator()
def face_list(library: LibraryFile) -> Iterator[Person]:
    """Give one row per person in a library.

    Example: face-list office.faces
    """
    counts = library.library.pictures_per_person
    for person in sorted(counts, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name)):
        yield Person(person=person, pictures=counts[person])


def _list_member_fields(ids: bool) -> tuple[str, ...]:
    return ("person", "picture") if ids else ("person",)


@operator(fields=("person", "picture"), columns=_list_member_fields)
def face_members(library: LibraryFile, *, ids: bool = False) -> Iterator[Image]:
    """Start a pipeline with a library's stored pictures, in one folder per person.

    Args:
        ids: Add the field picture: the id that `face-rename` and `face-forget` take.

    Example: face-members office.faces then montage then write members.png
    """
    contents, counts = library.library, Counter[str]()
    steps = contents.preparation
    if isinstance(contents.alignment, ByBox):
        steps = (*steps, "face-detect")
    for member in contents.members:
        counts[member.person] += 1
        pixels = stretch(member.pixels, contents.settings.size)
        fields = {"person": member.person} | ({"picture": member.id} if ids else {})
        image = Image(pixels, fields=fields)
        yield image.with_name(member.person, str(counts[member.person])).with_steps(steps)


@operator(fields=("eigenvalue", "variance"))
def face_eigenfaces(library: TrainedFile, *, raw: bool = False) -> Iterator[Image]:
    """Start a pipeline with the mean face and the eigenfaces, strongest first.

    The field variance is an eigenface's share of the total; the mean face has null for both.

    Args:
        raw: Give the floats themselves, not pictures stretched from black to white.

    Example: face-eigenfaces office.faces then write eigenfaces/
    """
    space, shape = library.library.recognizer.model.space, library.library.settings.size[::-1]
    mean = space.mean.reshape(shape)
    image = Image(mean if raw else convert.quantize(mean, np.uint8))
    digits = max(len(str(len(space.axes))), 3)
    yield image.with_name(f"{0:0{digits}}-mean").with_fields(eigenvalue=None, variance=None)
    components = zip(space.axes, space.eigenvalues.tolist(), strict=True)
    for index, (axis, value) in enumerate(components, start=1):
        image = Image(axis.reshape(shape) if raw else as_viewable(axis.reshape(shape)))
        fields = {"eigenvalue": value, "variance": value / space.total_variance}
        yield image.with_name(f"{index:0{digits}}-eigenface").with_fields(fields)


@operator(check=check_networks)
def face_project(image: Image, library: TrainedFile, *, as_is: bool = False) -> Weights:
    """Report a face's feature vector: its weights on the eigenfaces.

    Args:
        as_is: The pictures have been through the library's preparing steps already.

    Example: read visitor.jpg then face-project office.faces --json
    """
    return Weights(weights=_project(image, library, as_is)[0].tolist())


def _check_components(library: TrainedFile, components: int | None) -> None:
    check_networks(library)
    available = len(library.library.recognizer.model.space.axes)
    if components is not None and components > available:
        raise UsageError(f"{library} has only {available} eigenfaces")


@operator(check=_check_components, fields=())
def face_reconstruct(
    image: Image,
    library: TrainedFile,
    *,
    components: Annotated[int, Range(0)] | None = None,
    as_is: bool = False,
) -> Image:
    """Rebuild a face from the mean face and the eigenfaces.

    Args:
        components: How many eigenfaces to use. Default: all.
        as_is: The pictures have been through the library's preparing steps already.

    Example: read visitor.jpg then face-reconstruct office.faces --components 20 then write a.png
    """
    space, shape = library.library.recognizer.model.space, library.library.settings.size[::-1]
    face = space.rebuild(_project(image, library, as_is)[:, :components]).reshape(shape)
    return image.with_pixels(convert.quantize(face, np.uint8), 255, copy=False)


@operator(fields=("person",))
def face_sample(
    *, people: Count = 12, pictures: Count = 8, seed: Annotated[int, Range(0)] = 0
) -> Iterator[Image]:
    """Start a pipeline with drawn faces, named s1/1 and so on, to try the other steps on.

    Args:
        people: How many.
        pictures: Of each.
        seed: Another seed draws other people.

    Example: face-sample then write faces/
    """
    for person, picture in np.ndindex(people, pictures):
        image = Image(draw_face(seed, person, picture), fields={"person": f"s{person + 1}"})
        yield image.with_name(f"s{person + 1}", str(picture + 1))


def _project(image: Image, file: TrainedFile, as_is: bool) -> Array:
    require_prepared(image, file.library, as_is)
    face = file.library.recognizer.cut_main_face(image)
    if face is None:
        raise ImproError(NO_FACE)
    pixels = stretch(face.gray, file.library.settings.size)
    return file.library.recognizer.model.space.project([pixels])
