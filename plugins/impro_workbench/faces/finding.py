"""Finding the faces in photos, each with what is needed to show, group and recognise it."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from impro import Image, Pipeline, Spool, operator, parked
from impro_workbench.faces.drawing import draw_jpeg, shrink

_THUMBNAIL_SIDE, _PORTRAIT_SIDE, _PHOTO_SIDE = 112, 640, 1600
_PORTRAIT_SHARE = 1 / 4  # a lone face that spans this much of its photo makes it a portrait
_DETECT = "face-detect"


@dataclass(eq=False)
class Face:
    """A face in a photo. A small picture in which none was found may still be one, with no crop.

    Attributes:
        box: Its left, top, width and height, as shares of the photo's sides.
        portrait: The whole photo, if it shows just this face. A library of tight portraits knows
            its people by that, and far less by a crop.
    """

    id: str
    file: str
    frame: int
    box: list[float]
    thumbnail: bytes
    crop: Image | None
    portrait: Image | None

    @property
    def probe(self) -> Image:
        """What a library is given, to recognise or to store."""
        image = self.portrait or self.crop
        assert image
        return image.with_fields(face=self.id)


class Detector(NamedTuple):
    """The function of `face-detect`, as a step's argument."""

    function: Callable[..., Any]

    @classmethod
    def parse(cls, text: str) -> Self:
        raise ValueError("has no word")


@operator(fields=("part", "face", "box", "jpeg"))
def cut_faces(image: Image, detector: Detector, *, with_photo: bool = False) -> Iterator[Image]:
    """Give the parts of each `Face`. A run's workers do this, so a bad file fails alone."""
    image = image.loaded()
    crops = list(detector.function(image))
    if with_photo:
        jpeg = draw_jpeg(image, _PHOTO_SIDE)
        yield image.with_pixels(image.pixels[:1, :1]).with_fields(part="photo", jpeg=jpeg)

    def describe(part: Image, x: int, y: int) -> dict[str, Any]:
        place = ascii((image.origin.path, image.frame, x, y)).encode()
        id = hashlib.sha1(place + part.pixels.tobytes()).hexdigest()[:16]
        box = [n / side for n, side in zip((x, y, *part.size), [*image.size] * 2, strict=True)]
        return {"face": id, "box": box, "jpeg": draw_jpeg(part, _THUMBNAIL_SIDE)}

    found = [describe(crop, crop.fields["x"], crop.fields["y"]) for crop in crops]
    for crop, fields in zip(crops, found, strict=True):
        yield crop.with_fields(fields, part="crop")
    is_small = max(image.size) <= _PORTRAIT_SIDE
    if len(crops) == 1 and max(crops[0].size) >= _PORTRAIT_SHARE * max(image.size):
        whole = image if is_small else Image(shrink(image, _PORTRAIT_SIDE))
        yield whole.with_origin(image.origin).with_fields(found[0], part="portrait")
    elif not crops and is_small:
        yield image.with_fields(describe(image, 0, 0), part="portrait")


class Finds:
    """Collects what `cut_faces` gives.

    Attributes:
        photo: The last photo as a JPEG, if that was asked for.
    """

    def __init__(self) -> None:
        self.faces: dict[str, Face] = {}
        self.photo = b""
        self._spool = Spool()

    def add(self, image: Image | None) -> None:
        if image is None:
            return
        fields: dict[str, Any] = dict(image.fields)
        if fields["part"] == "photo":
            self.photo = fields["jpeg"]
            return
        id, name = fields["face"], image.origin.name
        face = self.faces.get(id) or Face(
            id, name, image.frame, fields["box"], fields["jpeg"], None, None
        )
        # A library takes the steps that an image went through for part of its training.
        image = parked(image.without_fields("part", "box", "jpeg"), self._spool)
        if fields["part"] == "crop":
            face.crop = image.with_steps((_DETECT,))
        else:
            face.portrait = image.with_steps(())
        self.faces[id] = face


def then_cut_faces(reading: Pipeline, with_photo: bool = False) -> Pipeline:
    detect = next(each for each in reading.operators() if each.name == _DETECT)
    return reading.then(cut_faces, Detector(detect.function), with_photo=with_photo)
