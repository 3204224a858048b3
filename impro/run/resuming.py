"""Resuming a job: which sources are done already, and which were replaced in place."""

import os
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import cache
from itertools import filterfalse

from impro.errors import ImproError, UsageError, pluralize
from impro.files.commit.committer import Committer
from impro.files.commit.logbooks import lock_sources
from impro.files.commit.old_journal import OldJournal
from impro.files.commit.overwrite_rules import Ledger
from impro.files.commit.record import Record
from impro.files.commit.replacements import Replacement, Replacements
from impro.files.commit.staging import Existing, Staging
from impro.files.fingerprints import Fingerprint, digest_of
from impro.files.input.inputs import Input
from impro.files.provenance import Basis, SeenFile
from impro.image.origin import Origin
from impro.lazy.backlog import Backlog
from impro.notes import note
from impro.run import forecast
from impro.run.job_identity import identify_edit, identify_job, identify_old_job
from impro.run.plan import Plan
from impro.run.stages import Stage, file_sinks
from impro.run.tasks import TaskResult, Unit

_OLD_RUN = "0.2.0"  # the id that stands for any run of version 0.2.0


class Resumer:
    """Checks each source against the record of done work, for a line that writes files.

    A source is done when this line has run on its bytes and its second images, and its outputs are
    still there. A source that was replaced in place cannot be done again, whatever has changed.
    """

    def __init__(
        self, plan: Plan, staging: Staging, ledger: Ledger, committer: Committer, cleanup: ExitStack
    ) -> None:
        self._plan, self._staging, stages = plan, staging, plan.stages
        self._ledger, self._committer, self._cleanup = ledger, committer, cleanup
        self._started = time.time_ns()
        sinks = file_sinks(stages)
        pairs = ((stage, sink) for stage in stages for sink in file_sinks([stage]))
        self._replacing = [(stage, sink) for stage, sink in pairs if sink.existing.replaces]
        ledger.resumes = self._is_asked_to_resume = any(sink.existing.resumes for sink in sinks)
        self._old_journal = OldJournal(identify_old_job(stages) if self._replacing else [])
        self._is_old_job_half_done = False
        self._to_repeat: list[str] = []  # the ids of replacements that the user means to repeat
        fields = {name for sink in sinks for name in sink.target.needed_fields}
        fields.update(name for stage in stages for name in stage.step.needed_fields)
        self._folder_fields = fields & {"file", "dir"}
        self._record = committer.record = Record(
            identify_job(plan),
            [sink.target.absolute_root for sink in sinks],
            is_needed=any(sink.existing is Existing.FINISH for sink in sinks),
            is_read_only=staging.dry_run,
            started=self._old_journal.started,
        )
        ledger.record = cleanup.enter_context(closing(self._record))

    @property
    def resumes(self) -> bool:
        """Whether the run leaves out what is done."""
        return self._ledger.resumes

    def drop_results(self, inputs: list[Input]) -> list[Input]:
        """Leave out the files that this line has put beside their sources."""
        if not self.resumes:
            return inputs
        job = self._record.job
        names = cache(lambda: {self._get_plain_name(source.origin) for source in inputs})

        def is_result(file: Input) -> bool:
            entry = self._record.find_maker(file.path, file.fingerprint)
            if not entry or (entry.line, entry.naming) != (job.line, job.naming):
                return False
            if entry.name is None:  # of a stream
                return not any(sink.may_replace(file.origin) for _, sink in self._replacing)
            name = entry.name.partition("\0")[0]
            return name in names() and name != self._get_plain_name(file.origin)

        return list(filterfalse(is_result, inputs))

    def find_outputs(self, files: Iterable[Input]) -> set[str]:
        return {file.path for file in files if self._record.find_maker(file.path, file.fingerprint)}

    def select_units(self, inputs: list[Input], wants_results: bool) -> list[Unit]:
        """The sources that are to be read, and the rows or the failures of those that cannot be.

        With ``wants_results`` a source that is done is read again, though nothing of it is written.
        """
        replaced = self._find_replaced(inputs)
        units: list[Unit] = []
        for source in inputs:
            replacement = replaced.get(source.path)
            if replacement and (unit := self._recall(source.origin, source.seen, replacement)):
                units += [unit] if unit.rows or unit.error else []
            elif self.resumes and (finished := self._find_finished_outputs(source)) is not None:
                self._committer.skip(finished)
                units += [source._replace(is_done=True)] if wants_results else []
            else:
                units.append(source)
        return units

    def is_stream_done(self, inputs: list[Input], wants_results: bool) -> bool:
        """Whether a line with a step on the whole stream has nothing left to do."""
        replaced = self._find_replaced(inputs)
        if not self.resumes or (wants_results and not replaced):
            return False
        basis = self.describe_stream(inputs, [source.seen for source in inputs], [])
        if replaced and not self._staging.dry_run:
            with lock_sources(None):
                self._record.finish_renaming(basis)
            now = [file._replace(fingerprint=_stat(file.path)) for file in basis.sources]
            basis = basis._replace(sources=now)
        if (finished := self._record.finished_outputs(basis)) is not None:
            self._committer.skip(finished)
            return True
        replacements = self._committer.replacements
        if replaced and replacements and not replacements.edit.is_repeatable:
            first = next(source.file for source in inputs if source.path in replaced)
            raise UsageError(
                f"these steps have replaced {pluralize(len(replaced), 'file')} already, such as "
                f"{first}, and a step on the whole stream would need the originals: finish the "
                "others with a line that has no such step"
            )
        return False

    def admit_images(self, unit: TaskResult, is_stream: bool) -> TaskResult:
        """Let images from Python in, unless they come from a file that this line has replaced."""
        if not unit.images or not (origin := unit.images[0].origin).path:
            return unit
        try:
            unit.source = SeenFile.of(origin, _stat(origin.path))
        except OSError:
            return unit
        replacement = self._find_replacement(origin, unit.source)
        self._void_repeated()
        if replacement and is_stream:
            cause = ImproError("these steps have replaced it already")
            return TaskResult.failed(unit.file, cause)
        done = replacement and self._recall(origin, unit.source, replacement)
        return done or unit

    def begin(self) -> None:
        """Call this once nothing can refuse the run. Unless it resumes, the job starts over."""
        self._void_repeated()
        if self.resumes and not self._is_asked_to_resume:
            note("an unfinished run of these steps has replaced some files: only the rest is done")
        if self._replacing and not self.resumes:
            self._record.start_over()

    def end(self, is_complete: bool) -> None:
        """Call this after the last source. If some failed, the job stays unfinished."""
        if not is_complete:
            return
        if self._replacing and not self.resumes:
            self._record.end_starting_over()
        if self._committer.replacements:
            self._committer.replacements.end()

    def name_of(self, origin: Origin) -> str:
        """A source's name in the record, which changes when its companions do."""
        name = self._get_plain_name(origin)
        companions = [(each.ending, each.stamp) for each in origin.companions]
        return f"{name}\0{digest_of(companions)}" if companions else name

    def _get_plain_name(self, origin: Origin) -> str:
        """The relative name, or the whole path if the line uses the folder."""
        fields = self._folder_fields
        return origin.file if "file" in fields or (fields and not origin.dir) else origin.name

    def describe_stream(
        self, inputs: list[Input], seen: list[SeenFile], second_images: list[SeenFile]
    ) -> Basis:
        names = digest_of([self.name_of(source.origin) for source in inputs])
        return Basis(names, seen, second_images, is_complete=True)

    def _find_finished_outputs(self, source: Input) -> list[str] | None:
        if source.problem:
            return None
        origin = source.origin
        basis = Basis(self.name_of(origin), [source.seen], is_complete=True)
        if (recorded := self._record.finished_outputs(basis)) is not None:
            return recorded
        if source.path in self._ledger.replaceable:
            return None
        outputs = forecast.predict_all_outputs(origin, self._plan.stages)  # older than the record
        if any(output.is_copy for output in outputs):  # only its bytes tell whose copy it is
            return None
        are_kept = all(o.existing.resumes and self._record.judge(o, basis).is_kept for o in outputs)
        return [output.path for output in outputs] if outputs and are_kept else None

    def _find_replaced(self, inputs: list[Input]) -> dict[str, Replacement]:
        """The inputs that this job has replaced already, by their paths."""
        sound = [source for source in inputs if self._replacing and not source.problem]
        if self._old_journal:
            self._is_old_job_half_done = not all(self._old_journal.has_made(s.path) for s in sound)
        found = ((file.path, self._find_replacement(file.origin, file.seen)) for file in sound)
        return {path: replacement for path, replacement in found if replacement}

    def _find_replacement(self, origin: Origin, source: SeenFile) -> Replacement | None:
        """The replacement that made this source, if the run is to respect it."""
        stage = next((stage for stage, sink in self._replacing if sink.may_replace(origin)), None)
        if stage is None:
            return None
        self._ledger.replaceable.add(source.path)
        replacements = self._open_replacements(stage)
        replacement = self._import_old(source, replacements) or replacements.find(source)
        if replacement is None:
            return None
        is_unfinished = replacements.is_unfinished(replacement)
        if replacement.run == _OLD_RUN:  # its journal does not tell, but the files do
            is_unfinished = is_unfinished and self._is_old_job_half_done
        # An interrupted job in place is continued even unasked: nobody wants half done twice.
        if not (self._is_asked_to_resume or is_unfinished):
            self._to_repeat.append(replacement.id)
            return None
        replacements.take_over(replacement)
        self._ledger.resumes = True
        return replacement

    def _open_replacements(self, stage: Stage) -> Replacements:
        if self._committer.replacements is None:
            edit, staging = identify_edit(self._plan, stage), self._staging
            opened = Replacements(edit, staging.run, self._started, is_read_only=staging.dry_run)
            self._committer.replacements = self._cleanup.enter_context(closing(opened))
        return self._committer.replacements

    def _import_old(self, source: SeenFile, replacements: Replacements) -> Replacement | None:
        """Find a replacement in the journal of version 0.2.0, and copy it into the record."""
        if not (self._old_journal and self._old_journal.has_made(source.path)):
            return None
        result = source.with_digest()
        id = digest_of(os.path.realpath(source.path), result.fingerprint.digest)
        if replacements.is_void(id):
            return None
        line = replacements.edit.line
        replacement = Replacement(id, _OLD_RUN, line, "", result.fingerprint.hex())
        if not replacements.find(result):
            replacements.add(replacement, result)
        return replacement

    def _recall(
        self, origin: Origin, source: SeenFile, replacement: Replacement
    ) -> TaskResult | None:
        """The rows that a replaced source gave, or its failure. None if it can be done again."""
        assert self._committer.replacements
        edit, job = self._committer.replacements.edit, self._record.job
        if replacement.line != edit.line:
            others, fault = [], "with other options or files"
        else:
            others = [job.path(place, name) for place, name in replacement.others]
            gone = [path for path in others if not os.path.isfile(path)]
            fault = f"and {os.path.relpath(gone[0])} is gone" if gone else ""
            fault = (
                fault
                if job.has_second_images(replacement.second_images)
                else "with another second image"
            )
        if not fault:
            self._committer.skip([source.path, *others])
            rows = ({"file": origin.file, **row} for row in replacement.rows)
            return TaskResult(origin.file, rows=Backlog(rows))
        original = Fingerprint.fromhex(replacement.source)
        if edit.is_repeatable or (original and original.is_of(source.path, source.fingerprint)):
            return None
        again = "without --skip-existing" if self._is_asked_to_resume else "the next time"
        cause = (
            f"these steps have replaced it already, {fault}, so it is left as it is; "
            f"{again} they are applied once more"
        )
        return TaskResult.failed(origin.file, ImproError(cause))

    def _void_repeated(self) -> None:
        if self._committer.replacements:
            self._committer.replacements.void(self._to_repeat)
        self._to_repeat = []


def _stat(path: str) -> Fingerprint:
    return Fingerprint.of(os.stat(path))
