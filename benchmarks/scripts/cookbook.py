"""The scripts that the cookbook's lines replace, on every core: python cookbook.py JOB OUT"""

import csv
import os
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

SHAPE = ("area", "perimeter", "eccentricity", "solidity", "axis_major_length", "axis_minor_length")
MEASURED = (*SHAPE, "orientation", "feret_diameter_max", "centroid", "intensity_mean")


def each(function, folder, pool=ThreadPoolExecutor):
    with pool(os.cpu_count()) as workers:
        return list(workers.map(function, sorted(Path(folder).iterdir())))


def nuclei_of(out, path):
    import cv2
    import tifffile
    from skimage import feature, measure, segmentation

    raw = tifffile.imread(path)
    smooth = cv2.GaussianBlur(raw[0], (0, 0), 1)
    mask = cv2.threshold(smooth, 0, 1, cv2.THRESH_OTSU)[1] > 0
    depth = cv2.GaussianBlur(cv2.distanceTransform(mask.view("u1"), cv2.DIST_L2, 0), (0, 0), 1)
    tops, seeds = feature.peak_local_max(depth, 8), np.zeros(mask.shape, int)
    seeds[tuple(tops.T)] = np.arange(1, len(tops) + 1)
    labels = segmentation.clear_border(segmentation.watershed(-depth, seeds, mask=mask))
    blue, green = (cv2.normalize(plane, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U) for plane in raw)
    preview = cv2.merge([blue, green, np.zeros_like(blue)])
    preview[segmentation.find_boundaries(labels, mode="inner")] = (0, 255, 255)
    cv2.imwrite(f"{out}/{path.stem}.png", preview)
    table = measure.regionprops_table(labels, raw.transpose(1, 2, 0), MEASURED)
    return [[path, *row] for row in zip(*table.values(), strict=True)]


def nuclei(out):
    for rows in each(partial(nuclei_of, out), "wells", ProcessPoolExecutor):
        csv.writer(sys.stdout).writerows(rows)


def publish(out):
    import pyvips

    logo = pyvips.Image.new_from_file("logo.png").copy_memory() * [1, 1, 1, 0.7]

    def one(path):
        large = pyvips.Image.thumbnail(str(path), 2048, size="down").copy_memory()
        day = large.get("exif-ifd2-DateTimeOriginal")[:10].replace(":", "-")
        for side in (2048, 1024, 512):
            small = large.thumbnail_image(side)
            mark, gap = logo.resize(small.width * 0.15 / logo.width), small.height // 50
            x, y = small.width - mark.width - gap, small.height - mark.height - gap
            done = small.composite2(mark.cast("uchar"), "over", x=x, y=y)[:3].copy_memory().copy()
            for field in done.get_fields():
                if field.startswith("exif-ifd3"):
                    done.remove(field)
            name = f"{out}/{day}-{path.stem}-{side}"
            done.jpegsave(f"{name}.jpg", Q=90, subsample_mode="on")
            # This effort is the speed 6 that libavif and IMPRO give the same encoder.
            done.heifsave(f"{name}.avif", Q=75, effort=3, bitdepth=8, compression="av1")

    each(one, "dated")


def straightened(path):
    import cv2
    import PIL.Image

    page = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    small = cv2.resize(page, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    ink = cv2.adaptiveThreshold(small, 1, 0, cv2.THRESH_BINARY_INV, 15, 20)

    def turned(picture, angle, **options):
        size = picture.shape[::-1]
        matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), angle, 1)
        return cv2.warpAffine(picture, matrix, size, **options)

    def score(angle):
        return cv2.reduce(turned(ink, angle, flags=0), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).var()

    skew = max(np.arange(-15, 15.1, 0.5), key=score)
    skew = max(skew + np.arange(-0.3, 0.31, 0.05), key=score)
    page = turned(page, skew, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    method = {"binarizationMethod": cv2.ximgproc.BINARIZATION_SAUVOLA}
    return PIL.Image.fromarray(cv2.ximgproc.niBlackThreshold(page, 255, 0, 31, 0.2, **method) > 0)


def scans(out):
    first, *others = each(straightened, "crooked")
    first.save(f"{out}/book.pdf", save_all=True, append_images=others, resolution=300)


def drift(out):
    import av

    y, x = np.ogrid[-255.5:256, -255.5:256]
    along = (x * np.cos(np.pi / 6) + y * np.sin(np.pi / 6)) * 2 * np.pi / 32
    window = np.exp((x**2 + y**2) / (-2 * (512 / 7) ** 2)) * 127.5
    with open(f"{out}/drift.hips", "wb") as hips, av.open(f"{out}/drift.mp4", "w") as film:
        hips.write(b"\n\n120\n\n512\n512\n8\n0\n0\nDrifting Gabor patch\n.\n")
        stream = film.add_stream("libx264", 30, width=512, height=512)
        for phase in np.radians(np.arange(0, 360, 3)):
            frame = (128 + window * np.sin(along + phase)).astype(np.uint8)
            hips.write(frame)
            film.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        film.mux(stream.encode())


def duplicates(out, folder):
    """By a perceptual hash of 64 bits, each compared with all."""
    import cv2

    def hashed(path):
        small = cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_8)
        small = cv2.resize(small, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
        waves = cv2.dct(small)[:8, :8]
        return np.packbits(waves > np.median(waves)).view(np.uint64)[0]

    hashes = np.array(each(hashed, folder))
    for path, own in zip(sorted(Path(folder).iterdir()), hashes, strict=True):
        if len(near := np.flatnonzero(np.bitwise_count(hashes ^ own) <= 4)) > 1:
            print(path, near[0], sep=",")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
