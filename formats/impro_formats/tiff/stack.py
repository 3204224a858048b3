"""The frames of an ImageJ, OME or similar stack, whose channels may be pages of their own."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import BinaryIO

import numpy as np
import tifffile
from tifffile import TiffPageSeries

from impro import Array, Block, Image, Metadata, from_rows, stack_fields
from impro_formats.support.hints import StackKind
from impro_formats.tiff import imagej, ome, pages, tags
from impro_formats.tiff.planes import Plane


def frames(
    tiff: tifffile.TiffFile,
    index: int,
    series: TiffPageSeries,
    plane: Callable[[int], Plane],
    file: BinaryIO,
    extras: tuple[Block, ...],
) -> Iterator[Callable[[], Image]]:
    """For each frame of the series with this index, a function that makes it."""
    page, first = series.keyframe, plane(0)
    # Number the samples of one pixel as they are stored, and see which make each frame.
    shape = [1 if axis in "YX" else n for axis, n in zip(series.axes, series.shape, strict=True)]
    stored = _by_time_and_depth(np.arange(math.prod(shape)).reshape(shape), series.axes)
    times, slices, _, _, channels = stored.shape
    samples = page.samplesperpixel
    planes = range(stored.size // (samples * page.imagedepth))
    maxval = pages.maxval_of(page, (block for n in planes for block in plane(n).blocks()))
    metadata = tags.metadata_of(page, file)
    metadata = metadata._replace(blocks=metadata.blocks + extras).with_hint(StackKind("imagej"))
    is_imagej, by_place = tiff.is_imagej and not tiff.is_ome, {}
    if tiff.is_ome:
        root = ome.parsed(tiff)
        metadata = ome.described(root, index, metadata, channels)
        by_place = ome.planes_by_place(root, index)
    elif is_imagej:
        metadata = imagej.described(tiff, metadata, channels)
    is_signed = is_imagej and imagej.is_signed(tiff.imagej_metadata or {}, page.dtype)

    def picture(numbers: Array) -> Image:
        if is_signed:
            return Image((numbers ^ 0x8000).astype(np.int16), layout="bands", copy=False)
        # A look-up table, inverted or not, is only how ImageJ shows what was measured.
        if channels != samples or (is_imagej and samples == 1):
            return Image(numbers, maxval, layout="bands", copy=False)
        return pages.picture(numbers, page, maxval, Metadata())

    def rows(frame: int, top: int, bottom: int) -> Array:
        @cache
        def read(layer: int) -> Array:
            number, depth = divmod(layer, page.imagedepth)
            return plane(number).rows(top, bottom, depth)

        places = [divmod(int(n), samples) for n in stored[divmod(frame, slices)].flat]
        if places == [(places[0][0], sample) for sample in range(samples)]:
            return picture(read(places[0][0])).pixels
        return picture(np.dstack([read(layer)[..., sample] for layer, sample in places])).pixels

    like = picture(np.zeros((1, 1, channels), page.dtype))

    def image(frame: int) -> Image:
        place = divmod(frame, slices)
        own = ome.with_planes(metadata, by_place.get(place, ()))
        if is_imagej:
            own = imagej.of_frame(tiff, metadata, sorted(set(stored[place].flat[:] // samples)))
        like_this = like.replace(metadata=own)
        made = from_rows(like_this, first.size, partial(rows, frame), block=first.block)
        fields = stack_fields(frame, slices) if times * slices > 1 else {}
        return pages.upright(made, page).with_fields(fields)

    return (partial(image, frame) for frame in range(times * slices))


def _by_time_and_depth(data: Array, axes: str) -> Array:
    """Times x slices x rows x columns x channels. Any other axis counts as depth."""
    groups = ["T", "".join(a for a in axes if a not in "TYXCS"), "Y", "X", "CS"]
    places = [[axes.index(axis) for axis in group if axis in axes] for group in groups]
    shape = [math.prod(data.shape[place] for place in group) for group in places]
    return data.transpose([place for group in places for place in group]).reshape(shape)
