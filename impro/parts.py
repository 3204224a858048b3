"""Work on an array in parts that stay in the processor's cache, on the threads at hand."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from numpy.typing import NDArray

from impro.cores import granting, libraries_limited_to, threads

T = TypeVar("T")

PART_BYTES = 1 << 20
MOST_THREADS = 4  # on one picture; more only wait for memory, or for Python's lock
_THREADED_PARTS = 8  # fewer are done before a thread has paid for its start


def rowwise(kernel: Callable[..., T], *arrays: NDArray[Any]) -> list[T]:
    """What ``kernel`` returns for the same few rows of each array, and then for the next.

    It may write to its part of an array. It runs on several threads, in any order.
    """
    height, size = len(arrays[0]), max([array.nbytes for array in arrays])
    if size <= 2 * PART_BYTES:
        return [kernel(*arrays)]
    step = max(PART_BYTES * height // size, 1)

    def part(top: int) -> T:
        return kernel(*[array[top : top + step] for array in arrays])

    tops = range(0, height, step)
    return shared_out(part, tops) if len(tops) >= _THREADED_PARTS else list(map(part, tops))


def shared_out(work: Callable[[int], T], items: Sequence[int]) -> list[T]:
    """``map(work, items)``, by this thread and some helpers that end with it."""
    width = min(threads(), MOST_THREADS, len(items))
    if width == 1:
        return list(map(work, items))
    results: dict[int, T] = {}
    left = iter(items)

    def take_turns() -> None:
        try:
            with granting(1):
                for item in left:
                    results[item] = work(item)
        finally:
            list(left)  # after a failure, leave nothing for the others

    with libraries_limited_to(1), ThreadPoolExecutor(width - 1, "impro-parts") as executor:
        helpers = [executor.submit(copy_context().run, take_turns) for _ in range(width - 1)]
        take_turns()
        for helper in helpers:
            helper.result()
    return [results[item] for item in items]
