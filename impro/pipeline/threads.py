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
_QUICK_SECONDS = 0.001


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
    pace = 10 * _QUICK_SECONDS

    def hand_over(ticket: int, outcome: Outcome) -> Iterator[Outcome]:
        nonlocal pace
        pace += (outcome.seconds - pace) / 8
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
            if jobs > 1 and pace > _QUICK_SECONDS:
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
