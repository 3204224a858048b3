"""Arrays of samples: which make a picture, and how numbers become them."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from impro.errors import InvalidImage

Array: TypeAlias = NDArray[Any]
Layout: TypeAlias = Literal["gray", "gray-alpha", "rgb", "rgba", "bands"]

LAYOUTS: dict[int, Layout] = {1: "gray", 2: "gray-alpha", 3: "rgb", 4: "rgba"}
_FULL_RANGE = {np.dtype(np.uint8): 255, np.dtype(np.uint16): 65535}
_STAND_INS: dict[str, np.dtype[Any]] = {"?": np.dtype(np.uint8), "e": np.dtype(np.float32)}


def full_range(dtype: np.dtype[Any]) -> int | None:
    """The maxval that a type implies when nothing declares another."""
    return _FULL_RANGE.get(dtype)


def is_two_level(samples: Array, maxval: float | None) -> bool:
    """Whether every sample is black or white; of plain numbers, 0 or 1."""
    return bool(np.all((samples == 0) | (samples == (maxval or 1))))


def quantize(values: Array, dtype: DTypeLike, maxval: float | None = None) -> Array:
    """A new array of a type: rounded, and clipped to 0..maxval or else to the type's limits."""
    dtype = np.dtype(dtype)
    if values.dtype.kind == "c" and dtype.kind != "c":
        raise InvalidImage("complex numbers do not fit a real image")
    if dtype.kind in "fc":
        result = values.astype(dtype)
        return result if maxval is None else np.clip(result, 0, maxval, out=result)
    limits = np.iinfo(dtype.name)
    low, high = (limits.min, limits.max) if maxval is None else (0, maxval)
    if dtype.itemsize == 8:
        high = min(high, np.nextafter(float(limits.max), 0))  # the limit itself rounds up
    wide = np.result_type(values.dtype, dtype, np.float32)
    rounded = np.rint(values, dtype=wide)
    np.copyto(rounded, 0, where=np.isnan(rounded))
    return np.asarray(np.clip(rounded, low, high, out=rounded), dtype)


def can_hold(dtype: np.dtype[Any], maxval: float | None, sample: float) -> bool:
    """Whether a sample of this type and range can have that value."""
    with np.errstate(over="ignore"):
        nearest = quantize(np.array([sample]), dtype, maxval)[0]
    return bool(np.isclose(nearest, sample, rtol=1e-6 if dtype.kind == "f" else 0, equal_nan=True))


def channels_of(shape: tuple[int, ...]) -> int:
    return shape[2] if len(shape) == 3 else 1


def frozen(array: Array, copy: bool) -> Array:
    """Samples in their one form: read-only, in native byte order, and grey on two axes."""
    dtype = array.dtype
    if array.ndim not in (2, 3) or array.size == 0 or dtype.kind not in "buifc":
        raise InvalidImage(
            f"an image is numbers in rows x columns [x channels], not {dtype} {array.shape}"
        )
    owner = array.base if isinstance(array.base, np.ndarray) else array
    if dtype.char in _STAND_INS or not dtype.isnative:
        array = array.astype(_STAND_INS.get(dtype.char, dtype.newbyteorder()))
    elif copy and (array.flags.writeable or owner.flags.writeable):
        array = array.copy("K")
    elif not copy and owner is not array:
        owner.setflags(write=False)
    array.setflags(write=False)
    return array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array


def checked_maxval(array: Array, maxval: float | None) -> float | None:
    if maxval is None or maxval == full_range(array.dtype):
        return maxval and int(maxval)
    whole = array.dtype.kind in "ui"
    if array.dtype.kind == "c" or not 0 < maxval <= (np.iinfo(array.dtype).max if whole else 1e38):
        raise InvalidImage(f"maxval {maxval} does not suit {array.dtype} samples")
    maxval = int(maxval) if whole else float(maxval)
    if array.max() > maxval or array.min() < 0:
        raise InvalidImage(f"samples from {array.min()} to {array.max()} exceed maxval {maxval}")
    return maxval


def checked_layout(array: Array, layout: Layout | None, has_range: bool) -> Layout:
    usual = LAYOUTS.get(channels_of(array.shape), "bands")
    if layout not in (None, usual, "bands"):
        raise InvalidImage(f"{channels_of(array.shape)} channels cannot be {layout}")
    if usual in ("gray-alpha", "rgba") and not has_range:
        return "bands"  # alpha means nothing without a value for opaque
    return "gray" if usual == "gray" else layout or usual
