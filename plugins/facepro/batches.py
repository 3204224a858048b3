"""Working on many pictures at once, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from impro import threads

T = TypeVar("T")
U = TypeVar("U")
_CHUNK, _CHUNK_BYTES = 64, 1 << 27


def in_parallel(
    function: Callable[[T], U], items: Iterable[T], size: Callable[[T], int] = lambda item: 0
) -> Iterator[U]:
    """``map`` on the step's threads, with BLAS kept from competing.

    It takes a chunk of items at a time, and fewer if their ``size`` in bytes is large.
    """
    from threadpoolctl import ThreadpoolController

    remaining, pools = iter(items), ThreadpoolController()
    with ThreadPoolExecutor(min(threads(), 8)) as workers:
        while chunk := start_of(islice(remaining, _CHUNK), size, _CHUNK_BYTES):
            with pools.limit(limits=1):
                results = list(workers.map(function, chunk))
            chunk.clear()
            yield from results


def start_of(items: Iterator[T], size: Callable[[T], int], most_bytes: int) -> list[T]:
    """The first items, until their sizes exceed a sum."""
    taken = []
    for item in items:
        taken.append(item)
        most_bytes -= size(item)
        if most_bytes < 0:
            break
    return taken
