"""Which files the arguments of ``read`` stand for, found before anything is written."""

import fnmatch
import os
import re
import shutil
import stat
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, nullcontext
from itertools import filterfalse
from pathlib import PurePath
from typing import NamedTuple

from impro.access import check_access, refuse_if_confined
from impro.errors import UsageError, pluralize
from impro.files.input.aliases import drop_aliases
from impro.files.input.companions import CompanionFinder, is_film
from impro.files.input.exclusion import Exclusion, list_way
from impro.files.input.inputs import NOT_AN_IMAGE, Folder, Input, sniff
from impro.files.input.walking import Walker, root_of
from impro.image.origin import Origin
from impro.notes import note
from impro.registry import Registry
from impro.steps.templates import refuse_tilde

_WILDCARD = re.compile(r"[*?[]")


class Selection(NamedTuple):
    """What a line wants of the files that its paths lead to.

    Attributes:
        exclude: The patterns of ``--exclude``.
        stills_only: Whether a folder yields no films, documents and raw twins.
        keeps_repeats: Whether a file that is named twice is read twice, as for ``stack``.
        copies: Whether all of a photo's companions matter, and not only its XMP sidecars.
        only_copies: Whether a Live Photo's film is left to follow it, although it is named too.
        may_replace: Whether the line may write in the place of a file.
    """

    exclude: Sequence[str] = ()
    stills_only: bool = True
    keeps_repeats: bool = False
    copies: bool = False
    only_copies: bool = False
    may_replace: Callable[[Origin], bool] = lambda origin: False


class _Skipped(NamedTuple):
    reason: str
    pattern: str = ""  # one that would read it


def check_paths(paths: Sequence[str]) -> None:
    """Refuse arguments that can name nothing."""
    if not paths:
        raise UsageError("give a file, a folder, a pattern or -")
    for path in paths:
        refuse_tilde(path)
        check_access(path)
        if path == "-":
            refuse_if_confined("standard input")
            if sys.stdin is None:
                raise UsageError("standard input is closed")
        elif not os.path.lexists(path) and not _WILDCARD.search(path):
            raise UsageError(f"{path}: no such file or folder")


def list_inputs(
    paths: Sequence[str], registry: Registry, cleanup: ExitStack, selection: Selection
) -> list[Input]:
    """The images that some files, folders and patterns hold, in natural order."""
    check_paths(paths)
    return _Lister(paths, registry, selection).list_inputs(cleanup)


def single_input(path: str, registry: Registry) -> Input:
    """The input for one file, given by an absolute path that is never taken as a pattern."""
    folder = os.path.join(os.path.dirname(path), "")
    found = Input(Folder(folder, folder, ""), os.path.basename(path))
    if not os.path.isfile(path):
        return found._replace(problem="no such file")
    return sniff(found, registry)


