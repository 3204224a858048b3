"""From the named planes of an OpenEXR part to the picture that its viewers show."""

from typing import Any

import numpy as np

from impro import (
    SRGB,
    Array,
    ColorSpace,
    Headroom,
    Image,
    ImproError,
    Layout,
    Metadata,
    arrays,
    convert,
)

NAMES: dict[Layout, str] = {"gray": "Y", "gray-alpha": "YA", "rgb": "RGB", "rgba": "RGBA"}
_LAYOUTS = {tuple(names): layout for layout, names in NAMES.items()}
_USUAL_ORDER = tuple("RGBYA")
_XYZ = (1, 0, 0, 1, 0, 0)


def image_of(planes: dict[str, Array], header: dict[str, Any], metadata: Metadata) -> Image:
    """Grey or RGB, perhaps with alpha, as linear light. Other channels make it named bands."""
    red_to_blue_then_white = header.get("chromaticities", chromaticities_of(SRGB))
    primaries = (*red_to_blue_then_white[6:], *red_to_blue_then_white[:6])
    if {"Y", "RY", "BY"} <= planes.keys():
        planes = (
            _from_chroma(planes.pop("Y"), planes.pop("RY"), planes.pop("BY"), primaries) | planes
        )
    if len({plane.shape for plane in planes.values()}) > 1:
        raise ImproError("IMPRO does not read OpenEXR with subsampled channels other than chroma")
    names = sorted(planes, key=_order)
    is_whole = all(plane.dtype == np.uint32 for plane in planes.values())
    dtype = np.uint32 if is_whole else np.result_type(np.float32, *planes.values())
    pixels = _in_display_window(np.stack([planes[name] for name in names], 2, dtype=dtype), header)
    layout = None if is_whole else _LAYOUTS.get(tuple(names))
    if primaries[2:] == _XYZ and names[:3] == list("RGB") and not is_whole:
        # CIE XYZ has no white of its own, and no profile can state it.
        pixels[..., :3] = pixels[..., :3] @ np.linalg.inv(convert.matrix_to_xyz(SRGB.primaries)).T
        primaries = SRGB.primaries
    space = ColorSpace.from_gamma(1, primaries)
    if layout is None:
        metadata = metadata._replace(channel_names=tuple(names), color_space_of_channels=space)
        return Image(pixels, None, layout="bands", metadata=metadata, copy=False)
    if layout in ("gray-alpha", "rgba"):
        arrays.unpremultiply(pixels)
    metadata = metadata._replace(color_space=space)
    return Image(pixels, Headroom(1), layout=layout, metadata=metadata, copy=False)


def planes_of(image: Image) -> dict[str, Array]:
    """The image's channels by their names, with the colours multiplied by alpha."""
    names = image.metadata.channel_names or NAMES.get(image.layout) or ()
    if len(set(names)) != image.channels:
        names = tuple(f"{band:03}" for band in range(image.channels))
    pixels = image.rows(0, image.height)
    pixels = arrays.premultiplied(pixels) if image.has_alpha else np.atleast_3d(pixels)
    return {name: np.ascontiguousarray(pixels[..., at]) for at, name in enumerate(names)}


def chromaticities_of(space: ColorSpace) -> tuple[float, ...]:
    """Its primaries in the order of OpenEXR, which has white last."""
    return (*space.primaries[2:], *space.primaries[:2])


def _order(name: str) -> tuple[str, int, str]:
    """Layer by layer: the colours, alpha, other single letters, and then the rest."""
    layer, _, channel = name.rpartition(".")
    if channel in _USUAL_ORDER:
        return layer, _USUAL_ORDER.index(channel), name
    return layer, 5 if len(channel) == 1 else 6, name


def _from_chroma(
    luma: Array, red_difference: Array, blue_difference: Array, primaries: tuple[float, ...]
) -> dict[str, Array]:
    import cv2

    def color(difference: Array) -> Array:
        """A sample of chroma lies on the first of the pixels that it stands for."""
        down, across = np.divide(difference.shape, luma.shape)
        full = cv2.warpAffine(
            difference.astype(np.float32),
            np.array([[across, 0, 0], [0, down, 0]]),
            luma.shape[::-1],
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray((full + 1) * luma)

    of_red, of_green, of_blue = convert.matrix_to_xyz(primaries)[1].tolist()
    red, blue = color(red_difference), color(blue_difference)
    return {"R": red, "G": (luma - of_red * red - of_blue * blue) / of_green, "B": blue}


def _in_display_window(stored: Array, header: dict[str, Any]) -> Array:
    """The samples of the data window, cut to the display window and filled up with zeros."""
    (data_start, data_last), (start, last) = (
        np.array(header[name], np.int64)[:, ::-1] for name in ("dataWindow", "displayWindow")
    )
    if np.array_equal((data_start, data_last), (start, last)):
        return stored
    shown = np.zeros((*(last - start + 1), stored.shape[2]), stored.dtype)
    low, high = np.maximum(start, data_start), np.minimum(last, data_last) + 1
    if np.all(low < high):
        place = tuple(map(slice, low - start, high - start))
        shown[place] = stored[tuple(map(slice, low - data_start, high - data_start))]
    return shown
