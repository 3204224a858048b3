"""Opening one file as a lazy sequence of frames."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, TypeVar

from impro.arguments import Size
from impro.codecs import MAX_PIXELS, Codec, ReadRequest
from impro.errors import ImproError, describe, placed
from impro.files.listing import BUFFER_BYTES, Input
from impro.frames import LazyFrames
from impro.image import Image
from impro.lazy import by_strips
from impro.memory import Spool
from impro.registry import Registry
from impro.scope import Scope

T = TypeVar("T")


@dataclass(frozen=True)
class Reader:
    """How the files of one run are read."""

    registry: Registry
    max_pixels: int = MAX_PIXELS
    maxval: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def frames(
        self,
        source: Input,
        spool: Spool,
        needed_size: Callable[[Size], Size | None] | None = None,
        places: Sequence[str] = (),
    ) -> LazyFrames:
        """The frames of a file, which stays open while anything may still be read from it.

        Its errors, however late, start with ``places``, or else with the file's name.
        """
        origin, places = source.origin, places or [source.file]
        try:
            codec = self._codec(source)
            scope = _Decoding(str(origin.path), codec.name, spool, places)
        except (ImproError, OSError) as error:
            raise placed(error, *places) from error
        request = ReadRequest(source.name, scope.size, self.max_pixels, needed_size)
        stored = scope.call(self._stored, codec, scope.file, request)
        if (count := len(stored)) > 1:
            origin = origin._replace(frames=count, stored_frames=count)

        def frame(index: int) -> Image:
            image = stored[index].replace(origin=origin, frame=index)
            request.check(image.shape)  # a codec need not have asked
            return image if self.maxval is None else by_strips(self._declared, image)

        return LazyFrames(count, lambda index: scope.call(frame, index))

    def _codec(self, source: Input) -> Codec:
        codec = self.registry.codec(source.format) if source.format else None
        if source.problem or codec is None:
            raise ImproError(source.problem or f"no plugin here reads {source.format}")
        return codec

    def _stored(self, codec: Codec, file: BinaryIO, request: ReadRequest) -> Sequence[Image]:
        if codec.read is None:
            raise ImproError(f"IMPRO does not read {codec.description}: convert it first")
        options = {p.name: self.options.get(p.name, p.default) for p in codec.read_options}
        frames = codec.read(file, request, **options)
        if not isinstance(frames, LazyFrames):  # only the end tells how many there are
            frames = request.gather(frames)
        if not frames:
            raise ImproError("the file holds no picture")
        return frames

    def _declared(self, image: Image) -> Image:
        return image.replace(maxval=Image(image.pixels, self.maxval, layout=image.layout).maxval)


class _Decoding(Scope):
    """A codec at work on an open file.

    The open file still holds the same picture when another is renamed into its place. If it is
    written to, reading fails rather than give other pixels.
    """

    __slots__ = ("_lock", "_stamp", "file", "size")

    def __init__(self, path: str, format: str, spool: Spool, places: Sequence[str]) -> None:
        super().__init__(spool, *places, plugin=format)
        self.file: BinaryIO = open(path, "rb", BUFFER_BYTES)  # noqa: SIM115 (closed with the scope)
        self._lock = threading.RLock()
        self._stamp = self._current_stamp()
        self.size = self._stamp[0]

    def call(self, function: Callable[..., T], *arguments: Any, making: object = None) -> T:
        with self._lock:
            result = super().call(function, *arguments, making=making)
        if making and self._current_stamp() != self._stamp:
            raise self.explained(ImproError())
        return result

    def explained(self, error: BaseException) -> ImproError:
        """Libraries raise all kinds of errors on damaged files; each becomes an ImproError."""
        cause = error
        if self._current_stamp() != self._stamp:
            cause = ImproError("the file has changed since it was opened")
        elif not isinstance(error, ImproError | MemoryError):
            cause = ImproError(f"cannot be read as {self.plugin}: {str(error) or describe(error)}")
            cause.__cause__ = error
        return placed(cause, *self.places)

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self.file.fileno())
        return status.st_size, status.st_mtime_ns

    def __del__(self) -> None:
        if hasattr(self, "file"):
            self.file.close()
