"""``--help``, for the program and for each step."""

import shutil
import textwrap
from collections.abc import Iterable

from impro.steps.docstrings import Synopsis
from impro.steps.settings import Settings

_OVERVIEW = """\
Usage: impro STEP [ARGUMENTS] [then STEP [ARGUMENTS]]...

Run image-processing steps on files, folders or pipes.

  impro read scans/ then resize 128x128 then equalize then write out/ --format png
  impro read a.hips then info
  impro read cells/ then threshold otsu then regions --csv

Find your way:
  impro workbench [PATH]   Tune a pipeline by eye, in the browser.
  impro ops [WORDS]        List the steps, or search them.
  impro STEP --help        Explain one step.
  impro formats            List the file formats.
  impro plugins            List the plugins, with any faults.
  impro new-plugin NAME    Start a plugin package of your own.
  impro completion SHELL   Print the completion script for bash, zsh or fish.
"""
_EXIT_CODES = """\
Exit status: 0 all done; 1 some files failed, and the rest were done;
2 the line was wrong or unsafe, and nothing was done."""


def format_overview() -> str:
    title = "Options, accepted anywhere on the line:"
    options = _format_section(title, Synopsis.of(Settings), is_option=True)
    return f"{_OVERVIEW}\n{options}\n\n{_EXIT_CODES}"


def format_step_help(synopsis: Synopsis) -> str:
    sections = [
        f"Usage: {synopsis.usage} [OPTIONS]" if synopsis.options else f"Usage: {synopsis.usage}",
        *(textwrap.fill(text, _measure_width()) for text in synopsis.description.split("\n\n")),
        _format_section("Arguments:", synopsis, is_option=False),
        _format_section("Options:", synopsis, is_option=True),
        f"Example: {synopsis.example}" if synopsis.example else "",
    ]
    return "\n\n".join(filter(None, sections))


def _format_section(title: str, synopsis: Synopsis, is_option: bool) -> str:
    chosen = [p for p in synopsis.parameters if p.is_option == is_option]
    return "\n".join([title, *columns((p.usage, p.explanation) for p in chosen)]) if chosen else ""


def columns(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """Terms with their wrapped explanations beside them."""
    pairs = list(pairs)
    indent = max(len(term) for term, _ in pairs) + 4
    return [
        textwrap.fill(
            text,
            max(_measure_width(), indent + 30),
            initial_indent=f"  {term}".ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
            break_long_words=False,
        )
        or f"  {term}"
        for term, text in pairs
    ]


def _measure_width() -> int:
    return min(shutil.get_terminal_size((100, 24)).columns, 100)
