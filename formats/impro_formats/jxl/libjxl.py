"""The libjxl that imagecodecs brings, called directly.

imagecodecs' own functions pass on no profile, so a lossy photo with one would come out dark.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import Structure, byref, c_float, c_int, c_size_t, c_uint32, c_void_p
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from impro import Array, threads

ERROR, NEEDS_MORE, NEEDS_BUFFER = 1, 2, 5
COLORS, FRAME, FULL_IMAGE = 0x100, 0x400, 0x1000
AS_STATED, AS_DECODED = 0, 1
CUSTOM_DEPTH, GAMMA = 2, 0xFFFF
# One from each of its three parts.
_SAMPLE_NAMES = ("JxlDecoderVersion", "JxlThreadParallelRunnerCreate", "JxlGetDefaultCms")
_TYPES = {"float32": 0, "uint8": 2, "uint16": 3}


def _numbers(names: str, kind: Any = c_uint32) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class BasicInfo(Structure):
    _fields_ = (
        *_numbers("has_container width height bits exponent_bits"),
        *_numbers("intensity_target min_nits", c_float),
        *_numbers("is_relative linear_below keeps_profile has_preview is_animated orientation"),
        *_numbers("colors extra_channels alpha_bits alpha_exponent_bits is_premultiplied"),
        *_numbers("preview_width preview_height ticks per_seconds loops has_timecodes"),
        ("rest", c_uint32 * 27),
    )


class FrameHeader(Structure):
    _fields_ = (("ticks", c_uint32), ("rest", c_uint32 * 32))


class ColorEncoding(Structure):
    _fields_ = (
        *_numbers("space white_point", c_int),
        ("white", ctypes.c_double * 2),
        ("primaries", c_int),
        ("points", ctypes.c_double * 6),
        ("transfer", c_int),
        ("gamma", ctypes.c_double),
        ("intent", c_int),
    )


class BitDepth(Structure):
    _fields_ = tuple(_numbers("kind bits exponent_bits"))


class _PixelFormat(Structure):
    _fields_ = (*_numbers("channels type endianness"), ("align", c_size_t))


class _ColorManager(Structure):
    _fields_ = tuple((f"function_{index}", c_void_p) for index in range(8))


@cache
def library() -> Any:
    """None where it is linked in without its names, as on Windows, or is older than 0.11."""
    try:
        found = ctypes.CDLL(import_module("imagecodecs._jpegxl").__file__)
    except (ImportError, OSError):
        return None
    if not all(hasattr(found, name) for name in _SAMPLE_NAMES) or found.JxlDecoderVersion() < 11000:
        return None
    for name in ("Decoder", "Encoder", "ThreadParallelRunner", "EncoderFrameSettings"):
        getattr(found, f"Jxl{name}Create").restype = c_void_p
    found.JxlEncoderDistanceFromQuality.restype = c_float
    found.JxlGetDefaultCms.restype = ctypes.POINTER(_ColorManager)
    return found


class Handle:
    """An object of the library, whose functions are called by the ends of their names."""

    def __init__(self, kind: str, address: int) -> None:
        self.kind, self.address = kind, c_void_p(address)

    def status(self, name: str, *arguments: Any) -> int:
        given = (_passed(argument) for argument in arguments)
        return int(getattr(library(), f"Jxl{self.kind}{name}")(self.address, *given))

    def do(self, name: str, *arguments: Any) -> None:
        if self.status(name, *arguments):
            raise RuntimeError(f"libjxl failed at {name}")


@contextmanager
def created(kind: str) -> Iterator[Handle]:
    """A Decoder or an Encoder, with the threads at hand."""
    jxl = library()
    handle = Handle(kind, getattr(jxl, f"Jxl{kind}Create")(None))
    workers = c_size_t(threads() if threads() > 1 else 0)
    runner = c_void_p(jxl.JxlThreadParallelRunnerCreate(None, workers))
    try:
        handle.do("SetParallelRunner", jxl.JxlThreadParallelRunner, runner)
        yield handle
    finally:
        handle.status("Destroy")
        jxl.JxlThreadParallelRunnerDestroy(runner)


def use_color_management(decoder: Handle) -> None:
    library().JxlDecoderSetCms(decoder.address, library().JxlGetDefaultCms().contents)


def buffer(pixels: Array) -> tuple[Any, ...]:
    """The arguments that stand for an array's samples."""
    form = _PixelFormat(np.atleast_3d(pixels).shape[2], _TYPES[pixels.dtype.name])
    return form, c_void_p(pixels.ctypes.data), c_size_t(pixels.nbytes)


def sized(data: bytes) -> tuple[bytes, c_size_t]:
    return data, c_size_t(len(data))


def _passed(argument: Any) -> Any:
    return byref(argument) if isinstance(argument, Structure) else argument
