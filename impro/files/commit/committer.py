"""The commit: all the outputs of a source get their names, or none does."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from impro.errors import ImproError, describe
from impro.files.commit import renaming
from impro.files.commit.logbooks import lock_sources
from impro.files.commit.overwrite_rules import Ledger, is_in_place
from impro.files.commit.record import Record, RecordedOutput, Verdict
from impro.files.commit.replacements import Replacement, Replacements
from impro.files.commit.staging import Output, Staging, discard
from impro.files.fingerprints import Fingerprint, digest_of
from impro.files.provenance import Basis, Job, SeenFile


class Delivery(NamedTuple):
    """The staged outputs of one source, what they were made from, and what was measured."""

    outputs: Sequence[Output]
    basis: Basis = Basis()
    rows: Iterable[dict[str, Any]] = ()


class Placed(NamedTuple):
    """An output, and the verdict on the file that had its name when it was committed."""

    output: Output
    verdict: Verdict
    is_in_place: bool = False

    @property
    def is_replacing(self) -> bool:
        return self.verdict is not Verdict.ABSENT and not self.verdict.is_kept


class Committer:
    """Gives staged outputs their names, in the main process and in input order."""

    def __init__(self, staging: Staging, ledger: Ledger) -> None:
        self.written = self.skipped = 0
        self.record: Record | None = None  # a run has one if it writes files
        self.replacements: Replacements | None = None  # and one of these if it may replace sources
        # Set this to [] to collect every output that is written or kept.
        self.made: list[RecordedOutput] | None = None
        self.results: dict[str, Fingerprint] = {}  # of what replaced each source, while collecting
        self._staging, self._ledger = staging, ledger

    def skip(self, paths: Iterable[str]) -> None:
        """Count the outputs of a source that is done, and keep their names from other sources."""
        for path in paths:
            self._staging.folders.add(os.path.dirname(path))
            self._ledger.take_path(path)
            self.skipped += 1

    def commit(
        self,
        *deliveries: Delivery,
        is_partial: bool = False,
        before_renaming: Callable[[], None] | None = None,
    ) -> list[Placed]:
        """Name all the outputs of some deliveries, or none of them, and return those written.

        ``is_partial`` says that they sum up a stream in which an input failed.
        """
        outputs = [output for delivery in deliveries for output in delivery.outputs]
        sources = [source for delivery in deliveries for source in delivery.basis.sources]
        is_real = not self._staging.dry_run
        at_stake = [s for s in sources if is_real and s.path in self._ledger.replaceable]
        inode = at_stake[0].fingerprint.inode if len(at_stake) == 1 else None
        try:
            self._ledger.check_together(outputs)
            with lock_sources(inode) if at_stake else nullcontext():
                judged = [self._judge(delivery, is_partial) for delivery in deliveries]
                if is_real:
                    self._record_and_rename(deliveries, judged, bool(at_stake), before_renaming)
        except BaseException:
            for output in outputs:
                discard(output.temporary)
            raise
        return self._finish([placed for group in judged for placed in group])

    def _judge(self, delivery: Delivery, is_partial: bool) -> list[Placed]:
        for source in delivery.basis.sources:
            _check_unchanged(source)
        judged = []
        for output in delivery.outputs:
            if self._ledger.has_same_copy(output):
                discard(output.temporary)
                continue
            if output.is_stdout:
                judged.append(Placed(output, Verdict.ABSENT))
                continue
            self._staging.folders.add(os.path.dirname(output.path))
            verdict = self._ledger.judge(output, delivery.basis, is_partial)
            in_place = verdict is Verdict.OUTDATED and is_in_place(output)
            if in_place and self.record and output.source not in self._ledger.replaceable:
                raise ImproError(
                    f"{output.shown} is its source under another path: use the source's own"
                )
            judged.append(Placed(output, verdict, in_place))
        return judged

    def _record_and_rename(
        self,
        deliveries: Sequence[Delivery],
        judged: Sequence[list[Placed]],
        must_sync: bool,
        before_renaming: Callable[[], None] | None,
    ) -> None:
        """Record what is about to happen, and then rename. The sources are replaced last."""
        to_rename: list[Placed] = []
        results: dict[str, tuple[SeenFile, SeenFile]] = {}  # each source, and what takes its place
        made: list[RecordedOutput] = []
        for delivery, group in zip(deliveries, judged, strict=True):
            ready = [self._prepare(p, must_sync) for p in group if not p.output.is_stdout]
            to_rename += (placed for placed in ready if not placed.verdict.is_kept)
            made += self._record_outputs(delivery, ready, results)
        if results and self.replacements:
            self.replacements.sync()
        if self.made is not None:
            self.made += made
            self.results.update((new.path, new.fingerprint) for _, new in results.values())
        if before_renaming:
            before_renaming()
        to_rename.sort(key=lambda placed: (placed.is_in_place, placed.is_replacing))
        others = (placed.output for placed in to_rename if not placed.is_in_place)
        unsynced = {os.path.dirname(output.path) for output in others} if results else set()

        def check(output: Output) -> None:
            if output.path in results:  # a source goes only once the other outputs are on the disk
                while unsynced:
                    renaming.sync_folder(unsynced.pop())
                _check_unchanged(results[output.path][0])

        renaming.rename_all([placed.output for placed in to_rename], self._staging, check)
        for _, result in results.values():
            assert self.replacements
            now = self.replacements.remember_digest(result)
            if self.made is not None:
                self.results[result.path] = now

    def _prepare(self, placed: Placed, must_sync: bool) -> Placed:
        """Make the file that will have an output's name ready for it, and take its fingerprint."""
        output = placed.output
        path = output.path if placed.verdict.is_kept else str(output.temporary)
        try:
            if placed.is_replacing and os.path.exists(output.path):
                renaming.sync_and_inherit_access(path, output.path)
            elif must_sync and not placed.verdict.is_kept:
                renaming.sync(path)
            return placed._replace(output=output._replace(staged=Fingerprint.from_path(path)))
        except OSError as error:
            raise ImproError(f"cannot write {output.shown}: {describe(error)}") from error

    def _record_outputs(
        self, delivery: Delivery, ready: list[Placed], results: dict[str, tuple[SeenFile, SeenFile]]
    ) -> list[RecordedOutput]:
        """Add a delivery to the record, and to ``results`` any output that replaces its source."""
        if not (self.record and ready):
            return []
        basis = delivery.basis
        made = [self._to_recorded(placed, self.record.job) for placed in ready]
        for index, (output, _, in_place) in enumerate(ready):
            if in_place:
                result = _fingerprint_result(basis.sources[0], output)
                made[index] = made[index]._replace(result=result.fingerprint.hex())
                results[output.path] = basis.sources[0], result
                self._record_replacement(delivery, result, [*made[:index], *made[index + 1 :]])
        # A file that is kept only for being new is not known to be what this line makes.
        ours = [m for m, p in zip(made, ready, strict=True) if p.verdict is not Verdict.FRESH]
        if ours:
            is_complete = basis.is_complete and len(ours) == len(made)
            self.record.add(basis if is_complete else basis._replace(is_complete=False), ours)
        return made

    def _to_recorded(self, placed: Placed, job: Job) -> RecordedOutput:
        output, staged, former = placed.output, placed.output.staged, ""
        if placed.is_replacing and os.path.exists(output.path):
            former = Fingerprint.from_path(output.path).identity.hex()
        waiting = "" if self.made is None else os.path.basename(output.temporary or "")
        index, name = job.locate(output.root, output.name)
        return RecordedOutput(index, name, staged.size, staged.modified, former, temporary=waiting)

    def _record_replacement(
        self, delivery: Delivery, result: SeenFile, others: list[RecordedOutput]
    ) -> None:
        assert self.record and self.replacements
        source, run = delivery.basis.sources[0], self._staging.run
        replacement = Replacement(
            id=digest_of(run, source.path),
            run=run,
            line=self.replacements.edit.line,
            source=source.fingerprint.hex(),
            result=result.fingerprint.hex(),
            second_images=self.record.job.describe_second_images(delivery.basis),
            others=[(made.root_index, made.name) for made in others],
            rows=[{k: v for k, v in row.items() if k != "file"} for row in delivery.rows],
        )
        self.replacements.add(replacement, result)

    def _finish(self, judged: list[Placed]) -> list[Placed]:
        """Reserve the names, fill standard output and tidy up. Return the outputs written."""
        for output, verdict, _ in judged:
            self._ledger.take(output)
            if output.is_stdout and output.temporary:
                with open(output.temporary, "rb") as file:
                    shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.buffer.flush()
            if output.is_stdout or verdict.is_kept:
                discard(output.temporary)
        written = [placed for placed in judged if not placed.verdict.is_kept]
        self.written += len(written)
        self.skipped += len(judged) - len(written)
        return written


def _check_unchanged(source: SeenFile) -> None:
    if not source.fingerprint.is_of(source.path):
        raise ImproError("the file has changed since the run started, so nothing of it is written")


def _fingerprint_result(source: SeenFile, output: Output) -> SeenFile:
    """The file that will replace a source, or a hard link to that source, with its digest."""
    fingerprint = output.staged.with_digest(str(output.temporary))
    if not fingerprint.digest:
        raise ImproError(f"cannot write {output.shown}: it has changed before it got its name")
    if os.path.realpath(output.path) == os.path.realpath(source.path):
        return source._replace(fingerprint=fingerprint)
    return SeenFile(output.root, output.name, fingerprint)
