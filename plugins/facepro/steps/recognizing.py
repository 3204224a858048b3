"""Steps that find faces and name them."""

from collections.abc import Iterable, Iterator
from typing import Any

from facepro import store
from facepro.contents import Member
from facepro.detection import find_faces, largest_first
from facepro.pictures import Picture
from facepro.recognition import Recognizer
from facepro.steps.arguments import Distance, TrainedFile, check_prepared, prepared
from impro import Change, Image, Move, note, operator

_FIELDS = ("status", "person", "nearest", "distance", "threshold", "face_distance", "reason")


@operator(fields=_FIELDS)
def face_recognize(
    image: Image,
    library: TrainedFile,
    *,
    threshold: Distance | None = None,
    face_threshold: Distance | None = None,
    as_is: bool = False,
) -> dict[str, Any]:
    """Say who a picture shows: its status is known, unknown or not-a-face.

    Args:
        library: A file from `face-train`.
        threshold: The distance within which a face is known, in place of the library's rules.
        face_threshold: The distance from face space beyond which a picture is not a face.
        as_is: The pictures have been through the library's preparing steps already.

    Example: read visitor.jpg then face-recognize office.faces
    """
    check_prepared(image, library.library, as_is)
    return library.library.recognize(
        image, threshold=threshold, face_threshold=face_threshold
    ).as_fields()


@operator(fields=(*_FIELDS, "learnt"), keeps_pixels=True)
def face_learn(
    images: Iterable[Image],
    library: TrainedFile,
    *,
    threshold: Distance | None = None,
    face_threshold: Distance | None = None,
    as_is: bool = False,
) -> Iterator[Image]:
    """Recognise in input order, and store each unknown face under a new name: the field learnt.

    Args:
        library: A file from `face-train`. `face-rename` makes a learnt face a full member.
        threshold: The distance within which a face is known, in place of the library's rules.
        face_threshold: The distance from face space beyond which a picture is not a face.
        as_is: The pictures have been through the library's preparing steps already.

    Example: read door/ then face-learn office.faces
    """
    recognizer = Recognizer(library.library)
    for image in prepared(images, library.library, as_is):
        picture, name = Picture.of(image), None
        answer = recognizer.recognize(picture, threshold, face_threshold)
        if answer.status == "unknown" and (face := recognizer.face(picture)) is not None:
            member = store.add_learnt(
                library.path, Member.of("", face, library.library.settings.size)
            )
            recognizer.learnt.append(member)
            name = member.person
        yield image.with_fields(answer.as_fields(), learnt=name)


@operator(fields=("x", "y", "width", "height"))
def face_detect(image: Image, *, largest: bool = False) -> Iterator[Image]:
    """Cut out each frontal face, from left to right, with its box as fields.

    Args:
        largest: Only the largest.

    Example: read party.jpg then face-detect then write faces/
    """
    boxes = find_faces(image)
    if not boxes:
        note("no face was found")
    for box in largest_first(boxes)[:1] if largest else boxes:
        x, y, width, height, _ = box.within(image.width, image.height)
        part, move = image.pixels[y : y + height, x : x + width], Move(x0=x, y0=y)
        crop = image.with_pixels(part, change=Change.NONE, move=move)
        yield crop.with_fields(x=x, y=y, width=width, height=height)
