"""Where tasks run on this machine: here, on threads, or in forked processes."""

import dataclasses
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from itertools import chain, islice

from impro.cores import libraries_limited_to, limit_this_thread
from impro.errors import ImproError, placed
from impro.files.listing import Input
from impro.frames import drained
from impro.run.tasks import Parcel, Task, Unit
from impro.scheduler import HERE, Pool, in_order, work

# Tasks quicker than this spend more time handing over Python's lock than they gain from threads.
_THREAD_SECONDS = 0.0012
# Tasks quicker than this are mostly Python, so they gain from processes.
_PROCESS_SECONDS = 0.004
_MANY_FILES, _TRIAL_FILES = 1000, 5
_BATCH_SECONDS = 0.04
_MOST_PROCESSES = 4  # the main process cannot name files faster than these make them

_inherited: list[Task] = []


class Machine:
    """This machine's share for one run. All the run's tasks take turns on the same threads."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._threads = ThreadPoolExecutor(jobs, "impro", limit_this_thread)

    def close(self) -> None:
        self._threads.shutdown()

    def map(self, task: Task, units: Iterable[Unit]) -> Generator[Parcel, None, None]:
        width, units = _counted(units, self._jobs)
        task = dataclasses.replace(task, sharers=width, threads=self._jobs // width)
        if width == 1:
            yield from in_order(HERE, task, units, Parcel.discard)
            return
        with libraries_limited_to(task.threads):
            if isinstance(units, list) and not task.returns_images and _are_many_and_tiny(units):
                trial = [work(task, [unit]) for unit in units[:_TRIAL_FILES]]
                yield from (parcel for (parcel,), _ in trial)
                units = units[_TRIAL_FILES:]
                seconds = sorted(seconds for _, seconds in trial)[_TRIAL_FILES // 2]
                if seconds < _PROCESS_SECONDS and _may_fork():
                    yield from _forked(task, units, min(width, _MOST_PROCESSES))
                    return
            pool = Pool(self._threads, width, least_seconds=_THREAD_SECONDS)
            yield from in_order(pool, task, units, Parcel.discard)


def _counted(units: Iterable[Unit], most: int) -> tuple[int, Iterable[Unit]]:
    """How many units there are, from 1 to ``most``, and the same units."""
    if isinstance(units, Sequence):
        return max(min(len(units), most), 1), units
    remaining = iter(units)
    ahead = deque(islice(remaining, most))
    return max(len(ahead), 1), chain(drained(ahead), remaining)


def _are_many_and_tiny(units: Sequence[Unit]) -> bool:
    return len(units) >= _MANY_FILES and all(isinstance(u, Input) and not u.is_large for u in units)


def _may_fork() -> bool:
    """A child inherits every lock as it stands, so no other thread may be holding one.

    That goes for the threads of a plugin's native library too, which only the system can count.
    OpenBLAS ends its own before a fork, so they are counted after one.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if (child := os.fork()) == 0:
            os._exit(0)
    os.waitpid(child, 0)
    return os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1


def _forked(task: Task, units: Iterable[Unit], width: int) -> Generator[Parcel, None, None]:
    """The children inherit the task, so only names and results travel."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(width, context, _adopt, (task,)) as executor:
        pool = Pool(executor, width, _BATCH_SECONDS)
        try:
            yield from in_order(pool, _inherited_task, units, Parcel.discard)
        except BrokenExecutor as error:
            cause = ImproError("a worker process was killed; --skip-existing does the rest")
            raise placed(cause) from error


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
    _inherited.append(task)


def _inherited_task(unit: Unit) -> Parcel:
    return _inherited[0](unit)
