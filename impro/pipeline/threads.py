"""Running tasks on this machine's cores."""

import os
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice

from impro.pipeline.memory import Gate
from impro.pipeline.tasks import Outcome, Task, Unit

# Tasks quicker than this spend more time handing over Python's lock than they gain from threads.
_QUICK_SECONDS = 0.0012
_TRIAL_INTERVAL = 256


class Pace:
    """Decides from recent tasks whether threads are worth it."""

    def __init__(self) -> None:
        self.wants_threads = True
        self._seconds = 10 * _QUICK_SECONDS
        self._until_trial = 0

    def record(self, seconds: float) -> None:
        if not self.wants_threads and seconds < 50 * _QUICK_SECONDS:
            seconds = min(seconds, 3 * _QUICK_SECONDS)  # one hiccup must not bring threads back
        self._seconds += (seconds - self._seconds) / 8
        self._until_trial -= 1
        # On threads a task's time includes waiting for that lock, so only a trial can tell.
        if self.wants_threads and self._seconds < 4 * _QUICK_SECONDS and self._until_trial < 0:
            self.wants_threads, self._seconds = False, 0
        elif not self.wants_threads and self._seconds > _QUICK_SECONDS:
            self.wants_threads, self._until_trial = True, _TRIAL_INTERVAL


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_on_threads(task: Task, units: Iterable[Unit], jobs: int) -> Generator[Outcome, None, None]:
    """The outcomes in input order, with a bounded number of tasks in flight."""
    units = iter(units)
    ahead = list(islice(units, jobs))
    jobs, spare = len(ahead), jobs // max(len(ahead), 1)
    units = chain(iter(ahead), units)
    del ahead
    gate = Gate()
    pending: deque[tuple[int, Future[Outcome]]] = deque()
    pace = Pace()

    def hand_over(ticket: int, outcome: Outcome) -> Iterator[Outcome]:
        pace.record(outcome.seconds)
        yield outcome
        gate.release(ticket)

    def drain(down_to: int) -> Iterator[Outcome]:
        while len(pending) > down_to:
            ticket, future = pending.popleft()
            yield from hand_over(ticket, future.result())

    with ExitStack() as cleanup:
        if jobs > 1:
            cleanup.enter_context(kernel_threads(spare))
            pool = ThreadPoolExecutor(jobs, "impro")
            cleanup.callback(pool.shutdown, cancel_futures=True)
            cleanup.callback(gate.close)
        for ticket, unit in enumerate(units):
            reserve = partial(gate.reserve, ticket)
            if jobs > 1 and pace.wants_threads:
                pending.append((ticket, pool.submit(task, unit, reserve)))
                yield from drain(2 * jobs)
            else:
                yield from drain(0)
                yield from hand_over(ticket, task(unit, reserve))
        yield from drain(0)


@contextmanager
def kernel_threads(count: int) -> Iterator[None]:
    """Limit the pools of OpenCV and BLAS, so that they do not fight with ours."""
    from threadpoolctl import threadpool_limits

    with ExitStack() as restore:
        restore.enter_context(threadpool_limits(count))
        if cv2 := sys.modules.get("cv2"):
            restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(count)
        yield
