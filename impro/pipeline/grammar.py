"""Cutting a line, and the recipes that it names, into one phrase per step."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from impro.errors import ImproError, UsageError, describe
from impro.parameters import Parameter
from impro.pipeline.settings import Settings, separate
from impro.synopsis import Synopsis

RECIPE = Synopsis(
    "recipe",
    (Parameter("file", Path, help="A UTF-8 text file.", is_option=False),),
    "Insert the steps in a text file: the same words, one step a line, # for comments.",
    "recipe clean.impro",
)
# From a # that starts a word to the end of the line, unless it is quoted or a colour code.
_COMMENT = re.compile(r"""("[^"]*"|'[^']*')|^\s*#.*|\s#(?!(?:[\da-fA-F]{3}){1,2}\b).*""")


class Phrase(NamedTuple):
    """The words of one step, and the recipe line that holds them, if one does."""

    name: str
    words: list[str]
    place: str = ""


@contextmanager
def at(place: str) -> Iterator[None]:
    """Start the message of an error with where it arose."""
    try:
        yield
    except ImproError as error:
        if place:
            error.args = (f"{place}: {error}",)
        raise


def split_words(text: str) -> list[str]:
    """Words as a shell would see them, except that a backslash is an ordinary character."""
    lexer = shlex.shlex(_COMMENT.sub(lambda match: match[1] or "", text), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    lexer.whitespace += "\N{NO-BREAK SPACE}"
    try:
        return list(lexer)
    except ValueError:
        raise UsageError("a quotation mark is not closed") from None


def parse_line(words: Sequence[str]) -> tuple[Settings, list[Phrase]]:
    """The run options and the steps of a line, with recipes expanded."""
    options, words = separate(words)
    if not words:
        raise UsageError("no steps given: see `impro --help`")
    for before, after in zip(["then", *words], [*words, "then"], strict=True):
        if before == after == "then":
            raise UsageError("`then` needs a step on each side")
    from_recipes: list[str] = []
    phrases = list(_phrases(words, "", (), from_recipes))
    return Settings.parse([*from_recipes, *options]), phrases


def _phrases(
    words: Sequence[str], place: str, including: tuple[Path, ...], options: list[str]
) -> Iterator[Phrase]:
    for is_then, group in groupby(words, "then".__eq__):
        name, *rest = group
        if name == RECIPE.name:
            with at(place):
                if len(rest) != 1:
                    raise UsageError("`recipe` takes one file. Is a `then` missing?")
                yield from _recipe(Path(rest[0]), including, options)
        elif not is_then:
            yield Phrase(name, rest, place)


def _recipe(path: Path, including: tuple[Path, ...], options: list[str]) -> Iterator[Phrase]:
    if including and (including[-1].parent / path).exists():
        path = including[-1].parent / path
    if any(path.resolve() == outer.resolve() for outer in including):
        raise UsageError(f"the recipe {path} includes itself")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {describe(error)}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    for number, line in enumerate(text.split("\n"), start=1):
        place = f"{path}, line {number}"
        with at(place):
            found, words = separate(split_words(line))
            settings = Settings.parse(found)
            if settings.plugin or settings.cluster:
                raise UsageError("--plugin and --cluster belong on the command line")
        options += found
        yield from _phrases(words, place, (*including, path), options)
