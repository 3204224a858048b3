"""What a run will write, as far as that follows from the list of its inputs."""

import os
from collections.abc import Iterator, Sequence
from itertools import takewhile

from impro.errors import UsageError
from impro.files.listing import Input
from impro.files.sinks import Sink
from impro.files.staging import Existing, Output, Staging
from impro.files.writing import Writer
from impro.notes import note
from impro.origin import Origin
from impro.run.stages import Stage


def foreseen(inputs: Sequence[Input], stages: Sequence[Stage]) -> Iterator[tuple[str, Output]]:
    """Every output that is certain to be written, with the file that it is made from."""
    one_for_one = list(takewhile(lambda stage: stage.is_one_for_one, stages))
    sinks = [sink for stage in one_for_one for sink in stage.sinks if not sink.target.is_stdout]
    for source in inputs if sinks else ():
        if not source.problem:
            origin = source.origin
            yield from ((origin.file, o) for sink in sinks if (o := sink.predict(origin)))
    for position, stage in enumerate(stages):
        is_foreseen = bool(inputs) and position < len(one_for_one)
        for sink in stage.sinks:
            _check_target(sink, len(inputs) if is_foreseen else 1)
            # With --overwrite it may be a source's own file, unless no source is left by now.
            has_no_source = not sink.may_replace_source or any(s.sums_up for s in stages[:position])
            is_certain = sink.existing is Existing.REFUSE or has_no_source
            if sink.target.is_fixed and is_certain and not is_foreseen:
                yield "", sink.output(sink.target.text, Origin())


def finished(source: Input, stages: Sequence[Stage], staging: Staging) -> list[Output]:
    """A source's outputs, if ``--skip-existing`` finds them all and it need not even be read."""
    if not all(stage.is_one_for_one and not stage.step.operator.measures for stage in stages):
        return []
    outputs = [_skippable(source, sink, staging) for stage in stages for sink in stage.sinks]
    return [output for output in outputs if output] if all(outputs) else []


def without_earlier_results(
    inputs: list[Input], asked: Sequence[str], stages: Sequence[Stage]
) -> list[Input]:
    """When a job is resumed, its results so far may lie below the paths that it ``asked`` for."""
    for sink in (sink for stage in stages for sink in stage.sinks):
        if not sink.existing.resumes or sink.target.is_stdout:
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


def _skippable(source: Input, sink: Sink, staging: Staging) -> Output | None:
    if source.problem or not sink.existing.resumes or sink.target.is_stdout:
        return None
    if {"frame", "index"} & set(sink.target.needed_fields):  # the first says nothing of the rest
        return None
    output = sink.predict(source.origin)
    return output if output and staging.is_done(output) else None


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
