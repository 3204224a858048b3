"""What libraries log about a file, taken aside for the thread that reads it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_taken: ContextVar[list[str] | None] = ContextVar("taken", default=None)


@contextmanager
def captured() -> Iterator[list[str]]:
    """The messages of imagecodecs and tifffile within the block, which nobody else then sees."""
    messages: list[str] = []
    token = _taken.set(messages)
    try:
        yield messages
    finally:
        _taken.reset(token)


def _passes(record: logging.LogRecord) -> bool:
    messages = _taken.get()
    if messages is not None:
        messages.append(record.getMessage())
    return messages is None


logging.getLogger("imagecodecs").addFilter(_passes)
logging.getLogger("tifffile").addFilter(_passes)
