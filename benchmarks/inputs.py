"""The benchmarks' inputs, made in the working folder unless they are there already."""

import functools
from pathlib import Path

import cv2
import numpy as np
import peers
import PIL.Image
import skimage.data
import tifffile

import impro
from facepro.sample import draw_face


def made(name):
    """Run the maker only if its file or folder is missing, and name it only when it is whole."""

    def decorate(make):
        @functools.wraps(make)
        def once():
            if not Path(name).exists():
                make(partial := Path(f"partial-{name}"))
                partial.rename(name)

        return once

    return decorate


def photograph(width, height, seed):
    """A real picture enlarged, with the fine grain that a camera leaves."""
    source = getattr(skimage.data, ("astronaut", "coffee", "chelsea", "rocket")[seed % 4])()
    grain = np.random.default_rng(seed).standard_normal((height, width, 1), np.float32) * 3
    large = cv2.resize(source, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.clip(large + grain, 0, 255).astype(np.uint8)


def faces(folder, people, layout):
    for person, picture in np.ndindex(people, 10):
        path = folder / layout.format(person + 1, picture + 1)
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), draw_face(0, person, picture))


@made("orl")
def orl(folder):
    faces(folder, 40, "s{}/{}.pgm")


@made("crowd")
def crowd(folder):
    faces(folder, 2000, "s{:04}/{}.pgm")


def copies(folder, count):
    orl()
    folder.mkdir()
    originals = [path.read_bytes() for path in sorted(Path("orl").glob("*/*.pgm"))]
    for number in range(count):
        (folder / f"{number}.pgm").write_bytes(originals[number % len(originals)])


@made("pgms")
def pgms(folder):
    copies(folder, 4000)


@made("more-pgms")
def more_pgms(folder):
    copies(folder, 40000)


@made("jpegs")
def jpegs(folder):
    folder.mkdir()
    for seed in range(60):
        PIL.Image.fromarray(photograph(4000, 3000, seed)).save(folder / f"{seed}.jpg", quality=90)


@made("big.tif")
def big_tiff(path):
    tifffile.imwrite(path, photograph(5000, 5000, 0), rowsperstrip=128)


@made("huge.pgm")
def huge_pgm(path):
    band = np.tile(photograph(2000, 2000, 0)[..., 1], 10).tobytes()
    with path.open("wb") as file:
        file.writelines([b"P5\n20000 20000\n255\n", *[band] * 10])


@made("models")
def models(folder):
    folder.mkdir()
    peers.opencv_train(folder)
    list(impro.Pipeline.parse(f"read orl/*/[1-5].pgm then face-train {folder}/a.faces").run())


def long_tiff(path, bands):
    """A picture 16,000 pixels wide, of 76.8 MB for each band."""
    band = np.tile(photograph(1600, 1600, 0), (1, 10, 1))
    strips = (band[top : top + 16].tobytes() for _ in range(bands) for top in range(0, 1600, 16))
    shape = (1600 * bands, 16000, 3)
    tifffile.imwrite(path, strips, shape=shape, dtype="uint8", rowsperstrip=16, bigtiff=bands > 50)


def long_stack(path, fifties):
    """Frames of 2 MB, fifty at a time."""
    frame, count = photograph(1024, 1024, 0)[..., 1].astype(np.uint16) * 16, 50 * fifties
    frames = (frame + number for number in range(count))
    tifffile.imwrite(path, frames, shape=(count, 1024, 1024), dtype="uint16", bigtiff=fifties > 35)
