"""Every codec, reading and writing from Python, beside the fastest library that does the same.

python benchmarks/formats.py [FORMAT...] [--size small|large] [--show N]
"""

import argparse
import logging
import os
import sys
import tempfile
from functools import partial

import cv2
import numpy as np
import PIL.Image
import pyvips
import tifffile
from inputs import SIZES, picture
from timing import Ratio, decibels, race, report

import impro
from impro.registry import Registry

pyvips.cache_set_max(0)
cv2.utils.logging.setLogLevel(0)

EVERY = ("gray8", "rgb8", "rgba8", "gray16", "rgb16", "float")
NO_PEER = {"hips": "no library reads it", "pbm": "it holds no greys", "pnm": "it is PGM or PPM"}
# A title, the kinds of picture, and the options of IMPRO, OpenCV, Pillow, pyvips and tifffile.
CASES = {
    "png": [("", EVERY[:5], {}, [], {}, {}, None)],
    "jpeg": [
        ("", EVERY[:2], {}, [1, 90], {"quality": 90}, {"Q": 90, "subsample_mode": "on"}, None),
        ("progressive", ["rgb8"], None, None, {"quality": 90, "progressive": True}, None, None),
    ],
    "tiff": [
        ("", EVERY, {}, [259, 1], {}, {}, {}),
        *(
            (
                name,
                ("rgb8", "gray16"),
                {"compression": name},
                [259, code],
                {"compression": f"tiff_{pillow}"},
                {"compression": name},
                {"compression": code, "predictor": True, "maxworkers": os.cpu_count()},
            )
            for name, code, pillow in (("deflate", 8, "adobe_deflate"), ("lzw", 5, "lzw"))
        ),
    ],
    "webp": [
        ("lossy", EVERY[1:3], {"quality": 80}, [64, 80], {"quality": 80}, {"Q": 80}, None),
        ("lossless", ["rgb8"], {}, [], {"lossless": True}, {"lossless": True}, None),
    ],
    "gif": [("", EVERY[:2], {}, None, {}, {}, None)],
    "bmp": [("", EVERY[:3], {}, [], {}, None, None)],
    "pgm": [("", ("gray8", "gray16"), {}, [], {}, None, None)],
    "ppm": [("", ("rgb8", "rgb16"), {}, [], {}, None, None)],
    "pam": [("", ["gray8"], {}, [], None, None, None)],
    "pfm": [("", ["float"], {}, [], {}, None, None)],
    "npy": [("", ("rgb8", "float"), {}, None, None, None, None)],
}


def swapped(array):
    """OpenCV has blue first."""
    if array.ndim == 2:
        return array
    return cv2.cvtColor(array, cv2.COLOR_BGR2RGB if array.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def from_pillow(path):
    with PIL.Image.open(path) as opened:
        return np.asarray(opened.convert("RGB") if opened.mode == "P" else opened)


def readers(path, array):
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH if array.shape[2:] == (3,) else -1
    return {
        "opencv": lambda: (swapped if flags == -1 else np.asarray)(cv2.imread(path, flags)),
        "pillow": lambda: from_pillow(path),
        "pyvips": lambda: pyvips.Image.new_from_file(path, access="sequential").numpy(),
        "tifffile": lambda: tifffile.imread(path, maxworkers=os.cpu_count()),
        "numpy": lambda: np.load(path),
    }


def writers(array, suffix, opencv, pillow, vips, tiff):
    """Each writes a file of its own name, and returns that."""
    blue_first, sixteen = swapped(array), "grey16" if array.ndim == 2 else "rgb16"
    meaning = sixteen if array.dtype == np.uint16 else "auto"
    calls = {
        "opencv": (opencv, lambda path: cv2.imwrite(path, blue_first, opencv)),
        "pillow": (pillow, lambda path: PIL.Image.fromarray(array).save(path, **pillow)),
        "pyvips": (
            vips,
            lambda path: pyvips.Image.new_from_array(array, interpretation=meaning).write_to_file(
                path, **vips
            ),
        ),
        "tifffile": (tiff, lambda path: tifffile.imwrite(path, array, **tiff)),
        "numpy": ({} if suffix == "npy" else None, lambda path: np.save(path, array)),
    }
    return {
        name: partial(written, call, f"{name}.{suffix}")
        for name, (options, call) in calls.items()
        if options is not None
    }


def written(call, path):
    if os.path.exists(path):
        os.remove(path)
    call(path)
    return path


def agree(ours, theirs):
    return ours.dtype == theirs.dtype and decibels(ours, theirs, ours.max()) >= 28


def files_agree(ours, theirs):
    return agree(impro.read(ours).pixels, impro.read(theirs).pixels)


def measured(suffix, title, kind, size, options, *peers):
    array, work = picture(kind, *size), f"{suffix} {title}".strip()
    others = writers(array, suffix, *peers)
    ours = partial(written, lambda path: impro.write(array, path, **options), f"impro.{suffix}")
    if options is not None and (times := race(ours, others, files_agree)):
        share = os.path.getsize(f"impro.{suffix}") / os.path.getsize(f"{times[1]}.{suffix}")
        yield Ratio(f"write {work}", kind, *times, f"{share:.0%} of its bytes")
    path = next(iter(others.values()))()  # a file of another program's making
    if times := race(lambda: impro.read(path).pixels, readers(path, array), agree):
        yield Ratio(f"read {work}", kind, *times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("formats", nargs="*", metavar="FORMAT")
    parser.add_argument("--size", choices=SIZES, action="append")
    parser.add_argument("--show", type=int, default=30, help="how many of the worst to list")
    arguments = parser.parse_args()
    names = {codec.name for codec in Registry().codecs() if codec.works and not codec.gives_way}
    if missing := names - CASES.keys() - NO_PEER.keys():
        sys.exit(f"there is no case for: {', '.join(sorted(missing))}")
    logging.getLogger("impro").disabled = True
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for size in arguments.size or SIZES:
            ratios = [
                ratio
                for suffix in arguments.formats or CASES
                for title, kinds, *options in CASES[suffix]
                for kind in kinds
                for ratio in measured(suffix, title, kind, SIZES[size], *options)
            ]
            report("Formats on {}x{}".format(*SIZES[size]), ratios, arguments.show)


if __name__ == "__main__":
    main()
