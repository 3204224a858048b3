"""Running the network that `training/nuclei/train.py` has trained."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from impro import Array, kit
from impro_cells.segmentation.levels import to_input

NETWORK = kit.Network(
    "nuclei.onnx",
    "aa2e27c4d9151d7c350aeb829ae373940811bd6909f7f7c2cb5f8c2b6ae12f06",
    "install IMPRO again",
    Path(__file__).parent,
)
USUAL_RADIUS = 8  # pixels: what a `size` of 0 stands for
_SIDE_MULTIPLE = 16


class Maps(NamedTuple):
    """What the network says of each pixel. All but the first mean something only in a nucleus.

    Attributes:
        inside: The log-odds that it lies in a nucleus.
        depth: From 0 at the nucleus's edge to 1 where that is farthest. It only aids training.
        across: How far to the right the nucleus's centre is, in radii.
        down: How far below.
        size: The logarithm of its radius over `USUAL_RADIUS`.
    """

    inside: Array
    depth: Array
    across: Array
    down: Array
    size: Array


def predict(heights: Array, is_stained: bool) -> Maps:
    """The maps for heights from `Levels.normalize`, at their size."""
    height, width = heights.shape[:2]
    margins = 0, -height % _SIDE_MULTIPLE, 0, -width % _SIDE_MULTIPLE
    padded = np.atleast_3d(cv2.copyMakeBorder(heights, *margins, cv2.BORDER_REPLICATE))
    return Maps(*NETWORK.run(to_input(padded, is_stained)[None])[0, :, :height, :width])


def rescale(samples: Array, scale: float) -> Array:
    """Floats of shape (H, W, C) at another scale, and at least one pixel large."""
    if scale == 1:
        return samples
    size = [max(round(side * scale), 1) for side in samples.shape[1::-1]]
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.atleast_3d(cv2.resize(samples, size, interpolation=interpolation))
