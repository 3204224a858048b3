"""What happens to the images of one source, step by step."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from impro.arguments import Frames, OutputFile
from impro.errors import ImproError, PluginError, UsageError, describe
from impro.files.listing import list_inputs
from impro.files.reading import Reader
from impro.files.staging import Existing, Output, Staging
from impro.files.targets import Target
from impro.files.writing import Sink
from impro.image import Image
from impro.metadata import Origin
from impro.operators import Gives, Operator, Takes
from impro.parameters import Deferred


class Item(NamedTuple):
    """An image on its way, with those that ``keep`` remembered for it."""

    image: Image
    kept: Mapping[str, Image]


@dataclass
class Work:
    """The files staged for one source so far."""

    staging: Staging
    outputs: list[Output] = field(default_factory=list)


class Stage(Protocol):
    def apply(self, items: list[Item], work: Work) -> list[Item]: ...


class Keep(NamedTuple):
    name: str

    def apply(self, items: list[Item], work: Work) -> list[Item]:
        return [Item(image, {**kept, self.name: image}) for image, kept in items]


class Use(NamedTuple):
    name: str

    def apply(self, items: list[Item], work: Work) -> list[Item]:
        return [Item(k[self.name].replace(_fields=dict(image.fields)), k) for image, k in items]


class Store(NamedTuple):
    """``write`` or ``copy``."""

    sink: Sink

    def apply(self, items: list[Item], work: Work) -> list[Item]:
        for output in self.sink.outputs([item.image for item in items], work.staging):
            work.outputs.append(output)  # one by one, so that a failure can discard them
        return items


@dataclass(frozen=True)
class ImageFile:
    """A second image that a step takes from a file, or from one file per image."""

    target: Target
    reader: Reader

    @property
    def needed_fields(self) -> tuple[str, ...]:
        return self.target.needed_fields

    def beside(self, image: Image | None) -> Image:
        """The second image for this one: the file's only frame, or that of the same number."""
        if image is None or self.target.is_fixed:
            path, frames = self.target.text, self.frames
        else:
            path = self.target.path(image.origin, image.origin.suffix, image.field)
            frames = self._read(path)
        if len(frames) == 1:
            return frames[0]
        if image is None or len(frames) != image.origin.frames:
            raise ImproError(f"{path} has {len(frames)} frames, which do not match this file's")
        return frames[image.frame]

    @cached_property
    def frames(self) -> list[Image]:
        return self._read(self.target.text)

    def _read(self, shown: str) -> list[Image]:
        path = os.path.join(self.target.base, shown)
        try:
            if not os.path.isfile(path):
                raise ImproError("no such file")
            with ExitStack() as cleanup:
                return self.reader.frames(list_inputs([path], self.reader.registry, cleanup)[0])
        except (ImproError, OSError) as error:
            raise ImproError(f"{shown}: {describe(error)}") from error


