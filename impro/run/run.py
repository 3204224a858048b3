"""One run of a pipeline: tasks on each source, and whole-stream stages between them."""

import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from impro.cores import granting, later_libraries_limited_to, libraries_limited_to, threads
from impro.errors import ImproError, UsageError, counted
from impro.files.journal import Journal
from impro.files.ledger import Ledger
from impro.files.listing import Input, list_inputs
from impro.files.reading import Reader
from impro.files.staging import Staging
from impro.frames import drained
from impro.image import Image
from impro.notes import Notes, listening, note
from impro.run import forecast
from impro.run.executors import Machine
from impro.run.stages import SourceStage, Stage
from impro.run.streams import WholeStream, WithinSource
from impro.run.tasks import Parcel, Task, Unit, row_of
from impro.scope import Brake, Cancelled
from impro.settings import Settings
from impro.signatures import Takes

if TYPE_CHECKING:
    import pandas

    from impro.run.cluster import Cluster


class Result(NamedTuple):
    """An image that left a pipeline, with its row; a row alone; or a failure."""

    image: Image | None = None
    row: dict[str, Any] | None = None
    error: ImproError | None = None


class Plan(NamedTuple):
    """A checked pipeline, with the paths that it reads or the parcels that it starts from."""

    reader: Reader
    stages: Sequence[Stage]
    paths: Sequence[str] = ()
    parcels: Iterable[Parcel] = ()
    protected: Sequence[str] = ()  # the files of the images in those parcels, as far as known


