"""Drawn pages, as the share of each pixel that ink covers."""

import subprocess
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

WORDS = Path("/usr/share/dict/words").read_text().split()
SCRIPTS = "dancing kristi breip dkg ecolier joscelyn kaushan rufscript delphine steve z003 blanken"
SIDE = 800


def list_fonts():
    """Files of the fonts for English: all, and those that look written."""
    listed = subprocess.run(["fc-list", "-f", "%{file}\n", ":lang=en"], capture_output=True)
    files = sorted({f for f in listed.stdout.decode().splitlines() if f.endswith(("ttf", "otf"))})
    return files, [f for f in files if any(name in f.lower() for name in SCRIPTS.split())]


def draw_page(rng, fonts):
    """Paragraphs in a few types and sizes, at times with rules, solid areas and banners."""
    page = Image.new("L", (SIDE, SIDE))
    pen, top = ImageDraw.Draw(page), rng.integers(-10, 30)
    while top < SIDE:
        files = fonts[int(rng.random() < 0.35)]
        size = int(rng.uniform(90, 330) if rng.random() < 0.07 else 11 * 6 ** rng.random())
        font = ImageFont.truetype(rng.choice(files), size, layout_engine=ImageFont.Layout.BASIC)
        lines, pitch = max(int(rng.uniform(100, 400) / size), 1), size * rng.uniform(1.05, 1.7)
        left, is_banner = rng.choice([-20, rng.integers(250)]), rng.random() < 0.07
        if is_banner:
            lines = min(lines, 3)
            pen.rectangle([left - 60, top, rng.uniform(500, 900), top + (lines + 0.4) * pitch], 255)
        for _ in range(lines):
            pen.text((left, top), _make_line(rng), 0 if is_banner else 255, font)
            top += pitch
        top += rng.exponential(40) + is_banner * pitch / 2
    page = np.array(page)
    _add_shapes(rng, page)
    return page


def draw_lines(rng):
    """Rules, frames and curves that stand alone, as in a form or a diagram."""
    page = np.zeros((SIDE, SIDE), np.uint8)
    for _ in range(rng.integers(1, 8)):
        width, (x, y) = int(24 ** rng.random() ** 1.5), rng.integers(SIDE, size=2).tolist()
        if (kind := rng.random()) < 0.75:
            view = page if kind < 0.45 else page.T
            view[y : y + width, x // 4 * rng.integers(2) : rng.integers(500, 1200)] = 255
        elif kind < 0.9:
            cv2.line(page, (x, y), rng.integers(SIDE, size=2).tolist(), 255, width, cv2.LINE_AA)
        else:
            cv2.circle(page, (x, y), int(rng.integers(30, 400)), 255, width, cv2.LINE_AA)
    return page


def _make_line(rng):
    words = [WORDS[index] for index in rng.integers(len(WORDS), size=rng.integers(3, 12))]
    marks = rng.choice(
        [" ", ", ", ". ", " - ", ": 1.05 ", " ...... "], len(words), p=[0.8] + [0.04] * 5
    )
    line = "".join(word + mark for word, mark in zip(words, marks, strict=True))
    return line.upper() if rng.random() < 0.1 else line


def _add_shapes(rng, page):
    if rng.random() < 0.25:  # a table
        width = int(rng.integers(1, 5))
        for view in (page, page.T):
            for at in range(rng.integers(200), rng.integers(400, SIDE), rng.integers(40, 250)):
                view[at : at + width] = 255
    if rng.random() < 0.2:
        for _ in range(rng.integers(1, 4)):
            (x, y), (width, height) = (
                rng.integers(100, 550, 2),
                (12 * 25 ** rng.random(2)).astype(int),
            )
            page[y - 25 : y + height + 25, x - 25 : x + width + 25] = 0
            if rng.random() < 0.7:
                page[y : y + height, x : x + width] = 255
            else:
                cv2.ellipse(
                    page,
                    ((x + width / 2, y + height / 2), (float(width), float(height)), 0),
                    255,
                    -1,
                )
    if rng.random() < 0.06:  # a bar code or a matrix code
        (x, y), side = rng.integers(50, 500, 2), rng.integers(3, 14)
        code = (rng.random((rng.choice([1, 25]), 25)) < 0.5).astype(np.uint8) * 255
        page[y - 20 : y + 25 * side + 20, x - 20 : x + 25 * side + 20] = 0
        code = cv2.resize(code, (25 * side,) * 2, interpolation=cv2.INTER_NEAREST)
        view = page[y : y + 25 * side, x : x + 25 * side]
        view[:] = code[: view.shape[0], : view.shape[1]]
