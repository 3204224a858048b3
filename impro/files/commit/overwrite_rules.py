"""The rules that keep a run from losing a file: which outputs may have their names."""

import os
import stat
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from impro.errors import ImproError, UsageError, describe
from impro.files.commit.record import Record, Verdict, have_same_bytes, judge_by_bytes
from impro.files.commit.staging import Existing, Output
from impro.files.fingerprints import identify_file
from impro.files.provenance import Basis, SeenFile

_SEVERAL_SOURCES = ""


class Ledger:
    """Knows the files that a run reads, and the names that it has given out.

    Files are told apart by device and inode, so links and file systems that ignore case
    cannot disguise an input or an earlier output.

    Args:
        inputs: The paths of the sources. They are looked at only when a file is to be replaced.
        second_images: Likewise pairs of paths: a second image, and a source that needs it.
    """

    def __init__(
        self, inputs: Iterable[str] = (), second_images: Iterable[tuple[str, str]] = ()
    ) -> None:
        self.record: Record | None = None
        self.resumes = False  # whether the run keeps the outputs that are done
        self.replaceable: set[str] = set()  # the paths of the sources that the line may replace
        self._unseen_inputs, self._unseen_second_images = iter(inputs), iter(second_images)
        self._inputs: set[int] = set()
        self._needed_by: dict[int, str] = {}  # the source that needs each second image
        self._taken: set[int] = set()
        self._companions: set[str] = set()  # the paths among those that companions took
        self._stdout_is_taken = self._stdout_is_closed = False

    def refuse_clashes(self, planned: Callable[[], Iterable[tuple[str, Basis, Output]]]) -> None:
        """Refuse a run whose outputs, each given with its source's name, are bound to clash."""
        real, exists = cache(os.path.realpath), cache(os.path.lexists)

        def hash_name(output: Output) -> int:
            folder, name = os.path.split(output.path)
            return hash((real(folder), os.path.normcase(name)))

        claimed_names: set[int] = set()
        for file, basis, output in planned():
            if (claimed := hash_name(output)) in claimed_names:
                first = next(name for name, _, other in planned() if hash_name(other) == claimed)
                culprits = f"{first} and {file}" if file and first != file else "two outputs"
                raise UsageError(
                    f"{culprits} would both be written to {output.shown}: {_advise(output)}; "
                    "for the pages of one file, put `stack` first"
                )
            claimed_names.add(claimed)
            try:
                if exists(os.path.dirname(output.path)):
                    self.judge(output, basis)
            except _FileError:
                continue  # it fails in its turn, and the others are done
            except ImproError as error:
                raise UsageError(f"{file}: {error}" if file else str(error)) from None

    def protect(self, path: str) -> None:
        """Add an input that was not known at the start."""
        self._inputs.add(identify_file(path))

    def protect_second_images(self, second_images: Iterable[SeenFile], source: str) -> None:
        """Add the second images that a source has turned out to need."""
        for second in second_images:
            if (file_id := identify_file(second.path)) in self._taken:
                raise ImproError(f"its second image {second.name} is an output of this run")
            self._add_second(file_id, source)

    def take(self, output: Output) -> None:
        """Reserve a committed output's name, so that no later output of the run replaces it."""
        if output.is_stdout:
            self._stdout_is_taken, self._stdout_is_closed = True, not output.concatenates
        else:
            self.take_path(output.path)
        if output.is_companion:
            self._companions.add(output.path)

    def take_path(self, path: str) -> None:
        self._taken.add(identify_file(path))

    def has_same_copy(self, output: Output) -> bool:
        """Whether the run has put this very copy there already, as two photos may share a file."""
        if not output.is_copy or identify_file(output.path) not in self._taken:
            return False
        if not (output.is_companion or output.path in self._companions):
            return False
        is_planned = not os.path.isfile(output.path)  # in a dry run
        return is_planned or have_same_bytes(str(output.source), output.path)

    def check_together(self, outputs: Sequence[Output]) -> None:
        """Refuse outputs of one commit that share a name, or cannot share standard output."""
        paths: set[str] = set()
        for output in outputs:
            if output.is_stdout:
                is_first = output.path not in paths and not self._stdout_is_taken
                if self._stdout_is_closed or not (is_first or output.concatenates):
                    raise ImproError("standard output takes several pictures only as Netpbm")
            elif output.path in paths:
                raise _make_clash_error(output)
            paths.add(output.path)

    def judge(self, output: Output, basis: Basis, is_partial: bool = False) -> Verdict:
        """Judge the file that has an output's name, and raise unless it is kept or replaceable.

        ``is_partial`` says that the output sums up a stream in which an input failed.
        """
        if hash(output.path) in self._taken:  # in a dry run, where no file shows it
            raise _make_clash_error(output)
        try:
            os.lstat(output.path)
        except (FileNotFoundError, NotADirectoryError):
            return Verdict.ABSENT
        except OSError as error:  # as for a name that is too long
            raise _FileError(f"cannot write {output.shown}: {describe(error)}") from error
        file_id = identify_file(output.path)
        if file_id in self._taken:
            raise _make_clash_error(output)
        if os.path.exists(output.path) and not stat.S_ISREG(os.stat(output.path).st_mode):
            raise ImproError(f"{output.shown} exists and is not a regular file")
        in_place = is_in_place(output)
        if output.existing is Existing.SKIP and in_place:
            raise ImproError(
                f"{output.shown} is its own source: to finish a job in place, "
                "give both --overwrite and --skip-existing"
            )
        verdict = Verdict.OUTDATED if in_place else self._look_up(output, basis)
        if verdict.is_kept:
            return verdict
        if verdict is Verdict.FOREIGN or (output.is_copy and output.existing is Existing.SKIP):
            remedy = "leave out --skip-existing" if output.existing.replaces else "give --overwrite"
            raise _FileError(
                f"{output.shown} is there with other content. If it is another picture, "
                f"{_advise(output)}; to replace it, {remedy}"
            )
        if output.existing is Existing.SKIP:
            cause = "empty or older than its source"
            if verdict is Verdict.OUTDATED:
                cause = "made by another line or from other files"
            raise _FileError(
                f"{output.shown} is stale, being {cause}: give --overwrite too, to make it again"
            )
        if output.existing is Existing.REFUSE:
            raise ImproError(f"{output.shown} exists: give --overwrite to replace it")
        self._check_replacing(output, file_id, in_place)
        if is_partial:
            raise ImproError(f"{output.shown} is not replaced, because an input failed")
        return verdict

    def _look_up(self, output: Output, basis: Basis) -> Verdict:
        """The record's verdict on an existing file that is not the output's own source."""
        may_lose_source = output.source in self.replaceable
        if self.record is None or not os.path.isfile(output.path):
            return Verdict.UNKNOWN
        if may_lose_source and output.is_copy:
            return self._judge_backup(output, basis, self.record)
        if not self.resumes:
            return Verdict.UNKNOWN
        verdict = self.record.judge(output, basis)
        if verdict in (Verdict.DONE, Verdict.OUTDATED):
            return verdict
        if not output.existing.resumes:
            return Verdict.UNKNOWN
        if may_lose_source:  # the source is about to go, so a file's time is not proof enough
            return judge_by_bytes(output)
        return verdict

    def _judge_backup(self, copy: Output, basis: Basis, record: Record) -> Verdict:
        """Judge the copy of a source that is to be replaced: it may be the only original left."""
        if self.resumes and have_same_bytes(str(copy.source), copy.path):
            return Verdict.DONE
        if record.is_original_of_source(copy):
            if copy.existing.resumes:
                return Verdict.DONE
            raise ImproError(
                f"{copy.shown} is its original, from before it was replaced: copy to another folder"
            )
        if copy.existing.resumes and record.judge(copy, basis) is not Verdict.OUTDATED:
            raise _FileError(
                f"{copy.shown} differs from its source, and may be the only original: "
                "move it away, or leave out --skip-existing"
            )
        return Verdict.OUTDATED

    def _check_replacing(self, output: Output, file_id: int, in_place: bool) -> None:
        self._inputs.update(map(identify_file, self._unseen_inputs))
        for second, source in self._unseen_second_images:
            self._add_second(identify_file(second), source)
        if not in_place and (file_id in self._inputs or file_id in self._needed_by):
            raise ImproError(f"{output.shown} is another input of this run, and is not replaced")
        if self._needed_by.get(file_id, output.source) != output.source:
            raise ImproError(
                f"{output.shown} is a second image for other files, and is not replaced: "
                "use a copy of it that lies elsewhere, or leave it out with `where`"
            )
        if in_place and output.objection:
            raise ImproError(f"{output.shown} {output.objection}")

    def _add_second(self, file_id: int, source: str) -> None:
        if self._needed_by.setdefault(file_id, source) != source:
            self._needed_by[file_id] = _SEVERAL_SOURCES


class _FileError(ImproError):
    """An error that fails only one source, and so is no reason to refuse the whole run."""


def _advise(output: Output) -> str:
    name = "{stem}.{ext}" if output.is_copy else "{stem}-{ext}.png"
    return f'tell them apart with a folder or a template, such as "out/{{dir}}/{name}"'


def _make_clash_error(output: Output) -> ImproError:
    return _FileError(
        f"{output.shown} is the name of an earlier output of this run too: {_advise(output)}"
    )


def is_in_place(output: Output) -> bool:
    return output.source is not None and identify_file(output.path) == identify_file(output.source)
