"""What the first steps of a pipeline make of one file.

The engine itself does the work, on the whole picture, so the samples are those of a run. What the
earlier steps made is kept, so that a moved slider costs one step.
"""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from impro import Image, ImproError, Origin, Pipeline, Step
from impro_workbench.forms import part_of
from impro_workbench.pictures import Picture
from impro_workbench.probes import Call, probe, reading

_LOADED_BYTES, _KEPT_BYTES, _KEPT_STAGES = 160 << 20, 400 << 20, 12
_HELD_BYTES = 64 << 20  # the most that the strips of a larger image take in memory


class Stale(ImproError):
    """A newer preview has been asked for."""


@dataclass
class Stage:
    """What has come of some steps."""

    images: list[Image] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pictures: dict[int, Picture] = field(default_factory=dict)
    nbytes: int = 0


class Previews:
    def __init__(self) -> None:
        self.pictures: WeakValueDictionary[str, Picture] = WeakValueDictionary()
        self.lock = threading.Lock()
        self._stages: OrderedDict[Hashable, Stage] = OrderedDict()
        self._latest = object()

    def turn(self) -> Callable[[], None]:
        """Make all earlier work stale. The result raises once this work is stale too."""
        own = self._latest = object()

        def go_on() -> None:
            if self._latest is not own:
                raise Stale

        return go_on

    def picture(self, stage: Stage, index: int, go_on: Callable[[], None]) -> Picture:
        if index not in stage.pictures:
            picture = stage.pictures[index] = Picture(stage.images[index], go_on)
            self.pictures[picture.id] = picture
        return stage.pictures[index]

    def stage(
        self,
        pipeline: Pipeline,
        origin: Origin | None,
        frame: int | None,
        go_on: Callable[[], None],
    ) -> Stage:
        """``origin`` stands in for the paths of `read`. Without a ``frame``, all of them run."""
        steps = pipeline.steps
        keys = [_key(steps[:count], origin, frame) for count in range(len(steps) + 1)]
        if keys[-1] not in self._stages:
            done = next((n for n in _cuts(steps) if keys[n] in self._stages), 0)
            start = self._stages.get(keys[done])
            rest = part_of(pipeline, steps[done:]) if done else _from(pipeline, origin, frame)
            self._make_room(keys[done])
            self._stages[keys[-1]] = _run(rest, start, go_on)
        self._stages.move_to_end(keys[-1])
        return self._stages[keys[-1]]

    def _make_room(self, needed: Hashable) -> None:
        stages = self._stages
        for key in [key for key in list(stages)[:-2] if key != needed]:
            if len(stages) > _KEPT_STAGES or sum(s.nbytes for s in stages.values()) > _KEPT_BYTES:
                for picture in stages.pop(key).pictures.values():
                    picture.is_dropped = True


def _key(steps: Sequence[Step], origin: Origin | None, frame: int | None) -> Hashable:
    words = [origin.file if origin else "", *(word for step in steps for word in step.words)]
    stamps = [os.stat(word).st_mtime_ns for word in words if os.path.isfile(word)]
    return tuple(steps), origin, frame, tuple(stamps)


def _cuts(steps: Sequence[Step]) -> list[int]:
    """After how many steps a pipeline may be taken up with the same result, the most first."""
    operators = [step.operator for step in steps]
    looking = [n for n, each in enumerate(operators) if not each.declared.fields_only]
    first, last = looking[0] + 1, next((n for n in looking if operators[n].ends_images), len(steps))
    if looking[1:] and operators[looking[1]].declared.needed_size:  # the codec does part of it
        first = looking[1] + 1
    if any(each.is_grouped for each in operators):  # it must know the fields that `set` gave
        assigned = (n for n, each in enumerate(operators) if each.name in ("set", "each"))
        last = min(last, next(assigned, last))
    return list(range(last, first - 1, -1))


def _from(pipeline: Pipeline, origin: Origin | None, frame: int | None) -> Pipeline:
    steps: list[Step] = []
    for step in pipeline.steps:
        if origin and step.operator.name == "read":
            steps += reading(part_of(pipeline, ()), step, origin, frame).steps
        else:
            steps.append(step)
    return part_of(pipeline, steps)


def _run(pipeline: Pipeline, start: Stage | None, go_on: Callable[[], None]) -> Stage:
    stage = Stage(notes=list(start.notes) if start else [])
    if start and not start.images:
        return stage

    def take(image: Image) -> None:
        go_on()
        if stage.nbytes + image.nbytes <= _LOADED_BYTES:
            stage.nbytes += image.nbytes
            stage.images.append(_loaded(image, go_on))
        else:
            stage.nbytes = _LOADED_BYTES if stage.images else _HELD_BYTES
            stage.images.append(image.hold())

    has_images = not any(step.operator.ends_images for step in pipeline.steps)
    pipeline = pipeline.then(probe, Call(take)) if has_images else pipeline
    run = pipeline.run(*([start.images] if start else []), images=False)
    try:
        for result in run:
            go_on()
            if result.error:
                raise result.error
            stage.rows += [result.row] if result.row else []
    finally:
        run.close()
    stage.notes += run.notes
    return stage


def _loaded(image: Image, go_on: Callable[[], None]) -> Image:
    """`Image.loaded`, which can be given up between strips."""
    if image.is_loaded:
        return image
    pixels, top = np.empty(image.shape, image.dtype), 0
    for strip in image.strips():
        go_on()
        pixels[top : top + strip.height] = strip.pixels
        top += strip.height
    pixels.flags.writeable = False
    return image.replace(pixels=pixels)
