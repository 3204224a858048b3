"""Keeping the huge images in flight within the machine's memory."""

import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from impro.errors import ImproError

# A step may hold a few float copies of each sample beside the original.
_WORKING_COPIES = 12
_NEGLIGIBLE = 1 << 22


@cache
def available() -> int:
    """The bytes that this process may use: the machine's, or less in a container."""
    import psutil

    limit: int = psutil.virtual_memory().available
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limit = min(limit, int(Path("/sys/fs/cgroup", file).read_text()))
    return limit


class Gate:
    """Makes a task wait before decoding until the earlier ones leave room for it.

    Tasks hold tickets in input order. The oldest never waits, so the run cannot stall.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._held: dict[int, int] = {}
        self._waiting: set[int] = set()
        self._oldest = 0
        self._is_closed = False

    def reserve(self, ticket: int, size: int) -> None:
        with self._changed:
            held = self._held[ticket] = self._held.get(ticket, 0) + size
            if held < _NEGLIGIBLE:
                return
            if held > available():
                raise ImproError(f"its {held / 2**30:.1f} GiB of samples do not fit in memory")
            self._waiting.add(ticket)
            self._changed.wait_for(lambda: self._is_closed or self._has_room(ticket))
            self._waiting.remove(ticket)
            if self._is_closed:
                raise ImproError("the run was stopped")

    def release(self, ticket: int) -> None:
        """The result of the oldest task has been used."""
        with self._changed:
            self._held.pop(ticket, None)
            self._oldest = ticket + 1
            if self._waiting:
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _has_room(self, ticket: int) -> bool:
        behind = {other for other in self._waiting if other > ticket}
        wanted = sum(size for holder, size in self._held.items() if holder not in behind)
        return ticket == self._oldest or wanted * _WORKING_COPIES <= available()
