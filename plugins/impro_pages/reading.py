"""The step that reads a page's text."""

from typing import TypedDict

import numpy as np

from impro import Image, ImproError, kit, operator
from impro_pages.binarization.darkness import measure_darkness, remove_grain
from impro_pages.recognition.engine import LONGEST_SIDE, borrow_engine
from impro_pages.recognition.languages import Languages
from impro_pages.recognition.page_text import read_page
from impro_pages.tones import make_gray_page, read_tones


class Text(TypedDict):
    text: str


@operator(check=lambda language: language.find_folder(), keeps_pixels=True)
def ocr(image: Image, *, language: Languages = Languages(("eng",))) -> tuple[Image, Text]:
    """Read a page's text with Tesseract, into the field `text`. It needs the extra `ocr`.

    The words keep their places through later steps, and make a PDF searchable.

    Args:
        language: Tesseract's code for it, such as deu. Join several with +.

    Also: text recognition, tesseract, searchable pdf, ocrmypdf, extract text, read text, recognize
        text, optical character recognition, scan to text

    Example: ocr
    """
    if max(image.size) > LONGEST_SIDE:
        raise ImproError(f"Tesseract reads no side over {LONGEST_SIDE} pixels: put `resize` first")
    page = make_gray_page(image)
    tones, is_bilevel = read_tones(page), bool(page.maxval) and kit.is_bilevel(page)
    if not is_bilevel:  # the engine has one threshold for the whole page, so shadows must go
        tones = ~remove_grain(measure_darkness(tones).pixels)[: page.height, : page.width]
    pixel = np.array([1, kit.pixel_aspect(image)])
    with borrow_engine(language) as engine:
        words = read_page(engine, tones, is_bilevel, pixel / pixel.min())
    return image.with_words(words), Text(text=words.text)
