"""Finding the system's fonts, and choosing the best of those that have some letters."""

import os
import re
import sys
import threading
from collections.abc import Container, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import uharfbuzz as hb
from fontTools.unicodedata import ot_tags_from_script

_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
_GLYPH_TABLES = {"glyf", "CFF ", "CFF2", "CBDT", "sbix"}
_REGULAR_WEIGHT, _REGULAR_WIDTH = 400, 100
# These claim every letter, and draw a box or nothing for it.
_STAND_IN = re.compile(r"(?i)last ?resort|adobe ?(blank|notdef)")
# These go well with DejaVu Sans; and those are for special uses.
_PLAIN = re.compile(r"(?i)sans|gothic|hei|pingfang|meiryo|\bUI\b")
_SPECIAL = re.compile(r"(?i)mono|display|math|unifont")
# In the table OS/2, the bits of the code pages that a font was made for.
_CODE_PAGES = slice(78, 82)
_CODE_PAGE_BITS = {"ja": 17, "zh-Hans": 18, "ko": 19, "zh-Hant": 20}

_scanning = threading.Lock()


class Face(NamedTuple):
    """One font of a file, which is not kept open.

    Attributes:
        letters: The code points that it has.
        scripts: The OpenType tags of the scripts for which it has rules of shaping.
        languages: Those of East Asia that it was made for.
        oddness: Orders fonts from the plain to the unusual.
    """

    path: str
    number: int
    letters: Container[int]
    scripts: frozenset[str]
    languages: frozenset[str]
    is_for_emoji: bool
    oddness: tuple[float, ...]

    def has(self, letters: str) -> bool:
        return all(ord(letter) in self.letters for letter in letters)

    def open(self) -> Any:
        """Its HarfBuzz font, which counts in the font's own units."""
        return _open_font(self.path, self.number)


def read_faces(path: Path) -> list[Face]:
    """The fonts in a file. One that is damaged or of another kind has none."""
    try:
        return _read_faces(str(path), os.stat(path).st_mtime_ns)
    except (OSError, UnicodeError, hb.HarfBuzzError):
        return []


def find_system_face(letters: str, script: str, language: str) -> Face | None:
    """The best of the system's fonts that have all these letters, of a script of ISO 15924."""
    tags = ot_tags_from_script(script)

    def rank(face: Face) -> tuple[Any, ...]:
        is_apt = language in face.languages if language else not face.scripts.isdisjoint(tags)
        return not (script == "Zyyy" and face.is_for_emoji), not is_apt, face.oddness

    with _scanning:
        faces = _list_system_faces(list_folders())
    return min((face for face in faces if face.has(letters)), key=rank, default=None)


def list_folders() -> tuple[str, ...]:
    """The folders in which this system and this user keep fonts."""
    home, variable = os.path.expanduser("~"), os.environ.get
    if sys.platform == "win32":
        own = variable("LOCALAPPDATA") or f"{home}/AppData/Local"
        return f"{variable('WINDIR') or 'C:/Windows'}/Fonts", f"{own}/Microsoft/Windows/Fonts"
    if sys.platform == "darwin":
        downloaded = sorted(Path("/System/Library/AssetsV2").glob("com_apple_MobileAsset_Font*"))
        usual = "/System/Library/Fonts", "/Library/Fonts", f"{home}/Library/Fonts"
        return *usual, *map(str, downloaded)
    shared = ["/usr/share", "/usr/local/share", *variable("XDG_DATA_DIRS", "").split(":")]
    own = variable("XDG_DATA_HOME") or f"{home}/.local/share"
    return *(f"{folder}/fonts" for folder in (*shared, own) if folder), f"{home}/.fonts"


@cache
def _list_system_faces(folders: tuple[str, ...]) -> list[Face]:
    return [face for path in _list_files(folders) for face in read_faces(path)]


def _list_files(folders: tuple[str, ...]) -> Iterator[Path]:
    seen = set()
    for top in folders:
        for folder, below, names in os.walk(top, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                below.clear()
                continue
            seen.add(real)
            below.sort()
            yield from (Path(folder, n) for n in sorted(names) if n.lower().endswith(_SUFFIXES))


@lru_cache(maxsize=8)
def _read_faces(path: str, modified: int) -> list[Face]:
    blob = hb.Blob.from_file_path(path)
    faces = (_describe(hb.Face(blob, n), path, n) for n in range(hb.Face(blob).count))
    return list(filter(None, faces))


def _describe(face: Any, path: str, number: int) -> Face | None:
    family = face.get_name(hb.OTNameIdPredefined.FONT_FAMILY) or ""
    if _GLYPH_TABLES.isdisjoint(face.table_tags) or _STAND_IN.search(family):
        return None
    style = _make_regular(face).get_style_value
    oddness = (
        bool(style(hb.StyleTag.ITALIC) or _SPECIAL.search(family)),
        round(abs(style(hb.StyleTag.WEIGHT) - _REGULAR_WEIGHT) / 250),
        abs(style(hb.StyleTag.WIDTH) - _REGULAR_WIDTH),
        not _PLAIN.search(family),
        abs(style(hb.StyleTag.WEIGHT) - _REGULAR_WEIGHT),
        len(family),  # Noto Sans Thai goes before Noto Sans Thai Looped
    )
    pages = int.from_bytes(face.reference_table("OS/2").data[_CODE_PAGES])
    languages = frozenset(name for name, bit in _CODE_PAGE_BITS.items() if pages >> bit & 1)
    scripts = frozenset(face.get_table_script_tags("GSUB"))
    return Face(path, number, face.unicodes, scripts, languages, "Emoji" in family, oddness)


@lru_cache(maxsize=32)
def _open_font(path: str, number: int) -> Any:
    return _make_regular(hb.Face(hb.Blob.from_file_path(path), number))


def _make_regular(face: Any) -> Any:
    """A variable font may be at its thinnest by default."""
    font = hb.Font(face)
    font.set_variations({"wght": _REGULAR_WEIGHT})
    return font
