"""Setting upright text in many scripts and fonts on small, clean sheets."""

import re
import struct
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIDE, EM = 448, 32  # pixels
# A script's share of the sheets, the range of its letters, and the languages that supply words.
SCRIPTS = {
    "latin": (36, "A-Za-zÀ-ỹ", "en en en en de de fr es it pl cs tr vi fi nl"),
    "cyrillic": (7, "Ѐ-ӿ", "ru ru uk bg sr"),
    "greek": (4, "Ͱ-Ͽ", "el"),
    "arabic": (7, "\u0620-\u06ff", "ar ar fa"),
    "hebrew": (4.5, "\u05b0-\u05ea", "he"),
    "devanagari": (3.5, "\u0900-\u097f", "hi mr"),
    "thai": (3, "\u0e00-\u0e7f", "th"),
    "chinese": (10, "\u4e00-\u9fff", "zh_CN zh_TW"),
    "japanese": (8, "\u3041-\u30ff", "ja"),
    "korean": (5, "\uac00-\ud7a3", "ko"),
    "indic": (4, "\u0980-\u0d7f", "bn ta te gu kn ml pa"),
    "other": (2.5, "\u0531-\u0586\u1000-\u137f\u1780-\u17ff", "hy ka am km my"),
}
DOWNWARDS = {"chinese": 0.35, "japanese": 0.5, "korean": 0.25}
LATIN_STYLES = {"print": 0.55, "hand": 0.36, "broken": 0.09}
OTHER_STYLES = {"print": 0.8, "hand": 0.2}
FIGURES = (
    "# ## ### #### #.## ##.## ##.## #,###.## ##/##/## ##:## (###) ###-#### $#.## ##% -#.# 0.00"
)


def read_catalogue(path):
    """The translations in a catalogue of gettext."""
    data = path.read_bytes()
    order = "<" if data[0] == 0xDE else ">"
    count, _, table = struct.unpack_from(order + "3I", data, 8)
    for size, start in struct.iter_unpack(order + "2I", data[table + 8 : table + 8 * count]):
        yield data[start : start + size].decode(errors="ignore")


@cache
def load_words(script, language):
    """Running text as a list of words. English comes from its British catalogues and a list."""
    folder = Path("/usr/share/locale", "en_GB" if language == "en" else language)
    files = sorted(folder.glob("LC_MESSAGES/[!i]*.mo"))  # the others list names of countries
    text = " ".join(line for file in files for line in read_catalogue(file))[:600_000]
    letters = SCRIPTS[script][1]
    others = "\u4e00-\u9fff\u3001\u3002\uff0c" if script in DOWNWARDS else ""
    words = re.findall(f"(?<![%\\w])[{letters}][{letters}{others}]*[.,:]?", text)
    return words + (
        Path("/usr/share/dict/words").read_text().split()[::5] if language == "en" else []
    )


def load_fonts(folder):
    """For each style, the files of each family with the characters that they have."""
    styles = defaultdict(lambda: defaultdict(list))
    for path in sorted(folder.glob("*/*")):
        query = ["fc-query", "--index", "0", "--format", "%{family[0]}\t%{charset}", path]
        family, spans = subprocess.check_output(query, text=True).split("\t")
        characters = set()
        for first, _, last in (span.partition("-") for span in spans.split()):
            characters.update(map(chr, range(int(first, 16), int(last or first, 16) + 1)))
        styles[path.parent.name][family].append((path, characters))
    return styles


@cache
def open_font(path, script):
    """The font at a size at which its letters are about as tall as those of the others."""
    sample = {"latin": "noeh", "cyrillic": "\u043d\u043e\u0431"}.get(script)
    if sample is None:
        return ImageFont.truetype(path, EM)
    font = ImageFont.truetype(path, EM)
    heights = [bottom - top for _, top, _, bottom in map(font.getbbox, sample)]
    return ImageFont.truetype(path, round(EM * np.clip(0.56 * EM / np.mean(heights), 0.7, 1.7)))


