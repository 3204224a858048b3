"""Steps that name faces."""

from collections.abc import Iterable, Iterator
from typing import Any

from facepro import store
from facepro.contents import Member
from facepro.identification import Thresholds
from facepro.recognition import Recognizer
from facepro.steps.arguments import Distance, TrainedFile, check_networks
from facepro.steps.preparation import require_prepared
from impro import Image, operator

_FIELDS = ("status", "person", "nearest", "distance", "threshold", "face_distance", "reason")


@operator(check=check_networks, fields=_FIELDS)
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
    Also: identify person, who is this, identify faces
    """
    require_prepared(image, library.library, as_is)
    answer = library.library.recognize(image, threshold=threshold, face_threshold=face_threshold)
    return answer.as_fields()


@operator(check=check_networks, fields=(*_FIELDS, "picture", "picture_distance"))
def face_match(image: Image, library: TrainedFile, *, as_is: bool = False) -> dict[str, Any]:
    """Do `face-recognize`, and also find the stored picture that is most like the face.

    The field picture is its id in `face-members --ids`. A picture_distance near 0 means that this
    very face is stored.

    Args:
        library: A file from `face-train`.
        as_is: The pictures have been through the library's preparing steps already.

    Example: read visitor.jpg then face-match office.faces
    """
    require_prepared(image, library.library, as_is)
    recognizer = library.library.recognizer
    answer, get_probe = recognizer.recognize(image)
    if not (probe := get_probe()):
        return answer.as_fields()
    member, distance = recognizer.find_nearest_picture(image, probe)
    return answer.as_fields() | {"picture": member.id, "picture_distance": distance}


@operator(check=check_networks, fields=(*_FIELDS, "learnt"), keeps_pixels=True)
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
    for image in images:
        require_prepared(image, library.library, as_is)
        answer, get_probe = recognizer.recognize(image, Thresholds(threshold, face_threshold))
        name = None
        if answer.status == "unknown" and (probe := get_probe()):
            member = Member.from_probe("", probe, library.library.settings.algorithm)
            member = store.add_learnt(library.path, member)
            recognizer.remember(member)
            name = member.person
        yield image.with_fields(answer.as_fields(), learnt=name)
