"""Reading a PDF's dictionaries and streams, whose entries may be missing or of any type."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pikepdf

_SHORT_NAMES = {
    "/AHx": "/ASCIIHexDecode",
    "/A85": "/ASCII85Decode",
    "/LZW": "/LZWDecode",
    "/Fl": "/FlateDecode",
    "/RL": "/RunLengthDecode",
    "/CCF": "/CCITTFaxDecode",
    "/DCT": "/DCTDecode",
}


class Coding(NamedTuple):
    """One of a stream's filters, with those of its parameters that are numbers or flags."""

    name: str
    parameters: dict[str, int]

    def undo(self, data: bytes) -> bytes:
        """The decoded bytes, for LZW, run lengths or one of the two codings as text."""
        with pikepdf.new() as scratch:
            stream = scratch.make_stream(data, Filter=pikepdf.Name(self.name))
            if self.name == "/LZWDecode":  # qpdf refuses parameters for those that have none
                stream.DecodeParms = pikepdf.Dictionary(self.parameters)
            return stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)


class Coded(NamedTuple):
    """A stream, or a picture that lies within drawing instructions.

    Attributes:
        read: Gives its bytes as they are stored.
    """

    entries: Any
    read: Callable[[], bytes]

    @property
    def key(self) -> tuple[int, int] | None:
        """Its number in the file, if it has one."""
        return self.entries.objgen if self.entries.is_indirect else None

    @property
    def is_picture(self) -> bool:
        return "/Width" in self.entries and "/Height" in self.entries

    @property
    def codings(self) -> list[Coding]:
        """In the order in which they are undone."""
        names = [str(name) for name in as_list(self.entries.get("/Filter"))]
        told = as_list(self.entries.get("/DecodeParms")) + [None] * len(names)
        return [
            Coding(_SHORT_NAMES.get(name, name), _whole_numbers(parameters))
            for name, parameters in zip(names, told, strict=False)
        ]


def _whole_numbers(dictionary: Any) -> dict[str, int]:
    return {key: int(value) for key, value in as_dict(dictionary).items() if isinstance(value, int)}


def as_list(value: Any) -> list[Any]:
    """An entry that may be an array, one item or missing."""
    if isinstance(value, pikepdf.Array):
        return list(value)
    return [] if value is None else [value]


def as_dict(value: Any) -> dict[str, Any]:
    """The entries of a dictionary or a stream. Anything else has none."""
    return dict(value.items()) if isinstance(value, pikepdf.Dictionary | pikepdf.Stream) else {}


def get_numbers(entries: Any, key: str) -> list[float]:
    """An entry's number or numbers. Empty if it is missing, or holds anything else."""
    try:
        return [float(each) for each in as_list(entries.get(key))]
    except (TypeError, ValueError):
        return []


def get_number(entries: Any, key: str, default: float = 0) -> float:
    return next(iter(get_numbers(entries, key)), default)
