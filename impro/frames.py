"""Several images: the frames of a file, and those that wait for each other."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from impro.image import Image
from impro.lazy import parked
from impro.memory import Spool

T = TypeVar("T")


class Frames(list[Image]):
    """The frames of one sequence.

    As the return type of a whole-stream step, they are one new sequence. As the type of an
    option, they make it a flag that passes all the frames of the current image's source.
    """

    def once(self, measure: Callable[..., T], *arguments: Any) -> T:
        """``measure(frames, *arguments)``, computed for the first frame and kept for the rest."""
        known: dict[object, T] = vars(self).setdefault("known", {})
        if (measure, arguments) not in known:
            known[measure, arguments] = measure(self, *arguments)
        return known[measure, arguments]


class LazyFrames(Sequence[Image]):
    """So many frames, each made by ``frame(index)`` when it is asked for."""

    def __init__(self, count: int, frame: Callable[[int], Image]) -> None:
        self._count, self._frame = count, frame

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self._count)[index]
        return self._frame(chosen) if isinstance(chosen, int) else list(map(self._frame, chosen))

    def __iter__(self) -> Iterator[Image]:
        return map(self._frame, range(self._count))


def gathered(images: Iterable[Image], spool: Spool) -> deque[Image]:
    """All the images, in bounded memory however many they are."""
    waiting: deque[Image] = deque()
    for image in images:
        waiting.append(parked(image, spool) if waiting else image)
    return waiting


def drained(waiting: deque[T]) -> Iterator[T]:
    """The items in order. Each is let go, so that what its reader loads does not pile up."""
    while waiting:
        yield waiting.popleft()
