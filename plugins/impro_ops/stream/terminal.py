"""The step `show`, which draws pictures in the terminal."""

import shutil
from collections.abc import Iterable, Iterator
from typing import Annotated

import numpy as np

from impro import Image, Range, Size, convert, operator


@operator(prints=True, fields=(), keeps_pixels=True)
def show(
    images: Iterable[Image], *, width: Annotated[int, Range(1)] | None = None
) -> Iterator[Image]:
    """Draw each picture in the terminal, which must know 24-bit colour, and pass it on.

    Args:
        width: In characters. Default: as large as fits.

    Also: display, view, preview
    """
    from impro import kit  # it loads OpenCV, which the other steps of this family do without

    terminal = shutil.get_terminal_size()
    for image in images:
        largest = min(
            terminal.columns / image.width, 2 * max(terminal.lines - 2, 1) / image.height, 4
        )
        scale = width / image.width if width else largest
        lines = max(round(image.height * scale / 2), 1)
        size = Size(max(int(image.width * scale + 1e-6), 1), 2 * lines)
        (small,) = kit.alike_for_the_eye([kit.make_thumbnail(image, size, "area")])
        colors = convert.to_rgb(small).pixels
        cell = "\x1b[38;2;{};{};{};48;2;{};{};{}m\N{UPPER HALF BLOCK}"  # two pixels
        for row in np.dstack([colors[::2], colors[1::2]]).tolist():
            print(*(cell.format(*pair) for pair in row), "\x1b[0m", sep="")
        print("".join(c if c.isprintable() else "?" for c in image.origin.file))
        yield image
