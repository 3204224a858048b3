from collections.abc import Iterable
from pathlib import Path

import numpy as np

from impro import Image, OutputFile, hookimpl


def background(images: Iterable[Image]) -> Image:
    """Take the median of the pictures, which removes whatever moves."""
    first, *rest = images
    return first.with_values(np.median([image.values.real for image in (first, *rest)], axis=0))


def catalogue(images: Iterable[Image], file: OutputFile) -> None:
    """List the pictures in a text file.

    Example: catalogue pictures.txt
    """
    Path(file).write_text("".join(f"{image.source}\n" for image in images), encoding="utf-8")


@hookimpl
def impro_operators():
    return [background, catalogue]
