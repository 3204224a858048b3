"""NPY: raw samples, for NumPy."""

import math
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from impro import Image, ImproError, ReadRequest, note


def read(file: BinaryIO, request: ReadRequest) -> Iterator[Image]:
    is_first_version = npy.read_magic(file) == (1, 0)
    header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = header(file)
    if len(shape) not in (2, 3, 4) or dtype.kind not in "buifc":
        raise ImproError(f"an array of {dtype} with shape {shape} is not a picture")
    frames, *frame_shape = shape if len(shape) == 4 else (1, *shape)
    least = file.tell() + math.prod(shape) * dtype.itemsize
    request.admit(frame_shape, dtype, frames=frames, least_bytes=least)
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    for frame in array if array.ndim == 4 else [array]:
        yield Image(frame, copy=False)


def write(file: BinaryIO, images: Sequence[Image]) -> None:
    first = images[0]
    shape = first.pixels.shape if len(images) == 1 else (len(images), *first.pixels.shape)
    if len(images) > 1 and first.channels == 1:
        note("written as npy: grey frames make three axes, which read back as one image")
    header = {"descr": npy.dtype_to_descr(first.dtype), "fortran_order": False, "shape": shape}
    npy.write_array_header_1_0(file, header)
    file.writelines(np.ascontiguousarray(image.pixels).data for image in images)
