"""The boxes that JPEG 2000 and JPEG XL files are made of."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from PIL.Jpeg2KImagePlugin import BoxReader


def boxes(data: bytes | memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Each box's kind and content."""
    file, view, end = io.BytesIO(data), memoryview(data), 0
    reader: Any = BoxReader(file, len(data))
    with suppress(SyntaxError, OSError):
        while reader.has_next_box():
            kind = reader.next_box_type()
            end = file.tell() + reader.remaining_in_box
            yield kind, view[file.tell() : end]
    if view[end : end + 4] == bytes(4):  # the last may state no length
        yield bytes(view[end + 4 : end + 8]), view[end + 8 :]


def box(kind: bytes, *parts: bytes | memoryview) -> bytes:
    return b"".join([(8 + sum(map(len, parts))).to_bytes(4), kind, *parts])
