"""Train the network of `nuclei`: python -m training.nuclei.train OUT.onnx STEPS BOWL [SET...]

BOWL is the 2018 Data Science Bowl, as fluorescence/, stained/, brightfield/ and labels/. Its
pictures whose names start with 0 or 1 are kept aside. A further SET has labels/, and stained/ or
fluorescence/. It needs the extra `training`.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset

from training.fitting import export, fit
from training.nuclei.crops import Crops, Picture
from training.nuclei.unet import INPUTS, UNet

SEED, BATCH = 0, 10
KEPT_ASIDE = ("0", "1")
BOWL_SHARES = {"fluorescence": 0.55, "stained": 0.27, "brightfield": 0.06}
FURTHER_SHARE = 0.13  # for each kind of each further set


class Examples(IterableDataset):
    def __init__(self, crops):
        self.crops = crops

    def __iter__(self):
        while True:
            yield self.crops.make_example()


def load_pictures(bowl, further):
    """The pictures, and how often each is drawn. Those of a rare size, and so source, gain."""
    pictures, weights = [], []
    for folder in (bowl, *further):
        for kind, share in BOWL_SHARES.items():
            files = sorted(folder.glob(f"{kind}/*"))
            files = [f for f in files if folder != bowl or not f.name.startswith(KEPT_ASIDE)]
            new = [
                Picture.load(f, folder / "labels" / f.name, kind != "fluorescence") for f in files
            ]
            sizes = Counter(picture.labels.shape for picture in new)
            own = np.sqrt([len(p.radii) / sizes[p.labels.shape] ** 0.5 for p in new])
            pictures += new
            weights += list(own / own.sum() * (share if folder == bowl else FURTHER_SHARE))
    return pictures, weights


def measure_loss(outputs, answers):
    inside, weight, shape_weight = answers[:, 0], answers[:, 5], answers[:, 6]
    errors = functional.smooth_l1_loss(outputs[:, 1:], answers[:, 1:5], reduction="none", beta=0.2)
    return (
        functional.binary_cross_entropy_with_logits(outputs[:, 0], inside, weight)
        + (errors[:, :3].sum(dim=1) * shape_weight).mean() * 2
        + (errors[:, 3] * inside).mean() * 0.5
    )


def measure_losses(network, crops):
    for planes, answers in DataLoader(Examples(crops), BATCH, num_workers=1, prefetch_factor=16):
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(planes.contiguous(memory_format=torch.channels_last))
        yield measure_loss(outputs.float().contiguous(), answers)


if __name__ == "__main__":
    target, steps, bowl, *further = sys.argv[1:]
    torch.manual_seed(SEED)
    torch.set_num_threads(1)  # a second core makes the crops
    cv2.setNumThreads(1)
    unet = UNet().to(memory_format=torch.channels_last)
    source = Crops(*load_pictures(Path(bowl), map(Path, further)), SEED)
    for done, mean_loss in fit(unet, measure_losses(unet, source), int(steps)):
        print(f"step {done}: loss {mean_loss:.4f}", flush=True)
        export(unet, INPUTS, target)
