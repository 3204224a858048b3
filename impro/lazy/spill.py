"""Spilling arrays to disk, so that those which wait take bounded memory."""

import io
import math
import tempfile
import threading
import weakref
from collections.abc import Callable

import numpy as np

from impro.arrays import Array
from impro.errors import ImproError, describe
from impro.lazy import limits

_FEWEST_PACKED_PIXELS, _PAGE_BYTES = 1 << 16, 2 << 20


class Spool:
    """A store for arrays that must wait: in memory up to a limit, and then in a nameless file.

    The room comes back when what `put` returned is dropped.
    """

    def __init__(self) -> None:
        self._used, self._lock = 0, threading.RLock()
        self._file: Callable[[], _File | None] = lambda: None
        self._room = limits.SPOOL_BYTES
        self._known: dict[int, Callable[[], Array | Spooled | None]] = {}

    def put(self, array: Array) -> "Array | Spooled":
        """Keep an array, and give what stands for it. One that images share is kept once."""
        known = self._known.get(id(array))
        stored = known() if known else None
        if stored is None:
            stored = self._keep(array)
            for each in (array, stored):
                self._known[id(each)] = weakref.ref(stored)
                weakref.finalize(each, self._known.pop, id(each), None)
        return stored

    def is_full_for(self, size: int) -> bool:
        """Whether so many more bytes would go to its file."""
        return not self._room or (self._used > 0 and self._used + size > self._room)

    def spill(self) -> None:
        """From now on keep nothing more in memory."""
        self._room = 0

    def _keep(self, array: Array) -> "Array | Spooled":
        is_one_of_many = self._used > 0 and array.nbytes >= _PAGE_BYTES
        # A bilevel page costs next to nothing on disk.
        if self.is_full_for(array.nbytes) or (is_one_of_many and _find_white_of_bilevel(array)):
            file = self._file() or _File()
            self._file = weakref.ref(file)
            return Spooled(file, array)
        is_part = isinstance(array.base, np.ndarray) and array.base.nbytes > array.nbytes
        kept = array.copy() if is_part else array.view()  # a part would keep the whole alive
        kept.flags.writeable = False
        self._count(kept.nbytes)
        weakref.finalize(kept, self._count, -kept.nbytes)
        return kept

    def _count(self, size: int) -> None:
        with self._lock:
            self._used += size


class Spooled:
    """An array in a spool's file, with a bit a pixel if it is bilevel. A slice reads those rows."""

    __slots__ = ("__weakref__", "_file", "_start", "_white", "dtype", "shape")

    def __init__(self, file: "_File", array: Array) -> None:
        self.shape, self.dtype = array.shape, array.dtype
        self._white = _find_white_of_bilevel(array)
        stored = np.packbits(array, axis=1) if self._white else array
        self._file, self._start = file, file.append(stored)

    def __getitem__(self, rows: slice) -> Array:
        top, bottom, _ = rows.indices(self.shape[0])
        row = (math.ceil(self.shape[1] / 8),) if self._white else self.shape[1:]
        array = np.empty((bottom - top, *row), self.dtype)
        self._file.fill(array, self._start + top * math.prod(row) * array.itemsize)
        if self._white:
            array = np.unpackbits(array, axis=1, count=self.shape[1])
            array *= self._white
        array.flags.writeable = False
        return array


def _find_white_of_bilevel(array: Array) -> int:
    """The only sample besides 0 in a plane of bytes, or else 0."""
    if array.dtype != np.uint8 or array.ndim != 2 or array.size < _FEWEST_PACKED_PIXELS:
        return 0
    white = int(array[::8, ::8].max())
    parts = array[::64], array  # the first rules most pictures out
    is_bilevel = all(np.count_nonzero(part) == np.count_nonzero(part == white) for part in parts)
    return white if is_bilevel else 0


class _File:
    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, array: Array) -> int:
        with self._lock:
            try:
                start = self._file.seek(0, io.SEEK_END)
                self._file.write(np.ascontiguousarray(array).data)
                self._file.flush()
            except OSError as error:
                raise ImproError(
                    f"cannot keep rows in {tempfile.gettempdir()}: {describe(error)}; "
                    "TMPDIR chooses another folder"
                ) from error
        return start

    def fill(self, array: Array, start: int) -> None:
        with self._lock:
            self._file.seek(start)
            self._file.readinto(array.data)
