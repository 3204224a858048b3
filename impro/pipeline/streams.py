"""Steps that see the whole stream, and those that start one. They run in the main process."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any
from weakref import WeakValueDictionary

from impro.arguments import Frames
from impro.image import Array, Image
from impro.metadata import Origin, safe_name
from impro.operators import Gives, Takes
from impro.pipeline.stages import Step, Work, as_row


def groups(
    images: Iterable[Image], by: str | None, *, arrive_sorted: bool
) -> Iterator[tuple[Any, Iterator[Image]]]:
    """The non-empty groups of a stream. Unless they arrive one after another, all are held."""

    def key(image: Image) -> Any:
        value = image.field(by) if by else None
        return tuple(value) if isinstance(value, list) else value

    if by is None or arrive_sorted:
        yield from groupby(images, key)
        return
    held: dict[Any, list[Image]] = {}
    for image in images:
        held.setdefault(key(image), []).append(image)
    for value in list(held):
        yield value, iter(held.pop(value))


def run_whole(
    step: Step, images: Iterator[Image] | None, group: Any, work: Work
) -> Iterator[Image | dict[str, Any]]:
    """The images or rows that a step gives for one group, or for nothing if it is a source."""
    operator = step.operator
    seen: list[Origin] = []
    untouched: WeakValueDictionary[int, Array] = WeakValueDictionary()

    def watched(stream: Iterator[Image]) -> Iterator[Image]:
        for image in stream:
            seen[:] = seen or [image.origin]
            untouched[id(image.pixels)] = image.pixels
            yield image

    subject: list[Any] = [] if images is None else [watched(images)]
    if subject and operator.wants_list:
        subject = [list(subject[0])]
    with step.blame():
        returned = operator.call(step.resolved(None, Frames(), work), *subject)
        if operator.measures:
            yield from map(as_row, [returned] if operator.gives is Gives.ROW else returned)
        elif operator.gives is Gives.IMAGES:
            for index, image in enumerate(map(step.checked, returned)):
                if not image.origin.stem:
                    image = image.with_name(f"{operator.name}-{index}")
                passes = images is None or id(image.pixels) in untouched
                yield image if passes else image.replace(steps=(*image.steps, step.text))
        elif operator.gives is not Gives.NOTHING:
            frames = [returned] if operator.gives is Gives.IMAGE else returned
            origin = _new_origin(step, seen[0] if seen else None, group, len(frames))
            for frame, image in enumerate(map(step.checked, frames)):
                yield _summary(step, image, origin, group).replace(frame=frame)


def _summary(step: Step, image: Image, origin: Origin, group: Any) -> Image:
    """An image made from many belongs to none of them: only its group's field remains."""
    if step.operator.takes is Takes.NOTHING:
        return image.replace(origin=image.origin if image.origin.stem else origin)
    fields = dict(image.fields)
    if step.operator.gives is Gives.IMAGE:
        own = step.operator.declared.fields
        fields = {name: value for name, value in fields.items() if name in own}
        fields |= {step.by: group} if step.by and step.by not in ("file", "dir") else {}
    return image.replace(origin=origin, _fields=fields, steps=(*image.steps, step.text))


def _new_origin(step: Step, first: Origin | None, group: Any, frames: int) -> Origin:
    if first and step.by == "file":
        return first
    folder = group if step.by == "dir" else ""
    stem = step.operator.name if step.by in (None, "dir") else safe_name(str(group))
    file = f"{folder}/{stem}".lstrip("/")
    return Origin(
        file, dir=folder, stem=stem, format=first.format if first else None, frames=frames
    )
