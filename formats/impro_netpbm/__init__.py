"""Netpbm: PBM, PGM, PPM, PAM and PFM, with any maxval and several pictures to a file."""

import re
from functools import partial

from impro import Codec, Holds, Layout, hookimpl
from impro_netpbm import reading, writing

_WHOLE = ("uint8", "uint16")
_ANY_LAYOUT: tuple[Layout, ...] = ("gray", "gray-alpha", "rgb", "rgba", "bands")


def _codec(name: str, description: str, start: bytes, holds: Holds, *fallbacks: str) -> Codec:
    return Codec(
        name,
        (name,),
        description,
        re.compile(start).match,
        reading.read,
        partial(writing.write, kind=name),
        holds if name == "pfm" else holds._replace(metadata=("comments",)),
        joins=lambda images: True,
        concatenates=True,
        fallbacks=fallbacks,
    )


@hookimpl
def impro_codecs() -> list[Codec]:
    size = rb"(?:\s|#[^\r\n]*+)++(?:\d|$)"
    gray, rgb = Holds(("gray",), _WHOLE, True), Holds(("rgb",), _WHOLE, True)
    bits = Holds(("gray",), maxval=1)
    either = Holds(("gray", "rgb"), _WHOLE, True)
    return [
        _codec("pgm", "Netpbm grey", b"P[25]" + size, gray, "ppm", "pam"),
        _codec("ppm", "Netpbm colour", b"P[36]" + size, rgb, "pam"),
        _codec("pbm", "Netpbm bitmap", b"P[14]" + size, bits, "pgm", "ppm", "pam"),
        _codec("pnm", "PBM, PGM or PPM, whichever fits", b"P[1-6]" + size, either, "pam"),
        _codec("pam", "Netpbm with any channels", rb"P7\r?\n", Holds(_ANY_LAYOUT, _WHOLE, True)),
        _codec("pfm", "Netpbm floats", b"P[fF]" + size, Holds(("gray", "rgb"), ("float32",), True)),
    ]
