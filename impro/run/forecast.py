"""What a run will write, as far as that follows from the list of its inputs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product, takewhile
from typing import Any

from impro.errors import UsageError
from impro.files.commit.staging import Existing, Output
from impro.files.input.inputs import Input
from impro.files.output.sinks import Sink
from impro.files.output.writing import Writer
from impro.image.image import Image
from impro.image.origin import Origin
from impro.notes import note
from impro.run.stages import Stage, file_sinks


def predict_outputs(
    inputs: Sequence[Input], stages: Sequence[Stage]
) -> Iterator[tuple[Input | None, Output]]:
    """Every output that is certain to be written, with the file that it is made from."""
    one_for_one = list(takewhile(lambda stage: stage.is_one_for_one, stages))
    sinks = file_sinks(one_for_one)
    for source in inputs if sinks and not _cannot_clash(inputs, sinks) else ():
        if not (source.problem or source.is_done):
            origin = source.origin
            yield from ((source, output) for sink in sinks if (output := sink.predict(origin)))
    for position, stage in enumerate(stages):
        is_foreseen = bool(inputs) and position < len(one_for_one)
        for sink in stage.sinks:
            _check_target(sink, len(inputs) if is_foreseen else 1)
            # With --overwrite it may be a source's own file, unless no source is left by now.
            has_source = not any(earlier.drops_sources for earlier in stages[:position])
            may_be_source = sink.may_replace_source and has_source
            is_certain = sink.existing is Existing.REFUSE or not may_be_source
            if sink.target.is_fixed and is_certain and not is_foreseen:
                yield None, sink.output(sink.target.text, Origin())


def _cannot_clash(inputs: Sequence[Input], sinks: Sequence[Sink]) -> bool:
    """Whether distinct names are mirrored into one empty folder. That is quick to tell."""
    target = sinks[0].target
    if len(sinks) > 1 or target.is_template or not target.is_folder:
        return False
    with suppress(OSError), os.scandir(target.absolute_root) as entries:
        if any(entries):
            return False
    names = {hash((s.folder.relative, s.name.removesuffix(s.suffix).lower())) for s in inputs}
    return len(names) == len(inputs)


def predict_all_outputs(origin: Origin, stages: Sequence[Stage]) -> list[Output]:
    """All the outputs of a source, if they follow from its name alone. Otherwise none."""
    sinks = file_sinks(stages)
    are_known = all(sink.target.follows_from_name for sink in sinks)
    if not (are_known and all(stage.is_one_for_one for stage in stages)):
        return []
    return [output for sink in sinks if (output := sink.predict(origin))]


def list_second_images(inputs: list[Input], stages: Sequence[Stage]) -> Iterator[tuple[str, str]]:
    """The files that may be read as second images, each with its source, or "" for any."""
    for stage in stages:
        for target in stage.second_images:
            if target.follows_from_name and inputs:
                for origin in (source.origin for source in inputs):
                    path = os.path.join(target.base, str(target.predict(origin, origin.suffix)))
                    yield path, str(origin.path)
            else:
                for values in _combine_known_values(target.needed_fields, stage):
                    yield from ((path, "") for path in target.files_it_may_name(values))
        for parameter, template in stage.step.templates:  # such as "{dark}", which may be a file
            if Image in parameter.types and set(template.needed_fields) <= set(stage.known_values):
                combinations = _combine_known_values(template.needed_fields, stage)
                yield from ((template.fill(values.get), "") for values in combinations)


def _combine_known_values(names: Sequence[str], stage: Stage) -> Iterator[dict[str, Any]]:
    known = {name: stage.known_values[name] for name in names if name in stage.known_values}
    return (dict(zip(known, values, strict=True)) for values in product(*known.values()))


def drop_earlier_results(
    inputs: list[Input], asked: Sequence[str], stages: Sequence[Stage]
) -> list[Input]:
    """Leave out a resumed job's earlier results, which may lie below the ``asked`` paths."""
    for sink in (sink for sink in file_sinks(stages) if sink.existing.resumes):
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
