"""A run's bookkeeping: listing the sources that are left, and committing their outputs."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import chain

from impro.errors import ImproError, pluralize
from impro.files.commit.committer import Committer, Delivery, Placed
from impro.files.commit.overwrite_rules import Ledger, is_in_place
from impro.files.commit.staging import Output, Staging
from impro.files.input.inputs import Input
from impro.files.input.listing import list_inputs
from impro.files.provenance import Basis, SeenFile
from impro.notes import note
from impro.run import forecast
from impro.run.plan import Plan
from impro.run.resuming import Resumer
from impro.run.stages import Stage, file_sinks
from impro.run.streams import StreamStage
from impro.run.tasks import TaskResult, Unit


class Bookkeeper:
    """Tracks a run's files. A source and all its outputs are done, or not done, as one unit.

    A line with a step on the whole stream is one unit too. If it replaces its sources, all of them
    wait for its end, because it could not be resumed without their originals.

    Args:
        wants_results: Whether a source that is done must still give its rows or images.
    """

    def __init__(self, plan: Plan, staging: Staging, wants_results: bool) -> None:
        self.inputs: list[Input] = []  # all the sources that were listed
        self.on_dry_run: Callable[[str], None] = note  # gets each thing that a dry run would do
        self.replaced = self.originals_replaced = 0
        self._plan, self._staging, self._wants_results = plan, staging, wants_results
        self._ledger = Ledger(self._list_input_paths(), self._list_second_images())
        self.committer = Committer(staging, self._ledger)
        self._resumer: Resumer | None = None
        self._is_stream = any(
            isinstance(stage, StreamStage) and (plan.in_memory or not stage.fits_in_a_task)
            for stage in plan.stages
        )
        self._has_failures = self._has_failed_sources = False
        self._own_outputs: set[str] = set()  # listed files that a run made, and may make again
        # The rest serves only a line with a step on the whole stream.
        self._stream: list[Input] = []
        self._sources: dict[
            str, SeenFile
        ] = {}  # those that were not listed, or have gained a digest
        self._second_images: dict[str, SeenFile] = {}
        self._waiting: list[Delivery] = []

    @property
    def needs_digests(self) -> bool:
        """Whether it is worth reading large files once more, to recognise them after a copy."""
        return bool(self._resumer and (self._resumer.resumes or self._ledger.replaceable))

    def start(self, cleanup: ExitStack) -> Iterable[Unit] | None:
        """List the inputs, refuse what is unsafe, and return what is left to do, or None."""
        reader, stages, paths, in_memory, _ = plan = self._plan
        self.inputs = list_inputs(paths, reader.registry, cleanup, plan.selection) if paths else []
        inputs = forecast.drop_earlier_results(self.inputs, paths, stages)
        units: list[Unit] | None = list(inputs)
        if file_sinks(stages):
            self._resumer = Resumer(plan, self._staging, self._ledger, self.committer, cleanup)
            inputs = self._resumer.drop_results(inputs)
            if len(inputs) < len(self.inputs):
                self._own_outputs = self._resumer.find_outputs(set(self.inputs).difference(inputs))
            if not self._is_stream:
                units = self._resumer.select_units(inputs, self._wants_results)
            elif self._resumer.is_stream_done(inputs, self._wants_results or bool(in_memory)):
                units = None
            else:
                units, self._stream, self.committer.made = list(inputs), inputs, []
        if units is not None:
            self._ledger.refuse_clashes(lambda: self._predict_outputs(units))
        if not self._staging.dry_run:
            resumes = bool(self._resumer and self._resumer.resumes)
            cleanup.callback(self._staging.clear, leftovers=resumes)
        if self._resumer:
            self._resumer.begin()
        if units is not None and in_memory:
            return chain(units, map(self._admit_images, in_memory))
        return units

    def commit(self, result: TaskResult, listed: Input | None) -> TaskResult:
        """Give a task's staged files their final names. If that fails, return the failure."""
        if self._resumer or result.outputs:
            try:
                self._deliver(result, self._make_basis(result, listed))
            except ImproError as error:
                result.discard()
                result = TaskResult.failed(result.file, error)
        if result.error:
            self._has_failures = True
            self._has_failed_sources |= listed is not None
            if listed and listed.companions and self._plan.selection.copies:
                result.notes.add("its companions are not copied either, as it has failed")
        return result

    def finish(self) -> Iterator[TaskResult]:
        """After the last source: commit the outputs that have waited, or yield why not."""
        try:
            if self._waiting and self._has_failures:
                raise ImproError("no source is replaced, because the whole stream has a failure")
            if self._waiting:
                placed = self.committer.commit(*self._waiting, before_renaming=self._record_stream)
                self._count_placed(placed)
            self._record_stream()
        except ImproError as error:
            yield TaskResult.failed("", error)
        if self._resumer:
            self._resumer.end(is_complete=not self._has_failed_sources)
        if skipped := self.committer.skipped:
            note(f"skipped {pluralize(skipped, 'existing file')}")

    def describe_from(self, first: Stage) -> None:
        """In a dry run, tell what the stages from ``first`` on, which do not run, would write."""
        stages = self._plan.stages[self._plan.stages.index(first) :]
        for sink in (sink for stage in stages for sink in stage.sinks):
            target = sink.target
            originals = [source for source in self.inputs if sink.may_replace(source.origin)]
            for source in originals:
                self.on_dry_run(f"would replace the original {source.file}")
            exists = target.is_fixed and os.path.exists(os.path.join(target.base, target.text))
            if not originals:
                self.on_dry_run(f"would {'replace' if exists else 'write'} {target}")
            self.replaced += len(originals) or exists
            self.originals_replaced += len(originals)

    def _deliver(self, result: TaskResult, basis: Basis) -> None:
        self._ledger.protect_second_images(
            basis.second_images, basis.sources[0].path if basis.sources else ""
        )
        if not result.outputs:
            return
        rows = chain(result.rows, (image.row for image in result.images))
        has_rows = self._wants_results and not self._is_stream
        delivery = Delivery(result.outputs, basis, rows if has_rows else ())
        could_wait = self._is_stream and not self._staging.dry_run
        if could_wait and (self._waiting or any(map(is_in_place, result.outputs))):
            self._waiting.append(delivery)
            self._staging.folders.update(os.path.dirname(output.path) for output in result.outputs)
        elif placed := self.committer.commit(delivery, is_partial=result.is_partial):
            self._count_placed(placed)
        else:
            result.losses.clear()
        result.outputs = []

    def _make_basis(self, result: TaskResult, listed: Input | None) -> Basis:
        if self._is_stream:
            self._second_images.update((second.path, second) for second in result.second_images)
            if result.source:
                self._sources[result.source.path] = result.source
        source = result.source or (listed.seen if listed else None)
        if source and listed and self._resumer:
            return Basis(self._resumer.name_of(listed.origin), [source], result.second_images, True)
        if source is None and result.outputs and (path := result.outputs[0].source):
            source = self._find_source(path)  # it has come through a step on the whole stream
        is_generated = not self._plan.paths and any(op.is_source for op in self._plan.operators)
        return Basis(result.file, [source] if source else [], result.second_images, is_generated)

    def _find_source(self, path: str) -> SeenFile | None:
        listed = self._listed_by_path.get(path)
        return self._sources.get(path) or (listed.seen if listed else None)

    @cached_property
    def _listed_by_path(self) -> dict[str, Input]:
        return {source.path: source for source in self.inputs}

    def _record_stream(self) -> None:
        record, made = self.committer.record, self.committer.made
        if record and made and self._resumer and self._stream and not self._has_failures:
            sources = [self._sources.get(file.path) or file.seen for file in self._stream]
            for index, source in enumerate(sources):
                if (replaced := self.committer.results.get(source.path)) is not None:
                    sources[index] = source._replace(fingerprint=replaced)
            second_images = list(self._second_images.values())
            record.add_stream(
                self._resumer.describe_stream(self._stream, sources, second_images), made
            )

    def _count_placed(self, written: Iterable[Placed]) -> None:
        for placed in written:
            self.replaced += placed.is_replacing
            self.originals_replaced += placed.is_in_place
            if self._staging.dry_run:
                verb = "replace" if placed.is_replacing else "write"
                which = "the original " if placed.is_in_place else ""
                self.on_dry_run(f"would {verb} {which}{placed.output.shown}")

    def _admit_images(self, result: TaskResult) -> TaskResult:
        for image in result.images:
            if image.origin.path:
                self._ledger.protect(image.origin.path)
        return self._resumer.admit_images(result, self._is_stream) if self._resumer else result

    def _predict_outputs(self, units: Sequence[Unit]) -> Iterator[tuple[str, Basis, Output]]:
        resumer, unknown = self._resumer, Basis()
        inputs = [unit for unit in units if isinstance(unit, Input)]
        for source, output in forecast.predict_outputs(inputs, self._plan.stages):
            basis = unknown
            if source and resumer and resumer.resumes:
                basis = Basis(resumer.name_of(source.origin), [source.seen], is_complete=True)
            yield source.file if source else "", basis, output

    def _list_input_paths(self) -> Iterator[str]:
        yield from self._plan.protected
        for source in self.inputs:
            if source.path not in self._own_outputs:
                yield source.path
                yield from (each.path for each in source.companions)

    def _list_second_images(self) -> Iterator[tuple[str, str]]:
        yield from forecast.list_second_images(self.inputs, self._plan.stages)
