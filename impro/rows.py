"""Rows on demand: how an image is computed a strip at a time, and each strip once."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

import numpy as np

from impro.errors import ImproError, PluginError, describe, placed
from impro.memory import Spool, Spooled, reserve
from impro.notes import listening, note
from impro.samples import Array

T = TypeVar("T")
MakeRows: TypeAlias = Callable[[int, int], Array]

STRIP_BYTES = 1 << 21

# Who is at work on this thread: a step or a codec, or the rows whose strip is being made.
_working: ContextVar["Scope | Rows | None"] = ContextVar("working", default=None)


class Scope:
    """A step or a codec at work on one source.

    Only within a scope are rows left for later. They remember it, so that an error still
    names the file and the step, whoever asks for them and whenever.

    Attributes:
        places: What an error starts with.
        plugin: Whose fault an unexpected error is.
        is_reused: Whether later steps follow, for which a pass over an image must keep it.
    """

    __slots__ = ("is_reused", "places", "plugin", "spool")

    def __init__(self, spool: Spool, *places: str, plugin: str = "", is_reused: bool = False):
        self.spool, self.places, self.plugin, self.is_reused = spool, places, plugin, is_reused

    def call(self, function: Callable[..., T], *arguments: Any, making: "Rows | None" = None) -> T:
        token = _working.set(making or self)
        try:
            return function(*arguments)
        except BrokenPipeError:
            raise
        except (Exception, SystemExit) as error:
            raise self.explained(error)  # noqa: B904 (it has its cause)
        finally:
            _working.reset(token)

    def explained(self, error: BaseException) -> ImproError:
        if isinstance(error, ImproError | OSError | MemoryError):
            return placed(error, *self.places, str(getattr(error, "filename", None) or ""))
        fault = PluginError(f"the plugin {self.plugin} failed: {describe(error)}")
        fault.__cause__ = error
        return placed(fault, *self.places)


def current_scope() -> Scope | None:
    """The scope in which rows may be left for later. Within a strip, there is none."""
    working = _working.get()
    return working if isinstance(working, Scope) else None


@contextmanager
def at_once() -> Iterator[None]:
    """Leave nothing for later."""
    token = _working.set(None)
    try:
        yield
    finally:
        _working.reset(token)


def strip_height(row_bytes: float) -> int:
    return max(int(STRIP_BYTES // row_bytes), 1)


def is_one_strip(size: int) -> bool:
    return size <= STRIP_BYTES


class Rows:
    """Samples that are made when a slice asks for them.

    They are made in strips of ``step`` rows. The latest strips stay at hand, because a step
    with a reach asks for overlapping rows. `hold` keeps all of them, for a second reader.

    Attributes:
        step: The height of a strip; 0 if any rows can be had again at no cost, as from a raw file.
        is_sequential: Whether strips can only be made in order from the top.
        is_anchored: Whether they are made from an array, which stays in memory until then.
        whole: All the samples, once someone has needed them at once.
    """

    __slots__ = (
        *("__weakref__", "_earlier", "_held", "_latest", "_make", "_next", "_said", "_scope"),
        *("_sources", "dtype", "is_anchored", "is_sequential", "shape", "step", "whole"),
    )

    def __init__(
        self,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        make: MakeRows,
        scope: Scope,
        step: int = 0,
    ) -> None:
        self.shape, self.dtype, self.step = shape, dtype, step
        self.is_sequential = self.is_anchored = False
        self.whole: Array | None = None
        self._make, self._scope, self._next = make, scope, 0
        self._held: dict[int, Array | Spooled] | None = None
        self._latest: dict[int, Array | Spooled] = {}
        self._earlier: dict[int, Array | Spooled] = {}
        self._sources: tuple[Rows, ...] = ()
        self._said: tuple[str, ...] = ()

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __getitem__(self, rows: slice) -> Array:
        if self.whole is not None:
            return self.whole[rows]
        reader = _working.get()
        if isinstance(reader, Rows) and self not in reader._sources:
            reader._sources += (self,)
        top, bottom, _ = rows.indices(self.shape[0])
        if not self.step:
            return self._made(top, bottom)
        at_hand = self._earlier | self._latest
        starts = range(top - top % self.step, bottom, self.step)
        strips = {s: at_hand[s] if s in at_hand else self._strip(s) for s in starts}
        self._earlier, self._latest = self._latest, strips
        parts = [strip[max(top - start, 0) : bottom - start] for start, strip in strips.items()]
        array = parts[0] if len(parts) == 1 else np.concatenate(parts)
        array.flags.writeable = False
        return array

    def load(self) -> Array:
        """All the samples, computed once."""
        if self.whole is None:
            reserve(self.nbytes)
            height = self.shape[0]
            step = self.step or height
            if step >= height:
                whole = self[:]
            else:
                whole = np.empty(self.shape, self.dtype)
                for top in range(0, height, step):
                    whole[top : top + step] = self[top : top + step]
                whole.flags.writeable = False
            self.whole, self._held = whole, None
            self.release()
            # Let go of the earlier images and of the file.
            self._make, self._scope = lambda top, bottom: whole[top:bottom], Scope(Spool())
        return self.whole

    def view(self) -> "Rows":
        """The same samples, which can be loaded and dropped without these keeping them."""
        return Rows(self.shape, self.dtype, lambda t, b: self[t:b], self._scope, self.step)

    def hold(self) -> None:
        """From now on keep every strip that is made."""
        if self._held is None and self.step and self.whole is None:
            at_hand = self._earlier | self._latest
            self._held = {start: self._scope.spool.put(s[:]) for start, s in at_hand.items()}

    def release(self) -> None:
        """A pass has ended: drop the strips at hand, here and in the rows that these came from."""
        sources, self._sources, self._earlier, self._latest = self._sources, (), {}, {}
        for source in sources:
            source.release()

    def _strip(self, start: int) -> Array | Spooled:
        if self._held and start in self._held:
            return self._held[start]
        if self.is_sequential and start < self._next:
            self.hold()  # so that this is the last time that it starts over
            self._next = 0
        for top in range(self._next if self.is_sequential else start, start + 1, self.step):
            bottom = min(top + self.step, self.shape[0])
            reserve(self.nbytes // self.shape[0] * (bottom - top))
            strip, self._next = self._made(top, bottom), bottom
            if self._held is not None:
                self._held[top] = self._scope.spool.put(strip)
        return strip

    def _made(self, top: int, bottom: int) -> Array:
        heard: dict[str, None] = {}
        with listening(heard.setdefault):
            rows = self._scope.call(self._make, top, bottom, making=self)
        for text in heard:
            if text not in self._said:
                self._said += (text,)
                note(text)
        return rows
