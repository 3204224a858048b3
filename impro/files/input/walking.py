"""Going through a folder or a pattern, in natural order."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import PurePath

from impro.access import is_accessible
from impro.errors import describe
from impro.files.input.exclusion import Exclusion, is_system_folder, list_way

_NUMBER = re.compile("0*([0-9]+)")


def root_of(path: str) -> str:
    """A folder itself, a file's parent, or a pattern's part before its first wildcard."""
    while path and not os.path.isdir(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


class Walker:
    """Finds the files of folders and patterns.

    Attributes:
        skipped: How many files it has passed over, by reason.
        excluded: How many of the kinds "file" and "folder" the exclusion has left out.
    """

    def __init__(self, exclusion: Exclusion) -> None:
        self.skipped, self.excluded = Counter[str](), Counter[str]()
        self._exclusion = exclusion
        self._passed_over: set[str] = set()

    def walk(self, path: str) -> Iterator[tuple[str, str | None]]:
        """The files below a folder or matching a pattern, each with the reason if unreadable."""
        root = root_of(path)
        parts = PurePath(path[len(root) :].lstrip("/" + os.sep)).parts
        if parts and parts[-1] == "**":
            parts = parts[:-1]  # a folder stands for all that is below it anyway
        seen: set[str] = set()
        for file, problem in self._visit(root, parts, ()):
            if file not in seen:
                yield file, problem
            if "**" in parts:  # the only way to reach a file twice
                seen.add(file)

    def _visit(
        self, folder: str, pattern: Sequence[str], ancestors: tuple[str, ...]
    ) -> Iterator[tuple[str, str | None]]:
        real = os.path.realpath(folder)
        if real in ancestors or not is_accessible(real):
            self._count(folder, self.skipped, "looping" if real in ancestors else "outside")
            return
        try:
            with os.scandir(folder or ".") as entries:  # it knows most kinds without a further stat
                is_regular = {entry.name: entry.is_file(follow_symlinks=False) for entry in entries}
        except OSError as error:
            yield folder, describe(error)
            return
        is_recursive = bool(pattern) and pattern[0] == "**"
        wanted, *rest = (pattern[1:] if is_recursive else pattern) or ["*"]
        is_literal = wanted in is_regular  # a name that exists wins over the pattern it looks like
        prefix, may_exclude = os.path.join(folder, ""), bool(self._exclusion)
        for name in sorted(is_regular, key=_to_natural_key):
            path = prefix + name
            matches = name == wanted if is_literal else wanted == "*" or fnmatch(name, wanted)
            is_folder = not is_regular[name] and os.path.isdir(path)
            is_reached = (matches or is_recursive) if is_folder else (matches and not rest)
            if not is_reached:
                continue
            is_link = not is_regular[name] and os.path.islink(path)
            behind = list_way(real, os.path.realpath(path)) if is_link else []
            folders = [path, *behind] if is_folder else behind[1:]
            if name.startswith(".") and not wanted.startswith("."):
                if matches and not rest:
                    self._count(path, self.skipped, "hidden")
            elif may_exclude and (
                self._exclusion.excludes(path, is_folder) or self._exclusion.excludes_any(behind)
            ):
                self._count(path, self.excluded, "folder" if is_folder else "file")
            elif name != wanted and any(map(is_system_folder, folders)):
                sizes = (len(files) for _, _, files in os.walk(path)) if is_folder else [1]
                self._count(path, self.skipped, "in bins and thumbnail folders", sizes)
            elif not is_folder:
                if is_regular[name] or _is_link_to_file(path):
                    yield path, None
                else:  # such as a pipe or a socket
                    self._count(path, self.skipped, "non-image")
            else:
                if matches:
                    yield from self._visit(path, rest, (*ancestors, real))
                if is_recursive:
                    yield from self._visit(path, pattern, (*ancestors, real))

    def _count(
        self, path: str, counter: Counter[str], key: str, sizes: Iterable[int] = (1,)
    ) -> None:
        """Count what is passed over, once, however many arguments lead to it."""
        if path not in self._passed_over:
            self._passed_over.add(path)
            counter[key] += sum(sizes)


def _is_link_to_file(path: str) -> bool:
    """A broken link counts if its name has an extension, so that it fails as a missing input."""
    return os.path.isfile(path) or (not os.path.exists(path) and bool(os.path.splitext(path)[1]))


def _to_natural_key(name: str) -> str:
    """A sort key in which each number follows its own length, so that 9 comes before 10."""
    parts = _NUMBER.split(name.casefold())
    parts[1::2] = [f"{len(number):03}{number}" for number in parts[1::2]]
    return f"{''.join(parts)}\0{name}"
