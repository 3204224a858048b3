"""Printed pages whose words and their places are known."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
LINES = [
    "The harbour master wrote that every ship",
    "must show its papers before noon, and",
    "that no cargo would leave the quay until",
    "the weights had been checked twice over.",
]


def print_page(lines=LINES, size=36, font=FONTS / "DejaVuSerif.ttf", shape=(600, 1100)):
    """Black on white bytes, and each word with its left, top, right and bottom."""
    page, font, boxes = Image.new("L", shape[::-1], 255), ImageFont.truetype(font, size), []
    pen = ImageDraw.Draw(page)
    for row, line in enumerate(lines):
        left, baseline = 2 * size, (3 + 1.7 * row) * size
        for word in line.split():
            pen.text((left, baseline), word, 0, font, anchor="ls")
            boxes.append((word, pen.textbbox((left, baseline), word, font, anchor="ls")))
            left += font.getlength(f"{word} ")
    return np.array(page), boxes
