"""Which files the arguments of ``read`` stand for, found before anything is written."""

import fnmatch
import io
import os
import re
import shutil
import stat
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import PurePath
from typing import NamedTuple

from impro.access import check_access, is_accessible, refuse_if_confined
from impro.codecs import Codec
from impro.errors import UsageError, describe
from impro.metadata import Origin
from impro.notes import note
from impro.registry import Registry
from impro.templates import refuse_tilde

BUFFER_BYTES = 65536  # what codecs recognise a file by, and a small file in one system call
_WILDCARD = re.compile(r"[*?[]")


class Folder(NamedTuple):
    """What the inputs in one folder share, so that a million stay small. Paths end in a slash."""

    given: str
    absolute: str
    relative: str


class Input(NamedTuple):
    """A file to read.

    Attributes:
        problem: Why reading it is already known to fail.
        spool: The temporary file that holds it, if it came through a pipe.
        is_large: Whether it is longer than the part that was read to recognise it.
    """

    folder: Folder
    name: str
    format: str | None = None
    suffix: str = ""
    problem: str | None = None
    spool: str | None = None
    is_large: bool = False

    @property
    def file(self) -> str:
        return self.folder.given + self.name

    @property
    def origin(self) -> Origin:
        return Origin(
            self.file,
            self.spool or self.folder.absolute + self.name,
            self.folder.relative,
            "stdin" if self.name == "-" and self.spool else self.name.removesuffix(self.suffix),
            self.suffix,
            self.format,
        )


def check_paths(paths: Sequence[str]) -> None:
    """Refuse arguments that can name nothing."""
    if not paths:
        raise UsageError("give a file, a folder, a pattern or -")
    for path in paths:
        refuse_tilde(path)
        check_access(path)
        if path == "-":
            refuse_if_confined("standard input")
        if path == "-" and sys.stdin is None:
            raise UsageError("standard input is closed")
        if path != "-" and not os.path.lexists(path) and not _WILDCARD.search(path):
            raise UsageError(f"{path}: no such file or folder")


def identify(head: bytes, name: str, registry: Registry) -> tuple[Codec | None, str]:
    """A file's codec, by content or failing that by name, and its image extension if any."""
    suffix = sys.intern(os.path.splitext(name)[1])
    named = registry.codec(suffix[1:]) if suffix else None
    if named and named.recognize(head):  # even if another would: a raw photo is a TIFF too
        return named, suffix
    codec = next((codec for codec in registry.codecs() if codec.recognize(head)), named)
    return codec, suffix if named else ""


def list_inputs(
    paths: Sequence[str], registry: Registry, cleanup: ExitStack, stills_only: bool = True
) -> list[Input]:
    """The images that some files, folders and patterns hold, in natural order."""
    check_paths(paths)
    skipped: Counter[str] = Counter()
    roots = [os.path.abspath(_root(path)) for path in paths if path != "-"]
    common = _common(roots)
    folders: dict[str, Folder] = {}

    def entry(path: str) -> Input:
        name = os.path.basename(path)
        given = path[: len(path) - len(name)]
        if given not in folders:
            absolute = os.path.abspath(given)
            below = common and path != "-" and _common([common, absolute]) == common
            parts = PurePath(absolute).relative_to(common).parts if below else ()
            # Resolved as the system does it: after a link, ".." is not the folder before it.
            real = os.path.realpath(given) if ".." in given else absolute
            folders[given] = Folder(given, os.path.join(real, ""), "/".join(parts))
        return Input(folders[given], name)

    inputs: list[Input] = []
    for path in paths:
        if path == "-" or (os.path.lexists(path) and not os.path.isdir(path)):
            inputs.append(_sniffed(_spooled(entry(path), path, cleanup), registry))
            continue
        count = len(inputs)
        for file, problem in _Walk(skipped).found(path):
            found = _sniffed(entry(file), registry) if problem is None else entry(file)
            if found.format or problem or found.problem not in (None, _NOT_AN_IMAGE):
                inputs.append(found._replace(problem=problem) if problem else found)
            else:
                skipped["non-image"] += 1
        if stills_only:
            inputs[count:] = _stills(inputs[count:], path, registry, skipped)
        if len(inputs) == count:
            note(f"{path}: no images found")
    if not inputs:
        raise UsageError(f"no images found in {', '.join(paths)}")
    if skipped:
        reasons = ", ".join(f"{count} {reason}" for reason, count in skipped.items())
        note(f"skipped {skipped.total()} file{'s' * (skipped.total() > 1)} ({reasons})")
    return inputs


def _stills(
    found: list[Input], path: str, registry: Registry, skipped: Counter[str]
) -> list[Input]:
    """Without films, documents and raw twins, unless a pattern asks for them by their extension."""
    codecs = {name: registry.codec(name) for name in {each.format for each in found} if name}
    extra = {n: c for n, c in codecs.items() if c and (c.is_twin or not c.is_still)}
    if not extra:
        return found
    last = "" if os.path.isdir(path) else os.path.basename(path)
    is_typed = "." in last and not last.endswith("*")

    def stem(each: Input) -> str:
        return os.path.splitext(each.file)[0].casefold()

    stems, stills, examples = {stem(each) for each in found if each.format not in extra}, [], {}
    for each in found:
        codec = extra.get(each.format or "")
        is_asked = is_typed and fnmatch.fnmatch(each.name, last)
        if codec is None or is_asked or (codec.is_twin and stem(each) not in stems):
            stills.append(each)
        else:
            skipped[f"{codec.name} twin" if codec.is_twin else codec.name] += 1
            examples[codec.name] = os.path.splitext(each.name)[1] or each.name
    if examples:
        patterns = " ".join(
            f'"{os.path.join(_root(path), "**", "*" + e)}"' for e in examples.values()
        )
        note(f"a folder yields its still pictures: to read the rest, name them, as in {patterns}")
    return stills


