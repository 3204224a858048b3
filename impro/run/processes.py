"""Worker processes on this machine. One that dies costs only the file that killed it."""

import os
import queue
import signal
import sys
import threading
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from impro import access, memory
from impro.errors import ImproError, describe
from impro.memory import Spool, Spooled
from impro.rows import Rows
from impro.run.channel import Channel, Says
from impro.run.tasks import Parcel, Task, Unit
from impro.run.worker import READER, SentSamples, serve_forked
from impro.samples import Array
from impro.scheduler import Pool, in_order
from impro.scope import Cancelled, Scope

_BATCH_SECONDS = 0.03
_SPAWNED = (
    "import sys; sys.path[:] = sys.argv[3:]; from impro.run.worker import serve_spawned; "
    "serve_spawned(int(sys.argv[1]), int(sys.argv[2]))"
)


class _Died(Exception):
    """A worker has ended without an answer. The text says how."""


class _Process:
    """A worker, as the main process sees it."""

    def __init__(self, pid: int, channel: Channel, wait: Callable[[], int]) -> None:
        self.channel, self.has_worked = channel, False
        self._pid, self._wait, self._status = pid, wait, list[int]()
        self._ending = threading.Lock()

    @property
    def has_ended(self) -> bool:
        return bool(self._status)

    def kill(self) -> None:
        if self._ending.acquire(blocking=False):  # or its number might be another's by now
            if not self._status:
                os.kill(self._pid, signal.SIGKILL)
            self._ending.release()

    def end(self) -> int:
        """Let go of it, and give its exit status, which is negative for a signal."""
        with self._ending:
            if not self._status:
                for descriptor in self.channel.descriptors:
                    os.close(descriptor)
                self._status.append(self._wait())
            return self._status[0]


