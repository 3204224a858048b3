"""The record of what is done: for each source, what its outputs were made from.

An entry is written before its outputs get their names, so a run may be killed at any moment. An
entry whose outputs never came matches no file.
"""

import enum
import filecmp
import os
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from impro.errors import ImproError, UsageError, describe
from impro.files.commit.folder_logbooks import open_logbook, remember_path
from impro.files.commit.logbooks import state_path
from impro.files.commit.staging import Output
from impro.files.fingerprints import Fingerprint, digest_of, is_no_older
from impro.files.provenance import Basis, Job


class RecordedOutput(NamedTuple):
    """An output as an `Entry` lists it. Both are stored by position."""

    root_index: int  # with the name, as `Job.locate` gives them
    name: str
    size: int
    modified: int
    instead_of: str = ""  # the `Fingerprint.identity` of the file it was to replace, in hexadecimal
    result: str = ""  # its own fingerprint, if it takes its source's place
    temporary: str = ""  # the name under which it waits, if it waits for the rest of a stream

    def matches(self, file: Fingerprint) -> bool:
        """Whether a file is this output, untouched, and not the file that it was to replace."""
        is_alike = (self.size, self.modified) == (file.size, file.modified)
        return is_alike and file.identity.hex() != self.instead_of


class Entry(NamedTuple):
    """The record of some outputs: the `Job` that made them, and their `Basis`."""

    time: int
    line: str
    naming: str
    name: str | None  # None if more went into the outputs than is listed here
    sources: list[str]
    second_images: list[tuple[int, str, str]]
    outputs: list[RecordedOutput]


class Verdict(enum.Enum):
    """What is known of a file that has an output's name."""

    ABSENT = enum.auto()
    DONE = enum.auto()  # it is what the line makes of these files
    FRESH = enum.auto()  # no run made it, but it is newer than its source
    OUTDATED = enum.auto()  # a run made it from something else
    FOREIGN = enum.auto()  # it is as new, but has other bytes than the file that is to be copied
    UNKNOWN = enum.auto()  # no run made it, and it is empty or old

    @property
    def is_kept(self) -> bool:
        return self is Verdict.DONE or self is Verdict.FRESH


