"""ND2 by nd2reader."""

import warnings

import numpy as np
from nd2reader import ND2Reader

from references import expect_close, expect_same

READER = "nd2reader"
EXTENSIONS = ("nd2",)


def judge(path, images):
    with warnings.catch_warnings(action="ignore"), ND2Reader(str(path)) as file:
        places = list(np.ndindex(*(file.sizes.get(axis, 1) for axis in "vtz")))
        expect_same("frames", len(images), len(places))
        for image, (v, t, z) in zip(images, places, strict=True):
            planes = [file.get_frame_2D(c=c, t=t, z=z, v=v) for c in range(file.sizes.get("c", 1))]
            expect_close(image.pixels, np.dstack(planes))
        if stated := images[0].metadata.resolution:
            expect_close(1 / stated.x, file.metadata["pixel_microns"], mean=1e-9)
