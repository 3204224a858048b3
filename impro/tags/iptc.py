"""IPTC records, and the Photoshop resources in which JPEG keeps them."""

import struct
from collections.abc import Iterator

RESOURCE = 1028  # the number of the Photoshop resource that holds IPTC records
_APPLICATION_RECORD, _HEADER_BYTES = 2, 5
_PREVIEW = 200, 201, 202


def list_values(records: bytes | None, number: int) -> list[bytes]:
    """The values of one dataset of the application record, which holds captions and the like."""
    datasets = split_datasets(records or b"")
    return [data[_HEADER_BYTES:] for data in datasets if _has_number(data, number)]


def without(records: bytes | None, *numbers: int) -> bytes | None:
    """Drop some datasets of the application record."""
    kept = (data for data in split_datasets(records or b"") if not _has_number(data, *numbers))
    return b"".join(kept) or None


def _has_number(dataset: bytes, *numbers: int) -> bool:
    return dataset[1] == _APPLICATION_RECORD and dataset[2] in numbers


def without_preview(records: bytes) -> bytes:
    return b"".join(data for data in split_datasets(records) if not _has_number(data, *_PREVIEW))


def split_datasets(records: bytes) -> Iterator[bytes]:
    """Each dataset whole: a marker, its record and dataset numbers, a length, and the value."""
    position = 0
    while records[position : position + 1] == b"\x1c" and position + 5 <= len(records):
        length = int.from_bytes(records[position + 3 : position + 5])
        end = position + 5 + length
        if length & 0x8000:  # an extended dataset: this is the length of its real length
            after = position + 5 + (length & 0x7FFF)
            end = after + int.from_bytes(records[position + 5 : after])
        yield records[position:end]
        position = end


def split_resources(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each Photoshop resource's number, its content, and all its bytes."""
    position = 0
    while data[position : position + 4] == b"8BIM" and position + 12 <= len(data):
        number = int.from_bytes(data[position + 4 : position + 6])
        start = position + 10 + (data[position + 6] + 2) // 2 * 2  # after a name of even length
        length = int.from_bytes(data[start - 4 : start])
        end = start + length + length % 2
        content, padding = data[start : start + length], bytes(length % 2)
        yield number, content, data[position:start] + content + padding
        position = end


def to_resource(records: bytes) -> bytes:
    """Wrap IPTC records as a Photoshop resource."""
    header = struct.pack(">4sHHI", b"8BIM", RESOURCE, 0, len(records))
    return header + records + bytes(len(records) % 2)
