"""The commands that are not steps: they tell what is installed, or set something up."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, Literal

from impro.cli import completion as shell_completion
from impro.cli.help import columns
from impro.cli.rows import Rows, Style
from impro.cli.scaffold import write_package
from impro.cli.terminal import say
from impro.errors import ImproError, UsageError, suggest
from impro.pipeline.vocabulary import COMMANDS, CORE_STEPS, Vocabulary, entry_for
from impro.registry import Plugin, Registry


class Commands:
    def __init__(self, registry: Registry, style: Style, rows: Rows) -> None:
        self._registry, self._style, self._rows = registry, style, rows

    def named(self, name: str) -> Callable[..., None]:
        command: Callable[..., None] = getattr(self, name.replace("-", "_"))
        return command

    def ops(self, word: str = "") -> None:
        """List the steps.

        Args:
            word: Show only the steps whose name, plugin or help holds it.
        """
        vocabulary = Vocabulary(self._registry)
        found = [
            entry
            for entry in vocabulary.entries()
            if word.lower() in f"{entry.plugin} {entry.synopsis.searchable}".lower()
        ]
        if not found:
            say(f"no step mentions '{word}'.{suggest(word, vocabulary.names())}")
        for plugin, entries in groupby(found, lambda entry: entry.plugin):
            synopses = [entry.synopsis for entry in entries]
            if self._style == "table":
                print(plugin, *columns((s.usage, s.summary) for s in synopses), "", sep="\n")
            else:
                for s in synopses:
                    self._rows.add({"name": s.name, "plugin": plugin, "summary": s.summary})

    def formats(self) -> None:
        """List the file formats."""
        for codec in self._registry.codecs():
            if codec.works:
                self._rows.add(
                    {
                        "format": codec.name,
                        "extensions": " ".join(codec.extensions),
                        "read": "yes" if codec.read else "no",
                        "write": "yes" if codec.write else "no",
                        "description": codec.description,
                    }
                )

    def plugins(self) -> None:
        """List each plugin with its steps or formats, its failure or its clash."""
        everything = [*self._registry.plugins("operators"), *self._registry.plugins("codecs")]
        for plugin in dict.fromkeys(everything):
            offers = " ".join([*plugin.functions, *(c.name for c in plugin.codecs if c.works)])
            problems = list(self._problems(plugin))
            if self._style == "table":
                lines = [("offers", offers)] * bool(offers) + [("fault", p) for p in problems]
                print(plugin, *columns(lines), sep="\n")
            else:
                row: dict[str, Any] = {"plugin": plugin.name, "source": plugin.source}
                self._rows.add(row | {"offers": offers, "faults": "; ".join(problems)})

    def new_plugin(self, name: str) -> None:
        """Write an installable plugin package with one operator and a test.

        Args:
            name: The name of the new folder and of its step, such as posterize.
        """
        step = name.removeprefix("impro-").removeprefix("impro_").replace("_", "-").lower()
        if step in (*Vocabulary(self._registry).names(installed=False), *COMMANDS, "then"):
            raise UsageError(f"there is a step called '{step}' already: choose another name")
        print(write_package(name, step))

    def completion(self, shell: Literal["bash", "zsh", "fish"]) -> None:
        """Print the script that makes a shell complete steps and their options.

        Example: eval "$(impro completion bash)"
        """
        print(shell_completion.SCRIPTS[shell])

    def _problems(self, plugin: Plugin) -> Iterator[str]:
        if plugin.failure:
            yield f"failed to load: {plugin.failure}"
        for name in plugin.functions:
            try:
                entry_for(plugin.operator(name))
                winner = None if name in (*CORE_STEPS, *COMMANDS) else self._registry.operator(name)
            except UsageError as error:
                yield f"clash: {error}"
            except ImproError as error:
                yield str(error)
            else:
                if winner is None or winner.function is not plugin.functions[name]:
                    owner = f"the plugin {winner.plugin}" if winner else "the core"
                    yield f"clash: the step '{name}' is taken by {owner}"
        for codec in plugin.codecs:
            if codec.works and self._registry.codec(codec.name) is not codec:
                yield f"clash: the format '{codec.name}' is taken by another plugin"
