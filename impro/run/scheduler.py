"""The one scheduler: an ordered, bounded, batched map over an `Executor`."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_LARGEST_BATCH = 64
_FIRST_GUESS_SECONDS = 0.02
_PATIENCE_SECONDS = 60


class Here(Executor):
    """Does the work at once, on the calling thread."""

    def submit(self, function: Callable[..., U], /, *arguments: Any, **options: Any) -> Future[U]:
        future: Future[U] = Future()
        future.set_result(function(*arguments, **options))
        return future


class Pool(NamedTuple):
    """An executor, and how to feed it.

    Attributes:
        width: How many items it works on at once.
        batch_seconds: Items travel together until they make this much work.
        least_seconds: Items quicker than this are not worth sending.
    """

    executor: Executor
    width: int
    batch_seconds: float = 0
    least_seconds: float = 0


HERE = Pool(Here(), width=0)


def in_order(
    pool: Pool, task: Callable[[T], U], items: Iterable[T], abandon: Callable[[U], object]
) -> Generator[U, None, None]:
    """``map(task, items)``, at most two batches for each worker ahead of the reader.

    If the reader stops early, ``abandon`` gets the results that were made but not taken.
    """
    items, seconds = iter(items), _FIRST_GUESS_SECONDS
    pending: deque[Future[tuple[list[U], float]]] = deque()
    ready: deque[U] = deque()
    try:
        while True:
            chosen = HERE if seconds < pool.least_seconds else pool
            size = min(max(int(chosen.batch_seconds / seconds), 1), _LARGEST_BATCH)
            if batch := list(islice(items, size)):
                pending.append(chosen.executor.submit(work, task, batch, chosen.width))
            elif not pending:
                return
            ahead = 2 * chosen.width if batch else 0
            del batch
            while len(pending) > ahead:
                results, each = pending[0].result()
                pending.popleft()
                seconds += (each - seconds) * min(len(results) / 4, 1)
                ready += results
                del results
                while ready:
                    yield ready.popleft()
    finally:
        for future in [future for future in pending if not future.cancel()]:
            with suppress(Exception):
                ready += future.result(_PATIENCE_SECONDS)[0]
        for result in ready:
            abandon(result)


def work(task: Callable[[T], U], batch: Sequence[T], width: int = 0) -> tuple[list[U], float]:
    """The results of a batch, and the seconds that each took."""
    wall, busy = time.perf_counter(), time.thread_time()
    results = [task(item) for item in batch]
    wall, busy = time.perf_counter() - wall, time.thread_time() - busy
    # Waiting for a disk counts. Waiting while the other threads hold Python's lock does not.
    return results, max(busy, wall - 2 * width * busy, 1e-6) / len(batch)
