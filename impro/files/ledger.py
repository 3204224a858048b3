"""The rules that keep a run from losing a file, and the renames that follow them."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache

from impro.errors import ImproError, UsageError, describe
from impro.files.staging import Existing, Output, Staging, discard

_STDOUT = 0  # its place among the identities of files
_ADVICE = 'tell them apart with a folder or a template, such as "out/{dir}/{stem}-{ext}.png"'


class Stale(ImproError):
    """An output that exists, but cannot count as done."""


class Ledger:
    """Gives staged outputs their names, in the main process and in input order.

    Files are told apart by device and inode, so links and file systems that ignore case
    cannot disguise an input or an earlier output.
    """

    def __init__(self, staging: Staging, inputs: Iterable[str] = ()) -> None:
        self.written = 0
        self.skipped = 0
        self._staging = staging
        self._inputs = inputs
        self._input_identities: set[int] | None = None
        self._taken: set[int] = set()
        self._stdout_is_closed = False

    def foresee(self, planned: Callable[[], Iterable[tuple[str, Output]]]) -> None:
        """Refuse a run whose outputs, each given with its source's name, are bound to clash."""
        real, exists = cache(os.path.realpath), cache(os.path.lexists)

        def claim(output: Output) -> int:
            folder, name = os.path.split(output.path)
            return hash((real(folder), os.path.normcase(name)))

        claims: set[int] = set()
        for file, output in planned():
            if (claimed := claim(output)) in claims:
                first = next(name for name, other in planned() if claim(other) == claimed)
                who = f"{first} and {file}" if file and first != file else "two outputs"
                raise UsageError(
                    f"{who} would both be written to {output.shown}: {_ADVICE}; "
                    "for the pages of one file, put `stack` first"
                )
            claims.add(claimed)
            try:
                if exists(os.path.dirname(output.path)):
                    self._admits(output, is_partial=False)
            except Stale:
                continue  # it fails in its turn, and the others are done
            except ImproError as error:
                raise UsageError(f"{file}: {error}" if file else str(error)) from None

    def protect(self, paths: Iterable[str]) -> None:
        """Add inputs that were not known at the start."""
        for path in paths:
            self._protected().add(_identity(path))

    def commit(self, outputs: Sequence[Output], *, is_partial: bool = False) -> list[Output]:
        """Name all the outputs of one source, or none of them, and return those written.

        ``is_partial`` says that they sum up a stream in which an input failed.
        """
        if not outputs or (len(outputs) == 1 and self._took_free_name(outputs[0])):
            return list(outputs)
        try:
            self._check_together(outputs)
            self._staging.folders.update(os.path.dirname(output.path) for output in outputs)
            admitted = [o for o in outputs if o.shown == "-" or self._admits(o, is_partial)]
            for output in admitted:
                self._name(output)
        except BaseException:
            for output in outputs:
                discard(output.temporary)
            raise
        for output in set(outputs).difference(admitted):
            self._taken.add(_identity(output.path))  # it stands for this source's result alone
            self.skipped += 1
        return admitted

    def _took_free_name(self, output: Output) -> bool:
        """The usual case, in fewer calls to the system: one file, whose name nothing has."""
        if output.shown == "-" or not output.temporary:
            return False
        if not _linked(output.temporary, output.path):
            return False
        self._staging.folders.add(os.path.dirname(output.path))
        self._taken.add(_identity(output.path))
        self.written += 1
        return True

    def _check_together(self, outputs: Sequence[Output]) -> None:
        paths: set[str] = set()
        for output in outputs:
            if output.shown == "-":
                is_first = output.path not in paths and _STDOUT not in self._taken
                if self._stdout_is_closed or not (is_first or output.concatenates):
                    raise ImproError("standard output takes several pictures only as Netpbm")
            elif output.path in paths:
                raise _clash(output)
            paths.add(output.path)

    def _admits(self, output: Output, is_partial: bool) -> bool:
        """Whether to write an output; False to skip it."""
        if self._staging.dry_run and hash(output.path) in self._taken:
            raise _clash(output)
        if not os.path.lexists(output.path):
            return True
        there = _identity(output.path)
        if there in self._taken:
            raise _clash(output)
        if os.path.exists(output.path) and not os.path.isfile(output.path):
            raise ImproError(f"{output.shown} exists and is not a regular file")
        is_in_place = output.source is not None and there == _identity(output.source)
        if output.existing is Existing.SKIP and is_in_place:
            raise ImproError(
                f"{output.shown} is its own source: to finish a job in place, "
                "give both --overwrite and --skip-existing"
            )
        if self._staging.is_done(output):
            discard(output.temporary)
            return False
        if output.existing is Existing.SKIP:
            raise Stale(
                f"{output.shown} is stale, being empty or older than its source: "
                "give --overwrite too, to make it again"
            )
        if output.existing is Existing.REFUSE:
            raise ImproError(f"{output.shown} exists: give --overwrite to replace it")
        if is_in_place:
            if output.objection:
                raise ImproError(f"{output.shown} {output.objection}")
        elif there in self._protected():
            raise ImproError(f"{output.shown} is another input of this run, and is not replaced")
        if is_partial:
            raise ImproError(f"{output.shown} is not replaced, because an input failed")
        return True

    def _protected(self) -> set[int]:
        if self._input_identities is None:
            self._input_identities = set(map(_identity, self._inputs))
        return self._input_identities

    def _name(self, output: Output) -> None:
        if output.shown == "-":
            self._stdout_is_closed = not output.concatenates
            self._taken.add(_STDOUT)
            if output.temporary:
                with open(output.temporary, "rb") as file:
                    shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.buffer.flush()
                discard(output.temporary)
        elif self._staging.dry_run:
            self._taken.add(hash(output.path))
        else:
            try:
                if output.existing.replaces and os.path.exists(output.path):
                    _take_over(str(output.temporary), output.path)
                    self._staging.journal.record(str(output.temporary), output.path, output.source)
                _rename(str(output.temporary), output.path, output.existing)
            except OSError as error:
                raise ImproError(f"cannot write {output.shown}: {describe(error)}") from error
            self._taken.add(_identity(output.path))
        self.written += 1


