"""Where the objects, faces and points of a table's rows lie, and on which picture."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from impro import Image, Resolution, find_spacing

Row = Mapping[str, Any]

_REACH = 6  # pixels: how near a click must be to a point


class Place(NamedTuple):
    """One of the pictures that were searched, by its index, and a box on it, in pixels."""

    ground: int
    left: float
    top: float
    width: float
    height: float

    def holds(self, x: int, y: int) -> bool:
        reach = _REACH if self.width == self.height == 1 else 0
        across, down = x + 0.5 - self.left, y + 0.5 - self.top
        return -reach <= across <= self.width + reach and -reach <= down <= self.height + reach


class Places:
    """Rows, with the pictures that went into the step that found them."""

    def __init__(self, rows: Sequence[Row], grounds: Sequence[Image], pieces: Sequence[Image]):
        """``pieces`` are what the step cut out, if it did. Their size stands in for a row's."""
        self._rows, self._grounds = rows, grounds
        self._pieces = pieces if len(pieces) == len(rows) else ()

    def locate(self, number: int) -> Place | None:
        places = (self._place_on(index, number) for index in range(len(self._grounds)))
        found = list(filter(None, places))
        if len(found) > 1 and (slices := self._find_slices(number, self._grounds[found[0].ground])):
            return found[min(slices[len(slices) // 2], len(found) - 1)]
        return found[0] if found else None

    def pick(self, index: int, x: int, y: int) -> int | None:
        """The row of the object at a pixel of one of the pictures."""
        ground = self._grounds[index]
        places = ((n, self._place_on(index, n)) for n in range(len(self._rows)))
        found = {n: place for n, place in places if place and place.holds(x, y)}
        z = ground.fields.get("z", 0)
        found = {n: p for n, p in found.items() if z in (self._find_slices(n, ground) or [z])}
        if ground.channels == 1 and _name_for("label", ground) in self._rows[0]:
            if not (label := ground.rows(y, y + 1)[0, x]):
                return None
            if ground.is_labels:
                return next((n for n in found if self._get(n, "label", ground) == label), None)

        def rank(number: int) -> tuple[float, float]:
            _, left, top, width, height = found[number]
            return width * height, abs(left - x) + abs(top - y)

        return min(found, key=rank, default=None)

    def list_labels(self, ground: Image) -> list[int] | None:
        """The objects of a picture that have a row. None if the rows are not of objects."""
        if self._rows and _name_for("label", ground) not in self._rows[0]:
            return None
        own = (n for n in range(len(self._rows)) if self._is_of(ground, n))
        return [self._get(n, "label", ground) for n in own]

    def _is_of(self, ground: Image, number: int) -> bool:
        row, is_volume = self._rows[number], self._get(number, "front", ground) is not None
        is_of_frame = is_volume or row.get("frame", ground.frame) == ground.frame
        return is_of_frame and has_fields_of(row, ground, but="z" if is_volume else "")

    def _place_on(self, index: int, number: int) -> Place | None:
        if not self._is_of(ground := self._grounds[index], number):
            return None
        has_box = self._get(number, "left", ground) is not None
        names = ("left", "top") if has_box else ("x", "y")
        box = [self._get(number, name, ground) for name in (*names, "width", "height")]
        if box[2] is None or box[3] is None:
            box[2:] = self._pieces[number].size if self._pieces else (1, 1)
        if not all(isinstance(each, int | float) for each in box):
            return None
        if ground.metadata.resolution and (unit := self._get(number, "unit", ground)):
            across, down, _ = ground.metadata.resolution.per(unit)
            box = [each * scale for each, scale in zip(box, (across, down) * 2, strict=True)]
        return Place(index, *box)

    def _find_slices(self, number: int, ground: Image) -> range | None:
        """The slices that an object of a volume spans."""
        if (front := self._get(number, "front", ground)) is None:
            return None
        ends = front, front + self._get(number, "depth", ground)
        if unit := self._get(number, "unit", ground):
            step, own_unit = find_spacing([ground], "z") or (1, unit)
            per_slice = Resolution(1 / step, 1 / step, own_unit).per(unit)[0]
            ends = ends[0] * per_slice, ends[1] * per_slice
        return range(round(ends[0]), round(ends[1]))

    def _get(self, number: int, name: str, ground: Image) -> Any:
        return self._rows[number].get(_name_for(name, ground))


def has_fields_of(row: Row, image: Image, but: str = "") -> bool:
    """Whether a row, or another image's fields, may have come from this image."""
    return all(
        name == but or name not in row or row[name] == value or value != value
        for name, value in image.fields.items()
    )


def _name_for(name: str, image: Image) -> str:
    """What a new field is called on this image: a name that is taken gets a number."""
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each not in image.fields)
