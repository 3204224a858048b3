"""Steps as forms, from their signatures."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from impro import Image, ImproError, Operator, OutputFile, Parameter, Pipeline, Point, Size

_NUMBERS = {float: "real", int: "whole"}


class Forms:
    def __init__(self, base: Pipeline) -> None:
        self._base = base

    def list_forms(self) -> list[dict[str, Any]]:
        return [to_form(operator, self._base) for operator in self._base.operators()]


def to_form(operator: Operator, base: Pipeline) -> dict[str, Any]:
    synopsis, example = operator.synopsis, dict[str, list[str]]()
    for phrase in synopsis.example.split(" then "):
        if phrase.partition(" ")[0] == synopsis.name:
            with suppress(ImproError, IndexError):  # it names a file that is not here
                example = dict(base.then(phrase).steps[0].given)
    needed = {p.name for p in synopsis.parameters if p.is_required or p.is_variadic}
    return {
        "name": synopsis.name,
        "plugin": operator.plugin,
        "summary": synopsis.summary,
        "description": " ".join(synopsis.description.split()),
        "keywords": synopsis.keywords,
        "searchable": synopsis.searchable.lower(),
        "isSource": operator.is_source,
        "fields": list(map(_to_field, synopsis.parameters)),
        "start": {name: words for name, words in example.items() if name in needed},
    }


def _to_field(parameter: Parameter) -> dict[str, Any]:
    kinds, bounds = set(parameter.types), parameter.bounds
    has_default = not parameter.is_required and parameter.default not in (None, ())
    is_free = parameter.is_verbatim or not kinds.isdisjoint((str, Path, Image, OutputFile))
    return {
        "name": parameter.name,
        "label": parameter.name.strip("_").replace("_", " "),
        "help": parameter.help,
        "isOption": parameter.is_option,
        "repeats": parameter.repeats,
        "flag": parameter.labels[-1] if parameter.is_flag else None,
        "default": parameter.spell(parameter.default) if has_default else "",
        "choices": list(parameter.choices),
        "isClosed": parameter.takes_only_choices,
        "number": next((name for kind, name in _NUMBERS.items() if kind in kinds), None),
        "percent": not is_free and _accepts(parameter, "50%") and not _accepts(parameter, "red"),
        "min": bounds and (bounds.above if bounds.min is None else bounds.min),
        "max": bounds and bounds.max,
        "isAbove": bool(bounds and bounds.above is not None),
        # Its part in a box that is dragged on the picture.
        "role": "size" if Size in kinds else "corner" if Point in kinds else None,
    }


def _accepts(parameter: Parameter, word: str) -> bool:
    try:
        parameter.convert(word)
    except Exception:  # a stranger's type may refuse in any way
        return False
    return True
