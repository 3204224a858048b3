"""The step that makes a page black and white."""

from impro import Image, kit, operator
from impro_pages.binarization.darkness import measure_darkness
from impro_pages.binarization.levels import find_paper
from impro_pages.tones import make_gray_page, read_tones


@operator(fields=(), keeps_words=True)
def ink(image: Image) -> Image:
    """Make a document black on white: faint strokes and solid areas stay, stains and shadows go.

    So do dark margins, and writing that shows through from the back. It runs a small network that
    comes with IMPRO. A page that is black and white already stays as it is.

    Also: binarize, binarise, document, scan, bleed-through, clean, bitonal, dibco, clean scan,
        remove shadows, whiten paper

    Example: ink
    """
    page = make_gray_page(image)
    if page.maxval and kit.is_bilevel(page):
        return kit.with_mask(page, page.pixels)
    is_paper = find_paper(measure_darkness(read_tones(page)))
    return kit.with_mask(page, is_paper[: page.height, : page.width])
