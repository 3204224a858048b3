"""Fitting an image to what a format holds, so that it still looks right or is refused."""

from collections.abc import Callable
from typing import Literal

import numpy as np

import impro.convert as convert
from impro.arrays import Array
from impro.codecs import Codec, Holds
from impro.errors import ImproError
from impro.files.output.metadata import FittedMetadata, object_to_loss
from impro.image.color.space import SRGB
from impro.image.image import Image
from impro.image.samples import Headroom, bit_depth, full_range, is_two_level
from impro.image.strips import by_strips
from impro.notes import note


class _Losses:
    """What fitting gave up of an image's samples and colours."""

    def __init__(self) -> None:
        self.notes: list[str] = []  # all of it, as phrases for one note
        self.of_source: dict[str, str] = {}  # what the source had too, and the step that drops it


def fit(
    image: Image, codec: Codec, keep_location: bool = False, in_place: bool = False
) -> tuple[Image, str]:
    """The image as the codec can store it, and any objection to its replacing its source.

    One note says what was given up.
    """
    holds, fitted, losses = codec.holds, image, _Losses()
    if holds is not None:
        if max(image.size) > holds.longest_side:
            raise ImproError(
                f"{codec.name} holds at most {holds.longest_side} pixels a side: put `resize` first"
            )
        holds_renders = "bands" in holds.layouts and "float32" in holds.dtypes
        if convert.is_render(image) and not holds_renders:
            fitted = by_strips(convert.to_rgb, image)  # without the render's further channels
        if fitted.metadata.nodata is not None and "nodata" not in holds.metadata:
            fitted = _mark_gaps_as_nan(fitted, holds)
        fitted = _fit_colors(fitted, holds, losses)

        fitted = _fit_layout(fitted, codec.name, holds, losses)
        fitted = _fit_samples(fitted, codec.name, holds, losses)
    if fitted is not image:  # fitting does not count as an edit
        kept = ("edited", "words", "may_have_faded_words")
        fitted = fitted.with_metadata(**{name: getattr(image.metadata, name) for name in kept})
    if fitted.metadata.moves and fitted.metadata.xmp:
        from impro.tags import regions

        fitted = _fit_panorama(regions.follow_moves(fitted), losses)
    carried = FittedMetadata(fitted.metadata, codec, keep_location, in_place)
    if notes := losses.notes + carried.losses:
        note(f"written as {codec.name}: {'; '.join(notes)}")
    if carried.metadata is not fitted.metadata:
        fitted = fitted.replace(metadata=carried.metadata)
    if losses.of_source and not carried.lost_content:
        return fitted, object_to_loss(losses.of_source, " then ".join(losses.of_source.values()))
    return fitted, carried.objection


def _fit_panorama(image: Image, losses: _Losses) -> Image:
    from impro.tags import panorama

    try:
        return image.with_metadata(xmp=panorama.follow_moves(image))
    except panorama.StaleTags:
        losses.notes.append(f"{panorama.NAME} dropped, as its tags did not fit the picture")
    except panorama.NoLongerTrue:
        losses.notes.append(f"{panorama.NAME} no longer true, and dropped")
        losses.of_source[panorama.NAME] = "strip --all"
    return image.with_metadata(xmp=panorama.without(image.metadata.xmp or b""))


def suits(image: Image, codec: Codec) -> bool:
    """Whether a format that the user did not ask for is good enough for this image."""
    holds = codec.holds
    if holds is None:
        return True
    is_deep = "uint16" in holds.dtypes and image.dtype == np.uint16
    if holds.lossy and ((image.maxval != 255 and not is_deep) or image.is_data):
        return False
    if image.maxval is None:
        if image.dtype not in holds.dtypes and _find_exact_dtype(image, holds) is None:
            return False
    elif holds.maxval is not True and image.maxval > 255 and holds.dtypes == ("uint8",):
        return False
    if _is_bitmap_format(holds) and not _is_true_everywhere(image, is_two_level, image.maxval):
        return False
    wider = {"gray": "rgb", "gray-alpha": "rgba"}.get(image.layout)
    return image.layout in holds.layouts or wider in holds.layouts


def _is_true_everywhere(image: Image, test: Callable[..., object], *arguments: object) -> bool:
    """Whether every strip passes a test. The strips are kept, since the codec reads them next."""
    answers = [test(strip.pixels, *arguments) for strip in image.hold().strips()]
    return all(answers)


