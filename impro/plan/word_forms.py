"""Telling that two English words are forms or misspellings of one."""

import re
from functools import lru_cache

# British spellings, forms that no ending explains, and a few words that mean the same.
_SPELLINGS = {
    "colour": "color",
    "grey": "gray",
    "centre": "center",
    "neighbour": "neighbor",
    "chequer": "checker",
    "haem": "hem",
    "^analy[sz].*": "analyze",
    "(?<=...)is(?=(e|es|ed|er|ing|ation)$)(?<!nois)": "iz",
    "^maxim(um|a|al)$": "max",
    "^minim(um|a|al)$": "min",
    "^nucle(us|ar)$": "nuclei",
    "^erosion": "erode",
    "^inver(sion|se)": "invert",
    "^conversion": "convert",
    "^convolution": "convolve",
    "^recognition": "recognize",
    "^reduction": "reduce",
    "^(removal|delet(e|ing)|erase|discard|rid)$": "remove",
    "^lighting$": "illumination",
    "^comparison": "compare",
}
# Each ending with what takes its place, in the order in which they are taken off.
_ENDINGS = (
    ("(?<=..)ies$", "y"),
    ("(?<=..[^su])s$", ""),
    ("(?<=...)(?<=[st])ion$|(?<=...)(ing|ed|eding)$|(?<=.....)ment$", ""),
    ("(?<=...)e$", ""),
    ("(?<=iz)at$|(?<=ment)at$|(?<=form)at$", ""),
    (r"(?<=..)([b-df-hj-np-rtv-z])\1$", r"\1"),
)


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """What the forms of a lower-case word have in common. It need not be a word itself."""
    for pattern, replacement in (*_SPELLINGS.items(), *_ENDINGS):
        word = re.sub(pattern, replacement, word)
    return word


def is_typo(typed: str, word: str) -> bool:
    """Whether a letter is missing, added or wrong, or two are swapped.

    Short words that differ by a letter are mostly other words, so they may differ less.
    """
    shorter, longer = sorted((typed, word), key=len)
    if len(longer) < 4 or len(longer) - len(shorter) > 1 or typed[0] != word[0]:
        return False
    at = next((n for n, letter in enumerate(shorter) if letter != longer[n]), len(shorter))
    if len(shorter) < len(longer):
        return len(longer) > 4 and shorter[at:] == longer[at + 1 :]
    is_swap = typed[at : at + 2] == word[at : at + 2][::-1] and typed[at + 2 :] == word[at + 2 :]
    return is_swap or (len(word) > 4 and typed[at + 1 :] == word[at + 1 :])
