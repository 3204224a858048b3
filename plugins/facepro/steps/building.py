"""Steps that make or change a library."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from facepro import enrolment, networks, person_names, store, training
from facepro.alignment import ByBox, ByLandmarks
from facepro.contents import Contents, Settings
from facepro.library import Library
from facepro.methods import MethodName
from facepro.person_names import Label
from facepro.steps.arguments import Count, Distance, LabelOption, LibraryFile, Rate, check_networks
from facepro.steps.preparation import list_preparation, require_prepared
from impro import Image, ImproError, OutputFile, Size, UsageError, note, operator

_POOR_ACCURACY, _POOR_IDENTIFIED = 0.85, 0.5


@dataclass
class Summary:
    """A library in one row. The estimates come from pictures left out in turn."""

    method: str
    people: int
    pictures: int
    eigenfaces: int | None
    threshold: float | None
    face_threshold: float | None
    estimated_accuracy: float | None
    estimated_identified: float | None

    @classmethod
    def from_library(cls, library: Library) -> "Summary":
        model = library.model
        return cls(
            library.settings.method,
            len(library.pictures_per_person),
            len(library.members),
            len(model.space.axes) if model else None,
            model.threshold if model else None,
            library.settings.face_threshold,
            model.accuracy if model else None,
            model.identified if model else None,
        )


def _check_training(
    person: str | None, label: Label | None, tagged: bool, size: Size, method: str | None
) -> None:
    person_names.check_source_of_names(person, label, tagged)
    Settings(size=size)
    if method == "deep":
        networks.require()


@operator(check=_check_training)
def face_train(
    images: Iterable[Image],
    library: OutputFile,
    *,
    method: MethodName | None = None,
    size: Size = Settings.size,
    components: Count | None = None,
    false_accept: Rate = Settings.false_accept,
    threshold: Distance | None = None,
    face_threshold: Distance | None = None,
    train_per_person: Count | None = None,
    person: str | None = None,
    label: LabelOption = None,
    tagged: bool = False,
) -> Summary:
    """Build a face library. A picture's person is the name of its folder.

    Args:
        library: The file to write.
        method: What names the person. Without it, deep after `face-models`; gabor before, or
            with a threshold.
        size: To which faces are stretched.
        components: How many eigenfaces. Default: enough for 95% of the variance.
        false_accept: The share of strangers that the calibrated threshold may accept.
        threshold: The distance e within which a face is known, in place of calibration.
        face_threshold: The distance f from face space beyond which a picture is not a face.
        train_per_person: Compute eigenfaces from only the first N pictures of each person.
        person: The name of the one person in all the pictures.
        label: A regular expression whose first group finds the name in the relative path.
        tagged: Take the faces that are named in each photo's XMP or sidecar, in place of folders.

    Example: read people/ then face-train office.faces
    Also: build face library
    """
    may_be_deep = method == "deep" or (method is None and threshold is None)
    untrained = _start_library(
        _cut_tagged(images, may_be_deep)
        if tagged
        else person_names.label_images(images, person, label, one_folder_is_clear=False),
        method=method,
        size=size,
        components=components,
        false_accept=false_accept,
        threshold=threshold,
        face_threshold=face_threshold,
        train_per_person=train_per_person,
    )
    trained = untrained.retrain()
    if isinstance(trained.alignment, ByBox):
        note("the library holds faces cut out by the detector, and does the same to later pictures")
    _warn_if_poor(trained)
    store.create(Path(library), trained)
    store.settle(library.target)
    return Summary.from_library(trained)


@operator(check=person_names.check_source_of_names)
def face_enroll(
    images: Iterable[Image],
    library: Path,
    *,
    person: str | None = None,
    label: LabelOption = None,
    tagged: bool = False,
    move: bool = False,
    as_is: bool = False,
) -> Summary:
    """Add pictures or people to a library, keeping its eigenfaces.

    Args:
        library: If it does not exist, it starts untrained; `face-retrain` then trains it.
        person: The name of the one person in all the pictures. Default: each one's folder.
        label: A regular expression whose first group finds the name in the relative path.
        tagged: Take the faces that are named in each photo's XMP or sidecar, in place of folders.
        move: Give pictures that are stored under another name to this person.
        as_is: The pictures have been through the library's preparing steps already.

    Example: read newcomer/ then face-enroll office.faces
    Also: add person, register face
    """

    def name(images: Iterable[Image], may_be_deep: bool) -> Iterator[tuple[Image, str]]:
        if tagged:
            return _cut_tagged(images, may_be_deep)
        return person_names.label_images(images, person, label, one_folder_is_clear=True)

    # The pictures are made ready first, so that the library is locked only for the change.
    if library.exists() and library.stat().st_size:
        with _refusing_on_failure():
            opened = Library.open(library)
        check_networks(LibraryFile(library, opened))
        images = (require_prepared(image, opened, as_is) for image in images)
        labelled = name(images, isinstance(opened.aligner, ByLandmarks))
        members = enrolment.enrol_more(labelled, opened)
    else:
        opened = _start_library(name(images, may_be_deep=True))
        members = list(opened.members)
    # Only these parts are kept: the rest is read again under the lock.
    opened = Library(opened.settings, opened.alignment, opened.preparation)

    def change(current: Contents | None) -> Library:
        if current is None:
            return opened.add_members(members)
        is_aligned_alike = type(current.alignment) is type(opened.alignment)
        if not is_aligned_alike or current.preparation != opened.preparation:
            raise ImproError(f"{library} was replaced meanwhile: enrol these pictures again")
        newcomers = training.embed_members(
            members, current.settings, opened.settings, current.alignment
        )
        return Library.from_contents(current).add_members(newcomers, move=move)

    enrolled = Library.from_contents(store.update(library, change, may_start=True))
    if enrolled.model is None:
        note(f"the library is not trained yet: run `impro face-retrain {library}`")
    return Summary.from_library(enrolled)


@operator()
def face_retrain(
    library: Path,
    *,
    method: MethodName | None = None,
    size: Size | None = None,
    components: Count | Literal["auto"] | None = None,
    false_accept: Rate | None = None,
    threshold: Distance | None = None,
    face_threshold: Distance | None = None,
    train_per_person: Count | None = None,
) -> Summary:
    """Compute eigenfaces and thresholds anew from a library's stored pictures.

    The options are those of `face-train`, and those not given stay as they were. A threshold
    that was set by hand is dropped when another option changes what it measures.
    `--components auto` returns to 95% of the variance.

    Example: face-retrain office.faces --method fisher
    """
    options = {
        "method": method,
        "size": size,
        "components": components,
        "false_accept": false_accept,
        "threshold": threshold,
        "face_threshold": face_threshold,
        "train_per_person": train_per_person,
    }
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if components == "auto":
        given["components"] = None

    def retrain(old: Library) -> Library:
        changed = {name for name, value in given.items() if value != getattr(old.settings, name)}
        stale: dict[str, Any] = {}
        if changed & {"method", "size", "components"} or false_accept:
            stale["threshold"] = None
        if changed & {"size", "components"}:
            stale["face_threshold"] = None
        for name in stale.keys() - given.keys():
            if getattr(old.settings, name) is not None:
                note(f"the {name.replace('_', ' ')} that was set by hand no longer applies")
        new = old.retrain(**stale | given)
        if new.model is None:
            raise UsageError(f"{library} holds no named faces to train on")
        _warn_if_poor(new)
        return new

    return Summary.from_library(_change(library, retrain))


@operator()
def face_rename(library: Path, old: str, new: str, *, picture: list[str] | None = None) -> Summary:
    """Rename a person. Renaming to a name that exists merges the two.

    Args:
        picture: Only this stored picture, by its id from `face-members --ids`.

    Example: face-rename office.faces learnt-1 s41
    """
    renamed = _change(library, lambda current: current.rename(old, new, picture or None))
    return Summary.from_library(renamed)


@operator()
def face_forget(library: Path, person: str, *, picture: list[str] | None = None) -> Summary:
    """Remove a person, leaving no trace of them in the file, the eigenfaces included.

    Args:
        picture: Only this stored picture, by its id from `face-members --ids`.

    Example: face-forget office.faces s7
    Also: delete person, remove person
    """
    remaining = _change(library, lambda current: current.forget(person, picture or None))
    store.compact(library)
    return Summary.from_library(remaining)


def _cut_tagged(images: Iterable[Image], may_be_deep: bool) -> Iterator[tuple[Image, str]]:
    from facepro.tagged_faces import cut_tagged_faces  # which imports Pillow

    return cut_tagged_faces(images, by_landmarks=may_be_deep and networks.are_installed())


def _start_library(labelled: Iterator[tuple[Image, str]], **settings: Any) -> Library:
    """Start an untrained library, which remembers the steps that its images went through."""
    first = next(labelled)
    library = Library.start(chain([first], labelled), **settings)
    return dataclasses.replace(library, preparation=list_preparation(first[0]))


def _warn_if_poor(library: Library) -> None:
    model = library.model
    if library.settings.method == "deep" or model is None or model.identified is None:
        return
    if model.identified < _POOR_IDENTIFIED or (model.accuracy or 0) < _POOR_ACCURACY:
        first = "" if networks.are_installed() else "run `impro face-models`, and "
        note(
            f"this library will recognise poorly: it named {model.identified:.0%} of its own "
            f"pictures when they were left out. For photographs, {first}train with --method deep"
        )


def _change(path: Path, change: Callable[[Library], Library]) -> Library:
    def apply(current: Contents | None) -> Library:
        assert current is not None
        return change(Library.from_contents(current))

    with _refusing_on_failure():
        return Library.from_contents(store.update(path, apply))


@contextmanager
def _refusing_on_failure() -> Iterator[None]:
    """Turn a failure in the block, which has changed nothing, into a refusal of the run."""
    try:
        yield
    except ImproError as error:
        raise UsageError(str(error)) from error
