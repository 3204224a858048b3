"""A photo's companions: its sidecars, the film of a Live Photo, and its raw twin."""

import os
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from impro.access import is_accessible
from impro.errors import describe
from impro.files.input.exclusion import fold_name
from impro.image.origin import Companion
from impro.notes import note
from impro.registry import Registry

# Named after the stem or the whole name. Beside XMP: Apple, RawTherapee, DxO, ON1 and Camera Raw.
_SIDECARS = (".xmp", ".aae", ".pp3", ".dop", ".on1", ".acr")
_FILMS = (".mov", ".mp4", ".mp")
_LONGEST_FILM_SECONDS = 10  # a longer one only happens to have a photo's name
_MOST_SIDECAR_BYTES = 1 << 24
_TAKEOUT = re.compile(r"(.+\.\w{3,4})((?:\.su[\w-]*)?\.json)")  # Google's, whose name may be cut
_APPLE_ORIGINAL = re.compile(r"(?i)(.*IMG_)O(\d+)\.aae")  # the edits that the camera itself made
_EXTENSION = re.compile(r"\.(?=\w*[A-Za-z])\w{2,4}$")


class Neighbours:
    """The files of one folder that may accompany a photo, by the name that they are named after.

    Args:
        names: The files to consider.
        only_xmp: Whether to pass over all but XMP sidecars.
    """

    def __init__(
        self, folder: str, names: Iterable[str], registry: Registry, only_xmp: bool
    ) -> None:
        self._folder = folder
        self._named_after: dict[str, list[tuple[str, str]]] = defaultdict(list)  # name and ending
        for name in sorted(n for n in names if not only_xmp or n[-4:].lower() == ".xmp"):
            if split := _split_name(name, registry):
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
            elif is_photo and other.name != name:
                found += other, *self._describe(other.name, other.ending)
        return tuple(found)

    def _describe(self, base: str, between: str | None) -> Iterator[Companion]:
        """``between`` is what ``base`` adds to the photo's stem; None for its whole name."""
        for name, ending in self._named_after.get(fold_name(base), ()):
            path = self._folder + name
            if os.path.isfile(path) and is_accessible(path) and not _is_long_film(path):
                status = os.stat(path)
                stamp = status.st_size, status.st_mtime_ns
                yield Companion(name, (between or "") + ending, between is None, stamp)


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


def read_sidecars(folder: str, companions: Iterable[Companion]) -> tuple[tuple[str, bytes], ...]:
    """The name and content of each XMP sidecar of the photo itself."""
    found = []
    for companion in companions:
        if companion.ending.lower() == ".xmp":
            try:
                with open(folder + companion.name, "rb") as file:
                    found.append((companion.name, file.read(_MOST_SIDECAR_BYTES)))
            except OSError as error:
                note(f"the sidecar {companion.name} is passed over: {describe(error)}")
    return tuple(found)


def _split_name(name: str, registry: Registry) -> tuple[str, str] | None:
    """What a possible companion is named after, and the ending that it adds to that."""
    base, extension = os.path.splitext(name)
    kind = extension.lower()
    if kind == ".json":
        takeout = _TAKEOUT.fullmatch(name)
        return (takeout[1], takeout[2]) if takeout else None
    if kind == ".aae" and (apple := _APPLE_ORIGINAL.fullmatch(name)):
        return apple[1] + apple[2], "O" + extension
    if kind in _SIDECARS or kind in _FILMS:
        return base, extension
    codec = registry.codec(kind[1:]) if kind else None
    return (base, extension) if codec and codec.is_twin else None


def _is_long_film(path: str) -> bool:
    if path.lower().endswith(_FILMS):
        with suppress(OSError, struct.error), open(path, "rb") as file:
            _enter_box(file, b"moov")
            _enter_box(file, b"mvhd")
            header = file.read(32)
            layout = ">20xIQ" if header[:1] == b"\1" else ">12xII"  # by its version
            ticks_a_second, ticks = struct.unpack_from(layout, header)
            return bool(ticks > _LONGEST_FILM_SECONDS * ticks_a_second)
    return False


def _enter_box(file: BinaryIO, wanted: bytes) -> None:
    """Go to the content of the next MP4 box of a kind. The end of the file is a `struct.error`."""
    while True:
        start, (length, kind) = file.tell(), struct.unpack(">I4s", file.read(8))
        if length == 1:
            (length,) = struct.unpack(">q", file.read(8))
        if kind == wanted:
            return
        if length < 8:
            raise struct.error("no box follows")
        file.seek(start + length)
