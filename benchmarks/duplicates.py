"""What `duplicates` finds beside pHash, and how often the original is `best`.

    python benchmarks/duplicates.py FOLDER [COUNT]

FOLDER holds JPEG photographs, all different. Each kind of copy is made of the first COUNT (60), and
sought among all the photographs. pHash has 64 bits, of which 10 may differ.
"""

import logging
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageEnhance, ImageFont, ImageOps

import impro
import impro_ops as ops

Filter = PIL.Image.Resampling
MOST_BITS = 10


def resized(share, filter):
    return lambda photo: ImageOps.scale(photo, share, filter)


def cropped(*shares):
    return lambda photo: photo.crop(np.multiply(shares, photo.size * 2).round().tolist())


def marked(words, at, size, opacity, on_plate=False):
    def mark(photo):
        layer = PIL.Image.new("RGBA", photo.size)
        draw, place = ImageDraw.Draw(layer), np.multiply(at, photo.size).tolist()
        style = {"font": ImageFont.load_default(size * photo.width), "anchor": "mm"}
        if on_plate:
            draw.rectangle(
                draw.textbbox(place, words, stroke_width=photo.width // 50, **style), "red"
            )
        draw.text(place, words, (255, 255, 255, opacity), **style)
        return PIL.Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")

    return mark


KINDS = {
    "saved again": lambda photo: photo,
    "37%, nearest": resized(0.37, Filter.NEAREST),
    "20%, Lanczos": resized(0.2, Filter.LANCZOS),
    "150%, bicubic": resized(1.5, Filter.BICUBIC),
    "a third of a stop darker": lambda photo: ImageEnhance.Brightness(photo).enhance(0.9),
    "2% off each side": cropped(0.02, 0.02, 0.98, 0.98),
    "2% off two sides": cropped(0.02, 0.02, 1, 1),
    "5% off each side": cropped(0.05, 0.05, 0.95, 0.95),
    "logo in a corner": marked("LOGO", (0.85, 0.9), 0.08, 255, on_plate=True),
    "line of text": marked("© 2024 Ann Example", (0.6, 0.93), 0.07, 255),
    "translucent across": marked("SAMPLE", (0.5, 0.5), 0.24, 128),
}


def phash(file):
    with PIL.Image.open(file) as photo:
        small = ImageOps.exif_transpose(photo).convert("L").resize((32, 32), Filter.LANCZOS)
    waves = cv2.dct(np.float32(small))[:8, :8]
    waves[0] *= np.sqrt(2)  # as the unscaled transform of the package ImageHash gives them
    waves[:, 0] *= np.sqrt(2)
    return (waves > np.median(waves)).ravel()


def find_groups(files, similar):
    rows = [image.fields for image in ops.duplicates(map(impro.read, files), similar=similar)]
    return (np.array([row[name] for row in rows]) for name in ("group", "best"))


def measure(photos, count, scratch):
    hashes = np.array([phash(photo) for photo in photos])
    pairs = [
        np.equal(group[:, None], group)
        for group, _ in (find_groups(photos, s) for s in (False, True))
    ]
    pairs.append((hashes[:, None] != hashes).sum(axis=2) <= MOST_BITS)
    yield f"pairs among {len(photos)}", *(np.triu(each, 1).sum() for each in pairs)
    for kind, change in KINDS.items():
        copies, cells = [scratch / f"{number}.jpg" for number in range(count)], []
        for photo, copy in zip(photos, copies, strict=False):
            change(ImageOps.exif_transpose(PIL.Image.open(photo)).convert("RGB")).save(
                copy, quality=85
            )
        for similar in (False, True):
            group, best = find_groups(copies + photos, similar)
            is_found = group[:count] == group[count : 2 * count]
            cells.append(f"{is_found.sum()} ({(is_found & ~best[:count]).sum()})")
        bits = (np.array([phash(copy) for copy in copies]) != hashes[:count]).sum(axis=1)
        yield kind, *cells, (bits <= MOST_BITS).sum()


if __name__ == "__main__":
    logging.getLogger("impro").setLevel(logging.ERROR)
    distinct = {hash(file.read_bytes()): file for file in sorted(Path(sys.argv[1]).glob("*.jpg"))}
    count = min(int(sys.argv[2]) if len(sys.argv) > 2 else 60, len(distinct))
    print(f"Found of {count} (and with the original as best): plain, --similar, pHash")
    with tempfile.TemporaryDirectory() as scratch:
        for name, *figures in measure(list(distinct.values()), count, Path(scratch)):
            print(f"{name:26}", *(f"{figure!s:>9}" for figure in figures), flush=True)
