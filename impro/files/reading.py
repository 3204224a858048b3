"""Decoding one file."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from impro.arguments import Size
from impro.codecs import MAX_PIXELS, Codec, ReadRequest, Strips
from impro.errors import ImproError, describe
from impro.files.listing import BUFFER_BYTES, Input
from impro.image import Image
from impro.metadata import Origin
from impro.registry import Registry


@dataclass(frozen=True)
class Reader:
    """How the files of one run are read. Its errors give the cause; the caller names the file."""

    registry: Registry
    max_pixels: int = MAX_PIXELS
    maxval: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def frames(
        self,
        source: Input,
        needed_size: Callable[[Size], Size | None] | None = None,
        reserve: Callable[[int], None] | None = None,
    ) -> list[Image]:
        """Every frame of a file."""
        codec, origin = self._codec(source), source.origin
        if codec.read is None:
            raise ImproError(f"IMPRO does not read {codec.description}: convert it first")
        with open(str(origin.path), "rb", BUFFER_BYTES) as file, _decoding(codec):
            request = ReadRequest(source.name, _size(file), self.max_pixels, needed_size, reserve)
            images = list(codec.read(file, request, **self._options(codec)))
        if not images:
            raise ImproError("the file holds no picture")
        for image in images:  # a codec need not have asked
            request.check_pixels(image.width, image.height)
        origin = origin._replace(frames=len(images))
        return [self._placed(image, origin, frame) for frame, image in enumerate(images)]

    @contextmanager
    def strips(self, source: Input) -> Iterator[Strips | None]:
        """A file in blocks of rows, if it is a single picture in a format that streams."""
        codec, origin = self._codec(source), source.origin
        if codec.read_strips is None:
            yield None
            return

        def placed(blocks: Iterator[Image]) -> Iterator[Image]:
            with _decoding(codec):
                yield from (self._placed(block, origin, 0) for block in blocks)

        with open(str(origin.path), "rb") as file:
            request = ReadRequest(source.name, _size(file), self.max_pixels)
            with _decoding(codec):
                strips = codec.read_strips(file, request, **self._options(codec))
            yield Strips(strips.height, placed(strips.blocks)) if strips else None

    def _codec(self, source: Input) -> Codec:
        codec = self.registry.codec(source.format) if source.format else None
        if source.problem or codec is None:
            raise ImproError(source.problem or f"no plugin here reads {source.format}")
        return codec

    def _options(self, codec: Codec) -> dict[str, Any]:
        return {p.name: self.options.get(p.name, p.default) for p in codec.read_options}

    def _placed(self, image: Image, origin: Origin, frame: int) -> Image:
        if self.maxval is not None:
            declared = Image(image.pixels, self.maxval, layout=image.layout)
            image = image.replace(maxval=declared.maxval)
        return image.replace(origin=origin, frame=frame)


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


@contextmanager
def _decoding(codec: Codec) -> Iterator[None]:
    """Libraries raise all kinds of errors on damaged files; each becomes an ImproError."""
    try:
        yield
    except (ImproError, MemoryError):
        raise
    except Exception as error:
        cause = str(error) or describe(error)
        raise ImproError(f"cannot be read as {codec.name}: {cause}") from error
