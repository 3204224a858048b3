"""Notes: what a user should know about a result that is still right."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from itertools import groupby
from typing import NamedTuple

from impro.parallel.context import Temporarily


class Page(NamedTuple):
    """What a message calls one image among several: its own file, and its page there from 1."""

    file: str
    number: int | None = None

    def __str__(self) -> str:
        return f"{self.file}, page {self.number}" if self.number else self.file


_owns_process = False
_page: ContextVar[Page | None] = ContextVar("page", default=None)
_listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


def note(text: str) -> None:
    """Tell the user something.

    A run shows each distinct text once, with the files it applies to, so leave the current
    file's name out. Outside a run the text goes to the ``impro`` logger.
    """
    (_listener.get() or logging.getLogger("impro").warning)(text)


def own_this_process() -> None:
    """Say that this is the command ``impro`` or one of its workers, and no other program."""
    global _owns_process
    _owns_process = True


def quiet_library(name: str) -> None:
    """Keep a library's warnings and log out of the command's output.

    Within another program this does nothing, since that may use the library itself.
    """
    if _owns_process:
        warnings.filterwarnings("ignore", module=rf"{name}\b")
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False


def send_notes_to(listener: Callable[[str], object]) -> Temporarily:
    """Send this thread's notes to a listener."""
    return Temporarily(_listener, listener)


def drop_notes() -> Temporarily:
    """Drop this thread's notes."""
    return send_notes_to(lambda text: None)


def concerning(page: Page | None) -> AbstractContextManager[object]:
    """Within the block, this thread's notes are about that page."""
    return Temporarily(_page, page) if page else nullcontext()


class SourceNotes(dict[str, dict[Page | None, None]]):
    """The notes on one source, each with the pages that it is about."""

    def add(self, text: str) -> None:
        self.setdefault(text, {})[_page.get()] = None


class Notes:
    """The notes of one run, each with the files that it applied to.

    Attributes:
        inputs: How many files the run has read. A note on all of them names only the first.
    """

    def __init__(self) -> None:
        self.inputs = 0
        self._seen: dict[str, tuple[list[str], int]] = {}

    def add(self, text: str, file: str = "", most_names: int = 1) -> None:
        names, count = self._seen.get(text, ([], 0))
        names += [file] if file and len(names) < most_names else []
        self._seen[text] = (names, count + bool(file))

    def add_all(self, notes: SourceNotes, source: str, most_names: int = 1) -> None:
        for text, pages in notes.items():
            numbers: dict[str, set[int]] = {}
            for file, number in filter(None, pages):
                numbers.setdefault(file, set()).update([number] if number else [])
            for file, in_file in (numbers or {source: set()}).items():
                self.add(text, _name_pages(file, sorted(in_file)), most_names)

    def __iter__(self) -> Iterator[str]:
        for text, (names, count) in self._seen.items():
            names = names[:1] if count >= self.inputs else names
            more = f" and {count - len(names)} more" if count > len(names) else ""
            files = "; ".join(names)
            is_told_already = files in text and not more
            yield text if is_told_already else f"{text} ({files}{more})"


def _name_pages(file: str, numbers: list[int]) -> str:
    """Such as "a.pdf, pages 2, 5-7"."""
    if len(numbers) < 2:
        return str(Page(file, *numbers))
    runs = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    listed = (f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)
    return f"{file}, pages {', '.join(listed)}"
