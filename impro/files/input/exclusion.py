"""What `read` leaves out: bins, the folders of thumbnails, and what ``--exclude`` names."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath

from impro.errors import UsageError
from impro.steps.templates import refuse_tilde

_BINS = (
    r"\$recycle\.bin|(?-i:RECYCLE[RD])|recycle bin|network trash folder|trashbox"
    r"|[#@]recycle|[#@]snapshot|@recently-snapshot|@sharebin|@sharesnap|lost\+found"
    r"|system volume information|google [^/]+/("  # Takeout, in its users' languages
    r"trash|bin|papierkorb|corbeille|papelera|cestino|lixeira|lixo|prullenbak|kosz|koš|kuka"
    r"|papperskorg(en)?|papirkurv|roskakori|çöp kutusu|корзина|кошик|ゴミ箱|휴지통|回收站|垃圾桶)"
)
_THUMBNAILS = (
    r"@eadir|@__thumb|@transcode|__macosx|thmbnl|captureone/cache|[^/]+\.lrdata"
    r"|[^/]+\.(photos|photo|ap)library/(resources|private|thumbnails|previews)"
)
_SYSTEM_FOLDER = re.compile(rf"(?:^|/)(?:{_BINS}|{_THUMBNAILS})$", re.IGNORECASE)


def is_system_folder(path: str) -> bool:
    """Whether a system, a NAS or a photo program keeps deleted files or previews there."""
    composed = unicodedata.normalize("NFC", os.path.abspath(path))
    return _SYSTEM_FOLDER.search(composed.replace(os.sep, "/")) is not None


def fold_name(name: str) -> str:
    """A name without what some file systems ignore: its case, and how its accents are stored."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def check_pattern(pattern: str) -> None:
    if not pattern:
        raise UsageError("--exclude is empty")
    refuse_tilde(pattern)


class Exclusion:
    """The patterns of ``--exclude``. Each is compared with the end of a path, in any case."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._patterns = {pattern: _split_pattern(pattern) for pattern in patterns}
        self.unused = list(self._patterns)

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def excludes(self, path: str, is_folder: bool) -> bool:
        names = _split_path(os.path.abspath(path))
        matching = [
            pattern
            for pattern, parts in self._patterns.items()
            if (is_folder or not pattern.endswith(("/", os.sep))) and _ends_with(names, parts)
        ]
        if matching:
            self.unused = [pattern for pattern in self.unused if pattern not in matching]
        return bool(matching)

    def excludes_any(self, paths: Iterable[str]) -> bool:
        return any(self.excludes(path, os.path.isdir(path)) for path in paths)


def list_way(start: str, path: str) -> list[str]:
    """An absolute path, and those of its folders that do not hold the folder ``start`` too."""
    shared = {PurePath(start), *PurePath(start).parents}
    return [str(each) for each in (PurePath(path), *PurePath(path).parents) if each not in shared]


def _split_path(path: str) -> tuple[str, ...]:
    return PurePath(fold_name(path)).parts


def _split_pattern(pattern: str) -> tuple[str, ...]:
    check_pattern(pattern)
    is_anchored = re.split(r"[/\\]", pattern)[0] in (".", "..")
    parts = _split_path(os.path.abspath(pattern) if is_anchored else pattern)
    return parts[:-1] if len(parts) > 1 and parts[-1] == "**" else parts


def _ends_with(names: Sequence[str], parts: Sequence[str]) -> bool:
    if not parts:
        return True
    *before, last = parts
    if last == "**":
        return any(_ends_with(names[:count], before) for count in range(len(names) + 1))
    is_match = bool(names) and (names[-1] == last or fnmatchcase(names[-1], last))
    return is_match and _ends_with(names[:-1], before)