class Run(Iterator[Result]):
    """An iterator of results. A failed file is a result; a wrong or unsafe line raises.

    Attributes:
        notes: What the user should know, complete once the run has ended.
        written: How many files have been written.
        on_progress: Called with the number of inputs done and their total.
        on_dry_run: Called with each thing that a dry run would do.
    """

    def __init__(self, plan: Plan, settings: Settings, returns_images: bool) -> None:
        self.notes = Notes()
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self.on_dry_run: Callable[[str], None] = self.notes.add
        self._plan, self._settings, self._returns_images = plan, settings, returns_images
        self._jobs = settings.jobs or threads()
        self._inputs: list[Input] = []
        self._staging = Staging(settings.dry_run, Journal(_job(plan.stages)))
        self._ledger = Ledger(self._staging, self._protected_paths())
        self._tabled: list[Result] | None = None
        self._has_begun, self._brake = False, Brake()
        self._parcels = self._all_parcels()
        self._at_hand: Iterator[Result] = iter(())

    def __next__(self) -> Result:
        self._has_begun = True
        while (result := next(self._at_hand, None)) is None:
            with listening(self.notes.add), granting(self._jobs), self._brake.watching():
                try:
                    self._at_hand = _results_in(next(self._parcels))
                except Cancelled:
                    raise StopIteration from None
        return result

    def cancel(self) -> None:
        """From any thread: make the results end, at the next step or strip of the files in hand."""
        self._brake.is_on = True

    def close(self) -> None:
        """Stop early, and remove what is not finished."""
        self._parcels.close()
        self._at_hand = iter(())

    @property
    def written(self) -> int:
        return self._ledger.written

    def table(self, *, skip_failed: bool = False) -> "pandas.DataFrame":
        """Finish the run, and give its rows. Notes go to the logger ``impro``.

        If files failed it raises, once the others are done. Asked again with ``skip_failed``,
        it gives their rows without running again.
        """
        import pandas

        if self._tabled is None:
            if self._has_begun:
                raise UsageError("some of this run's results were taken already: call run() again")
            self._returns_images = False
            self._tabled = list(self)
        errors = [str(result.error) for result in self._tabled if result.error]
        if errors and not skip_failed:
            advice = f"{len(errors)} failed; table(skip_failed=True) gives the other rows"
            raise ImproError("\n".join([f"{advice}:", *errors[:20]]))
        for text in chain(self.notes, errors):
            logging.getLogger("impro").warning(text)
        return pandas.DataFrame([result.row for result in self._tabled if result.row])

    def _all_parcels(self) -> Generator[Parcel, None, None]:
        with ExitStack() as cleanup:
            units = self._inputs_left(cleanup)
            if self._plan.parcels:
                units = chain(units, map(self._protecting, self._plan.parcels))
            yield from self._through_stages(units, self._workers(cleanup), cleanup)
        if skipped := self._ledger.skipped:
            note(f"skipped {counted(skipped, 'existing file')}")

    def _protecting(self, parcel: Parcel) -> Parcel:
        self._ledger.protect(image.origin.path for image in parcel.images if image.origin.path)
        return parcel

    def _inputs_left(self, cleanup: ExitStack) -> Iterable[Unit]:
        """List the inputs, refuse what is unsafe, and leave out what is done already."""
        paths, stages = self._plan.paths, self._plan.stages
        self._inputs = list_inputs(paths, self._plan.reader.registry, cleanup) if paths else []
        resumes = any(sink.existing.resumes for stage in stages for sink in stage.sinks)
        inputs = forecast.without_earlier_results(self._inputs, paths, stages)
        if any(sink.existing.replaces for stage in stages for sink in stage.sinks):
            sources = (str(source.origin.path) for source in inputs)
            self._staging.journal.open(sources, resumes, is_trial=self._settings.dry_run)
        self._ledger.foresee(lambda: forecast.foreseen(inputs, stages))
        left = []
        for source in inputs:
            if resumes and (finished := forecast.finished(source, stages, self._staging)):
                self._ledger.commit(finished)
            else:
                left.append(source)
        if not self._settings.dry_run:
            cleanup.callback(self._staging.clear, leftovers=resumes)
        return left

    def _workers(self, cleanup: ExitStack) -> "Machine | Cluster":
        if self._settings.jobs:
            cleanup.enter_context(libraries_limited_to(self._jobs))
            cleanup.enter_context(later_libraries_limited_to(self._jobs))
        if self._settings.cluster:
            from impro.run.cluster import Cluster

            return cleanup.enter_context(closing(Cluster(self._settings.cluster)))
        return cleanup.enter_context(closing(Machine(self._jobs)))

    def _through_stages(
        self, units: Iterable[Unit], workers: "Machine | Cluster", cleanup: ExitStack
    ) -> Iterator[Parcel]:
        """The stages up to each whole-stream one form a task, whose results feed that stage."""
        stages: list[SourceStage] = []
        sorted_by = self._inputs_sorted_by()

        def tasks_done(fed: WholeStream | None) -> Iterator[Parcel]:
            returns_images = fed is not None or self._returns_images
            step = fed.step if fed else None
            task = Task(
                self._plan.reader, tuple(stages), self._staging, self._brake, returns_images, step
            )
            has_work = stages or (isinstance(units, list) and units)
            parcels = (workers if has_work else Machine(1)).map(task, units)
            total = len(units) if isinstance(units, list) else 0
            return self._committed(cleanup.enter_context(closing(parcels)), total)

        for stage in self._plan.stages:
            if isinstance(stage, SourceStage):
                stages.append(stage)
                continue
            assert isinstance(stage, WholeStream)
            operator = stage.step.operator
            if self._settings.dry_run and (operator.takes is Takes.STREAM or operator.ends_images):
                return self._described(stage, tasks_done(stage))
            if stage.fits_in_a_task and isinstance(units, list):  # of the files themselves
                stages.append(WithinSource(stage))
                continue
            units = stage.apply(tasks_done(stage), self._staging, sorted_by)
            stages, sorted_by = [], [name for name in sorted_by if name in stage.step.by]
        return tasks_done(None)

    def _committed(self, parcels: Iterable[Parcel], total: int) -> Iterator[Parcel]:
        """Give each parcel's files their names, in order, and take its notes."""
        for done, parcel in enumerate(parcels, start=1):
            if self._brake.is_on:  # other processes do not feel it
                parcel.discard()
                raise Cancelled
            try:
                for output in self._ledger.commit(parcel.outputs, is_partial=parcel.is_partial):
                    if self._settings.dry_run:
                        self.on_dry_run(f"would write {output.shown}")
            except ImproError as error:
                parcel = Parcel.failed(parcel.file, error)
            if isinstance(parcel.error, UsageError):
                raise parcel.error
            for text in parcel.notes:
                self.notes.add(text, parcel.file)
            yield parcel
            if total:
                self.on_progress(done, total)

    def _described(self, stage: WholeStream, parcels: Iterator[Parcel]) -> Iterator[Parcel]:
        yield from stage.describe(parcels, self.on_dry_run)
        for later in self._plan.stages[self._plan.stages.index(stage) :]:
            for sink in later.sinks:
                self.on_dry_run(f"would write {sink.target}")

    def _inputs_sorted_by(self) -> list[str]:
        """The fields whose values each come in one unbroken run."""
        if self._plan.parcels:
            return []
        runs = [name for name, _ in groupby(source.folder.relative for source in self._inputs)]
        return ["file", "dir"] if len(runs) == len(set(runs)) else ["file"]

    def _protected_paths(self) -> Iterator[str]:
        """The files that are read: the inputs, and the second images that steps name."""
        seconds = [target for stage in self._plan.stages for target in stage.second_images]
        yield from self._plan.protected
        yield from (target.text for target in seconds if target.is_fixed)
        for origin in (source.origin for source in self._inputs):
            yield str(origin.path)
            yield from filter(None, (target.predict(origin, origin.suffix) for target in seconds))


def _results_in(parcel: Parcel) -> Iterator[Result]:
    if parcel.error:
        yield Result(error=parcel.error)
    for row in parcel.rows.drain():
        yield Result(None, row)
    for image in drained(parcel.images):
        yield Result(image if image.origin.file else None, row_of(image))


def _job(stages: Sequence[Stage]) -> str:
    """What a run and the run that resumes it have in common: the steps, and their folders."""
    words: list[str] = []
    for stage in stages:
        places = (os.path.realpath(sink.target.root) for sink in stage.sinks)
        words += places if stage.step.operator.takes is Takes.SOURCE else stage.step.words
    return "\0".join(words)
