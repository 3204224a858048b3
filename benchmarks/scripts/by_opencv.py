"""The everyday jobs as an expert would script them with OpenCV, on every core.

python by_opencv.py JOB FOLDER OUT
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import numpy as np

QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 90]
RAW_TIFF = [cv2.IMWRITE_TIFF_COMPRESSION, 1]


@cache
def second(path):
    return cv2.imread(path, cv2.IMREAD_UNCHANGED)


def fitted(image, side):
    scale = side / max(image.shape[:2])
    size = [int(length * scale + 0.5) for length in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def thumbnails(path, out):
    cv2.imwrite(f"{out}.jpg", fitted(cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_4), 400), QUALITY)


def progressive(path, out):
    cv2.imwrite(f"{out}.jpg", fitted(cv2.imread(path), 1600), QUALITY)


def portraits(path, out):
    cv2.imwrite(f"{out}.jpg", fitted(cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_2), 1000), QUALITY)


def logo(path, out):
    image, mark = cv2.imread(path), second("logo.png")
    place, cover = image[40:240, 50:350], mark[..., 3] / np.float32(255)
    place[:] = cv2.blendLinear(mark[..., :3], place, cover, 1 - cover)
    sharp = cv2.addWeighted(image, 2, cv2.GaussianBlur(image, (0, 0), 1), -1, 0)
    cv2.imwrite(f"{out}.jpg", sharp, QUALITY)


def tones(path, out):
    curve = np.clip((np.arange(256) / 255 - 0.05) / 0.85, 0, 1) ** (1 / 1.3) * 255
    cv2.imwrite(f"{out}.jpg", cv2.LUT(cv2.imread(path), curve.round().astype("u1")), QUALITY)


def straighten(path, out):
    image = cv2.imread(path)
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -3, 1)
    matrix[:, 2] -= (width - 2701) // 2, (height - 1701) // 2
    turned = cv2.warpAffine(image, matrix, (2701, 1701), flags=cv2.INTER_CUBIC)
    cv2.imwrite(f"{out}.jpg", turned, QUALITY)


def to_png(path, out):
    cv2.imwrite(f"{out}.png", cv2.imread(path))


def to_webp(path, out):
    small = fitted(cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_2), 701)
    cv2.imwrite(f"{out}.webp", small, [cv2.IMWRITE_WEBP_QUALITY, 80])


def cutouts(path, out):
    weighted = cv2.cvtColor(cv2.imread(path, cv2.IMREAD_UNCHANGED), cv2.COLOR_RGBA2mRGBA)
    cv2.imwrite(f"{out}.png", cv2.cvtColor(fitted(weighted, 777), cv2.COLOR_mRGBA2RGBA))


def flatten(path, out):
    image = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    on_black = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGBA2mRGBA), cv2.COLOR_RGBA2RGB)
    rest = cv2.cvtColor(~cv2.extractChannel(image, 3), cv2.COLOR_GRAY2RGB)
    cv2.imwrite(f"{out}.jpg", cv2.add(on_black, rest), QUALITY)


def pages(path, out):
    page = cv2.medianBlur(cv2.imread(path, cv2.IMREAD_GRAYSCALE), 3)
    method = cv2.ADAPTIVE_THRESH_MEAN_C
    cv2.imwrite(f"{out}.png", cv2.adaptiveThreshold(page, 255, method, cv2.THRESH_BINARY, 31, 20))


def flat_field(path, out):
    image = cv2.subtract(cv2.imread(path, cv2.IMREAD_UNCHANGED), second("dark.tif"))
    ratio = cv2.divide(image, second("flat.tif"), dtype=cv2.CV_32F)
    full = cv2.normalize(ratio, None, 0, 65535, cv2.NORM_MINMAX, cv2.CV_16U)
    cv2.imwrite(f"{out}.tif", full, RAW_TIFF)


def count(path, out):
    image = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    bright = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((31, 31), np.uint8))
    mask = cv2.threshold(bright, 0, 1, cv2.THRESH_OTSU)[1].astype(np.uint8)
    total, labels, boxes, centres = cv2.connectedComponentsWithStats(mask)
    inside = mask.view(bool)
    numbers, values = labels[inside], image[inside]
    sums = np.bincount(numbers, values, total)
    least, most = np.full(total, 65535, np.uint16), np.zeros(total, np.uint16)
    np.minimum.at(least, numbers, values)
    np.maximum.at(most, numbers, values)
    rows = np.column_stack([boxes, centres, sums / boxes[:, 4], least, most, sums])[1:]
    return "".join(f"{path},{','.join(map(str, row))}\n" for row in rows.tolist())


def bands(path, out):
    image = cv2.imread(path, cv2.IMREAD_UNCHANGED).astype(np.float32)
    narrow, wide = (cv2.GaussianBlur(image, (0, 0), sigma) for sigma in (1, 3))
    cv2.imwrite(f"{out}.tif", narrow - wide, RAW_TIFF)


def compress(path, out):
    turned = cv2.rotate(cv2.imread(path, cv2.IMREAD_UNCHANGED), cv2.ROTATE_90_CLOCKWISE)
    cv2.imwrite(f"{out}.tif", turned, [cv2.IMWRITE_TIFF_COMPRESSION, 8])


def project(path, out):
    _, frames = cv2.imreadmulti(path, flags=cv2.IMREAD_UNCHANGED)
    for frame in frames[1:]:
        cv2.max(frames[0], frame, frames[0])
    cv2.imwrite(f"{out}.tif", frames[0], RAW_TIFF)


def measure(path, out):
    samples = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    samples = samples.reshape(len(samples), -1)
    mean, std = cv2.meanStdDev(samples)
    return f"{path},{cv2.minMaxLoc(samples)[:2]},{mean.item()},{std.item()}\n"


def dataset(path, out):
    image = cv2.imread(path)
    left = (image.shape[1] - image.shape[0]) // 2
    cv2.imwrite(f"{out}.jpg", fitted(image[:, left : left + image.shape[0]], 224), QUALITY)


def poster(path, out):
    cv2.imwrite(f"{out}.png", cv2.GaussianBlur(cv2.imread(path), (0, 0), 1.5))


def panorama(path, out):
    image = cv2.imread(path)
    sharp = cv2.addWeighted(image, 2, cv2.GaussianBlur(image, (0, 0), 1), -1, 0)
    cv2.imwrite(f"{out}.jpg", sharp, QUALITY)


def main(job, folder, out):
    def one(name):
        return globals()[job](f"{folder}/{name}", f"{out}/{name.partition('.')[0]}") or ""

    names = sorted(os.listdir(folder))
    if len(names) > 1:
        cv2.setNumThreads(1)  # a file for each core is quicker
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        sys.stdout.writelines(threads.map(one, names))


if __name__ == "__main__":
    main(*sys.argv[1:])