def single_input(path: str, registry: Registry) -> Input:
    """The input for one file, by its absolute path, which is no pattern."""
    folder, name = os.path.split(path)
    found = Input(Folder(os.path.join(folder, ""), os.path.join(folder, ""), ""), name)
    return (
        _sniffed(found, registry)
        if os.path.isfile(path)
        else found._replace(problem="no such file")
    )


_NOT_AN_IMAGE = "not an image in a known format (see `impro formats`)"


def _sniffed(found: Input, registry: Registry) -> Input:
    path = found.spool or found.file
    if not is_accessible(path):
        return found._replace(problem="it leads outside the folders that may be read")
    try:
        with io.FileIO(path) as file:
            head = file.read(BUFFER_BYTES)
    except OSError as error:
        return found._replace(problem=describe(error))
    codec, suffix = identify(head, found.name, registry)
    if codec is None:
        return found._replace(problem=_NOT_AN_IMAGE)
    problem = None if head else "the file is empty"
    return Input(
        found.folder,
        found.name,
        codec.name,
        suffix,
        problem,
        found.spool,
        len(head) == BUFFER_BYTES,
    )


def _spooled(found: Input, path: str, cleanup: ExitStack) -> Input:
    """A pipe is copied to a temporary file, because codecs seek."""
    if path != "-" and not (os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode)):
        return found
    spool = os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
    with (
        nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as pipe,
        open(spool, "wb") as file,
    ):
        shutil.copyfileobj(pipe, file)
    return found._replace(spool=spool)


def _root(path: str) -> str:
    """A folder itself, a file's parent, or a pattern's part before its first wildcard."""
    while path and not os.path.isdir(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def _common(folders: Sequence[str]) -> str:
    try:
        return os.path.commonpath(folders)
    except ValueError:  # no folders, or different drives
        return ""


def _natural(name: str) -> str:
    """A sort key in which each number follows its own length, so that 9 comes before 10."""

    def by_length(number: re.Match[str]) -> str:
        return f"{len(number[1]):03}{number[1]}"

    return re.sub(r"0*([0-9]+)", by_length, name.casefold()) + "\0" + name


class _Walk:
    """The files below a folder or matching a pattern, each with the reason if it is unreadable."""

    def __init__(self, skipped: Counter[str]) -> None:
        self._skipped = skipped

    def found(self, path: str) -> Iterator[tuple[str, str | None]]:
        root = _root(path)
        parts = PurePath(path[len(root) :].lstrip("/" + os.sep)).parts
        if parts and parts[-1] == "**":
            parts = parts[:-1]  # a folder stands for all that is below it anyway
        seen: set[str] = set()
        for file, problem in self._visit(root, parts, ()):
            if "**" in parts:  # the only way to reach a file twice
                if file in seen:
                    continue
                seen.add(file)
            yield file, problem

    def _visit(
        self, folder: str, pattern: Sequence[str], above: tuple[str, ...]
    ) -> Iterator[tuple[str, str | None]]:
        real = os.path.realpath(folder)
        if real in above:
            self._skipped["looping"] += 1
            return
        if not is_accessible(real):
            self._skipped["outside"] += 1
            return
        try:
            with os.scandir(folder or ".") as entries:  # it knows most kinds without asking again
                is_plain = {entry.name: entry.is_file(follow_symlinks=False) for entry in entries}
        except OSError as error:
            yield folder, describe(error)
            return
        names = sorted(is_plain, key=_natural)
        deep = bool(pattern) and pattern[0] == "**"
        wanted, *rest = pattern[deep:] or ["*"]
        matches = _matcher(wanted, names)
        for name in names:
            path = os.path.join(folder, name)
            if name.startswith(".") and not wanted.startswith("."):
                self._skipped.update(["hidden"] * (matches(name) and not rest))
            elif not is_plain[name] and os.path.isdir(path):
                if matches(name):
                    yield from self._visit(path, rest, (*above, real))
                if deep:
                    yield from self._visit(path, pattern, (*above, real))
            elif matches(name) and not rest:
                yield from [(path, None)] if is_plain[name] else self._other(path)

    def _other(self, path: str) -> Iterator[tuple[str, str | None]]:
        # A broken link that is named like a file is a missing input; a pipe or socket is no image.
        if os.path.isfile(path) or (not os.path.exists(path) and os.path.splitext(path)[1]):
            yield path, None
        else:
            self._skipped["non-image"] += 1


def _matcher(wanted: str, names: Sequence[str]) -> Callable[[str], bool]:
    if wanted in names:  # a literal name wins over the pattern that it looks like
        return lambda name: name == wanted
    return lambda name: wanted == "*" or fnmatch.fnmatch(name, wanted)
