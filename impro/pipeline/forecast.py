"""What a run will write, as far as that follows from the list of its inputs."""

import os
from collections.abc import Iterator, Sequence

from impro.errors import UsageError
from impro.files.listing import Input
from impro.files.staging import Existing, Output
from impro.files.writing import Sink, Writer
from impro.notes import note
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
            # With --overwrite it may be a source's own file, unless no source is left by now.
            is_summary = any(isinstance(s, Step) and s.sums_up for s in stages[:position])
            if target.is_fixed and not is_foreseen and (existing is Existing.REFUSE or is_summary):
                yield (
                    "",
                    Output(target.text, os.path.join(target.base, target.text), None, existing),
                )
        elif isinstance(stage, Step):
            for target in (target for target in stage.files if target.is_fixed):
                repeats = len(inputs) if is_foreseen else 1
                yield from [("", stage.output(target.text, target))] * min(repeats, 2)


def finished(source: Input, stages: Sequence[Stage]) -> list[Output]:
    """A source's outputs, if ``--skip-existing`` finds them all and it need not even be read."""
    outputs = []
    for stage in stages:
        if isinstance(stage, Step) and not stage.is_transform:
            return []
        if isinstance(stage, Store):
            output = _skippable(source, stage.sink)
            if output is None:
                return []
            outputs.append(output)
    return outputs


def without_earlier_results(
    inputs: list[Input], asked: Sequence[str], stages: Sequence[Stage]
) -> list[Input]:
    """When a job is resumed, its results so far may lie below the paths that it ``asked`` for."""
    for sink in (stage.sink for stage in stages if isinstance(stage, Store)):
        if sink.existing is not Existing.SKIP or sink.target.is_stdout:
            continue
        root = os.path.join(os.path.abspath(sink.target.root), "")
        outside = [source for source in inputs if not source.folder.absolute.startswith(root)]
        is_asked = any(os.path.join(os.path.abspath(path), "").startswith(root) for path in asked)
        if not (sink.target.is_fixed or is_asked) and len(outside) < len(inputs):
            note(f"what is in {sink.target.root} already was taken for results, not inputs")
            inputs = outside
        results = {
            hash(path)
            for source in inputs
            if (output := sink.predict(source.origin))
            and (path := os.path.abspath(output.path)) != source.origin.path
        }
        inputs = [source for source in inputs if hash(source.origin.path) not in results]
    return inputs


def _one_for_one(stages: Sequence[Stage]) -> Sequence[Stage]:
    """The stages up to the first that may drop, add or merge images."""
    for position, stage in enumerate(stages):
        if isinstance(stage, Step) and (
            not stage.is_per_image or stage.operator.gives in (Gives.IMAGES, Gives.FRAMES)
        ):
            return stages[:position]
    return stages


def _skippable(source: Input, sink: Sink) -> Output | None:
    if source.problem or sink.existing is not Existing.SKIP or sink.target.is_stdout:
        return None
    if {"frame", "index"} & set(sink.target.needed_fields):  # the first says nothing of the rest
        return None
    output = sink.predict(source.origin)
    return output if output and os.path.isfile(output.path) else None


def _check_target(sink: Sink, sources: int) -> None:
    target = sink.target
    if target.is_stdout and sources > 1 and isinstance(sink, Writer):
        if sink.codec and not sink.codec.concatenates:
            raise UsageError(f"standard output cannot take {sources} {sink.codec.name} files")
        return
    folder = target.root
    while folder and not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    if folder and not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder")
