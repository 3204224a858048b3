"""One run of a pipeline: segments of per-image stages as tasks, whole-stream steps between."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, groupby
from typing import Any

from impro.errors import ImproError, UsageError
from impro.files.ledger import Ledger
from impro.files.listing import Input, list_inputs
from impro.files.reading import Reader
from impro.files.staging import Existing, Output, Staging
from impro.image import Image
from impro.notes import Notes, listening, note
from impro.operators import Gives
from impro.pipeline import forecast
from impro.pipeline.builtin import Read
from impro.pipeline.processes import run_locally
from impro.pipeline.settings import Settings
from impro.pipeline.stages import ImageFile, Stage, Step, Store, Work, named
from impro.pipeline.streams import groups, run_whole
from impro.pipeline.tasks import Outcome, Result, Task, Unit, failure
from impro.pipeline.threads import cores
from impro.registry import Registry


class Run(Iterator[Result]):
    """An iterator of results. A failed file is a result; a wrong or unsafe line raises.

    Attributes:
        notes: What the user should know, complete once the run has ended.
        written: How many files have been written.
        on_progress: Called with the number of inputs done and their total.
        on_dry_run: Called with each thing that a dry run would do.
    """

    def __init__(
        self,
        source: Read | Step,
        stages: Sequence[Stage],
        registry: Registry,
        settings: Settings,
        returns_images: bool,
    ) -> None:
        self.notes = Notes()
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self.on_dry_run: Callable[[str], None] = self.notes.add
        self._source, self._stages, self._settings = source, stages, settings
        self._returns_images = returns_images
        self._reader = source.reader if isinstance(source, Read) else Reader(registry)
        self._staging = Staging(settings.dry_run)
        self._ledger = Ledger(self._staging, self._input_paths())
        self._inputs: list[Input] = []
        self._cleanup = ExitStack()
        self._execute: Callable[[Task, Iterable[Unit]], Generator[Outcome, None, None]]
        self._aside: deque[Result] = deque()  # failures and rows from inside the stream
        self._failed_segments: set[int] = set()
        self._results = self._all_results()

    def __next__(self) -> Result:
        with listening(self.notes.add):
            return next(self._results)

    def close(self) -> None:
        """Stop early, and remove what is not finished."""
        self._results.close()

    @property
    def written(self) -> int:
        return self._ledger.written

    def _all_results(self) -> Generator[Result, None, None]:
        with self._cleanup:
            try:
                for result in self._connect(self._start()):
                    yield from self._drain_aside()
                    yield result
            except ImproError:
                yield from self._drain_aside()
                raise
            yield from self._drain_aside()
        if skipped := self._ledger.skipped:
            note(f"skipped {skipped} existing file{'s' * (skipped > 1)}")

    def _drain_aside(self) -> Iterator[Result]:
        while self._aside:
            yield self._aside.popleft()

    def _start(self) -> Sequence[Input]:
        """List the inputs, refuse what is unsafe, and return the inputs that are left to do."""
        paths = self._source.paths if isinstance(self._source, Read) else ()
        self._inputs = list_inputs(paths, self._reader.registry, self._cleanup) if paths else []
        stages = [self._source, *self._stages] if isinstance(self._source, Step) else self._stages
        resumes = any(isinstance(s, Store) and s.sink.existing is Existing.SKIP for s in stages)
        inputs = forecast.without_earlier_results(self._inputs, paths, stages)
        self._ledger.foresee(lambda: forecast.foreseen(inputs, stages))
        left = []
        for source in inputs:
            if resumes and (finished := forecast.finished(source, stages)):
                self._ledger.commit(finished)
            else:
                left.append(source)
        if not self._settings.dry_run:
            self._cleanup.callback(self._staging.clear, leftovers=resumes)
        if self._settings.cluster:
            from impro.pipeline.cluster import Cluster

            cluster = Cluster(self._settings.cluster, self._reader.registry)
            self._execute = self._cleanup.enter_context(closing(cluster)).run
        else:
            jobs = self._settings.jobs or cores()
            self._execute = lambda task, units: run_locally(task, units, jobs)
        return left

    def _connect(self, inputs: Sequence[Input]) -> Iterator[Result]:
        """Chain the lazy segments: each ends at a whole-stream step, which feeds the next."""
        units: Iterable[Unit] = inputs
        if isinstance(self._source, Step):
            units = self._whole(self._source, None, -1)
        segment: list[Stage] = []
        for position, stage in enumerate(self._stages):
            if isinstance(stage, Step) and not stage.is_per_image:
                results = self._segment(segment, units, position, returns_images=True)
                units = self._whole(stage, self._images(results, position), position)
                segment = []
            else:
                segment.append(stage)
        return self._segment(segment, units, len(self._stages), self._returns_images)

    def _segment(
        self, stages: Sequence[Stage], units: Iterable[Unit], position: int, returns_images: bool
    ) -> Iterator[Result]:
        task = Task(tuple(stages), self._reader, self._staging, returns_images)
        outcomes = self._cleanup.enter_context(closing(self._execute(task, units)))
        for done, outcome in enumerate(outcomes, start=1):
            error = outcome.error or self._commit(outcome.outputs, outcome.file, position)
            if isinstance(error, UsageError):
                raise named(error)
            if error:
                self._fail(error, position)
                yield from self._drain_aside() if position == len(self._stages) else ()
            else:
                for text in outcome.notes:
                    self.notes.add(text, outcome.file)
                yield from outcome.results
            if isinstance(units, list):
                self.on_progress(done, len(units))

    def _images(self, results: Iterable[Result], position: int) -> Iterator[Image]:
        """The images for the whole-stream step at a position. Rows that it would end are kept."""
        steps = [
            (i, stage.operator) for i, stage in enumerate(self._stages) if isinstance(stage, Step)
        ]
        measured = [i for i, operator in steps if operator.measures]
        passes_on = dict(steps)[position].gives in (Gives.IMAGES, Gives.FRAMES)
        keeps_rows = bool(measured) and measured[-1] < position and not passes_on
        for result in results:
            if keeps_rows and result.row and len(result.row) > 1:
                self._aside.append(Result(row=result.row))
            if result.image is not None:
                yield result.image

    def _whole(self, step: Step, images: Iterator[Image] | None, position: int) -> Iterator[Unit]:
        """Run a source or a whole-stream step, and gather its images by their origin."""
        if self._settings.dry_run and (images is not None or step.operator.ends_pipeline):
            self._describe(step, images, position)
            return
        batches: Iterable[tuple[Any, Iterator[Image] | None]] = [(None, None)]
        if images is not None:
            batches = groups(images, step.by, arrive_sorted=self._arrive_sorted(step, position))
        is_empty = True
        for group, members in batches:
            is_empty = False
            produced = self._produced(step, members, group, position)
            for _, frames in groupby(produced, lambda image: image.origin):
                yield list(frames)
        if is_empty and step.operator.gives is not Gives.IMAGES:
            self._fail(ImproError(f"{step.operator.name}: no image reaches this step"), position)

    def _produced(
        self, step: Step, images: Iterator[Image] | None, group: Any, position: int
    ) -> Iterator[Image]:
        work, name = Work(self._staging), f"{step.by} {group}" if step.by else ""
        rows = []
        try:
            for product in run_whole(step, images, group, work):
                if isinstance(product, Image):
                    yield product
                else:
                    rows.append(Result(row=product))
            deque(images or (), maxlen=0)  # the earlier steps must finish even if it stopped short
        except UsageError:
            raise
        except ImproError as error:
            self._fail(failure(name, error), position)
            return
        if refusal := self._commit(work.outputs, name, position + 1):
            self._fail(refusal, position)
        else:
            self._aside += rows

    def _describe(self, step: Step, images: Iterator[Image] | None, position: int) -> None:
        """A dry run stops at a step that may change files by itself."""
        count = "" if images is None else f" on {sum(1 for _ in images)} images"
        self.on_dry_run(f"would run {step.operator.name}{count}")
        later = (s.sink.target for s in self._stages[position + 1 :] if isinstance(s, Store))
        for target in chain(step.files, later):
            self.on_dry_run(f"would write {target}")

    def _commit(self, outputs: Sequence[Output], file: str, position: int) -> ImproError | None:
        is_partial = any(failed < position for failed in self._failed_segments)
        try:
            committed = self._ledger.commit(outputs, is_partial=is_partial) if outputs else []
        except ImproError as error:
            return failure(file, error)
        for output in committed if self._settings.dry_run else ():
            self.on_dry_run(f"would write {output.shown}")
        return None

    def _fail(self, error: ImproError, position: int) -> None:
        self._failed_segments.add(position)
        self._aside.append(Result(error=error))

    def _arrive_sorted(self, step: Step, position: int) -> bool:
        """Whether each group of a step's ``--by`` is complete before the next begins."""
        earlier = self._stages[:position]
        if any(isinstance(stage, Step) and not stage.is_per_image for stage in earlier):
            return False
        if step.by == "dir" and self._inputs:
            runs = [name for name, _ in groupby(source.folder.relative for source in self._inputs)]
            return len(runs) == len(set(runs))
        return step.by == "file"

    def _input_paths(self) -> Iterator[str]:
        """The files that are read: the inputs, and the second images that steps name."""
        steps = (stage for stage in self._stages if isinstance(stage, Step))
        seconds = [v.target for s in steps for v in s.supplied.values() if isinstance(v, ImageFile)]
        yield from (target.text for target in seconds if target.is_fixed)
        for origin in (source.origin for source in self._inputs):
            yield str(origin.path)
            yield from filter(None, (target.predict(origin, origin.suffix) for target in seconds))
