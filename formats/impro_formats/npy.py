"""NPY: raw samples, for NumPy."""

import math
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from impro import (
    Array,
    Image,
    ImproError,
    Layout,
    LazyFrames,
    Metadata,
    ReadRequest,
    Size,
    convert,
    from_rows,
    note,
)


def read(file: BinaryIO, request: ReadRequest, *, axes: str | None) -> Sequence[Image]:
    is_first_version = npy.read_magic(file) == (1, 0)
    header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, is_by_columns, dtype = header(file)
    if len(shape) not in (2, 3, 4) or dtype.kind not in "buifc":
        raise ImproError(f"an array of {dtype} with shape {shape} is not a picture")
    if len(shape) == 3 and shape[2] > 4 and not axes:
        raise ImproError(
            f"its shape {shape} may start with the frames or end with {shape[2]} bands: "
            "give `read --axes frames` or `read --axes bands`"
        )
    has_frames = len(shape) == 4 or (len(shape) == 3 and axes == "frames")
    frames, *frame_shape = shape if has_frames else (1, *shape)
    layout: Layout | None = "bands" if axes == "bands" else None
    metadata = Metadata(native={"npy_axes": len(shape)} if has_frames and frames == 1 else {})
    start, (height, *row_shape) = file.tell(), frame_shape
    row_bytes = math.prod(row_shape) * dtype.itemsize
    request.check(frame_shape, frames=frames, least_bytes=start + frames * height * row_bytes)
    if is_by_columns:
        request.admit(frame_shape, dtype, frames=frames)
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
        return [
            Image(frame, layout=layout, metadata=metadata, copy=False)
            for frame in (array if has_frames else [array])
        ]
    like = Image(np.zeros((1, 1, *row_shape[1:]), dtype), layout=layout, metadata=metadata)

    def frame(index: int) -> Image:
        def rows(top: int, bottom: int) -> Array:
            file.seek(start + (index * height + top) * row_bytes)
            data = file.read((bottom - top) * row_bytes)
            return np.frombuffer(data, dtype).reshape(-1, *row_shape)

        return from_rows(like, Size(row_shape[0], height), rows, block=0)

    return LazyFrames(frames, frame)


def write(file: BinaryIO, images: Sequence[Image]) -> None:
    first = images[0]
    shape = first.shape if len(images) == 1 else (len(images), *first.shape)
    if len(images) == 1 and first.metadata.native.get("npy_axes") == len(shape) + 1:
        shape = (1, *shape)  # as it came
    if len(images) > 1 and first.channels == 1:
        note("written as npy: grey frames make three axes; `read --axes frames` reads them back")
    if first.dtype.kind == "u" and first.maxval not in (None, convert.full_range(first.dtype)):
        note(f"written as npy: without its white; `read --maxval {first.maxval:g}` declares that")
    header = {"descr": npy.dtype_to_descr(first.dtype), "fortran_order": False, "shape": shape}
    npy.write_array_header_1_0(file, header)
    strips = (strip for image in images for strip in image.strips())
    file.writelines(np.ascontiguousarray(strip.pixels).data for strip in strips)