def _clash(output: Output) -> ImproError:
    return ImproError(f"{output.shown} is the name of an earlier output of this run too: {_ADVICE}")


def _identity(path: str) -> int:
    try:
        status = os.stat(path)
    except OSError:  # a broken link, or an input that has gone
        return hash(path)
    return hash((status.st_dev, status.st_ino)) if status.st_ino else hash(os.path.realpath(path))


def _take_over(temporary: str, path: str) -> None:
    """Give a file the owner and mode of the one that it replaces, and put it on the disk first."""
    new, old = os.stat(temporary), os.stat(path)
    os.chmod(temporary, stat.S_IMODE(new.st_mode) | stat.S_IWUSR)
    with open(temporary, "r+b") as file:
        os.fsync(file.fileno())
    for owner in (-1, old.st_uid):  # the group first, which needs fewer rights
        with suppress(OSError, AttributeError):
            os.chown(temporary, owner, old.st_gid)
    with suppress(OSError):
        shutil.copystat(path, temporary)  # for its extended attributes
        os.utime(temporary, ns=(new.st_atime_ns, new.st_mtime_ns))
    is_private = not new.st_mode & 0o077  # and then nobody may gain access to it
    os.chmod(temporary, old.st_mode & (0o700 if is_private else 0o777))


def _rename(temporary: str, path: str, existing: Existing) -> None:
    if not existing.replaces:
        if _linked(temporary, path):
            return
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    os.replace(temporary, path)


def _linked(temporary: str, path: str) -> bool:
    """Rename by a hard link, which fails if the name is taken, or the file system has none."""
    try:
        os.link(temporary, path)
    except OSError:
        return False
    os.unlink(temporary)
    return True
