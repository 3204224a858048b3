"""The commands that are not steps: they tell what is installed, or set something up."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from importlib.metadata import entry_points
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import typer

from impro.cli.completion import SCRIPTS
from impro.cli.help import columns
from impro.cli.rows import RowWriter
from impro.cli.scaffold import write_package
from impro.cli.terminal import say
from impro.errors import ImproError, UsageError
from impro.plan.grammar import PLAIN
from impro.plan.pipeline import Pipeline
from impro.plan.vocabulary import COMMANDS, CORE_STEPS, Vocabulary
from impro.registry import Plugin, Registry
from impro.steps.operators import Operator
from impro.steps.settings import Settings

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)


class _Given(NamedTuple):
    """What the run options give a command."""

    registry: Registry
    rows: RowWriter
    settings: Settings


def run_command(words: Sequence[str], settings: Settings) -> None:
    with closing(RowWriter(settings.row_style, sys.stdout)) as rows:
        given = _Given(Registry(settings.plugin or ()), rows, settings)
        plain = [word.removeprefix(PLAIN) for word in words]
        if plain[0] == "ops" and not {"--help", "-h"} & set(plain):
            plain.insert(1, "--")  # so that ImageMagick's -negate is a word to search for
        try:
            typer.main.get_command(app).main(plain, "impro", standalone_mode=False, obj=given)
        except typer.TyperException as error:
            message = error.format_message() if hasattr(error, "format_message") else str(error)
            raise UsageError(message) from error


@app.command()
def ops(
    context: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(help="What a step does, or its name here or in another program."),
    ] = None,
) -> None:
    """List the steps, or those for some words, best first."""
    given: _Given = context.obj
    query = " ".join(words or ())
    found = Pipeline(registry=given.registry).find_operators(query)
    if not found:
        say(f"no step matches '{query}'. `impro ops` lists them all.")
    elif given.settings.wants_rows:
        for op in found:
            given.rows.add({"name": op.name, "plugin": op.plugin, "summary": op.synopsis.summary})
    elif query.strip():
        print(*_list_usages(found), sep="\n")
    else:
        for plugin, operators in groupby(found, lambda operator: operator.plugin):
            print(plugin, *_list_usages(operators), "", sep="\n")


@app.command()
def formats(context: typer.Context) -> None:
    """List the file formats."""
    given: _Given = context.obj
    for codec in given.registry.codecs():
        if codec.works or codec.advice:
            row = {
                "format": codec.name,
                "extensions": " ".join(codec.extensions),
                "read": "yes" if codec.read else "no",
                "write": "yes" if codec.write else "no",
                "description": ": ".join(filter(None, [codec.description, codec.advice])),
            }
            given.rows.add(row)


@app.command()
def plugins(context: typer.Context) -> None:
    """List each plugin with its steps or formats, its failure or its clash."""
    given: _Given = context.obj
    registry = given.registry
    for plugin in dict.fromkeys([*registry.plugins("operators"), *registry.plugins("codecs")]):
        offers = " ".join([*plugin.functions, *(c.name for c in plugin.codecs if c.works)])
        problems = list(_find_problems(plugin, registry))
        if given.settings.wants_rows:
            row: dict[str, Any] = {"plugin": plugin.name, "source": plugin.source}
            given.rows.add(row | {"offers": offers, "faults": "; ".join(problems)})
        else:
            lines = [("offers", offers)] if offers else []
            print(plugin, *columns([*lines, *(("fault", p) for p in problems)]), sep="\n")


@app.command()
def new_plugin(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(help="The name of the new folder and of its step, such as posterize.")
    ],
    codec: Annotated[
        bool, typer.Option("--codec", help="For a file format of that name, not a step.")
    ] = False,
) -> None:
    """Write an installable plugin package with one operator, or one codec, and a test."""
    given: _Given = context.obj
    step = name.removeprefix("impro-").removeprefix("impro_").replace("_", "-").lower()
    if codec and given.registry.codec(step):
        raise UsageError(f"there is a format called '{step}' already: choose another name")
    taken = (*Vocabulary(given.registry).names(installed=False), *COMMANDS, "then")
    if not codec and step in taken:
        raise UsageError(f"there is a step called '{step}' already: choose another name")
    print(f"would write {name}/" if given.settings.dry_run else write_package(name, step, codec))


@app.command()
def completion(shell: Literal["bash", "zsh", "fish"]) -> None:
    """Print the script that makes a shell complete steps and their options.

    Example: eval "$(impro completion bash)"
    """
    print(SCRIPTS[shell])


@app.command()
def workbench(
    context: typer.Context,
    path: Annotated[
        Path | None, typer.Argument(exists=True, help="A folder or a file. Default: some samples.")
    ] = None,
    recipe: Annotated[Path | None, typer.Option(help="Start with the steps in this file.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """See a pipeline in the browser, tune it by eye, and run it."""
    given: _Given = context.obj
    if given.settings.dry_run or given.settings.cluster:
        raise UsageError("the workbench takes neither --dry-run nor --cluster")
    (point,) = entry_points(group="impro.workbench")
    empty = Pipeline(registry=given.registry, settings=given.settings)
    point.load()(empty, path, recipe, port, browser)


def _list_usages(operators: Iterable[Operator]) -> list[str]:
    return columns((op.synopsis.usage, op.synopsis.summary) for op in operators)


def _find_problems(plugin: Plugin, registry: Registry) -> Iterator[str]:
    if plugin.failure:
        yield f"failed to load: {plugin.failure}"
    missed = registry.groups_missed_by(plugin)
    for group in missed:
        yield f"it defines impro_{group}, but has no entry point in the group impro.{group}"
    for name in plugin.functions if "operators" not in missed else ():
        try:
            plugin.operator(name)
            winner = None if name in (*CORE_STEPS, *COMMANDS) else registry.operator(name)
        except UsageError as error:
            yield f"clash: {error}"
        except ImproError as error:
            yield str(error)
        else:
            if winner is None or winner.function is not plugin.functions[name]:
                owner = f"the plugin {winner.plugin}" if winner else "the core"
                yield f"clash: the step '{name}' is taken by {owner}"
    for codec in plugin.codecs if "codecs" not in missed else ():
        if codec.works and not codec.gives_way and registry.codec(codec.name) is not codec:
            yield f"clash: the format '{codec.name}' is taken by another plugin"