class _Lister:
    def __init__(self, paths: Sequence[str], registry: Registry, selection: Selection) -> None:
        self._paths, self._registry, self._selection = paths, registry, selection
        roots = [os.path.abspath(root_of(path)) for path in paths if path != "-"]
        self._common = _find_common_folder(roots)
        self._exclusion = Exclusion(selection.exclude)
        self._walker = Walker(self._exclusion)
        self._folders: dict[str, Folder] = {}
        self._skipped: dict[str, _Skipped] = {}  # by resolved path
        self._real_folders: dict[str, str] = {}

    def list_inputs(self, cleanup: ExitStack) -> list[Input]:
        inputs = [found for path in self._paths for found in self._list_one(path, cleanup)]
        self._attach_companions(inputs)
        count = len(inputs)
        repeats = Counter(self._paths if self._selection.keeps_repeats else ())
        inputs = drop_aliases(inputs, repeats, self._selection.may_replace)
        aliases = count - len(inputs)
        inputs = self._drop_followers(inputs)
        if not inputs:
            but = ", other than what is excluded" if self._walker.excluded else ""
            raise UsageError(f"no images found in {', '.join(self._paths)}{but}")
        self._report(inputs, aliases)
        return inputs

    def _list_one(self, path: str, cleanup: ExitStack) -> list[Input]:
        is_file = os.path.lexists(path) and not os.path.isdir(path)
        if path != "-" and self._is_excluded(path if is_file else root_of(path)):
            self._walker.excluded["file" if is_file else "folder"] += 1
            return []
        if path == "-" or is_file:
            return [sniff(_spool_pipe(self._to_input(path), cleanup), self._registry)]
        inputs = []
        for file, problem in self._walker.walk(path):
            found = self._to_input(file)
            found = found._replace(problem=problem) if problem else sniff(found, self._registry)
            if found.problem == NOT_AN_IMAGE:
                self._skip(found, _Skipped("non-image"))
            else:
                inputs.append(found)
        inputs = self._keep_stills(inputs, path) if self._selection.stills_only else inputs
        if not inputs:
            note(f"{path}: no images found")
        return inputs

    def _is_excluded(self, argument: str) -> bool:
        """The folder that holds all the line's paths is read, whatever it is called."""
        path = os.path.abspath(argument)
        if not self._exclusion or path == self._common:
            return False
        real_way = list_way(os.path.realpath(self._common), os.path.realpath(path))
        return self._exclusion.excludes_any(
            [self._common, *list_way(self._common, path), *real_way]
        )

    def _to_input(self, path: str) -> Input:
        name, common = os.path.basename(path), self._common
        given = path.removesuffix(name)
        if given not in self._folders:
            absolute = os.path.abspath(given)
            is_below = common and path != "-" and _find_common_folder([common, absolute]) == common
            parts = PurePath(absolute).relative_to(common).parts if is_below else ()
            # Resolved as the system does it: after a link, ".." is not the folder before it.
            real = os.path.realpath(given) if ".." in given else absolute
            self._folders[given] = Folder(given, os.path.join(real, ""), "/".join(parts))
        return Input(self._folders[given], name)

    def _keep_stills(self, found: list[Input], path: str) -> list[Input]:
        """Drop films, documents and raw twins, unless a pattern asks for their extension."""
        formats = {file.format for file in found}
        codecs = {name: self._registry.codec(name) for name in formats if name}
        unwanted = {name: c for name, c in codecs.items() if c and (c.is_twin or not c.is_still)}
        if not unwanted:
            return found
        pattern = "" if os.path.isdir(path) else os.path.basename(path)
        has_extension = "." in pattern and not pattern.endswith("*")
        below = os.path.join(root_of(path), "**", "*")

        def to_stem(source: Input) -> str:
            return os.path.splitext(source.file)[0].casefold()

        still_stems = {to_stem(source) for source in found if source.format not in unwanted}
        stills = []
        for source in found:
            codec = unwanted.get(source.format or "")
            is_asked = has_extension and fnmatch.fnmatch(source.name, pattern)
            if codec is None or is_asked or (codec.is_twin and to_stem(source) not in still_stems):
                stills.append(source)
            else:
                reason = f"{codec.name} twin" if codec.is_twin else codec.name
                ending = os.path.splitext(source.name)[1] or source.name
                self._skip(source, _Skipped(reason, f'"{below}{ending}"'))
        return stills

    def _skip(self, source: Input, why: _Skipped) -> None:
        if (path := self._resolve(source.path)) not in self._skipped:
            self._skipped[path] = why
            self._walker.skipped[why.reason] += 1

    def _unskip(self, paths: Iterable[str]) -> None:
        """Take back the skipping of files that are read or copied after all."""
        for path in paths if self._skipped else ():
            if why := self._skipped.pop(self._resolve(path), None):
                self._walker.skipped[why.reason] -= 1

    def _attach_companions(self, inputs: list[Input]) -> None:
        copies, counts = self._selection.copies, Counter(s.folder.absolute for s in inputs)
        finder = CompanionFinder(self._registry, only_xmp=not copies)
        for index, source in enumerate(inputs):
            if found := finder.find(source, is_alone=counts[source.folder.absolute] == 1):
                left = (
                    c for c in found if not (copies and self._exclusion.excludes(c.path, False))
                )
                inputs[index] = source._replace(companions=tuple(left))

    def _drop_followers(self, inputs: list[Input]) -> list[Input]:
        """Drop the sidecars that were named, and the films that only have to follow a photo."""
        followers = {self._resolve(each.path) for source in inputs for each in source.companions}
        if self._selection.copies:
            self._unskip(followers)

        def only_follows(source: Input) -> bool:
            may_go = not source.format or (self._selection.only_copies and is_film(source.name))
            return may_go and self._resolve(source.path) in followers

        return list(filterfalse(only_follows, inputs)) if followers else inputs

    def _resolve(self, path: str) -> str:
        """One name for a file, although links may lead to its folder."""
        folder, name = os.path.split(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.join(os.path.realpath(folder), "")
        return self._real_folders[folder] + name

    def _report(self, inputs: list[Input], aliases: int) -> None:
        self._unskip(source.path for source in inputs)
        if patterns := dict.fromkeys(
            each.pattern for each in self._skipped.values() if each.pattern
        ):
            rest = " ".join(patterns)
            note(f"a folder yields its still pictures: to read the rest, name them, as in {rest}")
        skipped = self._walker.skipped + Counter({"listed already by another path": aliases})
        if skipped:
            reasons = ", ".join(f"{count} {reason}" for reason, count in skipped.items())
            note(f"skipped {pluralize(skipped.total(), 'file')} ({reasons})")
        if excluded := self._walker.excluded:
            note(f"excluded {' and '.join(pluralize(n, kind) for kind, n in excluded.items())}")
        for pattern in self._exclusion.unused:
            note(f"--exclude '{pattern}' matches nothing")


def _spool_pipe(found: Input, cleanup: ExitStack) -> Input:
    """If an input is a pipe, copy it to a temporary file, because codecs seek."""
    path = found.file
    if path != "-" and not (os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode)):
        return found
    spool = os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
    with (
        nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as pipe,
        open(spool, "wb") as file,
    ):
        shutil.copyfileobj(pipe, file)
    return found._replace(spool=spool)


def _find_common_folder(folders: Sequence[str]) -> str:
    try:
        return os.path.commonpath(folders)
    except ValueError:  # no folders, or different drives
        return ""
