"""A photo's companions: its sidecars, the film of a Live Photo, and its raw twin."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from impro.access import is_accessible
from impro.errors import describe
from impro.files.input.exclusion import fold_name
from impro.files.input.inputs import Input
from impro.files.input.live_films import is_film_of
from impro.image.origin import Companion
from impro.notes import note
from impro.registry import Registry

# Named after the stem or the whole name. Beside XMP: Apple, RawTherapee, DxO, ON1 and Camera Raw.
_SIDECARS = (".xmp", ".aae", ".pp3", ".dop", ".on1", ".acr")
_FILMS = (".mov", ".mp4", ".mp")
_MOST_SIDECAR_BYTES = 1 << 24
_TAKEOUT = re.compile(r"(.+\.\w{3,4})((?:\.su[\w-]*)?\.json)")  # Google's, whose name may be cut
_APPLE_ORIGINAL = re.compile(r"(?i)(.*IMG_)O(\d+)\.aae")  # the edits that the camera itself made
_VERSION = re.compile(r"(.+)(_\d\d)(\.\w{2,4})\.xmp")
_EXTENSION = re.compile(r"\.(?=\w*[A-Za-z])\w{2,4}$")


class CompanionFinder:
    """Finds the companions of the files of one run, looking through each folder once.

    Args:
        only_xmp: Whether to pass over all but XMP sidecars.
    """

    def __init__(self, registry: Registry, only_xmp: bool) -> None:
        self._registry, self._only_xmp = registry, only_xmp
        self._by_folder: dict[str, _Neighbours] = {}

    def find(self, source: Input, is_alone: bool) -> tuple[Companion, ...]:
        """Those beside a file, and beside its target if it is a link.

        ``is_alone`` says that no other file of its folder will be asked about.
        """
        codec = self._registry.codec(source.format) if source.format else None
        if codec is None or source.spool:
            return ()
        is_photo = codec.is_still and not codec.is_twin
        found = self._find_beside(source.folder.absolute, source.name, is_photo, is_alone)
        if not os.path.islink(source.path):
            return found
        folder, name = os.path.split(os.path.realpath(source.path))
        beside_target = self._find_beside(os.path.join(folder, ""), name, is_photo, False)
        return merge_companions([found, beside_target])

    def _find_beside(
        self, folder: str, name: str, is_photo: bool, is_alone: bool
    ) -> tuple[Companion, ...]:
        if (neighbours := self._by_folder.get(folder)) is None:
            is_quick, names = is_alone and self._only_xmp, list[str]()
            with suppress(OSError):
                names = find_sidecar_names(folder, name) if is_quick else os.listdir(folder)
            neighbours = _Neighbours(folder, names, self._registry, self._only_xmp)
            if not is_quick:
                self._by_folder[folder] = neighbours
        return neighbours.find_companions(name, is_photo) if neighbours else ()


class _Neighbours:
    """The files of one folder that may accompany a photo, by what they are named after."""

    def __init__(
        self, folder: str, names: Iterable[str], registry: Registry, only_xmp: bool
    ) -> None:
        self._folder = folder
        self._named_after: dict[str, list[tuple[str, str]]] = defaultdict(list)  # name and ending
        for name in sorted(n for n in names if not only_xmp or n[-4:].lower() == ".xmp"):
            if split := _split_version(folder, name) or _split_name(name, registry):
                self._named_after[fold_name(split[0])].append((name, split[1]))

    def __bool__(self) -> bool:
        return bool(self._named_after)

    def find_companions(self, name: str, is_photo: bool) -> tuple[Companion, ...]:
        """Those named after a file's whole name, and then those named after its stem.

        A photo's film and twin bring their own sidecars. A film or a raw file has only sidecars.
        """
        stem, found = os.path.splitext(name)[0], list[Companion]()
        if stem != name:
            found += self._describe(name, None)
        for other in self._describe(stem, ""):
            if other.name.lower().endswith(_SIDECARS):
                found.append(other)
            elif is_photo and other.name != name and self._fits(other, name):
                found += other, *self._describe(other.name, other.ending)
        return tuple(found)

    def _fits(self, other: Companion, name: str) -> bool:
        return not is_film(other.name) or is_film_of(other.path, self._folder + name)

    def _describe(self, base: str, between: str | None) -> Iterator[Companion]:
        """``between`` is what ``base`` adds to the photo's stem; None for its whole name."""
        for name, ending in self._named_after.get(fold_name(base), ()):
            path = self._folder + name
            if os.path.isfile(path) and is_accessible(path):
                status = os.stat(path)
                stamp = status.st_size, status.st_mtime_ns
                yield Companion(path, (between or "") + ending, between is None, stamp)


