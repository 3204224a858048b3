"""Cutting a line into runs of one font, one script and one direction."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from bidi import algorithm
from fontTools.unicodedata import script as script_of

from impro.kit.typesetting.fonts import Face, find_system_face

_COMMON = ("Zyyy", "Zinh", "Zzzz")  # spaces, digits, signs, marks and the unknown
_EAST_ASIAN = ("Hani", "Hira", "Kana", "Hang", "Bopo")
_UNJOINED = ("Latn", "Grek", "Cyrl", *_EAST_ASIAN)  # a word of these may well mix fonts
_JOINER = "\N{ZERO WIDTH JOINER}"
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_PLAIN_BIDI_CLASSES = ("L", "R", "AL", "EN", "ES", "ET", "AN", "CS", "WS")
# Old encodings, each of which holds only the ideographs that one language uses.
_ENCODINGS = {"zh-Hans": "gb2312", "ja": "shift_jis", "zh-Hant": "big5"}


class Run(NamedTuple):
    """A part of a line. With no font for it, its ``face`` is None; an odd ``level`` is leftward."""

    text: str
    face: Face | None
    script: str
    level: int


def split_line(line: str, preferred: Sequence[Face], language: str) -> list[Run]:
    """A line's runs from left to right. The system's fonts fill in for the preferred ones."""
    clusters = _split_clusters(line)
    faces = _choose_faces(clusters, preferred, language)
    cells = map(Run, clusters, faces, _list_scripts(clusters), _resolve_levels(clusters))
    runs = [
        Run("".join(cell.text for cell in same), *kind)
        for kind, same in groupby(cells, lambda cell: cell[1:])
    ]
    for level in range(max((run.level for run in runs), default=0), 0, -1):
        groups = groupby(runs, lambda run: run.level >= level)  # noqa: B023 (it is used at once)
        runs = [run for turns, same in groups for run in list(same)[:: -1 if turns else 1]]
    return runs


def guess_language(line: str) -> str:
    """Which of the languages that draw the same ideographs differently it is in, or ""."""
    scripts = set(map(script_of, line))
    if scripts & {"Hira", "Kana"}:
        return "ja"
    if "Hang" in scripts:
        return "ko"
    ideographs = "".join(letter for letter in line if script_of(letter) == "Hani")
    for language, encoding in _ENCODINGS.items() if ideographs else ():
        if ideographs.encode(encoding, "ignore").decode(encoding) == ideographs:
            return language
    return "zh-Hans" if ideographs else ""


def _split_clusters(line: str) -> list[str]:
    """Each letter with its marks, and each emoji with those that are joined to it."""
    clusters: list[str] = []
    for letter in line:
        category = unicodedata.category(letter)
        is_joined = category == "So" and clusters and clusters[-1].endswith(_JOINER)
        is_added = category in ("Mn", "Mc", "Me", "Cf") or ord(letter) in _SKIN_TONES
        if clusters and (is_joined or is_added):
            clusters[-1] += letter
        else:
            clusters.append(letter)
    return clusters


def _list_scripts(clusters: list[str], inheriting: str = "") -> Iterator[str]:
    """Each cluster's script. One that is common to all scripts takes that of the letter before it,
    if its Unicode category starts with ``inheriting``.
    """
    latest = "Zyyy"
    for cluster in clusters:
        own = script_of(cluster[0])
        inherits = own in _COMMON and unicodedata.category(cluster[0]).startswith(inheriting)
        latest = latest if inherits else own
        yield latest


def _choose_faces(
    clusters: list[str], preferred: Sequence[Face], language: str
) -> Iterator[Face | None]:
    def find_own(text: str) -> Face | None:
        return next((face for face in preferred if face.has(_keep_drawn(text))), None)

    def find_other(text: str) -> Face | None:
        script = script_of(text[0])
        is_asian = script in _EAST_ASIAN or unicodedata.east_asian_width(text[0]) in "FW"
        return find_system_face(_keep_drawn(text), script, language if is_asian else "")

    def find(text: str) -> Face | None:
        return find_own(text) or find_other(text)

    # One font for all that is East Asian, if there is one, so that the letters match.
    asian = "".join(c for c in clusters if script_of(c[0]) in _EAST_ASIAN and not find_own(c))
    if asian and (face := find_other(asian)):
        preferred = [*preferred, face]
    # Letters join only within one font, so each other script gets one for all of its letters.
    by_script: dict[str, str] = defaultdict(str)
    scripts = list(_list_scripts(clusters, inheriting="L"))  # such as Arabic's long stroke
    for cluster, script in zip(clusters, scripts, strict=True):
        by_script[script] += cluster
    whole = {s: find(text) for s, text in by_script.items() if s not in (*_COMMON, *_UNJOINED)}
    for cluster, script in zip(clusters, scripts, strict=True):
        toneless = cluster[0] + "".join(c for c in cluster[1:] if ord(c) not in _SKIN_TONES)
        yield whole.get(script) or find(cluster) or find(toneless)


@lru_cache(maxsize=4096)
def _keep_drawn(text: str) -> str:
    """The letters that a font must have: no spaces, joiners or selectors of a variant."""
    return "".join(
        letter
        for letter in text
        if unicodedata.category(letter) not in ("Cf", "Zs")
        and "VARIATION SELECTOR" not in unicodedata.name(letter, "")
    )


def _resolve_levels(clusters: list[str]) -> list[int]:
    """Each cluster's level in Unicode's bidirectional algorithm, without its explicit controls."""
    firsts = (cluster[0] for cluster in clusters)
    text = "".join(
        c if unicodedata.bidirectional(c) in _PLAIN_BIDI_CLASSES else "!" for c in firsts
    )
    state = algorithm.get_empty_storage()
    base = algorithm.get_base_level(text)
    state.update(base_level=base, base_dir="LR"[base])
    algorithm.get_embedding_levels(text, state)
    algorithm.explicit_embed_and_overrides(state)
    algorithm.resolve_weak_types(state)
    algorithm.resolve_neutral_types(state, False)
    algorithm.resolve_implicit_levels(state, False)
    levels = [letter["level"] for letter in state["chars"]]
    opened = []  # the library does not pair brackets, which must face each other
    for index, cluster in enumerate(clusters):
        if (category := unicodedata.category(cluster[0])) == "Ps":
            opened.append(index)
        elif category == "Pe" and opened:
            _pair_brackets(levels, opened.pop(), index, text, base)
    return levels


def _pair_brackets(levels: list[int], start: int, end: int, text: str, base: int) -> None:
    """Both go the line's way if any letter between them does, and else as the first one goes."""
    forward = ("R", "AL") if base else ("L",)
    has_forward = any(unicodedata.bidirectional(c) in forward for c in text[start:end])
    levels[start] = levels[end] = base if has_forward else levels[start]
