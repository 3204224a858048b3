"""The headers of both versions, to and from bytes. Text is Latin-1, which keeps every byte."""

import re
from dataclasses import dataclass, field
from typing import BinaryIO

from impro import ImproError
from impro_hips import pixels
from impro_hips.parameters import Parameters, read_parameters, write_parameters
from impro_hips.scanner import Scanner

_NAME_BYTES = 198
_V1_LINES = 99  # of history, and of description: the original programs take no more
_V1_START = re.compile(
    rb"(?:[^\n]{0,198}\n){2} *\d+ *\n[^\n]{0,198}\n(?: *\d+ *\n){3} *[012] *\n *(\d{1,4}) *\n"
)


@dataclass(frozen=True)
class Header:
    """``planes`` counts every stored plane; ``region`` is left, top, width, height."""

    rows: int
    columns: int
    planes: int = 1
    code: int = 0
    colors: int = 1
    region: tuple[int, int, int, int] | None = None
    originator: str = ""
    name: str = ""
    date: str = ""
    history: str = ""
    description: str = ""
    parameters: Parameters = field(default_factory=dict)
    version: int = 2


def recognize(head: bytes) -> bool:
    """Version 1 has no signature: it is known by its nine first lines and its closing dot."""
    if head.startswith((b"HIPS\n", b"HIPS\r\n")):
        return True
    start = _V1_START.match(head)
    known = start and int(start[1]) in (*pixels.FORMATS, *pixels.REFUSED, pixels.ASCII)
    return bool(start and known and head.find(b"\n.\n", start.end() - 1) >= 0)


def read_header(file: BinaryIO, size: int) -> Header:
    """Read either version, and leave the file at the first pixel."""
    scanner = Scanner(file, size)
    first = scanner.line()
    if first.endswith("\r"):
        raise ImproError("its lines end in CR LF: a text-mode transfer has damaged this HIPS file")
    header = _read_v2(scanner) if first == "HIPS" else _read_v1(first, scanner)
    pixels.check_code(header.code)
    return header


def _read_v2(scanner: Scanner) -> Header:
    originator, name = scanner.line(), scanner.line()
    (planes,), date = scanner.numbers(1), scanner.line()
    rows, columns, height, width, top, left, code, colors, length = scanner.numbers(9)
    history = scanner.take(length).decode("latin-1")
    description = scanner.take(*scanner.numbers(1)).decode("latin-1")
    parameters = read_parameters(scanner)
    region = (left, top, width, height)
    if top + height > rows or left + width > columns:
        raise ImproError("the HIPS region of interest lies outside the frame")
    return Header(
        rows,
        columns,
        planes,
        code,
        colors,
        None if region == (0, 0, columns, rows) else region,
        originator,
        name,
        date,
        history,
        description,
        parameters,
    )


def _read_v1(originator: str, scanner: Scanner) -> Header:
    name, (frames,), date = scanner.line(), scanner.numbers(1), scanner.line()
    rows, columns, _, packing, code = scanner.numbers(5)
    if code == 0 and packing:
        code = pixels.HIGH_BIT_FIRST if packing == 1 else pixels.LOW_BIT_FIRST
    lines = list(iter(scanner.line, "."))
    continued = next((i for i, line in enumerate(lines) if line[-2:-1] != "|"), len(lines))
    history, description = (
        "".join(f"{line}\n" for line in part)
        for part in (lines[: continued + 1], lines[continued + 1 :])
    )
    description = description.replace("\0", "")  # padding
    texts = (originator, name, date, history, description)
    return Header(rows, columns, frames, code, 1, None, *texts, version=1)


def header_bytes(header: Header) -> bytes:
    return _v2_bytes(header) if header.version == 2 else _v1_bytes(header)


def _v2_bytes(header: Header) -> bytes:
    left, top, width, height = header.region or (0, 0, header.columns, header.rows)
    history, description = (_ended(text) for text in (header.history, header.description))
    lines, area = write_parameters(header.parameters)
    sizes = (header.rows, header.columns, height, width, top, left, header.code, header.colors)
    text = _lines("HIPS", *_opening(header), *sizes, len(history)) + history
    text += _lines(len(description)) + description + _lines(len(lines), *lines)
    last = _lines(len(area))
    return text + b" " * (-(len(text) + len(last)) % 4) + last + area


def _v1_bytes(header: Header) -> bytes:
    originator, *opening = _opening(header)
    bits = pixels.FORMATS[header.code].row_bytes(1) * 8
    steps = [line.removesuffix("|\\") for line in header.history.rstrip("\n").split("\n")]
    lines = _folded(steps, _NAME_BYTES - 2)[-_V1_LINES:]
    history = "|\\\n".join(lines)
    described = header.description.removesuffix("\n").split("\n") if header.description else []
    description = _folded(described, _NAME_BYTES)[:_V1_LINES]
    originator = "HIPS " if originator == "HIPS" else originator  # or it would pass for version 2
    sizes = (header.rows, header.columns, bits, 0, header.code)
    return _lines(originator, *opening, *sizes, history, *description, ".")


def _folded(lines: list[str], width: int) -> list[str]:
    """The original programs take no longer lines, and a lone dot would end the header."""
    pieces = (line[at : at + width] for line in lines for at in range(0, len(line) or 1, width))
    return [". " if piece == "." else piece for piece in pieces]


def _opening(header: Header) -> tuple[str, str, int, str]:
    cut = slice(_NAME_BYTES)
    return header.originator[cut], header.name[cut], header.planes, header.date[cut]


def _ended(text: str) -> bytes:
    return _lines(text.removesuffix("\n"))


def _lines(*items: object) -> bytes:
    return "".join(f"{item}\n" for item in items).encode("latin-1", "replace")
