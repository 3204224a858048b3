"""HIPS, versions 1 and 2: the image sequences of Landy, Cohen and Sperling."""

from typing import Literal

from impro import Codec, Holds, Parameter, hookimpl
from impro_hips import header, pixels, reading, writing

HIPS = Codec(
    "hips",
    ("hips", "hipl", "hpl"),
    "HIPS sequences, versions 1 and 2",
    header.recognize,
    reading.read,
    writing.write,
    Holds(
        layouts=("gray", "gray-alpha", "rgb", "rgba", "bands"),
        dtypes=tuple(pixels.PLAIN_CODES),
        maxval=True,
        metadata=("palette", "texts"),
    ),
    joins=Codec.alike,
    read_options=(
        Parameter(
            "byte_order",
            Literal["little", "big"] | None,
            None,
            "The byte order of HIPS files, which do not record it. Default: by the evidence.",
        ),
    ),
    write_options=(Parameter("hips_version", Literal[1, 2], 2, "The version of HIPS files."),),
)


@hookimpl
def impro_codecs() -> list[Codec]:
    return [HIPS]