def _is_bitmap_format(holds: Holds) -> bool:
    return holds.maxval is not True and holds.maxval == 1


def _mark_gaps_as_nan(image: Image, holds: Holds) -> Image:
    """Without its no-data value a gap would pass for a sample, unless floats can be stored."""
    if image.dtype.kind != "f" or "float32" not in holds.dtypes:
        return image
    return by_strips(lambda part: part.with_metadata(nodata=None).with_values(part.values), image)


def _fit_colors(image: Image, holds: Holds, losses: _Losses) -> Image:
    if image.metadata.palette is not None and "palette" not in holds.metadata:
        image = by_strips(convert.apply_palette, image)
        losses.notes.append("colour map applied")
    space = image.metadata.color_space
    if "linear" in holds.metadata:
        return _to_linear_light(image)
    if space == SRGB:
        return image
    if convert.is_linear_in_floats(image) and image.has_alpha and "rgba" not in holds.layouts:
        image = _flatten(image, "black", losses)  # as its viewers do: white would hide a glow
    if convert.is_linear_in_floats(image) and "float32" not in holds.dtypes:
        return _to_srgb(image, losses, "linear light converted to sRGB, up to white")
    if "cicp" in holds.metadata and space.cicp and (space.is_hdr or not space.icc):
        return image.with_metadata(color_space=space._replace(icc=None))
    if "gamma" in holds.metadata and not (space.icc or space.is_hdr):
        return image
    is_bare_curve = space.transfer in ("gamma", "linear") and not space.icc
    can_embed = "icc" in holds.metadata and (image.colors > 1 or "gray" in holds.layouts)
    if holds.dtypes == ("uint8",) and (is_bare_curve or space.is_hdr):
        can_embed = False  # many readers of such formats ignore a profile
    if can_embed:
        profile = space.icc or convert.profile_of(space, image.colors)
        return image.with_metadata(color_space=space._replace(icc=profile))
    if holds.maxval is True and convert.is_linear_in_floats(image):  # a format for data
        losses.notes.append("linear light kept as plain numbers; put `srgb` first for a picture")
        return image.with_metadata(color_space=SRGB)
    if holds.maxval is True and is_bare_curve:  # in a format for data, the numbers must stay
        losses.notes.append("its gamma dropped; put `srgb` first to apply it")
        return image.with_metadata(color_space=SRGB)
    phrase = f"colours converted to sRGB and the {space.name} dropped"
    return _to_srgb(image, losses, "its gamma applied" if is_bare_curve else phrase)


def _to_srgb(image: Image, losses: _Losses, phrase: str) -> Image:
    losses.notes.append(phrase)
    if image.metadata.as_read.has_color_space:
        losses.of_source["colour space"] = "srgb"
    return by_strips(convert.to_srgb, image)


def _to_linear_light(image: Image) -> Image:
    """Convert to linear light in the same primaries. Plain numbers and masks stay as they are."""
    if image.maxval is None or image.layout == "bands" or image.metadata.exact:
        return image
    is_linear = convert.is_linear_in_floats(image) and image.maxval == 1
    return image if is_linear else by_strips(convert.to_linear, image)


def _fit_layout(image: Image, name: str, holds: Holds, losses: _Losses) -> Image:
    if image.layout in holds.layouts:
        return image
    if image.layout == "bands":
        if image.channels != 3 or "rgb" not in holds.layouts:
            raise ImproError(
                f"{name} cannot hold {image.channels} bands: "
                "put `channel` or `split` first, or write TIFF or HIPS"
            )
        losses.notes.append("three bands taken as RGB")
    if image.has_alpha and "rgba" not in holds.layouts:
        image = _flatten(image, "white", losses)
    if image.layout in holds.layouts:
        return image
    if "rgb" in holds.layouts:
        return by_strips(convert.to_rgb, image)
    losses.notes.append("colour turned to grey")
    if image.metadata.as_read.has_color:
        losses.of_source["colour"] = "gray"
    return by_strips(convert.to_gray, image)


def _flatten(image: Image, background: Literal["black", "white"], losses: _Losses) -> Image:
    if not _is_true_everywhere(image, lambda samples: samples[..., -1].min() == image.maxval):
        losses.notes.append(f"transparency (alpha) flattened on {background}")
        if image.metadata.as_read.has_alpha:
            losses.of_source["transparency"] = "flatten"
    color = None if background == "white" else 0
    return by_strips(lambda strip: convert.flatten(strip, color), image)


