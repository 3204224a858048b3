"""From the words on the command line to an exit status."""

import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, closing
from importlib.metadata import version
from typing import NoReturn

from impro.cli import completion
from impro.cli.help import overview, step_help
from impro.cli.progress import ProgressBar
from impro.cli.rows import Rows, Style
from impro.cli.terminal import say
from impro.errors import ImproError, UsageError, describe
from impro.pipeline.binding import bind
from impro.pipeline.plan import Pipeline
from impro.pipeline.run import Run
from impro.pipeline.settings import Settings, separate
from impro.pipeline.vocabulary import COMMANDS, Vocabulary
from impro.registry import DISTRIBUTION, Registry
from impro.synopsis import Synopsis

DONE, SOME_FAILED, WRONG_LINE = 0, 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if completion.VARIABLE in os.environ:
        print(*completion.complete(os.environ), sep="\n")
        sys.exit(DONE)
    status = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # already reported; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # spares the interpreter a last search for garbage among numpy's modules
    sys.exit(status)


def execute(words: Sequence[str]) -> int:
    """Carry out a line, and return its exit status."""
    try:
        status = _dispatch(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        say("interrupted: the files written are whole, and --skip-existing does the rest")
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except Exception as error:
        _report(error, debug="--debug" in words)
        return WRONG_LINE if isinstance(error, ImproError) else SOME_FAILED
    return status


def _dispatch(words: Sequence[str]) -> int:
    options, rest = separate(words)
    settings = Settings.parse(options)
    asks_help = next((i for i, word in enumerate(rest) if word in ("--help", "-h")), None)
    if settings.version:
        print(f"impro {version(DISTRIBUTION)}")
    elif not rest or asks_help == 0 or rest == ["help"]:
        print(overview())
    elif rest[0] in COMMANDS:
        _command(rest[0], rest[1:], settings, asks_help is not None)
    elif asks_help is not None:
        start = max((i + 1 for i in range(asks_help - 1) if rest[i] == "then"), default=0)
        print(step_help(Vocabulary(Registry(settings.plugin or ())).entry(rest[start]).synopsis))
    else:
        return _run(Pipeline.parse(words))
    return DONE


def _command(name: str, words: Sequence[str], settings: Settings, asks_help: bool) -> None:
    from impro.cli.commands import Commands

    with closing(Rows(_style(settings), sys.stdout)) as rows:
        command = Commands(Registry(settings.plugin or ()), _style(settings), rows).named(name)
        synopsis = Synopsis.of(command)
        if asks_help:
            print(step_help(synopsis))
        elif settings.dry_run:
            say(f"would run {name}")
        else:
            command(**bind(synopsis, words))


def _run(pipeline: Pipeline) -> int:
    settings = pipeline.settings
    asks_rows = settings.json or settings.csv
    prints_rows = pipeline.measures or (
        pipeline.has_fields and not pipeline.takes_stdout and (asks_rows or not pipeline.has_effect)
    )
    if not (prints_rows or pipeline.has_effect):
        raise UsageError(
            "this pipeline would neither write nor print anything: "
            "end it with `then write TARGET` or `then info`"
        )
    run = pipeline.run(images=False)
    run.on_dry_run = lambda text: say(text, sys.stderr if prints_rows else sys.stdout)
    with ExitStack() as cleanup:
        if not settings.quiet:
            cleanup.callback(_show_notes, run)
        out = sys.stderr if pipeline.takes_stdout else sys.stdout
        rows = cleanup.enter_context(closing(Rows(_style(settings), out)))
        if not settings.quiet and ProgressBar.is_wanted(settings.json or pipeline.takes_stdout):
            run.on_progress = cleanup.enter_context(closing(ProgressBar())).update
        return _follow(cleanup.enter_context(closing(run)), rows if prints_rows else None, settings)


def _follow(run: Run, rows: Rows | None, settings: Settings) -> int:
    status, is_empty = DONE, True
    try:
        for result in run:
            is_empty = False
            if result.error:
                _report(result.error, settings.debug)
                status = SOME_FAILED
            elif rows and result.row:
                rows.add(result.row)
    except ImproError as error:
        _report(error, settings.debug)
        did_nothing = isinstance(error, UsageError) and not run.written
        return WRONG_LINE if did_nothing else SOME_FAILED
    if is_empty and not (run.written or settings.dry_run or any(run.notes)):
        run.notes.add("the pipeline gave no images and no rows")
    return status


def _style(settings: Settings) -> Style:
    return "json" if settings.json else "csv" if settings.csv else "table"


def _show_notes(run: Run) -> None:
    for text in run.notes:
        say(f"note: {text}")


def _report(error: Exception, debug: bool) -> None:
    if debug:
        sys.stderr.write(getattr(error, "trace", "") or "".join(traceback.format_exception(error)))
    say(f"error: {describe(error)}")
