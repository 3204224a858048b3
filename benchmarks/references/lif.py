"""LIF by readlif."""

from itertools import product

import numpy as np
from readlif.reader import LifFile

from references import NoReference, expect_close, expect_same

READER = "readlif"
EXTENSIONS = ("lif",)

_Y, _Z, _T = 2, 3, 4  # Leica's numbers for them


def judge(path, images):
    try:
        theirs = [frame for image in LifFile(path).get_iter_image() for frame in frames_of(image)]
    except (ValueError, NotImplementedError) as error:
        raise NoReference(f"readlif fails: {error}") from None
    expect_same("frames", len(images), len(theirs))
    for image, frame in zip(images, theirs, strict=True):
        expect_close(image.pixels, frame)


def frames_of(image):
    """Time and depth vary fastest."""
    outer = [axis for axis in image.dims_n if axis not in image.display_dims]
    last = [axis for axis in (_T, _Z, _Y) if axis in outer]
    axes = [axis for axis in reversed(outer) if axis not in last] + last
    for place in product(*(range(image.dims_n[axis]) for axis in axes)):
        wanted = dict(zip(axes, place, strict=True))
        yield np.dstack(
            [image.get_plane(c=c, requested_dims=wanted) for c in range(image.channels)]
        )
