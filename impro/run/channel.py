"""The messages between a run and one of its worker processes."""

import enum
import io
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

UNPICKLABLE = (pickle.PicklingError, TypeError, AttributeError)
_LENGTH_BYTES = 8
_PIPE_BYTES = 1 << 20


class Says(enum.Enum):
    """What a worker can say. A message is one of these, and a value."""

    RESULTS = enum.auto()  # of a batch; the last message about it
    INTERRUPTED = enum.auto()
    FOLDER = enum.auto()  # it is about to stage files there
    STRIP = enum.auto()  # of an image that is too large to be sent whole
    WANTS_TURN = enum.auto()  # to hold a huge picture; it waits for an answer
    ENDS_TURN = enum.auto()


class Channel:
    """One end of a pair of pipes.

    Attributes:
        name_of: Gives a name for an object that is not to be sent, or else None.
        named: Gives the object that stands for such a name at this end.
    """

    def __init__(self, reading: int, writing: int) -> None:
        self.name_of: Callable[[object], object] | None = None
        self.named: Callable[[Any], object] | None = None
        self.descriptors = reading, writing
        self._reading = open(reading, "rb", closefd=False)  # noqa: SIM115
        self._writing = open(writing, "wb", closefd=False)  # noqa: SIM115
        self._lock = threading.Lock()
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # pictures pass several times as fast through a wider pipe
                fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def send(self, message: object) -> None:
        """Samples are written straight from their arrays. If pickling fails, nothing is sent."""
        pickled, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        pickler = _Pickler if self.name_of else pickle.Pickler
        dumping = pickler(pickled, protocol=5, buffer_callback=buffers.append)
        if isinstance(dumping, _Pickler):
            dumping.name_of = self.name_of
        dumping.dump(message)
        parts = [pickled.getbuffer(), *(buffer.raw() for buffer in buffers)]
        lengths = [len(parts), *map(len, parts)]
        with self._lock:
            self._writing.write(b"".join(length.to_bytes(_LENGTH_BYTES) for length in lengths))
            self._writing.writelines(parts)
            self._writing.flush()

    def receive(self) -> Any:
        """Raises `EOFError` if the other end has gone."""
        count = int.from_bytes(self._exactly(_LENGTH_BYTES))
        lengths = [int.from_bytes(self._exactly(_LENGTH_BYTES)) for _ in range(count)]
        pickled, *buffers = map(self._exactly, lengths)
        loading = _Unpickler(io.BytesIO(pickled), buffers=buffers)
        loading.named = self.named
        return loading.load()

    def _exactly(self, length: int) -> bytes:
        if len(data := self._reading.read(length)) < length:
            raise EOFError
        return data


class _Pickler(pickle.Pickler):
    name_of: Any

    def persistent_id(self, value: object) -> object:
        return self.name_of(value)


class _Unpickler(pickle.Unpickler):
    named: Any

    def persistent_load(self, name: Any) -> object:
        return self.named(name)
