"""Finding steps by the words that people type, best first."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from impro.plan.word_forms import is_typo, stem
from impro.steps.operators import Operator

# What a word counts for, by where a step has it.
_NAME, _KEYWORD, _CHOICE, _SUMMARY, _HELP = 10, 7, 4, 3, 1
# What a word counts for, by how it was typed.
_EXACT, _MISTYPED, _BEGUN = 1, 0.8, 0.6
_LEAST_SHARE = 0.25  # of the best score, below which a step is left out

_FILLERS = """a all an and are as at be by can do for from how i in into is it its me my of off on
    or s some that the their them these this to want was what when with image picture photo pic"""
# These say little by themselves, so a step need not have them.
_VAGUE = """add adjust apply around auto automatic better calculate change compute convert correct
    create decrease detect down draw each effect every file filter find fix get give improve
    increase less make many more one out put reduce remove result set several show take too tool
    turn two up use"""


class _Entry(NamedTuple):
    """A step's stems with their weights, and the stems of its name and of each keyword."""

    weights: dict[str, int]
    name: tuple[str, ...]
    keywords: tuple[tuple[str, ...], ...]


class _Term(NamedTuple):
    """A word of a query: the stems it may stand for, if a step must have it, and if any has."""

    readings: dict[str, float]
    is_needed: bool
    is_known: bool

    def weigh(self, entry: _Entry) -> float:
        """A guess counts only in a name or a keyword."""
        weights = ((entry.weights.get(word, 0), trust) for word, trust in self.readings.items())
        return max((w * t for w, t in weights if t == _EXACT or w >= _KEYWORD), default=0)


def find_operators(operators: Iterable[Operator], query: str) -> list[Operator]:
    """The steps that match a query, best first. A blank query gives all, in their order."""
    operators = list(operators)
    if not query.strip():
        return operators
    entries = list(map(_make_entry, operators))
    if not (terms := _read_query(query, entries)):
        return []
    scores = [_score(terms, entry) for entry in entries]
    if not any(scores):
        scores = [_score_loosely(terms, entry) for entry in entries]
    typed, least = "-".join(_split(query)), max(scores, default=0) * _LEAST_SHARE
    found = [pair for pair in zip(operators, scores, strict=True) if pair[1] > least]
    found.sort(key=lambda pair: (pair[0].name != typed, -pair[1]))
    return [operator for operator, _ in found]


def _score(terms: Sequence[_Term], entry: _Entry) -> float:
    """The score of a step that has every needed word, and otherwise 0."""
    weights = [term.weigh(entry) for term in terms]
    needed = [weight for weight, term in zip(weights, terms, strict=True) if term.is_needed]
    # Several words that are only scattered over a step's help are there by chance.
    is_chance = len(terms) > 1 and min(needed) <= _HELP and max(needed) <= _CHOICE
    if not all(needed) or is_chance:
        return 0
    score = sum(needed) + (sum(weights) - sum(needed)) / 3
    return score + _score_part(terms, entry)


def _score_loosely(terms: Sequence[_Term], entry: _Entry) -> float:
    """The score of a step that lacks a word.

    A word that no step has is a sign of something that none does, as in "super resolution". One
    keyword is then too little to go by.
    """
    if not all(term.is_known for term in terms):
        entry = entry._replace(keywords=tuple(each for each in entry.keywords if len(each) > 1))
    weights = [term.weigh(entry) for term in terms if term.is_needed]
    strong = [weight for weight in weights if weight >= _SUMMARY]
    is_mostly_there = len(strong) > len(weights) / 2 and max(strong) >= _KEYWORD
    part = _score_part(terms, entry)
    return sum(weights) + part if part or is_mostly_there else 0


def _score_part(terms: Sequence[_Term], entry: _Entry) -> float:
    """The score for having the whole name or a whole keyword among the words."""
    best = 0.0
    for phrase, weight in [(entry.name, _NAME), *((each, _KEYWORD) for each in entry.keywords)]:
        trusts = [max((term.readings.get(word, 0) for term in terms), default=0) for word in phrase]
        used = [term for term in terms if not term.readings.keys().isdisjoint(phrase)]
        if all(trusts) and any(term.is_needed for term in used):
            is_all = len(used) == len(terms)
            best = max(best, weight * sum(trusts) * (1 if is_all else 0.5))
    return best


def _read_query(query: str, entries: Sequence[_Entry]) -> list[_Term]:
    known = {word for entry in entries for word in entry.weights}
    titles = {word for entry in entries for word, w in entry.weights.items() if w >= _KEYWORD}
    words = _drop_fillers(_join_compounds(_split(query), entries))
    terms = []
    for index, word in enumerate(words):
        root = stem(word)
        readings = dict[str, float]()
        is_in_hand = index == len(words) - 1 and (
            len(word) > 1 or index == 0 or query[-2].isspace()
        )
        if is_in_hand and (root not in titles or len(word) < 3):
            readings |= {title: _BEGUN for title in titles if _is_begun(word, title)}
        if root not in known:
            alike = (t for t in titles if is_typo(root, t) or is_typo(word, t))
            readings = dict.fromkeys(alike, _MISTYPED) | readings
        is_vague = root in _list_stems(_VAGUE) or word[0].isdigit()
        is_known = root in known or is_vague or bool(readings)
        terms.append(_Term(readings | {root: _EXACT}, not is_vague, is_known))
    if any(term.is_needed for term in terms):
        return terms
    return [term._replace(is_needed=True) for term in terms]


def _is_begun(word: str, title: str) -> bool:
    """Whether a word may be one with this stem that is still being typed, as "sharpeni" is."""
    if len(title) > 3 and word.startswith(title):
        return any(end.startswith(word[len(title) :]) for end in ("ing", "ion", "ation"))
    return title.startswith(word)


def _join_compounds(words: Sequence[str], entries: Sequence[_Entry]) -> list[str]:
    """Write compounds as the steps do: "low pass" as one word, and "fillholes" as two."""
    phrases = [phrase for entry in entries for phrase in (entry.name, *entry.keywords)]
    joined: list[str] = []
    for word in words:
        if joined and (stem(joined[-1] + word),) in phrases:
            joined[-1] += word
        elif (stem(word),) in phrases:
            joined.append(word)
        else:
            cuts = ((word[:n], word[n:]) for n in range(3, len(word) - 2))
            joined += next((cut for cut in cuts if tuple(map(stem, cut)) in phrases), [word])
    return joined


def _make_entry(operator: Operator) -> _Entry:
    synopsis = operator.synopsis
    parameters = synopsis.parameters
    choices = " ".join(choice for p in parameters if not p.is_flag for choice in p.choices)
    summary = " ".join([synopsis.summary, *synopsis.options, operator.plugin])
    return _index(synopsis.name, synopsis.keywords, choices, summary, synopsis.searchable)


@lru_cache(maxsize=1024)
def _index(name: str, keywords: tuple[str, ...], choices: str, summary: str, help: str) -> _Entry:
    texts = {
        _HELP: help,
        _SUMMARY: summary,
        _CHOICE: choices,
        _KEYWORD: " ".join(keywords),
        _NAME: name,
    }
    weights = {stem(word): weight for weight, text in texts.items() for word in _split(text)}
    own, *others = (tuple(map(stem, _drop_fillers(_split(text)))) for text in (name, *keywords))
    return _Entry(weights, own, tuple(others))


def _split(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", text.casefold())


def _drop_fillers(words: list[str]) -> list[str]:
    return [word for word in words if stem(word) not in _list_stems(_FILLERS)] or words


@lru_cache
def _list_stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))