@dataclass(frozen=True)
class Step:
    """An operator with its arguments.

    Attributes:
        text: The step as history records it: without defaults or folders.
        by: The field by which a whole-stream step groups its images.
        existing: What to do if a file that it writes itself is there.
    """

    operator: Operator
    arguments: Mapping[str, Any]
    text: str
    by: str | None = None
    existing: Existing = Existing.REFUSE

    @property
    def is_per_image(self) -> bool:
        return self.operator.takes is Takes.IMAGE

    @property
    def is_transform(self) -> bool:
        """Whether it makes one image of one image, and does nothing else."""
        return self.is_per_image and self.operator.gives is Gives.IMAGE and not self.files

    @property
    def sums_up(self) -> bool:
        """Whether its images belong to no source file."""
        is_one = self.operator.gives in (Gives.IMAGE, Gives.FRAMES) and self.by != "file"
        return self.operator.takes is Takes.NOTHING or (is_one and not self.is_per_image)

    @cached_property
    def supplied(self) -> dict[str, Any]:
        """The arguments whose values the engine supplies for each image."""
        kinds = (Deferred, ImageFile, Target)
        return {name: value for name, value in self.arguments.items() if isinstance(value, kinds)}

    @property
    def files(self) -> list[Target]:
        """The files that it writes itself."""
        return [value for value in self.supplied.values() if isinstance(value, Target)]

    def apply(self, items: list[Item], work: Work) -> list[Item]:
        frames = Frames([item.image for item in items] if self.supplied else ())
        results: list[Item] = []
        for item in items:
            with self.blame():
                returned = self.operator.call(self.resolved(item, frames, work), item.image)
                results += (Item(image, item.kept) for image in self._images(item.image, returned))
        return results

    def resolved(self, item: Item | None, frames: Frames, work: Work) -> Mapping[str, Any]:
        """The arguments, with second images read and output files staged."""
        if not self.supplied:
            return self.arguments
        image = item.image if item else None
        arguments = dict(self.arguments)
        for name, value in self.supplied.items():
            if isinstance(value, ImageFile):
                arguments[name] = value.beside(image)
            elif isinstance(value, Target):
                arguments[name] = self._output_file(value, image, work)
            else:
                arguments[name] = item.kept[value.text] if item and value.type is Image else frames
        return arguments

    def output(self, shown: str, target: Target) -> Output:
        return Output(shown, os.path.join(target.base, shown), None, self.existing)

    @contextmanager
    def blame(self) -> Iterator[None]:
        """Name this step in the errors that it raises, and its plugin in those it did not mean."""
        name = self.operator.name
        try:
            yield
        except BrokenPipeError:
            raise
        except (ImproError, OSError, MemoryError) as error:
            if getattr(error, "is_named", False):  # from an earlier step of the stream
                raise
            kind = UsageError if isinstance(error, UsageError) else ImproError
            file = getattr(error, "filename", None)
            raise named(kind(f"{name}: {f'{file}: ' if file else ''}{describe(error)}")) from error
        except (Exception, SystemExit) as error:
            message = f"{name}: the plugin {self.operator.plugin} failed: {describe(error)}"
            raise named(PluginError(message)) from error

    def checked(self, returned: object) -> Image:
        if not isinstance(returned, Image):
            raise TypeError(f"it returned {type(returned).__name__}, not an Image")
        return returned

    def _images(self, before: Image, returned: Any) -> Iterable[Image]:
        gives = self.operator.gives
        if self.operator.measures:
            rows = [returned] if gives is Gives.ROW else returned
            return [before.with_fields(as_row(row)) for row in rows]
        if gives is Gives.IMAGE:
            return [self._recorded(before, self.checked(returned))]
        # A step that only selects, such as `where`, is no part of a picture's history.
        return [
            after if after.pixels is before.pixels else self._recorded(before, after)
            for after in map(self.checked, returned)
        ]

    def _recorded(self, before: Image, after: Image) -> Image:
        if after.origin != before.origin:  # made with Image(array), or from a second image
            after = after.replace(_fields={**before.fields, **after.fields})
        if after.metadata.reduction != 1:
            after = after.with_metadata(reduction=1)
        steps = (*before.steps, self.text)
        return after.replace(origin=before.origin, frame=before.frame, steps=steps)

    def _output_file(self, target: Target, image: Image | None, work: Work) -> OutputFile:
        field: Callable[[str], Any] = image.field if image else str
        origin = image.origin if image else Origin()
        output = self.output(target.path(origin, origin.suffix, field), target)
        if work.staging.dry_run:
            work.outputs.append(output)
            return OutputFile(Path(os.devnull), Path(output.path))
        temporary = work.staging.temporary(output.path, os.path.splitext(output.path)[1] or ".tmp")
        work.outputs.append(output._replace(temporary=temporary))
        return OutputFile(Path(temporary), Path(output.path))


def named(error: ImproError) -> ImproError:
    """Mark an error as complete, so that the steps it passes through add nothing to it."""
    vars(error)["is_named"] = True
    return error


def as_row(measured: Any) -> dict[str, Any]:
    """A dict or a dataclass as fields of plain Python values."""
    if dataclasses.is_dataclass(measured):
        measured = {f.name: getattr(measured, f.name) for f in dataclasses.fields(measured)}
    if not isinstance(measured, Mapping):
        raise TypeError(f"it returned {type(measured).__name__}, not fields")
    return {
        str(name): value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        for name, value in measured.items()
    }
