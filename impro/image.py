"""The image model."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from types import EllipsisType, MappingProxyType
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from impro.errors import ImproError, InvalidImage, suggest
from impro.metadata import Metadata, Origin, safe_name
from impro.notes import note

Array: TypeAlias = NDArray[Any]
Layout: TypeAlias = Literal["gray", "gray-alpha", "rgb", "rgba", "bands"]

LAYOUTS: dict[int, Layout] = {1: "gray", 2: "gray-alpha", 3: "rgb", 4: "rgba"}
NAME_FIELDS = ("file", "dir", "stem", "ext", "frame")
_FULL_RANGE = {np.dtype(np.uint8): 255, np.dtype(np.uint16): 65535}
_STAND_INS: dict[str, np.dtype[Any]] = {"?": np.dtype(np.uint8), "e": np.dtype(np.float32)}
_NO_METADATA, _NO_ORIGIN = Metadata(), Origin()


@dataclasses.dataclass(frozen=True, init=False, eq=False, repr=False)
class Image:
    """An immutable picture. The ``with_`` methods give changed copies that keep the rest.

    Attributes:
        pixels: Rows x columns for grey, otherwise rows x columns x channels, in RGB order.
        maxval: The sample that means white, or None for plain numbers with no declared range.
        layout: What the channels mean.
        metadata: What the file said about the picture.
        origin: The file or step that it came from.
        frame: Its place in that file, from 0.
        steps: The steps that a pipeline has applied to it.
    """

    pixels: Array
    maxval: float | None
    layout: Layout
    metadata: Metadata
    origin: Origin
    frame: int
    steps: tuple[str, ...]
    _fields: dict[str, Any]

    def __init__(
        self,
        pixels: ArrayLike,
        maxval: float | EllipsisType | None = ...,
        *,
        layout: Layout | None = None,
        metadata: Metadata | None = None,
        fields: Mapping[str, Any] | None = None,
        copy: bool = True,
    ) -> None:
        """Make an image from an array.

        Without ``maxval``, bool gives 1, uint8 255, uint16 65535 and other types None.
        ``copy=False`` hands the array over, and makes it read-only.
        """
        if (mode := getattr(pixels, "mode", None)) in ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV"):
            raise InvalidImage(f"a Pillow image in mode {mode} must be converted to RGB first")
        given = np.asarray(pixels)
        array = _frozen(given, copy)
        if maxval is ...:
            maxval = 1 if given.dtype == bool else full_range(array.dtype)
        vars(self).update(
            pixels=array,
            maxval=_checked_maxval(array, maxval),
            layout=_checked_layout(array, layout, has_range=maxval is not None),
            metadata=metadata or _NO_METADATA,
            origin=_NO_ORIGIN,
            frame=0,
            steps=(),
            _fields=dict(fields or {}),
        )

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def channels(self) -> int:
        return _channels(self.pixels)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.pixels.dtype

    @property
    def source(self) -> Path | None:
        """The file that the image was read from, as the user gave it."""
        return Path(self.origin.file) if self.origin.path else None

    @property
    def fields(self) -> Mapping[str, Any]:
        """What has been measured so far."""
        return MappingProxyType(self._fields)

    @property
    def alpha(self) -> Array | None:
        """The alpha samples, from 0 (transparent) to ``maxval``."""
        return self.pixels[..., -1] if self.layout in ("gray-alpha", "rgba") else None

    @property
    def color(self) -> Array:
        """The colour samples as stored, without alpha."""
        if self.layout == "gray-alpha":
            return self.pixels[..., 0]
        return self.pixels[..., :3] if self.layout == "rgba" else self.pixels

    @property
    def values(self) -> Array:
        """A new array of the colour samples as floats wide enough to hold them, without alpha."""
        return self.color.astype(np.promote_types(self.dtype, np.float32))

    @property
    def is_data(self) -> bool:
        """Whether lossy storage would spoil it: a step said so, or made it black and white."""
        if self.metadata.exact or not self.metadata.edited:
            return self.metadata.exact
        for part in (self.pixels[0], self.pixels):  # the first row rules most pictures out
            if not is_two_level(part, self.maxval):
                return False
        return bool(np.any(self.pixels != self.pixels[0, 0]))

    def with_values(self, values: ArrayLike) -> "Image":
        """A new image from floats like ``values``: rounded, clipped, in this type, with alpha."""
        color = quantize(np.asarray(values), self.dtype, self.maxval)
        if self.alpha is None:
            return self.with_pixels(color, copy=False)
        if color.shape[:2] != self.alpha.shape:
            raise InvalidImage("with_values cannot fit alpha to a new size: use with_pixels")
        return self.with_pixels(np.dstack([color, self.alpha]), copy=False)

    def with_pixels(
        self,
        pixels: ArrayLike,
        maxval: float | EllipsisType | None = ...,
        *,
        layout: Layout | None = None,
        copy: bool = True,
    ) -> "Image":
        """A new image with these samples, less the metadata that they make untrue.

        The maxval stays while the dtype does, and the layout while the channel count does.
        """
        array = np.asarray(pixels)
        if maxval is ... and array.dtype == self.dtype:
            maxval = self.maxval
        if layout is None and _channels(array) == self.channels:
            layout = self.layout if maxval is not None or self.alpha is None else "bands"
        new = Image(array, maxval, layout=layout, copy=copy)
        changes: dict[str, Any] = {} if self.metadata.edited else {"edited": True}
        if self.metadata.palette is not None:
            note("the colour map no longer fits and was dropped; put `colormap` first to use it")
            changes.update(palette=None)
        if array.shape[:2] != self.pixels.shape[:2]:
            changes.update(region=None, resolution=None)
        if self.metadata.icc and (new.color.shape[2:] != self.color.shape[2:] or not new.maxval):
            changes.update(icc=None)
        metadata = self.metadata._replace(**changes) if changes else self.metadata
        return self.replace(
            pixels=new.pixels, maxval=new.maxval, layout=new.layout, metadata=metadata
        )

    def with_fields(self, fields: Mapping[str, Any] | None = None, /, **more: Any) -> "Image":
        """A new image with more fields. A name that is taken gets ``_2``, ``_3`` and so on."""
        merged = dict(self._fields)
        for name, value in {**(fields or {}), **more}.items():
            free, count = name, 1
            while free in merged or free == "file":
                count += 1
                free = f"{name}_{count}"
            merged[free] = value
        return self.replace(_fields=merged)

    def with_metadata(self, **changes: Any) -> "Image":
        """A new image with some attributes of its `Metadata` replaced."""
        return self.replace(metadata=self.metadata._replace(**changes))

    def with_name(self, *parts: str) -> "Image":
        """A generated image under a name: any folders, then a stem without extension."""
        *folders, stem = names = [safe_name(part) for part in parts]
        return self.replace(origin=Origin("/".join(names), None, "/".join(folders), stem), frame=0)

    def field(self, name: str) -> Any:
        """A measured field, or one that every image has: file, dir, stem, ext or frame."""
        if name in self._fields:
            return self._fields[name]
        if name == "frame":
            return self.frame
        if name == "ext":
            return PurePosixPath(self.origin.name).suffix[1:]
        if name in NAME_FIELDS:
            return getattr(self.origin, name)
        hint = suggest(name, [*self._fields, *NAME_FIELDS])
        raise ImproError(f"no earlier step gave it the field '{name}'.{hint}")

    def replace(self, **attributes: Any) -> "Image":
        """A copy with attributes replaced and nothing checked or revised: for the engine."""
        new = object.__new__(Image)
        vars(new).update(vars(self), **attributes)
        if "pixels" in attributes:
            new.pixels.setflags(write=False)
        return new

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.pixels.flags.writeable = False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        parts = f"{self.width}x{self.height} {self.layout} {self.dtype} maxval={self.maxval}"
        return f"<Image {parts} {self.origin.file}".rstrip() + ">"

    def _repr_png_(self) -> bytes:
        """The picture that a notebook shows."""
        from imagecodecs import png_encode

        from impro import convert

        return bytes(png_encode(convert.for_display(self).pixels.copy()))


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


def _channels(array: Array) -> int:
    return int(array.shape[2]) if array.ndim == 3 else 1


def _frozen(array: Array, copy: bool) -> Array:
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "buifc":
        raise InvalidImage(
            "an image is numbers in rows x columns [x channels], "
            f"not {array.dtype} of shape {array.shape}"
        )
    dtype = _STAND_INS.get(array.dtype.char, array.dtype)
    dtype = dtype if dtype.isnative else dtype.newbyteorder()
    owner = array.base if isinstance(array.base, np.ndarray) else array
    array = array.astype(dtype, copy=copy and (array.flags.writeable or owner.flags.writeable))
    if not copy:
        owner.flags.writeable = False
    array.flags.writeable = False
    return array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array


def _checked_maxval(array: Array, maxval: float | None) -> float | None:
    if maxval is None or maxval == full_range(array.dtype):
        return maxval and int(maxval)
    whole = array.dtype.kind in "ui"
    if array.dtype.kind == "c" or not 0 < maxval <= (np.iinfo(array.dtype).max if whole else 1e38):
        raise InvalidImage(f"maxval {maxval} does not suit {array.dtype} samples")
    maxval = int(maxval) if whole else float(maxval)
    if array.max() > maxval or array.min() < 0:
        raise InvalidImage(f"samples from {array.min()} to {array.max()} exceed maxval {maxval}")
    return maxval


def _checked_layout(array: Array, layout: Layout | None, has_range: bool) -> Layout:
    usual = LAYOUTS.get(_channels(array), "bands")
    if layout not in (None, usual, "bands"):
        raise InvalidImage(f"{_channels(array)} channels cannot be {layout}")
    if usual in ("gray-alpha", "rgba") and not has_range:
        return "bands"  # alpha means nothing without a value for opaque
    return "gray" if usual == "gray" else layout or usual
