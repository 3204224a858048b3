"""The few tags of an ICC profile that tell linear light and HDR from other colours."""

import struct

import numpy as np

from impro.image.color.primaries import BT709, Primaries, primaries_of_colorants

HEADER_BYTES, DATE = 128, slice(24, 36)
FIXED_DATE = bytes.fromhex("07d0 0001 0001 0000 0000 0000")  # so that outputs can be reproduced
ENTRY = struct.Struct(">4sII")  # a tag's name, offset and length
_LINEAR_CURVES = (
    b"curv" + struct.pack(">4xI", 0),
    b"curv" + struct.pack(">4xIH", 1, 0x100),
    b"curv" + struct.pack(">4xI2H", 2, 0, 0xFFFF),
    b"para" + struct.pack(">4xH2xI", 0, 0x10000),
)
_COLORANTS = (b"rXYZ", b"gXYZ", b"bXYZ")


def list_entries(profile: bytes) -> list[tuple[bytes, int, int]]:
    """Each tag's name, offset and length. A damaged profile may have none."""
    count, start = int.from_bytes(profile[HEADER_BYTES : HEADER_BYTES + 4]), HEADER_BYTES + 4
    table = profile[start : start + count * ENTRY.size]
    return [] if len(table) < count * ENTRY.size else list(ENTRY.iter_unpack(table))


def read_tags(profile: bytes) -> dict[bytes, bytes]:
    """The start of the data of each of those tags, by its name."""
    entries = list_entries(profile)
    wanted = (entry for entry in entries if entry[0].endswith((b"TRC", b"XYZ", b"cicp", b"A2B0")))
    return {name: profile[offset : offset + min(length, 64)] for name, offset, length in wanted}


def code_points(tags: dict[bytes, bytes]) -> tuple[int, int] | None:
    """The code points of the primaries and the curve, which profiles state since version 4.4."""
    tag = tags.get(b"cicp", b"")
    return (tag[8], tag[9]) if len(tag) >= 12 else None


def linear_primaries(tags: dict[bytes, bytes]) -> Primaries | None:
    """The primaries of a profile for linear light, and None for any other profile."""
    curves = [data for name, data in tags.items() if name.endswith(b"TRC")]
    if b"A2B0" in tags or not curves or not all(c.startswith(_LINEAR_CURVES) for c in curves):
        return None
    if b"kTRC" in tags:
        return BT709
    if any(len(tags.get(name, b"")) < 20 for name in _COLORANTS):
        return None
    colorants = np.array([struct.unpack_from(">8x3i", tags[name]) for name in _COLORANTS]).T / 65536
    return primaries_of_colorants(colorants) if np.linalg.det(colorants) > 1e-3 else None


def with_code_points(profile: bytes, primaries: int, transfer: int) -> bytes:
    """The profile with one more tag, which says that its samples are full-range RGB so coded."""
    count, start = int.from_bytes(profile[HEADER_BYTES : HEADER_BYTES + 4]), HEADER_BYTES + 4
    end = start + count * ENTRY.size
    data = profile[end:] + bytes(-len(profile) % 4)
    tag = b"cicp" + bytes([0, 0, 0, 0, primaries, transfer, 0, 1])
    entries = [*ENTRY.iter_unpack(profile[start:end]), (b"cicp", end + len(data), len(tag))]
    table = b"".join(ENTRY.pack(name, at + ENTRY.size, length) for name, at, length in entries)
    rest = profile[4:HEADER_BYTES] + len(entries).to_bytes(4) + table + data + tag
    return (4 + len(rest)).to_bytes(4) + rest
