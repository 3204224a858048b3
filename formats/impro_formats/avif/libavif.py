"""Animations of more than 8 bits, by the libavif that imagecodecs brings.

Pillow has only 8 bits. imagecodecs gives all the frames at once, which has to do where libavif
cannot be called. Its `index` starts over for each frame, and overruns memory if they are grey.
"""

import ctypes
import tempfile
import weakref
from collections.abc import Callable
from ctypes import POINTER, Structure, byref, c_int, c_size_t, c_uint32, c_void_p
from functools import cache
from importlib import import_module
from typing import Any

import imagecodecs
import numpy as np

from impro import Array, ImproError, threads

_RGB, _RGBA = 0, 1


class _Picture(Structure):
    _fields_ = (
        ("sizes_and_coding", c_uint32 * 6),
        ("planes", c_void_p * 3),
        ("row_bytes", c_uint32 * 3),
        ("owns_planes", c_int),
        ("alpha", c_void_p),
    )


class _Decoder(Structure):
    _fields_ = (
        *(("codec", c_int), ("threads", c_int), ("limits", c_uint32 * 8)),
        *(("strictness", c_uint32), ("picture", POINTER(_Picture))),
    )


class _Colors(Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("width", "height", "bits", "channels")),
        *(("options", c_int * 7), ("pixels", c_void_p), ("row_bytes", c_uint32)),
    )


@cache
def _library() -> Any:
    """None unless it is a shared library of version 1, whose structures are those above."""
    found = ctypes.CDLL(import_module("imagecodecs._avif").__file__)
    if not hasattr(found, "avifDecoderCreate") or " 1." not in imagecodecs.avif_version():
        return None
    found.avifDecoderCreate.restype = POINTER(_Decoder)
    return found


def open_deep_frames(data: bytes, shape: tuple[int, ...]) -> Callable[[int], Array]:
    """What gives any frame of an animation of frames x rows x columns x channels."""
    if _library():
        return _DeepFrames(data).samples
    with tempfile.TemporaryFile() as spilled:
        frames = np.memmap(spilled, np.uint16, "w+", shape=shape)
    imagecodecs.avif_decode(data, numthreads=threads(), out=frames)
    return lambda index: np.array(frames[index])


class _DeepFrames:
    """Gives any frame, and the next one without going back to a key frame."""

    def __init__(self, data: bytes) -> None:
        avif, self._data = _library(), data  # which libavif reads without a copy
        self._decoder = decoder = avif.avifDecoderCreate()
        weakref.finalize(self, avif.avifDecoderDestroy, decoder)
        decoder.contents.threads, decoder.contents.strictness = threads(), 0
        _require(avif.avifDecoderSetIOMemory(decoder, data, c_size_t(len(data))))
        _require(avif.avifDecoderParse(decoder))

    def samples(self, index: int) -> Array:
        avif, colors = _library(), _Colors()
        _require(avif.avifDecoderNthImage(self._decoder, index))
        picture = self._decoder.contents.picture
        avif.avifRGBImageSetDefaults(byref(colors), picture)
        has_alpha = bool(picture.contents.alpha)
        shape = (colors.height, colors.width, 3 + has_alpha)
        pixels = np.empty(shape, np.uint16 if colors.bits > 8 else np.uint8)
        colors.channels = _RGBA if has_alpha else _RGB
        colors.pixels, colors.row_bytes = pixels.ctypes.data, pixels.strides[0]
        _require(avif.avifImageYUVToRGB(picture, byref(colors)))
        return pixels


def _require(status: int) -> None:
    if status:
        raise ImproError("the AVIF data is damaged")