def _fit_samples(image: Image, name: str, holds: Holds, losses: _Losses) -> Image:
    if _is_bitmap_format(holds):
        return by_strips(lambda strip: _as_bits(strip, name), image)
    holds_dtype = image.dtype in holds.dtypes
    has_headroom = isinstance(image.maxval, Headroom) and not convert.is_linear_in_floats(image)
    records_maxval = holds.maxval is True and "headroom" not in holds.metadata
    if has_headroom and records_maxval and holds_dtype:  # a recorded maxval would be a limit
        return image.replace(maxval=None, layout="bands" if image.has_alpha else image.layout)
    if image.maxval is None:
        return image if holds_dtype else _fit_plain_numbers(image, name, holds, losses)
    if holds_dtype and (holds.maxval or image.maxval == (full_range(image.dtype) or 1)):
        return image
    integer_dtypes = [dtype for dtype in holds.dtypes if dtype in ("uint8", "uint16")]
    if not integer_dtypes:
        return _rescale(image, holds.dtypes[-1], image.maxval if holds_dtype else 1.0)
    is_fraction = image.dtype.kind == "f" and image.maxval <= 1
    dtype = np.dtype(integer_dtypes[-1] if is_fraction or image.maxval > 255 else integer_dtypes[0])
    maxval: float = np.iinfo(dtype).max
    if holds.maxval and not is_fraction:
        maxval = min(maxval, round(image.maxval))
    bits = dtype.itemsize * 8
    if maxval != image.maxval:
        scaling = f"from maxval {image.maxval:g} to {maxval}"
        losses.notes.append(f"samples scaled {scaling} ({bits} bits)")
    elif image.dtype.kind == "f":
        losses.notes.append("samples rounded to whole numbers")
    fitted = _rescale(image, dtype.name, maxval)
    source_bits = min(bit_depth(image.dtype, image.maxval), image.metadata.as_read.bits)
    if bit_depth(fitted.dtype, fitted.maxval) < source_bits:
        losses.of_source[f"depth of {source_bits} bits"] = f"depth {bits}"
    return fitted


def _rescale(image: Image, dtype: str, maxval: float) -> Image:
    return by_strips(lambda strip: convert.rescale(strip, dtype, maxval), image)


def _as_bits(image: Image, name: str) -> Image:
    if not is_two_level(image.pixels, image.maxval):
        raise ImproError(f"{name} holds only black and white: put `threshold` first")
    return image.with_pixels(image.pixels > 0, 1)


def _find_exact_dtype(image: Image, holds: Holds) -> str | None:
    """A dtype of the format that holds every sample exactly, of the image's kind if possible."""
    for dtype in sorted(holds.dtypes, key=lambda dtype: np.dtype(dtype).kind != image.dtype.kind):
        if image.dtype.kind == "c" and np.dtype(dtype).kind != "c":
            continue
        if _is_true_everywhere(image, _is_exact_as, dtype):
            return dtype
    return None


def _is_exact_as(samples: Array, dtype: str) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.array_equal(samples.astype(dtype), samples, equal_nan=True)


def _fit_plain_numbers(image: Image, name: str, holds: Holds, losses: _Losses) -> Image:
    """Cast samples that have no maxval, and so cannot be scaled, to a dtype of the format."""
    dtype = _find_exact_dtype(image, holds)
    if dtype is None and image.dtype.kind == "f" and "float32" in holds.dtypes:
        dtype = "float32"
        losses.notes.append("samples rounded to 32-bit floats")
    if dtype is None:
        first = "`spectrum` or `normalize`" if image.dtype.kind == "c" else "`normalize`"
        raise ImproError(
            f"{name} cannot hold these {image.dtype} samples as they are: "
            f"put {first} first, or write TIFF, HIPS or NPY"
        )
    if not (holds.maxval or image.is_labels) and dtype in ("uint8", "uint16"):
        losses.notes.append(
            f"{image.dtype} numbers kept as they are, which may look dark: see `normalize`"
        )
    stays_labels = image.is_labels and image.channels == 1 and "labels" in holds.metadata
    maxval = None if stays_labels else full_range(np.dtype(dtype))
    return by_strips(
        lambda strip: strip.with_pixels(strip.pixels.astype(dtype), maxval, copy=False), image
    )
