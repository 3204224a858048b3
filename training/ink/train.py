"""Train the network of `ink`: python -m training.ink.train OUT.onnx STEPS FOLDER

FOLDER holds pages as NAME_source.png, with their true ink in NAME_target.png. Every fourth DIBCO
page and all of Nabuco are kept aside. It needs the extra `training`, fonts and a word list.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from impro_pages.binarization.cells import CELL
from impro_pages.binarization.darkness import PLANES, describe_cells, measure_darkness, smooth
from training.fitting import export, fit
from training.ink.pages import SIDE, Pages
from training.ink.unet import UNet

SEED, EXAMPLES, BATCH, CROP = 0, 5000, 8, 256
INK_WEIGHT = torch.tensor(1.7)  # a lost stroke is worse than a speck
# The matrix that takes a row of cells to a row of pixels.
ENLARGE = functional.interpolate(torch.eye(CROP // CELL)[None], CROP, mode="linear")[0]


def load_pages(folder):
    dibco = sorted(folder.glob("DIBCO*_source.png"))
    files = [file for index, file in enumerate(dibco) if index % 4] + sorted(
        folder.glob("Bick*_source.png")
    )
    pairs = [(file, file.with_name(file.name.replace("source", "target"))) for file in files]
    return [(cv2.imread(str(page), 0), 255 - cv2.imread(str(ink), 0)) for page, ink in pairs]


def prepare(page, truth):
    """The network's input; the darkness, its smoothed copy and the truth; and the contrast."""
    darkness = measure_darkness(page)
    smoothed = smooth(darkness.pixels)
    planes = describe_cells(darkness, smoothed).astype(np.float16)
    return planes, np.stack([darkness.pixels, smoothed, truth]), darkness.contrast


def make_batch(examples, rng):
    crops = []
    for index in rng.integers(len(examples), size=BATCH):
        planes, pixels, contrast = examples[index]
        x, y = np.clip(rng.integers(-12, (SIDE - CROP) // CELL + 12, 2), 0, (SIDE - CROP) // CELL)
        planes = planes[:, y : y + CROP // CELL, x : x + CROP // CELL]
        pixels = pixels[:, y * CELL : y * CELL + CROP, x * CELL : x * CELL + CROP]
        crops.append((planes, pixels, np.full((1, 1), contrast)))
    return [torch.from_numpy(np.stack(part)).float() for part in zip(*crops, strict=True)]


def measure_loss(outputs, pixels, contrast, left, top):
    """Cross-entropy, and each crop's F-measure, so that sparse and faint pages count as much.

    Every second row and column is enough, from ``left`` and ``top`` on.
    """
    level, sharpening, confidence = outputs.contiguous().unbind(1)
    level = level.clamp(max=3).exp()
    steepness = 6 * (2 * torch.tanh(confidence / 2)).exp() / (level + 0.1)
    cells = torch.stack([level * contrast, sharpening, steepness / contrast], 1)
    level, sharpening, steepness = (ENLARGE.T[top::2] @ cells @ ENLARGE[:, left::2]).unbind(1)
    darkness, smoothed, truth = pixels[..., top::2, left::2].contiguous().unbind(1)
    odds = ((darkness + sharpening * (darkness - smoothed) - level) * steepness).clamp(-15, 40)
    found = odds.sigmoid()
    f_measure = (2 * (found * truth).sum((1, 2)) + 150) / ((found + truth).sum((1, 2)) + 150)
    return functional.binary_cross_entropy_with_logits(odds, truth, pos_weight=INK_WEIGHT) + 0.3 * (
        1 - f_measure.mean()
    )


def measure_losses(network, examples):
    rng = np.random.default_rng(SEED)
    while True:
        planes, pixels, contrast = make_batch(examples, rng)
        outputs = network(planes.contiguous(memory_format=torch.channels_last))
        yield measure_loss(outputs, pixels, contrast, *rng.integers(2, size=2))


if __name__ == "__main__":
    target, steps, folder = sys.argv[1:]
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    pages = Pages(load_pages(Path(folder)), SEED)
    prepared = [prepare(*pages.make_example()) for _ in range(EXAMPLES)]
    unet = UNet().to(memory_format=torch.channels_last)
    for done, mean_loss in fit(unet, measure_losses(unet, prepared), int(steps)):
        print(f"step {done}: loss {mean_loss:.4f}", flush=True)
        export(unet, PLANES, target)
