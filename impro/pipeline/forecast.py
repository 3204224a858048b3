"""What a run will write, as far as that follows from the list of its inputs."""

import os
from collections.abc import Iterator, Sequence

from impro.errors import UsageError
from impro.files.listing import Input
from impro.files.staging import Existing, Output
from impro.files.writing import Sink, Writer
from impro.operators import Gives
from impro.pipeline.stages import Stage, Step, Store


def foreseen(inputs: Sequence[Input], stages: Sequence[Stage]) -> Iterator[tuple[str, Output]]:
    """Every output that is certain to be written, with the file that it is made from."""
    one_for_one = _one_for_one(stages)
    sinks = [s.sink for s in one_for_one if isinstance(s, Store) and not s.sink.target.is_stdout]
    for source in inputs if sinks else ():
        if not source.problem:
            origin = source.origin
            yield from ((origin.file, o) for sink in sinks if (o := sink.predict(origin)))
    for position, stage in enumerate(stages):
        is_foreseen = bool(inputs) and position < len(one_for_one)
        if isinstance(stage, Store):
            _check_target(stage.sink, len(inputs) if is_foreseen else 1)
            target, existing = stage.sink.target, stage.sink.existing
            if target.is_fixed and not is_foreseen and existing is Existing.REFUSE:
                yield (
                    "",
                    Output(target.text, os.path.join(target.base, target.text), None, existing),
                )
        elif isinstance(stage, Step):
            for target in (target for target in stage.files if target.is_fixed):
                repeats = len(inputs) if is_foreseen else 1
                yield from [("", stage.output(target.text, target))] * min(repeats, 2)


def unfinished(inputs: list[Input], stages: Sequence[Stage]) -> tuple[list[Input], list[Input]]:
    """The true inputs of a run with ``--skip-existing``, and those of them that are left to do."""
    sinks = [stage.sink for stage in _one_for_one(stages) if isinstance(stage, Store)]
    if not any(sink.existing is Existing.SKIP for sink in sinks):
        return inputs, inputs
    inputs = _without_earlier_outputs(inputs, sinks)
    steps = [stage for stage in stages if isinstance(stage, Step)]
    if len(_one_for_one(stages)) < len(stages) or any(
        s.operator.measures or s.files for s in steps
    ):
        return inputs, inputs
    left = [source for source in inputs if not all(_is_done(source, sink) for sink in sinks)]
    return inputs, left


def _one_for_one(stages: Sequence[Stage]) -> Sequence[Stage]:
    """The stages up to the first that may drop, add or merge images."""
    for position, stage in enumerate(stages):
        if isinstance(stage, Step) and (
            not stage.is_per_image or stage.operator.gives in (Gives.IMAGES, Gives.FRAMES)
        ):
            return stages[:position]
    return stages


def _is_done(source: Input, sink: Sink) -> bool:
    if source.problem or sink.existing is not Existing.SKIP or sink.target.is_stdout:
        return False
    if {"frame", "index"} & set(sink.target.needed_fields):  # the first says nothing of the rest
        return False
    output = sink.predict(source.origin)
    return output is not None and os.path.isfile(output.path)


def _without_earlier_outputs(inputs: list[Input], sinks: Sequence[Sink]) -> list[Input]:
    """An output folder inside the input folder holds results by now, which are not inputs."""
    results = {
        hash(os.path.abspath(output.path))
        for source in inputs
        for sink in sinks
        if (output := sink.predict(source.origin))
        and os.path.abspath(output.path) != source.origin.path
    }
    return [source for source in inputs if hash(source.origin.path) not in results]


def _check_target(sink: Sink, sources: int) -> None:
    target = sink.target
    if target.is_stdout and sources > 1 and isinstance(sink, Writer):
        if sink.codec and not sink.codec.concatenates:
            raise UsageError(f"standard output cannot take {sources} {sink.codec.name} files")
        return
    folder = os.path.dirname(target.text.partition("{")[0] if target.is_template else target.text)
    while folder and not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    if folder and not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder")