def merge_companions(groups: Iterable[Iterable[Companion]]) -> tuple[Companion, ...]:
    """The first of each kind, of those that lie beside several paths to one file."""
    by_kind: dict[tuple[str, bool], Companion] = {}
    for each in chain.from_iterable(groups):
        by_kind.setdefault((each.ending.lower(), each.follows_extension), each)
    return tuple(by_kind.values())


def is_film(name: str) -> bool:
    return name.lower().endswith(_FILMS)


def find_sidecar_names(folder: str, name: str) -> list[str]:
    """One file's XMP sidecars. Trying their usual names is quicker than listing a large folder."""
    bases = {name, os.path.splitext(name)[0]}
    names = (base + ending for base in bases for ending in (".xmp", ".XMP"))
    return [each for each in names if os.access(folder + each, os.F_OK)]


def name_after(companion: Companion, path: str, suffix: str) -> str:
    """A companion's path, if its photo, which ended in ``suffix``, gets this one."""
    is_same = bool(suffix) and path.lower().endswith(suffix.lower())
    stem = path[: -len(suffix)] if is_same else _EXTENSION.sub("", path)
    if (apple := _APPLE_ORIGINAL.fullmatch(companion.name)) and stem.endswith(apple[1] + apple[2]):
        return stem.removesuffix(apple[1] + apple[2]) + companion.name
    return (path if companion.follows_extension else stem) + companion.ending


def read_sidecars(companions: Iterable[Companion]) -> tuple[tuple[str, bytes], ...]:
    """The name and content of each XMP sidecar of the photo itself."""
    found = []
    for companion in companions:
        if companion.ending.lower() == ".xmp":
            try:
                with open(companion.path, "rb") as file:
                    found.append((companion.name, file.read(_MOST_SIDECAR_BYTES)))
            except OSError as error:
                note(f"the sidecar {companion.name} is passed over: {describe(error)}")
    return tuple(found)


def _split_version(folder: str, name: str) -> tuple[str, str] | None:
    """darktable keeps further edits of a.CR2 in a_01.CR2.xmp and so on."""
    if not (match := _VERSION.fullmatch(name)):
        return None
    stem, number, extension = match.groups()
    is_version = os.path.exists(folder + stem + extension)
    is_own = os.path.exists(folder + stem + number + extension)
    return (stem, name.removeprefix(stem)) if is_version and not is_own else None


def _split_name(name: str, registry: Registry) -> tuple[str, str] | None:
    """What a possible companion is named after, and the ending that it adds to that."""
    base, extension = os.path.splitext(name)
    kind = extension.lower()
    if kind == ".json":
        takeout = _TAKEOUT.fullmatch(name)
        return (takeout[1], takeout[2]) if takeout else None
    if kind == ".aae" and (apple := _APPLE_ORIGINAL.fullmatch(name)):
        return apple[1] + apple[2], "O" + extension
    if kind in _FILMS and base.endswith("_HEVC"):  # as tools that download from iCloud name it
        return base.removesuffix("_HEVC"), "_HEVC" + extension
    if kind in _SIDECARS or kind in _FILMS:
        return base, extension
    codec = registry.codec(kind[1:]) if kind else None
    return (base, extension) if codec and codec.is_twin else None
