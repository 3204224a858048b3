"""The samples of a codestream's components, all at one size.

imagecodecs gives only components of one depth and size, but for the usual subsampling of YCC.
"""

import io
import struct

import imagecodecs
import numpy as np

from impro import Array, ImproError, convert, threads
from impro_formats.jp2.codestream import Codestream, Depth
from impro_formats.support.boxes import box

_USUAL_CHROMA = ((2, 1), (2, 2))
_FROM_YCC = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]], np.float32)
_OPENING = box(b"jP  ", b"\r\n\x87\n") + box(b"ftyp", b"jp2 \0\0\0\0jp2 ")
_ROWS_AT_A_TIME = 64


def has_subsampled_chroma(codestream: Codestream) -> bool:
    """Whether its first components are such YCC, which `decode` gives as RGB.

    Any other components of unlike sizes are refused.
    """
    steps, depths = codestream.steps, codestream.depths
    if len(set(steps)) == 1:
        return False
    is_ycc = len(steps) > 2 and steps[1] == steps[2] and {steps[0], *steps[3:]} == {(1, 1)}
    if is_ycc and len(set(depths[:3])) == 1 and not depths[0].is_signed:
        if steps[1] in _USUAL_CHROMA and codestream.starts_at_a_multiple_of(steps[1]):
            return True
        is_plain = len(steps) < 5 and set(depths) == {Depth(8)}
        if is_plain and codestream.has_tiles_in_multiples_of(steps[1]):
            return True
    listed = ", ".join(f"{across}x{down}" for across, down in steps[:4])
    raise ImproError(f"JPEG 2000 with components subsampled as {listed} is not read")


def decode(codestream: Codestream) -> Array:
    """Rows x columns x components, as stored, in a type that holds the deepest."""
    data, steps = codestream.without_common_step(), codestream.steps
    every = range(len(steps))
    if not has_subsampled_chroma(codestream):
        return _decode_some(data, codestream, every)
    if steps[1] not in _USUAL_CHROMA or not codestream.starts_at_a_multiple_of(steps[1]):
        from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

        return np.array(Jpeg2KImageFile(io.BytesIO(data)))
    colors = _decode_some(data, codestream, every[:3])
    return np.dstack([colors, _decode_some(data, codestream, every[3:])]) if every[3:] else colors


def ycc_to_rgb(samples: Array, maxval: int) -> None:
    """Convert the first three channels where they are, by the matrix of sYCC."""
    middle = np.array([0, (maxval + 1) // 2, (maxval + 1) // 2], np.float32)
    for top in range(0, len(samples), _ROWS_AT_A_TIME):
        part = samples[top : top + _ROWS_AT_A_TIME, :, :3]
        part[:] = convert.quantize((part - middle) @ _FROM_YCC.T, samples.dtype, maxval)


def _decode_some(data: bytes, codestream: Codestream, indices: range) -> Array:
    depths = {codestream.depths[index] for index in indices}
    if len(depths) > 1 or len(indices) < len(codestream.depths):
        data = _choosing(data, codestream, indices, Depth.holding(depths))
    return np.atleast_3d(imagecodecs.jpeg2k_decode(data, planar=False, numthreads=threads()))


def _choosing(data: bytes, codestream: Codestream, indices: range, depth: Depth) -> bytes:
    """A JP2 file whose channels are these components, with their values but of one stated depth.

    A file can say that only by a palette, which none of its channels need use.
    """
    width, height = codestream.size
    sizes = struct.pack(">IIH4B", height, width, len(codestream.depths), depth.byte, 7, 1, 0)
    count = len(indices)
    palette = struct.pack(">HB", 1, count) + bytes([depth.byte] * count + [0] * 4 * count)
    mapping = b"".join(struct.pack(">HBB", index, 0, 0) for index in indices)
    header = {b"ihdr": sizes, b"colr": b"\1\0\0\0\0\0\x10", b"pclr": palette, b"cmap": mapping}
    return _OPENING + box(b"jp2h", *(box(*each) for each in header.items())) + box(b"jp2c", data)
