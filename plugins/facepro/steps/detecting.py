"""The step that cuts faces out of photographs."""

import math
from collections.abc import Iterator

from facepro import networks
from facepro.alignment import NO_FACE
from facepro.detectors import haar, yunet
from facepro.pictures import Photo
from impro import Change, Image, Move, note, operator

BOX_FIELDS = ("x", "y", "width", "height", "tilt")


@operator(fields=BOX_FIELDS)
def face_detect(image: Image, *, largest: bool = False) -> Iterator[Image]:
    """Cut out each face, from left to right, with its box as fields.

    After `face-models` it finds faces at any angle, and gives their tilt, clockwise in degrees.
    Before, it finds upright, frontal ones.

    Args:
        largest: Only the largest; of several of about that size, the most central.

    Example: read party.jpg then face-detect then write faces/
    Also: find faces, crop faces, extract faces, find people
    """
    if networks.has_detector():
        faces = find_in_order(Photo.from_any(image), largest)
        crops = [cut_detection(image, face) for face in faces]
    else:
        boxes = haar.find_faces(image)
        if largest:
            boxes = haar.keep_largest(boxes)[:1]
        crops = [_cut_box(image, box) for box in boxes]
    if not crops:
        note(NO_FACE)
    yield from crops


def describe_faceless(image: Image) -> str:
    frame = f"frame {image.frame} of " if image.origin.frames > 1 else ""
    return f"{NO_FACE} in {frame}{image.origin.file or 'a picture'}"


def find_in_order(photo: Photo, largest: bool) -> list[yunet.Detection]:
    faces = yunet.find_faces(photo)
    faces = [face for face in faces if face.box.view_of(photo.rgb).size]
    return yunet.keep_largest(faces) if largest else sorted(faces, key=lambda face: face.box)


def cut_detection(image: Image, face: yunet.Detection) -> Image:
    return _cut_box(image, face.box).with_fields(tilt=round(math.degrees(face.angle)))


def _cut_box(image: Image, box: haar.Box) -> Image:
    x, y, width, height, _ = box.clip_to(image.width, image.height)
    crop = image.with_pixels(box.view_of(image.pixels), change=Change.NONE, move=Move(x0=x, y0=y))
    return crop.with_fields(x=x, y=y, width=width, height=height)