class Processes(Executor):
    """The workers for one task. Each has a thread here that feeds it and listens to it.

    They are forked where that is safe, since they then start at once and inherit the task.
    """

    def __init__(self, task: Task, width: int) -> None:
        self._task, self._width, self._is_stopped = task, width, False
        self._all: list[_Process] = []
        self._idle: queue.SimpleQueue[_Process | None] = queue.SimpleQueue()
        self._threads = ThreadPoolExecutor(width, "impro-workers")
        self._starting = threading.Lock()

    def start(self, may_spawn: bool) -> bool:
        """Start the workers, and say whether they could be."""
        if sys.platform == "linux" and threading.active_count() == 1:
            first = self._forked()
            # A child inherits every lock as it stands, so no other thread may hold one. Only the
            # system can count those of native libraries, and OpenBLAS ends its own at a fork.
            if os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1:
                for process in [first, *(self._forked() for _ in range(self._width - 1))]:
                    self._idle.put(process)
                return True
            first.kill()
            first.end()
        if not (may_spawn and os.name == "posix" and self._pickled_task):
            return False
        for _ in range(self._width):
            self._idle.put(None)  # its thread starts it
        return True

    def map(self, units: Sequence[Unit]) -> Generator[Parcel, None, None]:  # type: ignore[override]
        pool = Pool(self, self._width, _BATCH_SECONDS, interrupt=self.stop)
        return in_order(pool, self._task, units, Parcel.discard)

    def stop(self) -> None:
        """From any thread. Workers only stage files, so they may be killed at any moment."""
        self._is_stopped = True
        for process in list(self._all):
            process.kill()

    def close(self) -> None:
        self._threads.shutdown()
        self.stop()
        for process in self._all:
            process.end()

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        _, batch, *limits = arguments
        return self._threads.submit(self._results, batch, limits)

    def _results(self, batch: list[Unit], limits: list[Any]) -> tuple[list[Parcel], float]:
        """A file fails only if it kills a worker that has seen no other."""
        process = self._idle.get()
        try:
            if self._is_stopped:
                raise Cancelled
            process = process or self._replacement()
            is_alone = len(batch) == 1 and not process.has_worked
            parcels, seconds = self._ask(process, batch, limits)
        except _Died as death:
            process, cause = None, ImproError(str(death))
        except BaseException:
            if process:
                process.kill()
            process = None
            raise
        else:
            pairs = zip(batch, parcels, strict=False)
            return [self._task(unit) if p.is_handed_back else p for unit, p in pairs], seconds
        finally:
            self._idle.put(process)
        if self._is_stopped:
            raise Cancelled
        if is_alone:
            return [Parcel.failed(batch[0].file, cause)], _BATCH_SECONDS
        return [self._results([unit], limits)[0][0] for unit in batch], _BATCH_SECONDS

    def _ask(self, process: _Process, batch: list[Unit], limits: list[Any]) -> Any:
        strips: dict[int, list[Array | Spooled]] = defaultdict(list)
        spool, channel, has_turn = Spool(), process.channel, False
        received: dict[int, Rows] = {}

        def named(name: Any) -> object:
            if name == READER:
                return self._task.reader
            sent = SentSamples(*name)
            if sent.number not in received:
                received[sent.number] = _rows_of(sent, strips.pop(sent.number), spool)
            return received[sent.number]

        channel.named, process.has_worked = named, True
        try:
            channel.send((batch, *limits))
            while True:
                says, value = channel.receive()
                if says is Says.RESULTS:
                    return value
                if says is Says.INTERRUPTED:
                    raise KeyboardInterrupt
                if says is Says.FOLDER:
                    self._task.staging.add_folder(*value)
                elif says is Says.STRIP:
                    strips[value[0]].append(spool.put(value[1]))
                elif says is Says.WANTS_TURN:
                    has_turn = memory.TURN.acquire()
                    channel.send(True)
                elif says is Says.ENDS_TURN:
                    has_turn = False
                    memory.TURN.release()
        except (EOFError, BrokenPipeError):
            raise _Died(_cause_of_death(process.end())) from None
        finally:
            channel.named = None
            if has_turn:
                memory.TURN.release()

    def _replacement(self) -> _Process:
        """There are threads by now, so a fork is only the last resort."""
        try:
            with self._starting:
                return self._spawned() if self._pickled_task else self._forked()
        except OSError as error:
            raise ImproError(f"cannot start a worker process: {describe(error)}") from error

    def _forked(self) -> _Process:
        ours, theirs = _pipes()
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pid = os.fork()
        if pid == 0:
            serve_forked(self._task, Channel(*theirs), [*ours, *self._open_descriptors()])
        return self._started(pid, ours, theirs, lambda: _exit_status(pid))

    def _spawned(self) -> _Process:
        import subprocess

        ours, theirs = _pipes()
        words = [sys.executable, "-c", _SPAWNED, *map(str, theirs), *map(os.fspath, sys.path)]
        # In a group of its own, Ctrl-C does not reach it while it is still importing.
        child = subprocess.Popen(words, pass_fds=theirs, process_group=0)
        process = self._started(child.pid, ours, theirs, child.wait)
        with suppress(BrokenPipeError):  # that shows with its first batch
            process.channel.send((access.confining_folders(), self._pickled_task))
        return process

    def _started(
        self, pid: int, ours: tuple[int, int], theirs: tuple[int, int], wait: Callable[[], int]
    ) -> _Process:
        for descriptor in theirs:
            os.close(descriptor)
        self._all.append(process := _Process(pid, Channel(*ours), wait))
        if self._is_stopped:
            process.kill()
        return process

    def _open_descriptors(self) -> list[int]:
        return [d for each in self._all if not each.has_ended for d in each.channel.descriptors]

    @cached_property
    def _pickled_task(self) -> bytes:
        """Empty if a step has an argument that cannot be pickled."""
        import cloudpickle

        with suppress(Exception):
            return bytes(cloudpickle.dumps(self._task))
        return b""


def _pipes() -> tuple[tuple[int, int], tuple[int, int]]:
    """For each side, the descriptors to read from and to write to."""
    (our_reading, their_writing), (their_reading, our_writing) = os.pipe(), os.pipe()
    return (our_reading, our_writing), (their_reading, their_writing)


def _exit_status(pid: int) -> int:
    with suppress(ChildProcessError):  # the program ignores the ends of its children
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return 1


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "the process that worked on it was killed, probably for lack of memory"
    how = str(signal.strsignal(-status)).lower() if status < 0 else f"exit status {status}"
    return f"a decoder or a step crashed on it ({how})"


def _rows_of(sent: SentSamples, strips: list[Array | Spooled], spool: Spool) -> Rows:
    tops = [0, *accumulate(strip.shape[0] for strip in strips)]

    def make(top: int, bottom: int) -> Array:
        needed = range(bisect_right(tops, top) - 1, bisect_right(tops, bottom - 1))
        parts = [strips[n][max(top - tops[n], 0) : bottom - tops[n]] for n in needed]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    return Rows(sent.shape, sent.dtype, make, Scope(spool), step=0)
