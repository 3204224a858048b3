"""Steps as forms, from their signatures."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from impro import Image, ImproError, Operator, OutputFile, Parameter, Pipeline, Point, Size, kit

Words = dict[str, list[str]]  # by the name of the field

_NUMBERS = {float: "real", int: "whole"}

# The first words of the steps whose example suits only its own picture or its own files.
_STARTS: dict[str, Words] = {
    "crop": {"size": ["50%"]},
    "resize": {"size": ["50%"]},
    "warp": {"matrix": ["1,0.3,0;0,1,0"]},
    "subtract": {"other": ["60"]},
    "difference": {"other": ["60"]},
    "multiply": {"other": ["1.5"]},
    "align": {"reference": ["first"]},
    "match": {"pattern": ["{name}.*"]},
    "tag": {"fact": ["title={stem}"]},
    "face-train": {"library": ["people.faces"]},
    "face-rename": {},
    "face-forget": {},
}

# What a field is like, where its type does not say so.
_FACTOR = {"min": 0, "isAbove": True}
_HINTS: dict[tuple[str, str], dict[str, Any]] = {
    ("channel", "which"): {"wants": "channel"},
    ("colocalize", "a"): {"wants": "channel"},
    ("colocalize", "b"): {"wants": "channel"},
    ("colocalize", "threshold"): {"unit": "samples"},
    ("where", "field"): {"wants": "field"},
    ("summarize", "field"): {"wants": "field"},
    ("use", "name"): {"wants": "kept"},
    ("multiply", "other"): _FACTOR,
    ("divide", "other"): _FACTOR,
}
_WANTS_BY_NAME = {"by": "field", "channel": "channel"}  # for fields that take text


class Forms:
    def __init__(self, base: Pipeline) -> None:
        self._base = base

    def list_forms(self) -> list[dict[str, Any]]:
        return [to_form(operator, self._base) for operator in self._base.operators()]


def to_form(operator: Operator, base: Pipeline) -> dict[str, Any]:
    synopsis = operator.synopsis
    name, parameters = synopsis.name, synopsis.parameters
    return {
        "name": name,
        "plugin": operator.plugin,
        "summary": synopsis.summary,
        "description": " ".join(synopsis.description.split()),
        "isSource": operator.is_source,
        "endsPictures": operator.ends_images,
        "takesRows": operator.declared.fields_only,
        "fields": [_to_field(p) | _HINTS.get((name, p.name), {}) for p in parameters],
        "start": _STARTS[name] if name in _STARTS else _take_from_example(operator, base),
    }


def _take_from_example(operator: Operator, base: Pipeline) -> Words:
    """The words that a step needs, from its example, but for images and files that it supposes."""
    synopsis, example = operator.synopsis, Words()
    for phrase in synopsis.example.split(" then "):
        if phrase.partition(" ")[0] == synopsis.name:
            with suppress(ImproError, IndexError):  # it names a file that is not here
                example = dict(base.then(phrase).steps[0].given)
    needed = [p for p in synopsis.parameters if p.is_required or p.is_variadic]
    return {
        p.name: example[p.name]
        for p in needed
        if p.name in example and not any(_is_supposed(p, word) for word in example[p.name])
    }


def _is_supposed(parameter: Parameter, word: str) -> bool:
    if Image in parameter.types:
        return word not in parameter.choices and not re.fullmatch(r"-?[\d.]+", word)
    return Path in parameter.types and not Path(word).exists()


def _to_field(parameter: Parameter) -> dict[str, Any]:
    kinds = set(parameter.types)
    is_numeric = str not in kinds and not kinds.isdisjoint(_NUMBERS)
    wants = None if is_numeric else _WANTS_BY_NAME.get(parameter.name)
    has_default = not parameter.is_required and parameter.default not in (None, ())
    return {
        "name": parameter.name,
        "label": parameter.name.strip("_").replace("_", " "),
        "help": parameter.help,
        "isOption": parameter.is_option,
        "isRequired": parameter.is_required,
        "repeats": parameter.repeats,
        "flag": parameter.labels[-1] if parameter.is_flag else None,
        "default": parameter.spell(parameter.default) if has_default else "",
        "choices": list(parameter.choices),
        "isClosed": parameter.takes_only_choices,
        # Which names from the step's input are offered: of a channel, a field or a kept image.
        "wants": "kept" if Image in kinds else wants,
        # Its part in a box that is dragged on the picture.
        "role": "size" if Size in kinds else "corner" if Point in kinds else None,
    } | _describe_numbers(parameter)


def _describe_numbers(parameter: Parameter) -> dict[str, Any]:
    """Which numbers a field takes. A type with its own `parse` is asked by trying words on it."""
    kinds, bounds = set(parameter.types), parameter.bounds
    is_free = parameter.is_verbatim or not kinds.isdisjoint((str, Path, Image, OutputFile))
    percent = not is_free and _accepts(parameter, "50%") and not _accepts(parameter, "red")
    number = next((name for kind, name in _NUMBERS.items() if kind in kinds), None)
    unit = "samples" if kit.Level in kinds else bounds and bounds.unit
    least = bounds and (bounds.above if bounds.min is None else bounds.min)
    is_above = bool(bounds and bounds.min is None and bounds.above is not None)
    if percent and not number:
        number = "real" if _accepts(parameter, "50") else None
        if least is None and not _accepts(parameter, "-1"):
            least, is_above = 0, not _accepts(parameter, "0%")
    return {
        "number": number,
        "percent": percent,
        "unit": unit,
        "min": least,
        "max": bounds and bounds.max,
        "isAbove": is_above,
        "isOdd": number == "whole" and bool(re.search(r"\bodd\b", parameter.help, re.IGNORECASE)),
    }


def _accepts(parameter: Parameter, word: str) -> bool:
    try:
        parameter.convert(word)
    except Exception:  # a stranger's type may refuse in any way
        return False
    return True
