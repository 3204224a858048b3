"""A task: one source through a run of per-image stages, on whichever thread or machine."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from impro.errors import ImproError, PluginError, UsageError, describe
from impro.files.listing import Input
from impro.files.reading import Reader
from impro.files.staging import Output, Staging, discard
from impro.image import Image
from impro.notes import listening
from impro.pipeline.stages import Item, Stage, Step, Work
from impro.pipeline.strips import run_in_strips

Unit: TypeAlias = Input | list[Image]


class Result(NamedTuple):
    """An image that left a pipeline, with its row; a row alone; or a failure."""

    image: Image | None = None
    row: dict[str, Any] | None = None
    error: ImproError | None = None


@dataclass
class Outcome:
    """What a task hands back to the main process."""

    file: str
    results: list[Result] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    error: ImproError | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Task:
    """Decodes, applies the stages and stages the outputs, so pixels stay where they were read."""

    stages: tuple[Stage, ...]
    reader: Reader
    staging: Staging
    returns_images: bool

    def __call__(self, unit: Unit, reserve: Callable[[int], None] | None = None) -> Outcome:
        start = time.perf_counter()
        outcome = Outcome(file_of(unit))
        try:
            with listening(outcome.notes.setdefault):
                outcome.results = self._results(unit, Work(self.staging, outcome.outputs), reserve)
        except Exception as error:
            for output in outcome.outputs:
                discard(output.temporary)
            outcome = Outcome(outcome.file, error=failure(outcome.file, error))
        outcome.seconds = time.perf_counter() - start
        return outcome

    def _results(
        self, unit: Unit, work: Work, reserve: Callable[[int], None] | None
    ) -> list[Result]:
        if isinstance(unit, Input):
            if not self.returns_images and run_in_strips(unit, self.stages, self.reader, work):
                return [Result(row={"file": unit.origin.file})]
            items = [Item(image, {}) for image in self._read(unit, reserve)]
        else:
            items = [Item(image, {}) for image in unit]
        for stage in self.stages:
            items = stage.apply(items, work) if items else items
        return [Result(image if self.returns_images else None, row_of(image)) for image, _ in items]

    def _read(self, source: Input, reserve: Callable[[int], None] | None) -> list[Image]:
        first = self.stages[0] if self.stages else None
        if isinstance(first, Step) and first.operator.declared.needed_size:
            needed_size = partial(first.operator.needed_size, first.arguments)
            return self.reader.frames(source, needed_size, reserve)
        return self.reader.frames(source, None, reserve)


def file_of(unit: Unit) -> str:
    return unit.folder.given + unit.name if isinstance(unit, Input) else unit[0].origin.file


def row_of(image: Image) -> dict[str, Any]:
    frame = {"frame": image.frame} if image.origin.frames > 1 else {}
    return {"file": image.origin.file, **frame, **image.fields}


def failure(file: str, error: BaseException) -> ImproError:
    """An error that names its file, holds on to no pixels, and can be sent between machines."""
    kind = next((k for k in (UsageError, PluginError) if isinstance(error, k)), ImproError)
    result = kind(f"{file}: {describe(error)}" if file else describe(error))
    vars(result)["trace"] = "".join(traceback.format_exception(error))
    return result
