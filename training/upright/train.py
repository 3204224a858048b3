"""Train the network of `upright`: python -m training.upright.train OUT.onnx STEPS FONTS

It learns from rendered text alone. FONTS has the folders print/, hand/ and broken/ (blackletter);
fonts.txt lists the fonts of the shipped network. Words come from /usr/share/dict/words and the
catalogues in /usr/share/locale. It needs the extra `training`, fontconfig, and Pillow with Raqm.
"""

import sys
from pathlib import Path
from random import Random

import cv2
import numpy as np
import torch
from torch.nn import functional

from impro_pages.orientation.patches import SIDE, to_input
from training.upright.classifier import Classifier
from training.upright.examples import Examples
from training.upright.sheets import Typesetter

SEED, SHEETS, BATCH, WARM_UP = 0, 5000, 96, 50
BATCHES_SHUFFLED = 60
MUON_RATE, ADAM_RATE = 0.05, 0.008
# On worn pages from the start, it is slow to tell up from down.
LAST_WEAR, WEARING_STEPS = 0.75, 5000


def make_batches(examples):
    while True:
        patches, classes = examples.make(BATCH * BATCHES_SHUFFLED)
        for start in range(0, BATCH * BATCHES_SHUFFLED, BATCH):
            part = slice(start, start + BATCH)
            yield torch.from_numpy(to_input(patches[part])), torch.from_numpy(classes[part])


@torch.no_grad()
def move_by_muon(weights, momentum, rate):
    """Step along the orthogonalized momentum. Torch's own Muon needs quick 16-bit floats."""
    gradient = weights.grad
    direction = gradient.lerp(momentum.lerp_(gradient, 0.05), 0.95)
    values, vectors = torch.linalg.eigh(direction @ direction.T)
    whitening = vectors * values.clamp(min=values[-1] * 1e-5).rsqrt() @ vectors.T
    weights.mul_(1 - rate * 0.02).sub_(whitening @ direction, alpha=rate)


def train(network, examples, steps):
    """Muon moves the convolutions, as matrices, and Adam the rest."""
    inner = [layer.weight for layer in network.layers]
    momenta = [torch.zeros_like(p) for p in inner]
    rest = [p for p in network.parameters() if not any(p is other for other in inner)]
    adam = torch.optim.Adam(rest, fused=True)
    losses = []
    for step, (patches, classes) in zip(range(steps), make_batches(examples), strict=False):
        pace = min((step + 1) / WARM_UP, 1 - step / steps)
        examples.wear = LAST_WEAR * min(step / WEARING_STEPS, 1)
        loss = functional.cross_entropy(network(patches), classes)
        network.zero_grad()
        loss.backward()
        adam.param_groups[0]["lr"] = ADAM_RATE * pace
        adam.step()
        for weights, momentum in zip(inner, momenta, strict=True):
            move_by_muon(weights, momentum, MUON_RATE * pace)
        losses.append(loss.item())
        if (step + 1) % 500 == 0 or step + 1 == steps:
            yield step + 1, np.mean(losses[-500:])


def export(network, path):
    torch.onnx.export(
        network.freeze(),
        torch.zeros(1, 1, SIDE, SIDE),
        path,
        input_names=["patches"],
        dynamic_axes={"patches": {0: "count"}},
        opset_version=13,
        dynamo=False,
    )


if __name__ == "__main__":
    target, steps, fonts = sys.argv[1:]
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    typesetter = Typesetter(Path(fonts), Random(SEED))
    source = Examples([typesetter.make_sheet() for _ in range(SHEETS)], Random(SEED))
    classifier = Classifier()
    for done, mean_loss in train(classifier, source, int(steps)):
        print(f"step {done}: loss {mean_loss:.4f}", flush=True)
        export(classifier, target)
