"""Every step that a line may name, with the options that the engine adds to it."""

import dataclasses
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from impro.arguments import OutputFile
from impro.errors import ImproError, PluginError, UsageError, suggest
from impro.operators import Operator, Takes
from impro.parameters import Parameter
from impro.pipeline import builtin
from impro.pipeline.grammar import RECIPE
from impro.pipeline.settings import RUN_OPTIONS
from impro.registry import Registry
from impro.synopsis import Synopsis

CORE = "core"
BY = Parameter("by", str | None, None, "Run once per group: file, dir or a measured field.")
OVERWRITE = Parameter("overwrite", bool, False, "Replace the file if it exists.")

_BUILDERS = {function.__name__: function for function in builtin.BUILDERS}
CORE_STEPS = (*_BUILDERS, RECIPE.name, "info")
COMMANDS = ("ops", "formats", "plugins", "new-plugin", "completion")


class Entry(NamedTuple):
    """A step's description, and the operator or the built-in function behind it."""

    synopsis: Synopsis
    plugin: str = CORE
    operator: Operator | None = None
    builder: Callable[..., Any] | None = None


class Vocabulary:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry

    def entry(self, name: str, *, all_codecs: bool = True) -> Entry:
        """Look a step up. Without ``all_codecs``, other packages' codecs are left unimported."""
        if name in _BUILDERS:
            synopsis = Synopsis.of(_BUILDERS[name], skip=1)
            options = self._codec_options(name, all_codecs)
            return Entry(synopsis.extended(*options), builder=_BUILDERS[name])
        if name == RECIPE.name:
            return Entry(RECIPE)
        if name == "info":
            info = dataclasses.replace(Operator.of(builtin.info), plugin=CORE, is_bundled=True)
            return entry_for(info)
        operator = self.registry.operator(name)
        if operator is None:
            raise self._unknown(name)
        return entry_for(operator)

    def names(self, *, installed: bool = True) -> list[str]:
        tiers = islice(self.registry.tiers("operators"), 3 if installed else 2)
        offered = (name for tier in tiers for plugin in tier for name in plugin.functions)
        return list(dict.fromkeys([*CORE_STEPS, *offered]))

    def entries(self) -> Iterator[Entry]:
        """Every step that works; `impro plugins` tells about the others."""
        for name in self.names():
            try:
                yield self.entry(name)
            except ImproError:
                continue

    def _codec_options(self, step: str, all_codecs: bool) -> Iterator[Parameter]:
        if step in ("read", "write"):
            for tier in islice(self.registry.tiers("codecs"), 3 if all_codecs else 2):
                for codec in (codec for plugin in tier for codec in plugin.codecs):
                    yield from codec.read_options if step == "read" else codec.write_options

    def _unknown(self, name: str) -> UsageError:
        if name in COMMANDS:
            return UsageError(f"`{name}` is a command of its own: run `impro {name}`")
        hint = suggest(name, [*self.names(), *COMMANDS]) or " `impro ops` lists them."
        for plugin in self.registry.plugins("operators"):
            if plugin.failure:
                hint += f" The plugin {plugin} failed to load: {plugin.failure}."
        return UsageError(f"there is no step '{name}'.{hint}")


def entry_for(operator: Operator) -> Entry:
    added = []
    if operator.takes is Takes.STREAM and not operator.ends_pipeline:
        added.append(BY)
    if any(OutputFile in parameter.types for parameter in operator.parameters):
        added.append(OVERWRITE)
    reserved = {*RUN_OPTIONS, "--help", *(parameter.label for parameter in added)}
    for label in reserved.intersection(parameter.label for parameter in operator.parameters):
        raise PluginError(
            f"plugin {operator.plugin}: {operator.name} has an unusable signature: "
            f"the option {label} belongs to IMPRO"
        )
    return Entry(operator.synopsis.extended(*added), operator.plugin, operator)
