"""Right-to-left text, which a PDF holds in the order in which its letters stand."""

import re
from unicodedata import bidirectional

# Unicode's classes as one letter each: left to right, digit, separator, unit, mark, right to left.
_CLASSES = {"L": "L", "EN": "D", "AN": "D", "CS": "S", "ES": "S", "ET": "U", "NSM": "M"}
_CLASSES |= {"R": "R", "AL": "R"}
_PIECE = re.compile(r"L(?:[^R]*[LD])?M*|U*D+(?:SD+)*U*|.")  # whose own order stays


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and "R" in _classify(text)


def is_right_to_left(text: str) -> bool:
    """Whether most of its letters are read from the right."""
    classes = "" if text.isascii() else _classify(text)
    return classes.count("R") > classes.count("L")


def to_visual_order(word: str) -> str:
    """A word of a right-to-left line, from its left end. Numbers and Latin keep their order."""
    pieces = [word[slice(*found.span())] for found in _PIECE.finditer(_classify(word))]
    return "".join(reversed(pieces))


def _classify(text: str) -> str:
    return "".join(_CLASSES.get(bidirectional(character), "N") for character in text)
