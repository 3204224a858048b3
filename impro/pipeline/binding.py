"""Binding a step's words to its parameters, through a typer command built from them."""

import inspect
import re
from collections.abc import Sequence
from typing import Annotated, Any

from impro.arguments import Frames
from impro.errors import UsageError, suggest
from impro.parameters import REQUIRED, Deferred, Parameter
from impro.synopsis import Synopsis

_OPTION = re.compile(r"--?[^\W\d]|[\N{EN DASH}\N{EM DASH}]")  # -90 and -.5 are numbers


def bind(synopsis: Synopsis, words: Sequence[str]) -> dict[str, Any]:
    """A checked value for every parameter, defaults included."""
    option_words, positional = partition(synopsis, words)
    given = _parse_options(synopsis, option_words)
    for parameter in synopsis.parameters:
        if parameter.is_variadic:
            given[parameter.name], positional = positional, []
        elif not parameter.is_option and positional:
            given[parameter.name] = positional.pop(0)
    if positional:
        raise UsageError(f"'{positional[0]}' is one word too many for `{synopsis.usage}`")
    return {p.name: _value(p, given.get(p.name), synopsis) for p in synopsis.parameters}


def partition(synopsis: Synopsis, words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The options with their values, and the arguments."""
    known = {label: p for p in synopsis.parameters if p.is_option for label in labels(p)}
    options: list[str] = []
    positional: list[str] = []
    remaining = iter(words)
    for word in remaining:
        name, equals, _ = word.partition("=")
        if word == "--":
            positional += remaining
        elif not _OPTION.match(word):
            positional.append(word)
        elif name not in known:
            raise UsageError(f"there is no option {name}.{suggest(name, known)}")
        elif equals or known[name].is_flag:
            options.append(word)
        else:
            value = next(remaining, None)
            if value is None or value.partition("=")[0] in known:
                raise UsageError(f"{name} needs a value")
            options += [word, value]
    return options, positional


def labels(parameter: Parameter) -> list[str]:
    """How an option may be spelt. A flag that is on by default can be turned off."""
    can_turn_off = parameter.is_flag and parameter.default is True
    return [parameter.label, *[f"--no-{parameter.label[2:]}"] * can_turn_off]


def _parse_options(synopsis: Synopsis, words: list[str]) -> dict[str, Any]:
    flags = {p.label: p.name for p in synopsis.parameters if p.is_flag}
    if all(word in flags for word in words):  # nothing to parse, and typer is slow to import
        return {flags[word]: True for word in words}
    import typer

    def function() -> None: ...

    options = [
        _as_typer(p, typer.Option("/".join(labels(p)))) for p in synopsis.parameters if p.is_option
    ]
    vars(function)["__signature__"] = inspect.Signature(options)
    function.__annotations__ = {option.name: option.annotation for option in options}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(synopsis.name)(function)
    command = typer.main.get_command(app)
    try:
        # The parser alone: `Parameter` converts the words, the same way for Python callers.
        parsed, _, _ = command.make_parser(typer.Context(command)).parse_args(words)
    except typer.TyperException as error:
        raise UsageError(str(error)) from error
    return dict(parsed)


def _as_typer(parameter: Parameter, option: object) -> inspect.Parameter:
    kind: Any = bool if parameter.is_flag else list[str] if parameter.repeats else str
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        parameter.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _value(parameter: Parameter, given: Any, synopsis: Synopsis) -> Any:
    if given is None:
        if parameter.default is REQUIRED:
            example = f", as in `{synopsis.example}`" if synopsis.example else ""
            raise UsageError(f"{parameter.label} is missing{example}")
        return parameter.default
    if parameter.is_flag:
        return Deferred(Frames) if parameter.types == (Frames,) else given
    if parameter.repeats:
        return [parameter.convert(word) for word in given]
    return parameter.convert(given)
