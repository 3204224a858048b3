"""How a library's faces sit in their pictures. Every later picture must be framed alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from facepro.detection import Box, main_faces
from facepro.pictures import Picture, in_parallel
from impro import Array, ImproError

_SAMPLE = 15
_SAMPLED_BYTES = 1 << 28  # of a long stream, only the start is held to sample from
_SMALL_PIXELS = 1 << 17  # too few for a scene, in a set of tight pictures
_THUMBNAIL_SIDE = 128  # a small face in so small a picture is a false alarm
_SCENE_SHARE = 0.35  # a face that covers less of its picture is part of a scene
# How far a face's side and place may differ from the library's within the same framing.
_SIDE_RATIOS, _OFFSET, _ASPECT_RATIO = (0.78, 1.33), 0.23, 1.08


@dataclass(frozen=True)
class Framing:
    """Either the detector's crop, or the pictures as they came.

    Attributes:
        crops: Whether every picture goes through the detector.
        aspect: Otherwise, the usual width of a picture over its height.
        face: And the usual face in it: the centre's x and y, the width and the height, as shares
            of the picture's. None if the detector does not find these faces.
    """

    crops: bool
    aspect: float = 1
    face: Sequence[float] | None = None

    @classmethod
    def of(cls, pictures: Iterable[Picture]) -> tuple["Framing", Iterator[Picture]]:
        """Decide from a sample, and give the pictures back."""
        stream, held, size = iter(pictures), [], 0
        for picture in stream:
            held.append(picture)
            if (size := size + picture.gray.size) > _SAMPLED_BYTES:
                break
        if not held:
            raise ImproError("there are no pictures")
        places = np.unique(np.linspace(0, len(held) - 1, _SAMPLE).round().astype(int))
        framing = cls._of_sample([held[place] for place in places])
        held.reverse()
        return framing, chain((held.pop() for _ in range(len(held))), stream)

    @classmethod
    def _of_sample(cls, sample: list[Picture]) -> "Framing":
        if sum(picture.is_crop for picture in sample) > len(sample) / 2:
            return cls(crops=True)
        boxes = in_parallel(lambda picture: main_faces(picture.gray), sample)
        found = [_shares(b[0], p) for p, b in zip(sample, boxes, strict=True) if b]
        areas = [width * height for _, _, width, height in found]
        has_room = np.median([min(picture.gray.shape) for picture in sample]) > _THUMBNAIL_SIDE
        if has_room and np.median(areas + [1] * (len(sample) - len(found))) < _SCENE_SHARE:
            return cls(crops=True)
        large = [face for face, area in zip(found, areas, strict=True) if area >= _SCENE_SHARE]
        usual = np.median(large, axis=0).tolist() if len(large) >= len(sample) / 3 else None
        return cls(False, float(np.median([picture.aspect for picture in sample])), usual)

    def differs(self, picture: Picture, box: Box) -> bool:
        """Whether a picture with this face is framed unlike the library's uncropped pictures."""
        x, y, width, height = _shares(box, picture)
        if not box.is_clear or self.face is None:
            return box.is_clear and width * height < _SCENE_SHARE
        ratio = (width * height / (self.face[2] * self.face[3])) ** 0.5
        return (
            not _SIDE_RATIOS[0] < ratio < _SIDE_RATIOS[1]
            or max(abs(x - self.face[0]), abs(y - self.face[1])) > _OFFSET
            or not self.has_shape_of(picture)
        )

    def has_shape_of(self, picture: Picture) -> bool:
        return 1 / _ASPECT_RATIO < picture.aspect / self.aspect < _ASPECT_RATIO

    def cut(self, picture: Picture, box: Box) -> Array:
        """The part of a picture that frames a face as this library does."""
        if self.crops or self.face is None:
            return box.cut(picture.gray)
        x, y, across, down = self.face
        width, height = box.width / across, box.height / down
        left, top = box.x + box.width / 2 - x * width, box.y + box.height / 2 - y * height
        return Box(round(left), round(top), round(width), round(height)).cut(picture.gray)

    def member(self, picture: Picture, *, is_founding: bool) -> Array | str:
        """A new member's face, framed as the others are; or why the picture cannot be used.

        The founding pictures define the framing, so of those only plain scenes are cut.
        """
        if picture.is_crop and self.crops:
            return picture.gray
        is_usual = self.has_shape_of(picture) and picture.gray.size < _SMALL_PIXELS
        if is_founding and is_usual and not self.crops:
            return picture.gray
        boxes = main_faces(picture.gray)
        if not self.crops:
            if not boxes or not self.differs(picture, boxes[0]):
                return picture.gray
            if is_founding and boxes[0].area >= _SCENE_SHARE * picture.gray.size:
                return picture.gray
        if len(boxes) != 1:
            return f"it shows {len(boxes)} faces of similar size" if boxes else "no face was found"
        return self.cut(picture, boxes[0])


def _shares(box: Box, picture: Picture) -> tuple[float, float, float, float]:
    height, width = picture.gray.shape
    centre = (box.x + box.width / 2) / width, (box.y + box.height / 2) / height
    return *centre, box.width / width, box.height / height
