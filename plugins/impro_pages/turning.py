"""The step that turns a page the right way up."""

from typing import TypedDict

from impro import Image, kit, note, operator
from impro_pages.orientation.voting import find_quarters
from impro_pages.tones import make_gray_page, read_tones


class Turn(TypedDict):
    turn: int


@operator()
def upright(image: Image) -> tuple[Image, Turn]:
    """Turn a page by quarters until its text reads. The field turn is how far, clockwise.

    It runs a small network that comes with IMPRO, and knows print and handwriting in many scripts.
    A page with too little text to tell is left as it is, with a note.

    Also: orientation, auto-rotate, upside down, sideways, osd, auto-orient

    Example: rotate 90 then upright
    """
    quarters = find_quarters(read_tones(make_gray_page(image)), kit.pixel_aspect(image))
    if quarters is None:
        note("upright: no text shows clearly which way is up, so the page is left as it is")
    if not quarters:
        return image, Turn(turn=0)
    return kit.turn_by_quarters(image, quarters), Turn(turn=90 * quarters)