class Typesetter:
    def __init__(self, font_folder, random):
        self.fonts, self.random = load_fonts(font_folder), random

    def make_sheet(self):
        """Ink as 255 on 0, and whether it imitates handwriting."""
        random = self.random
        script = random.choices(list(SCRIPTS), [share for share, *_ in SCRIPTS.values()])[0]
        language = random.choice(SCRIPTS[script][2].split())
        styles = LATIN_STYLES if script == "latin" else OTHER_STYLES
        style = random.choices(list(styles), styles.values())[0]
        words = self.choose_words(script, language, style)
        families = [
            able
            for files in self.fonts[style].values()
            if (able := [f for f in files if sum(map(f[1].issuperset, words[:30])) > 24])
        ]
        if not families:
            return self.make_sheet()
        path, characters = random.choice(random.choice(families))
        words = [word for word in words if characters.issuperset(word)]
        sheet = Image.new("L", (SIDE, SIDE))
        draw, font = ImageDraw.Draw(sheet), open_font(path, script)
        letters = set("".join(words[:4]))
        if len({bytes(font.getmask(letter)) for letter in letters}) < 0.8 * len(letters):
            return self.make_sheet()  # the font claims these letters, and has boxes or blanks
        if random.random() < DOWNWARDS.get(script, 0):
            self.set_columns(draw, font, "".join(words))
        else:
            self.set_lines(draw, font, words, script, style)
        return np.asarray(sheet), style == "hand"

    def choose_words(self, script, language, style):
        random, text = self.random, load_words(script, language)
        starts = [random.randrange(len(text)) for _ in range(60)]
        words = [word for start in starts for word in text[start : start + 4]]
        if script == "chinese":  # catalogues have only the simple words of software
            rare = [chr(random.randrange(0x4E00, 0x9FA0)) for _ in words]
            words = [w + c * (random.random() < 0.15) for w, c in zip(words, rare, strict=True)]
        if script in ("hebrew", "arabic") and random.random() < 0.2:
            vowels = (
                "\u05b0\u05b4\u05b6\u05b7\u05b8" if script == "hebrew" else "\u064e\u064f\u0650"
            )
            words = ["".join(c + random.choice([*vowels, "", ""]) for c in w) for w in words]
        if style != "broken" and random.random() < (0.22 if style == "print" else 0.05):
            words = [word.upper() for word in words]
        elif random.random() < 0.2:
            words = [word.title() for word in words]
        is_table = script == "latin" and style != "broken"
        share = random.choice([0, 0, 0, 0.05, 0.05, 0.4, 1] if is_table else [0, 0, 0.05])
        return [self.make_figure() if random.random() < share else word for word in words]

    def make_figure(self):
        form = self.random.choice(FIGURES.split())
        return re.sub("#", lambda _: str(self.random.randrange(10)), form)

    def set_lines(self, draw, font, words, script, style):
        random = self.random
        pitch = EM * random.choice([1, 1.1, 1.2, 1.2, 1.3, 1.5, 1.8, 2.4, 3.5])
        pitch *= 1.3 if style == "hand" else 1.1 if script not in ("latin", "cyrillic") else 1
        is_form = random.random() < 0.2
        gaps = [" ", " ", "   ", "       "] if is_form else [random.choice([" ", " ", "  "])]
        gaps = [""] if script in ("chinese", "japanese") and not is_form else gaps
        remaining = iter(words * 20)
        for y in np.arange(EM, SIDE, pitch):
            line, start = "", random.uniform(-EM, EM)
            end = SIDE * (random.uniform(0.3, 1) if random.random() < 0.15 else 1)
            while font.getlength(line) < end:
                line += next(remaining) + random.choice(gaps)
            draw.text((start, y), line, 255, font, anchor="ls")

    def set_columns(self, draw, font, text):
        """Characters stand upright, one under the other."""
        random = self.random
        step = EM * random.choice([1, 1, 1.05, 1.2])
        remaining = iter(text * 20)
        for x in np.arange(EM, SIDE, EM * random.uniform(1.15, 2.1)):
            for y in np.arange(random.choice([0, 0, step / 2]), SIDE, step):
                draw.text((x, y), next(remaining), 255, font, anchor="mm", features=["vert"])
