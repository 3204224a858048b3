"""What the planner hands to a run."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from impro.files.input.listing import Selection
from impro.files.input.reading import Reader
from impro.run.stages import Stage
from impro.run.tasks import TaskResult
from impro.steps.operators import Operator
from impro.steps.signatures import Takes


class Plan(NamedTuple):
    """A checked pipeline, with the paths that it reads or the images that it starts from."""

    reader: Reader
    stages: Sequence[Stage]
    paths: Sequence[str] = ()
    in_memory: Iterable[TaskResult] = ()  # images from Python, or the row that starts a source step
    protected: Sequence[str] = ()  # the files of those images, as far as they are known

    @property
    def operators(self) -> list[Operator]:
        return [stage.step.operator for stage in self.stages]

    @property
    def selection(self) -> Selection:
        """What its steps want of the files that its paths lead to."""
        sinks = [sink for stage in self.stages for sink in stage.sinks]
        picks_by_extension = any("ext" in stage.step.needed_fields for stage in self.stages)
        takes_stream = any(operator.takes is Takes.STREAM for operator in self.operators)
        is_one_stream = takes_stream or self.writes_to_stdout
        copies = [sink.copies and not sink.target.is_stdout for sink in sinks]
        return Selection(
            self.reader.exclude,
            keeps_repeats=is_one_stream,
            copies=any(copies),
            only_copies=any(copies) and all(copies) and not picks_by_extension,
            may_replace=lambda origin: any(sink.may_replace(origin) for sink in sinks),
        )

    @property
    def uses_words(self) -> bool:
        """Whether a step looks at the words of a picture, or may write them."""
        may_write = any(sink.may_hold_words for stage in self.stages for sink in stage.sinks)
        return may_write or any(operator.declared.reads_words for operator in self.operators)

    @property
    def writes_to_stdout(self) -> bool:
        return any(sink.target.is_stdout for stage in self.stages for sink in stage.sinks)
