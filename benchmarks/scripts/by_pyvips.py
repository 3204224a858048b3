"""The everyday jobs as an expert would script them with pyvips, on every core.

python by_pyvips.py JOB FOLDER OUT
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce

import pyvips

QUALITY = {"Q": 90, "subsample_mode": "on"}


def read(path, **options):
    return pyvips.Image.new_from_file(path, access="sequential", **options)


@cache
def second(path):
    return read(path).copy_memory()


def sharpened(image):
    return (image * 2 - image.gaussblur(1, min_ampl=0.01)).cast("uchar")


def thumbnails(path, out):
    pyvips.Image.thumbnail(path, 400).jpegsave(f"{out}.jpg", **QUALITY)


def progressive(path, out):
    pyvips.Image.thumbnail(path, 1600).jpegsave(f"{out}.jpg", **QUALITY)


def portraits(path, out):
    pyvips.Image.thumbnail(path, 1000).jpegsave(f"{out}.jpg", **QUALITY)


def logo(path, out):
    marked = read(path).composite2(second("logo.png"), "over", x=50, y=40)[:3]
    sharpened(marked).jpegsave(f"{out}.jpg", **QUALITY)


def tones(path, out):
    ramp = ((pyvips.Image.identity() / 255 - 0.05) / 0.85).clamp() ** (1 / 1.3) * 255
    read(path).maplut(ramp.rint().cast("uchar")).jpegsave(f"{out}.jpg", **QUALITY)


def to_png(path, out):
    read(path).pngsave(f"{out}.png")


def to_webp(path, out):
    pyvips.Image.thumbnail(path, 701).webpsave(f"{out}.webp", Q=80)


def cutouts(path, out):
    pyvips.Image.thumbnail(path, 777).pngsave(f"{out}.png")


def flatten(path, out):
    read(path).flatten(background=255).jpegsave(f"{out}.jpg", **QUALITY)


def flat_field(path, out):
    image = (read(path) - second("dark.tif")).cast("ushort")
    ratio = (image / second("flat.tif")).copy_memory()
    low, high = ratio.min(), ratio.max()
    gain = 65535 / (high - low)
    ratio.linear(gain, 0.5 - low * gain).cast("ushort").tiffsave(f"{out}.tif")


def bands(path, out):
    image = read(path).cast("float")
    narrow, wide = (image.gaussblur(s, min_ampl=0.001, precision="float") for s in (1, 3))
    (narrow - wide).tiffsave(f"{out}.tif")


def compress(path, out):
    read(path).copy_memory().rot90().tiffsave(f"{out}.tif", compression="deflate")


def project(path, out):
    frames = (read(path, page=page) for page in range(read(path).get("n-pages")))
    reduce(pyvips.Image.maxpair, frames).tiffsave(f"{out}.tif")


def measure(path, out):
    return f"{path},{read(path).stats().tolist()[0][:6]}\n"


def dataset(path, out):
    pyvips.Image.thumbnail(path, 224, crop="centre").jpegsave(f"{out}.jpg", **QUALITY)


def poster(path, out):
    read(path).gaussblur(1.5, min_ampl=0.01).pngsave(f"{out}.png")


def panorama(path, out):
    sharpened(read(path)).jpegsave(f"{out}.jpg", **QUALITY)


def main(job, folder, out):
    def one(name):
        return globals()[job](f"{folder}/{name}", f"{out}/{name.partition('.')[0]}") or ""

    names = sorted(os.listdir(folder))
    pyvips.cache_set_max(0)
    if len(names) > 1:
        pyvips.concurrency_set(1)  # a file for each core is quicker
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        sys.stdout.writelines(threads.map(one, names))


if __name__ == "__main__":
    main(*sys.argv[1:])
