"""Steps that put the names of a photo's people into its metadata, or onto it."""

from collections.abc import Iterable
from pathlib import Path

from facepro.labels import draw_labels
from facepro.naming import identify_faces, keep_nearest
from facepro.steps.arguments import LibraryFile, TrainedFile, check_networks
from facepro.steps.preparation import require_prepared
from impro import Image, kit, operator


@operator(check=check_networks, fields=("people",), keeps_pixels=True)
def face_tag(image: Image, library: TrainedFile, *, as_is: bool = False) -> Image:
    """Record each member's name and box in the photo's XMP, for digiKam, Lightroom and immich.

    No sample changes, and the names that the photo or its sidecar has already stay as they are.
    The field people lists all of them.

    Args:
        library: A file from `face-train`.
        as_is: The pictures have been through the library's preparing steps already.

    Also: regions, mwg

    Example: read photos/ then face-tag family.faces then write tagged/
    """
    from facepro import regions  # which imports Pillow

    faces = identify_faces(require_prepared(image, library.library, as_is), library.library)
    image, names = regions.add_names(image, faces)
    return image.with_fields(people=_join(names))


def _check_labelling(library: LibraryFile, font: Path | None) -> None:
    check_networks(library)
    if isinstance(font, Path):
        kit.open_font(font)


@operator(check=_check_labelling, fields=("people",))
def face_label(
    image: Image, library: TrainedFile, *, font: Path | None = None, as_is: bool = False
) -> Image:
    """Draw every face's box and name on the photo. The field people lists the members in it.

    Args:
        library: A file from `face-train`.
        font: A TrueType or OpenType file. Default: DejaVu Sans. The system's fonts fill in.
        as_is: The pictures have been through the library's preparing steps already.

    Example: read party.jpg then face-label family.faces then write labelled.jpg
    Also: name faces, annotate faces
    """
    faces = identify_faces(require_prepared(image, library.library, as_is), library.library)
    faces = keep_nearest(faces)
    image = draw_labels(image, faces, font) if faces else image
    return image.with_fields(people=_join(face.person for face in faces))


def _join(names: Iterable[str | None]) -> str:
    return "; ".join(dict.fromkeys(filter(None, names)))
