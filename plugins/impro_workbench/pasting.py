"""A line that was pasted from a terminal or the manual, as a pipeline."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from impro import Pipeline, UsageError
from impro_workbench.shell import Word, split_script

_PROGRAM = re.compile(r"(.*[/\\]|!)?impro(\.exe)?")
_LAUNCHER = re.compile(r"(.*[/\\])?(python[\d.]*|py)(\.exe)? -m|(uv|pipx) run|uvx|time|")


def parse_line(base: Pipeline, text: str) -> tuple[Pipeline, list[str]]:
    """``base`` with the line's steps and run options, and notes on what has no effect."""
    script = split_script(text)
    words = _drop_own_plugins(_join_lines(script.lines), base.settings.plugin or ())
    notes = [
        f"`{redirection}` is left out: a run shows its rows, and they can be downloaded."
        for redirection in script.redirections
    ]
    return base.then_words(list(words)), notes


def _join_lines(lines: Sequence[list[Word]]) -> list[str]:
    """The words after `impro`. A further line is a further step, with or without its `then`."""
    words: list[str] = []
    for line in lines:
        start = _find_arguments([word.text for word in line])
        if words and (start or line[0].text == "$"):
            raise UsageError("there are two commands: paste one at a time")
        if re.match(r"[A-Za-z_]\w*=", line[0].text):
            raise UsageError(f"`{line[0].text}` sets a variable, which needs a shell")
        if words and "then" not in (words[-1], line[0].text) and line[0].text[:2] != "--":
            words.append("then")
        words += _expand_patterns(line[start:])
    return words[1:] if words[:1] == ["then"] else words


def _find_arguments(words: Sequence[str]) -> int:
    """How many words name the program."""
    for index, word in enumerate(words[:3]):
        if _PROGRAM.fullmatch(word) and _LAUNCHER.fullmatch(" ".join(words[:index])):
            return index + 1
    return 0


def _expand_patterns(words: Iterable[Word]) -> Iterator[str]:
    """`read` keeps its patterns, since it finds their files itself."""
    before, is_read = "then", False
    for word in words:
        if before == "then" or word.text == "read":
            is_read = word.text == "read"
        yield from [word.text] if is_read else word.expand_pattern()
        before = word.text


def _drop_own_plugins(words: Iterable[str], own: Sequence[os.PathLike[str]]) -> Iterator[str]:
    """Leave out each `--plugin` that is loaded already, and refuse any other."""
    remaining = iter(words)
    for word in remaining:
        label, equals, attached = word.partition("=")
        if label == "--plugin":
            file = attached if equals else next(remaining, "")
            if os.path.realpath(file) not in map(os.path.realpath, own):
                raise UsageError(f"`--plugin {file}` can be given only as the workbench is started")
            continue
        yield word
        if word == "--":
            yield next(remaining, "--")
