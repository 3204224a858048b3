"""The step that turns a page the right way up."""

from typing import TypedDict

from impro import Array, Image, Move, Size, arrays, kit, note, operator
from impro_pages.orientation.voting import find_quarters
from impro_pages.tones import make_gray_page, read_tones

_MOST_ASPECT = 5  # of a pixel: beyond that, the resolution is not a picture's


class Turn(TypedDict):
    turn: int


@operator()
def upright(image: Image) -> tuple[Image, Turn]:
    """Turn a page by quarters until its text reads. The field turn is how far, clockwise.

    It runs a small network that comes with IMPRO, and knows print and handwriting in many scripts.
    A page with too little text to tell is left as it is, with a note.

    Also: orientation, auto-rotate, upside down, sideways, osd

    Example: rotate 90 then upright
    """
    quarters = find_quarters(read_tones(make_gray_page(image)), _find_aspect(image))
    if quarters is None:
        note("upright: no text shows clearly which way is up, so the page is left as it is")
    if not quarters:
        return image, Turn(turn=0)
    return _turn_clockwise(image, quarters), Turn(turn=90 * quarters)


def _find_aspect(image: Image) -> float:
    """A pixel's height over its width, which is 2 in a fax."""
    resolution = image.metadata.resolution
    aspect = resolution.x / resolution.y if resolution else 1
    return aspect if 1 / _MOST_ASPECT <= aspect <= _MOST_ASPECT else 1


def _turn_clockwise(image: Image, quarters: int) -> Image:
    width, height = image.size
    size = Size(width, height) if quarters == 2 else Size(height, width)
    move = {
        1: Move(0, 1, 0, -1, 0, height),
        2: Move(-1, 0, width, 0, -1, height),
        3: Move(0, -1, width, 1, 0, 0),
    }[quarters]

    def make_rows(source: Image, top: int, bottom: int) -> Array:
        swaps, down, across = quarters != 2, quarters != 1, quarters != 3
        return arrays.turned(source.pixels, swaps=swaps, down=down, across=across)[top:bottom]

    return kit.rearrange(image, size, make_rows, move, block=size.height)
