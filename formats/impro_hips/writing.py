"""From images to a HIPS file, always little-endian."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import BinaryIO

import numpy as np

from impro import Array, Image, by_strips, convert, note, stack_shape
from impro_hips import byte_order, pixels, tags
from impro_hips.header import Header, header_bytes
from impro_hips.parameters import Parameters, Value
from impro_hips.reading import IS_DATA, LAYOUT, MAXVAL, header_of

_V1_WIDER = {"int8": "int16", "uint16": "int32", "uint32": "float64"}


def write(file: BinaryIO, images: Sequence[Image], *, hips_version: int) -> None:
    if hips_version == 1:
        images = [_for_version_1(image) for image in images]
    header = _header(images, hips_version)
    start = file.write(header_bytes(header))
    row_bytes = pixels.FORMATS[header.code].row_bytes(header.columns)
    for frame, image in enumerate(images):
        top = 0
        for strip in image.strips():
            for index, plane in enumerate(_planes(strip, header), frame * header.colors):
                file.seek(start + (index * header.rows + top) * row_bytes)
                file.write(plane.data)
            top += strip.height


def _planes(image: Image, header: Header) -> list[Array]:
    form = pixels.FORMATS[header.code]
    planes = [image.pixels] if header.colors == 1 else np.moveaxis(image.pixels, 2, 0)
    return [form.encode(plane) for plane in planes]


def _header(images: Sequence[Image], version: int) -> Header:
    first = images[0]
    old = header_of(first) or Header(first.height, first.width)
    old = tags.with_texts(old, first.metadata.texts)
    code = _code(first, old.code if version == 2 else 0)
    colors = 1 if pixels.FORMATS[code].order else first.channels
    steps = [f"impro {' '.join(step.split())}" for step in first.steps]
    if version == 1 and first.dtype.itemsize > 1:
        steps.append(byte_order.V1_HISTORY_LINE)
    earlier = [old.history.removesuffix("\n")] if old.history.strip() else []
    return dataclasses.replace(
        old,
        rows=first.height,
        columns=first.width,
        planes=len(images) * colors,
        code=code,
        colors=colors,
        region=first.metadata.region,
        history="|\\\n".join([*earlier, *steps] or ["impro write"]),
        parameters=_parameters(images, old, code),
        version=version,
    )


def _code(image: Image, old: int) -> int:
    """The source's pixel format while it still fits, otherwise the plain one for the type."""
    form = pixels.FORMATS.get(old, pixels.PixelFormat())
    left = image.metadata.region[0] if image.metadata.region else 0
    if image.dtype == np.uint8 and image.maxval == 1 and left % 8 == 0:
        return old if form.bits else pixels.HIGH_BIT_FIRST
    if image.dtype == np.uint8 and image.layout == "rgb" and form.order:
        return old
    return pixels.PLAIN_CODES[image.dtype.name]


def _parameters(images: Sequence[Image], old: Header, code: int) -> Parameters:
    first = images[0]
    parameters = dict(old.parameters)
    depth = (stack_shape(images) or (1, 1))[1]
    if depth > 1 or "depth" in parameters:
        parameters["depth"] = Value("i", np.array([depth], "<i4"))
    if first.metadata.palette is not None:
        parameters["cmap"] = Value("b", first.metadata.palette.T.ravel())
    else:
        parameters.pop("cmap", None)
        parameters.pop("maplength", None)
    implied = 1 if pixels.FORMATS[code].bits else convert.full_range(first.dtype)
    if first.maxval != implied:
        parameters[MAXVAL] = Value.of_text(str(first.maxval))
    if first.metadata.exact:
        parameters[IS_DATA] = Value.of_text("yes")
    if first.channels > 1 and first.layout != ("rgb" if first.channels == 3 else "bands"):
        parameters[LAYOUT] = Value.of_text(first.layout)
    if first.dtype.itemsize > 1 or any(value.has_byte_order for value in parameters.values()):
        parameters[byte_order.PARAMETER] = Value.of_text("little")
    return parameters


def _for_version_1(image: Image) -> Image:
    """Version 1 has no parameters, so no maxval, and only bytes mean a picture to its readers."""
    losses = []
    old = header_of(image)
    if image.metadata.palette is not None:
        image = by_strips(convert.apply_palette, image)
        losses.append("colour map applied")
    if image.has_alpha:
        image = by_strips(convert.flatten, image)
        losses.append("alpha flattened on white")
    if image.maxval is not None and (image.maxval != 255 or image.dtype != np.uint8):
        losses.append(f"samples scaled from maxval {image.maxval:g} to 255")
        image = by_strips(partial(convert.rescale, dtype=np.uint8, maxval=255), image)
    if wider := _V1_WIDER.get(image.dtype.name):
        image = by_strips(lambda strip: strip.with_pixels(strip.pixels.astype(wider)), image)
    if image.channels > 1:
        losses.append("each channel became a frame")
    if image.metadata.region or (old and old.parameters):
        losses.append("region and parameters dropped")
    if losses:
        note(f"written as HIPS version 1: {'; '.join(losses)}")
    return image
