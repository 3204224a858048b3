"""The options of a whole run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from impro.arguments import Range
from impro.codecs import MAX_PIXELS
from impro.errors import UsageError
from impro.pipeline.binding import bind
from impro.synopsis import Synopsis


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Run image-processing steps, separated by the word `then`.

    Args:
        json: Print rows as JSON Lines.
        csv: Print rows as CSV.
        jobs: How many images to work on at once. Default: one per core.
        dry_run: Show what would be written, and change nothing.
        plugin: Load a plugin from this .py file. May be repeated.
        cluster: Run on the Dask scheduler at this address.
        max_pixels: Refuse a picture of more pixels than this.
        quiet: Show no progress and no notes.
        debug: Show tracebacks.
        version: Show the version and exit.
    """

    json: bool = False
    csv: bool = False
    jobs: Annotated[int, Range(1)] | None = None
    dry_run: bool = False
    plugin: list[Path] | None = None
    cluster: str | None = None
    max_pixels: Annotated[int, Range(1)] = MAX_PIXELS
    quiet: bool = False
    debug: bool = False
    version: bool = False

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Settings":
        settings = cls(**bind(SYNOPSIS, words))
        if settings.json and settings.csv:
            raise UsageError("give --json or --csv, not both")
        return settings


SYNOPSIS = Synopsis.of(Settings)._replace(name="impro")
RUN_OPTIONS = {parameter.label: parameter for parameter in SYNOPSIS.parameters}


def separate(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The run options found anywhere among some words, and the other words."""
    options: list[str] = []
    others: list[str] = []
    remaining = iter(words)
    for word in remaining:
        name, equals, _ = word.partition("=")
        if name not in RUN_OPTIONS:
            others.append(word)
            continue
        options.append(word)
        if not equals and not RUN_OPTIONS[name].is_flag:
            value = next(remaining, None)
            if value is None:
                raise UsageError(f"{name} needs a value")
            options.append(value)
    return options, others
