"""Running tasks on a Dask cluster whose workers share this machine's files."""

import logging
import pickle
import warnings
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from impro.errors import ImproError, UsageError, describe
from impro.pipeline.stages import named
from impro.pipeline.tasks import Outcome, Task, Unit, failure, file_of
from impro.pipeline.threads import kernel_threads
from impro.registry import Registry

_CONNECT_SECONDS = 4
# The scheduler spends about a millisecond on each submission, so quick tasks travel together.
_BATCH_SECONDS = 0.2
_BATCH_LIMIT = 64
_WORKER_LIFETIME = ExitStack()


class Cluster:
    """A connection to a scheduler. Workers only stage files, so Dask may repeat a task freely."""

    def __init__(self, address: str, registry: Registry) -> None:
        try:
            import cloudpickle
            import distributed
        except ImportError as error:
            raise UsageError("--cluster needs Dask: install IMPRO's extra `cluster`") from error
        for name in ("distributed", "distributed.client"):  # it reports what it mends by itself
            logging.getLogger(name).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "Sending large graph")
        for plugin in registry.files:  # workers need not see the file
            cloudpickle.register_pickle_by_value(plugin.module)
        self._address = address
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise UsageError(f"no Dask scheduler answers at {address}") from error
        try:
            self._client.wait_for_workers(1, timeout=2 * _CONNECT_SECONDS)
        except TimeoutError as error:
            self.close()
            raise UsageError(f"the Dask scheduler at {address} has no workers") from error
        self._threads = sum(self._client.nthreads().values())

    def close(self) -> None:
        self._client.close()

    def run(self, task: Task, units: Iterable[Unit]) -> Generator[Outcome, None, None]:
        """The outcomes in input order, with a bounded number of batches in flight."""
        import cloudpickle

        try:
            pickled = cloudpickle.dumps(task)
        except (pickle.PicklingError, TypeError) as error:
            raise named(UsageError(f"a step cannot be sent to the cluster: {error}")) from error
        # Submitted, not scattered: the scheduler can then restore it when a worker dies.
        shared = self._client.submit(bytes, pickled)
        pending: deque[tuple[list[str], Any]] = deque()
        units, size = iter(units), 1
        try:
            while (batch := list(islice(units, size))) or pending:
                if batch:
                    future = self._client.submit(_work, shared, pickle.dumps(batch), pure=False)
                    pending.append(([file_of(unit) for unit in batch], future))
                if not batch or len(pending) > 2 * self._threads:
                    for outcome in self._outcomes(*pending.popleft()):
                        fitting = int(_BATCH_SECONDS / max(outcome.seconds, 1e-6))
                        size = max(1, min(fitting, size + 1, _BATCH_LIMIT))
                        yield outcome
        finally:
            for _, future in pending:  # let them finish staging, so that their files get cleared
                with suppress(Exception):
                    future.result(timeout=_CONNECT_SECONDS)

    def _outcomes(self, files: list[str], future: Any) -> Iterator[Outcome]:
        from distributed import KilledWorker

        try:
            outcomes = pickle.loads(future.result())
        except KilledWorker:
            cause = ImproError("the workers that took it died")
            outcomes = [Outcome(file, error=failure(file, cause), seconds=1) for file in files]
        except (Exception, CancelledError) as error:
            raise named(ImproError(f"cluster {self._address}: {describe(error)}")) from error
        yield from outcomes


@lru_cache(maxsize=1)
def _task(pickled: bytes) -> Task:
    task: Task = pickle.loads(pickled)
    _WORKER_LIFETIME.enter_context(kernel_threads(1))  # Dask's own threads fill the cores
    return task


def _work(task: bytes, batch: bytes) -> bytes:
    import cloudpickle

    return bytes(cloudpickle.dumps([_task(task)(unit) for unit in pickle.loads(batch)]))