class Record:
    """One run's access to the record, which has a logbook for each folder that a line writes to.

    An ``index`` is a folder's position in `Job.roots`. If the record ``is_needed``, a run stops
    when it cannot add to it. Outputs from before ``started`` that have no entry are not this job's.
    """

    def __init__(
        self, job: Job, targets: Iterable[str], *, is_needed: bool, is_read_only: bool, started: int
    ) -> None:
        self.job, self._is_needed, self._is_read_only = job, is_needed, is_read_only
        self._started, self._start_key = started, digest_of("start", job.line)
        self._started_over: list[int] = []
        self._logbooks = {
            job.roots.index(root): open_logbook(root, is_read_only=is_read_only) for root in targets
        }
        self._starts: dict[int, int] = {}
        self._unwritten = set(self._logbooks)
        if is_needed and not is_read_only:
            try:
                for logbook in self._logbooks.values():
                    logbook.open_to_add()
            except OSError as error:
                raise UsageError(explain_record_error(error)) from error

    def close(self) -> None:
        for logbook in self._logbooks.values():
            logbook.close()

    def start_over(self) -> None:
        """Record that whatever lies in the folders now is to be replaced."""
        for index in self._logbooks:
            if os.path.isdir(self.job.roots[index]):
                self._started_over.append(index)
                self._write(index, [self._start_key], time.time_ns())

    def end_starting_over(self) -> None:
        """Record that all the files which `start_over` gave up have been replaced."""
        for index in self._started_over:
            self._write(index, [self._start_key], 0)

    def finished_outputs(self, basis: Basis) -> list[str] | None:
        """The paths of all that the line made from these files, if it is all still there."""
        _, entry = self._read_entry(0, self._make_key(basis))
        if entry is None or not self._is_current(0, entry, basis):
            return None
        for made in entry.outputs:
            _, latest = self._find_latest(made.root_index, made.name) or (None, None)
            is_latest = latest and (latest.size, latest.modified) == (made.size, made.modified)
            if not (is_latest and self._is_still_there(made, basis)):
                return None
        return [self.job.path(made.root_index, made.name) for made in entry.outputs]

    def find_maker(self, path: str, now: Fingerprint) -> Entry | None:
        """The entry of the run that made a file in one of the line's folders, but not in place."""
        for index in self._logbooks:
            root = self.job.roots[index]
            if path.startswith(root) and (latest := self._find_latest(index, path[len(root) :])):
                entry, made = latest
                if made.matches(now) and not made.result:
                    return entry
        return None

    def is_original_of_source(self, copy: Output) -> bool:
        """Whether a file is a copy of what its source was, before a run replaced that."""
        entry = self.find_maker(copy.root + copy.name, Fingerprint.from_path(copy.path))
        results = (Fingerprint.fromhex(made.result) for made in entry.outputs) if entry else ()
        return any(result and result.is_of(str(copy.source)) for result in results)

    def finish_renaming(self, basis: Basis) -> None:
        """Give the outputs of a stream their names, if its run was killed in the midst of that."""
        _, entry = self._read_entry(0, self._make_key(basis))
        is_ours = entry and (entry.line, entry.name) == (self.job.line, basis.name)
        if self._is_read_only or not entry or not is_ours:
            return
        for made in (made for made in entry.outputs if made.temporary):
            path = self.job.path(made.root_index, made.name)
            temporary = os.path.join(os.path.dirname(path), made.temporary)
            with suppress(OSError):
                there = Fingerprint.from_path(path).identity.hex() if os.path.lexists(path) else ""
                if there == made.instead_of and made.matches(Fingerprint.from_path(temporary)):
                    os.replace(temporary, path)

    def judge(self, output: Output, basis: Basis) -> Verdict:
        """Say whether the file that has an output's name can stay."""
        if not os.path.isfile(output.path):
            return Verdict.UNKNOWN
        index, name = self.job.locate(output.root, output.name)
        if latest := self._find_latest(index, name):
            entry, made = latest
            if self._is_current(index, entry, basis) and self._is_still_there(made, basis):
                return Verdict.DONE
            now = Fingerprint.from_path(output.path)
            if made.matches(now) or now.identity.hex() == made.instead_of:
                return judge_by_bytes(output)
            if entry.line == self.job.line:  # edited by hand, and its source has changed too
                return Verdict.UNKNOWN
        started = self._read_start(index) if output.existing.replaces else 0
        is_fresh = _is_fresh(output.path, output.source, started)
        if not output.is_copy:
            return Verdict.FRESH if is_fresh else Verdict.UNKNOWN
        if have_same_bytes(str(output.source), output.path):
            return Verdict.DONE
        return Verdict.FOREIGN if is_fresh else Verdict.UNKNOWN

    def add(self, basis: Basis, outputs: Sequence[RecordedOutput]) -> None:
        """Record outputs that are about to get their names, or that are found to be right."""
        entry = self._make_entry(basis, outputs)
        keys_by_root = {0: [self._make_key(basis)]} if basis.is_complete else {}
        for made in outputs:
            keys_by_root.setdefault(made.root_index, []).append(digest_of(made.name))
        for index, keys in keys_by_root.items():
            self._write(index, keys, [index, *entry])

    def add_stream(self, basis: Basis, outputs: Sequence[RecordedOutput]) -> None:
        """Record that these are all the outputs of a whole stream. Each has its own entry too."""
        self._write(0, [self._make_key(basis)], [0, *self._make_entry(basis, outputs)])

    def _make_entry(self, basis: Basis, outputs: Sequence[RecordedOutput]) -> Entry:
        job, name = self.job, basis.name if basis.is_complete else None
        sources = [source.fingerprint.hex() for source in basis.sources]
        second_images = job.describe_second_images(basis)
        return Entry(
            time.time_ns(), job.line, job.naming, name, sources, second_images, list(outputs)
        )

    def _make_key(self, basis: Basis) -> str:
        # The key leaves out the line, and a stream's names, so that old entries do not pile up.
        return digest_of(self.job.naming, basis.name if len(basis.sources) == 1 else None)

    def _write(self, index: int, keys: list[str], value: object) -> None:
        if self._is_read_only:
            return
        try:
            self._logbooks[index].add(keys, value)
        except OSError as error:
            if self._is_needed:
                raise ImproError(explain_record_error(error)) from error
            self._is_read_only = True
        if index in self._unwritten:
            self._unwritten.remove(index)
            remember_path(self.job.roots[index])

    def _read(self, index: int, key: str) -> object:
        with suppress(OSError):  # a run that needs the record has opened it already
            return self._logbooks[index].get(key)
        return None

    def _read_entry(self, index: int, key: str) -> tuple[int, Entry | None]:
        """The index that this folder had in the line that wrote an entry, and that entry."""
        found = self._read(index, key)
        if not isinstance(found, list):
            return index, None
        index_then, *fields, outputs = found
        return index_then, Entry._make([*fields, list(map(RecordedOutput._make, outputs))])

    def _read_start(self, index: int) -> int:
        """When the job last started over in a folder, if that run did not finish."""
        if index not in self._starts:
            started = self._read(index, self._start_key)
            self._starts[index] = started if isinstance(started, int) else self._started
        return self._starts[index]

    def _find_latest(self, index: int, name: str) -> tuple[Entry, RecordedOutput] | None:
        """The entry of the run that last gave a file this name, and that output within it."""
        index_then, entry = self._read_entry(index, digest_of(name))
        for made in entry.outputs if entry else ():
            if entry and (made.root_index, made.name) == (index_then, name):
                return entry, made._replace(root_index=index)
        return None

    def _is_current(self, index: int, entry: Entry, basis: Basis) -> bool:
        """Whether an entry is of this line, these bytes and these second images."""
        if entry.time < self._read_start(index):
            return False
        ours = (self.job.line, self.job.naming, basis.name, len(basis.sources))
        if (entry.line, entry.naming, entry.name, len(entry.sources)) != ours:
            return False
        return self.job.has_second_images(entry.second_images) and all(
            Fingerprint.fromhex(recorded).is_of(source.path, source.fingerprint)
            for recorded, source in zip(entry.sources, basis.sources, strict=True)
        )

    def _is_still_there(self, made: RecordedOutput, basis: Basis) -> bool:
        """Whether an output is there as it was made, or as someone has edited it since."""
        path = self.job.path(made.root_index, made.name)
        try:
            now = Fingerprint.from_path(path)
        except OSError:
            return False
        if now.identity.hex() == made.instead_of:  # its run was killed before it got its name
            return False
        source = basis.sources[0].path if len(basis.sources) == 1 else None
        return made.matches(now) or _is_fresh(path, source, 0)


def explain_record_error(error: OSError) -> str:
    return (
        f"cannot keep track of what is done in {state_path()}: {describe(error)}; "
        "XDG_STATE_HOME chooses another folder"
    )


def judge_by_bytes(output: Output) -> Verdict:
    """An existing file is done if it has the very bytes that were staged, and else outdated."""
    is_same = output.temporary and have_same_bytes(output.temporary, output.path)
    return Verdict.DONE if is_same else Verdict.OUTDATED


def have_same_bytes(one: str, other: str) -> bool:
    filecmp.clear_cache()  # the cache goes by sizes and times alone
    return filecmp.cmp(one, other, shallow=False)


def _is_fresh(path: str, source: str | None, started: int) -> bool:
    """Whether a file is not empty, and no older than its source or than the time ``started``."""
    try:
        output, made_from = os.stat(path), os.stat(source) if source else None
    except OSError:
        return False
    if made_from and os.path.samestat(output, made_from):
        return False
    is_newer = made_from is None or is_no_older(output.st_mtime_ns, made_from.st_mtime_ns)
    is_whole = stat.S_ISREG(output.st_mode) and output.st_size > 0
    return is_whole and is_newer and output.st_ctime_ns >= started
