"""A step's name, words and help, read from a function's signature and docstring."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, get_type_hints

from impro.errors import PluginError
from impro.steps.parameters import REQUIRED, Parameter


class Synopsis(NamedTuple):
    """The one description that feeds binding, help, completion and the manual."""

    name: str
    parameters: tuple[Parameter, ...]
    description: str = ""
    example: str = ""
    keywords: tuple[str, ...] = ()  # what people and other programs call it

    @classmethod
    def of(
        cls, function: Callable[..., Any], skip: int = 0, more: Iterable[Parameter] | None = None
    ) -> "Synopsis":
        """Describe a function, less its first ``skip`` parameters, which no word gives.

        ``more`` are the options that its ``**options`` stand for.
        """
        hints = get_type_hints(function, include_extras=True)
        description, helps, example, keywords = _read_docstring(inspect.getdoc(function) or "")
        given = list(inspect.signature(function).parameters.values())[skip:]
        if more is not None:
            given = [p for p in given if p.kind is not p.VAR_KEYWORD]
        parameters = tuple(_describe(p, hints.get(p.name), helps.get(p.name, "")) for p in given)
        own = cls(step_name(function), parameters, description, example, keywords)
        return own.with_options(*more or ())

    @property
    def summary(self) -> str:
        return " ".join(self.description.split("\n\n")[0].split())

    @property
    def searchable(self) -> str:
        parameters = (f"{p.label} {p.explanation}" for p in self.parameters)
        return " ".join([self.name, *self.description.split(), *parameters, *self.keywords])

    @property
    def usage(self) -> str:
        """The name and the arguments, such as ``blur SIGMA``."""
        words = [self.name]
        for p in self.parameters:
            if not p.is_option:
                label = p.label if p.is_required else f"[{p.label}]"
                words.append(f"{p.label}..." if p.is_variadic else label)
        return " ".join(words)

    @property
    def options(self) -> dict[str, Parameter]:
        """The options by each of their spellings."""
        return {label: p for p in self.parameters if p.is_option for label in p.labels}

    def with_options(self, *parameters: Parameter) -> "Synopsis":
        """A copy with more options. Of several with one name, the first counts."""
        merged: dict[str, Parameter] = {}
        for parameter in (*self.parameters, *parameters):
            merged.setdefault(parameter.name, parameter)
        return self._replace(parameters=tuple(merged.values()))


def step_name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", repr(function)).strip("_").replace("_", "-")


def _describe(given: inspect.Parameter, hint: Any, help: str) -> Parameter:
    if given.kind is given.VAR_KEYWORD:
        raise PluginError(f"**{given.name} names no options")
    if hint is None and (given.default is REQUIRED or given.default is None):
        raise PluginError(f"the parameter '{given.name}' has no type")
    is_variadic = given.kind is given.VAR_POSITIONAL
    parameter = Parameter(
        given.name,
        hint or type(given.default),
        () if is_variadic else given.default,
        help,
        is_option=given.kind is given.KEYWORD_ONLY,
        is_variadic=is_variadic,
    )
    if not parameter.is_usable or (parameter.repeats and not (parameter.is_option or is_variadic)):
        raise PluginError(f"no word can give '{given.name}': {hint} needs a parse(text) method")
    return parameter


def _read_docstring(text: str) -> tuple[str, dict[str, str], str, tuple[str, ...]]:
    """The description, the entries under ``Args:``, and what follows ``Example:`` and ``Also:``."""
    description, *rest = re.split(r"^(Args|Example|Also):", text, flags=re.MULTILINE)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    entries = re.findall(r"^ {2,4}(\w+):(.*(?:\n {5,}.*)*)", sections.get("Args", ""), re.MULTILINE)
    helps = {name: " ".join(help.split()) for name, help in entries}
    example, also = (" ".join(sections.get(name, "").split()) for name in ("Example", "Also"))
    return description.strip(), helps, example, tuple(filter(None, also.lower().split(", ")))
