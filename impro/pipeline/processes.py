"""Running thousands of tiny files in forked processes, where threads only compete for a lock."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future

from impro.files.listing import Input
from impro.files.staging import discard
from impro.pipeline.stages import Step
from impro.pipeline.tasks import Outcome, Task, Unit
from impro.pipeline.threads import kernel_threads, run_on_threads

_MANY_FILES = 1000
_TRIAL, _BATCH = 5, 32
_QUICK_SECONDS = 0.004
_MOST_PROCESSES = 4  # the main process cannot name files faster than these make them
_adopted: list[Task] = []


def run_locally(task: Task, units: Iterable[Unit], jobs: int) -> Generator[Outcome, None, None]:
    """The outcomes in input order: from threads, or from processes where that is safe and pays."""
    if not isinstance(units, list) or jobs < 2 or not _may_fork(task, units):
        yield from run_on_threads(task, units, jobs)
        return
    seconds, rest = [], units[_TRIAL:]
    for outcome in run_on_threads(task, units[:_TRIAL], 1):
        seconds.append(outcome.seconds)
        yield outcome
    # A child inherits every lock as it stands, so no other thread may be holding one.
    if sorted(seconds)[_TRIAL // 2] < _QUICK_SECONDS and threading.active_count() == 1:
        yield from _run_forked(task, rest, min(jobs, _MOST_PROCESSES))
    else:
        yield from run_on_threads(task, rest, jobs)


def _may_fork(task: Task, units: Sequence[Unit]) -> bool:
    """Only the bundled steps are known to hold nothing that a fork would break."""
    steps = (stage for stage in task.stages if isinstance(stage, Step))
    return (
        sys.platform == "linux"
        and len(units) >= _MANY_FILES
        and not task.returns_images
        and all(step.operator.is_bundled for step in steps)
        and not any(isinstance(unit, Input) and unit.is_large for unit in units)
    )


def _run_forked(task: Task, units: Sequence[Unit], jobs: int) -> Generator[Outcome, None, None]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    pending: deque[Future[list[Outcome]]] = deque()
    with kernel_threads(1):
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _adopt, (task,))
        try:
            for start in range(0, len(units) + 2 * jobs * _BATCH, _BATCH):
                if batch := units[start : start + _BATCH]:
                    pending.append(pool.submit(_work, batch))
                if pending and (len(pending) > 2 * jobs or not batch):
                    yield from pending[0].result()
                    pending.popleft()
        finally:
            pool.shutdown(cancel_futures=True)
            for future in (f for f in pending if not f.cancelled() and not f.exception()):
                for outcome in future.result():
                    for output in outcome.outputs:
                        discard(output.temporary)


def _adopt(task: Task) -> None:
    """In a child: leave interrupts to the parent, and end with it however it ends."""
    import multiprocessing

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _adopted.append(task)


def _work(batch: Sequence[Unit]) -> list[Outcome]:
    return [_adopted[0](unit) for unit in batch]
