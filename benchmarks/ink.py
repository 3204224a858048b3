"""`ink` against pages with ground truth: python benchmarks/ink.py PATTERN [EVERY]

PATTERN is quoted, and finds files named NAME_source.png, each with NAME_target.png beside it.
With EVERY 4 it takes every fourth, as the training keeps those of DIBCO aside.
"""

import sys
from glob import glob

import cv2
import numpy as np
from sklearn.metrics import f1_score

import impro
import impro_ops as ops
from impro_pages import ink

METHODS = {
    "ink": ink,
    "threshold sauvola": lambda page: ops.threshold(page, "sauvola"),
    "threshold otsu": lambda page: ops.threshold(page, "otsu"),
}

if __name__ == "__main__":
    files = sorted(glob(sys.argv[1]))[:: int(sys.argv[2]) if sys.argv[2:] else 1]
    pages = [impro.read(file).loaded() for file in files]
    truths = [cv2.imread(file.replace("_source", "_target"), 0) < 128 for file in files]
    print(f"| {len(files)} pages | Mean F-measure | Worst |\n|---|--:|--:|")
    for name, method in METHODS.items():
        found = (np.atleast_3d(method(page).pixels)[..., 0] == 0 for page in pages)
        scores = [100 * f1_score(t.ravel(), f.ravel()) for t, f in zip(truths, found, strict=True)]
        print(f"| `{name}` | {np.mean(scores):.1f} | {min(scores):.1f} |")
