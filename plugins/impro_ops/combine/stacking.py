"""The step `stack`, which puts the slices of a scan in the order of their places."""

from collections.abc import Iterable

import numpy as np

from impro import Frames, Image, SlicePlace, by_strips, note, operator

_SAME_DEPTH_MM = 1e-3
_SERIES_FIELD = "series"

_Slice = tuple[SlicePlace, Image]


@operator(fields=(), keeps_pixels=True, stateless=True)
def stack(images: Iterable[Image]) -> Frames:
    """Make the images the frames of one sequence, to be written as one file.

    Slices that know their place, as those of a DICOM series do, are put in that order.

    Also: images to stack, animate, concatenate, multipage, animation, animated gif, make video,
        movie, combine pages, join pages, merge pdf, adjoin
    """
    return Frames(_sort_by_place(list(images)))


def _sort_by_place(images: list[Image]) -> list[Image]:
    """Sort the slices of each volume along its normal. Images that state no place go last.

    One volume gets the fields z and t, by which a format records it as a stack.
    """
    if len(images) < 2 or not any(image.metadata.slice_place for image in images):
        return images
    images = _unify_types(images)
    slices = [(place, image) for image in images if (place := image.metadata.slice_place)]
    volumes = list(map(_group_by_depth, _group_by_volume(slices)))
    others = [image for image in images if not image.metadata.slice_place]
    if len(volumes) > 1 or others:
        advice = "`stack --by series` parts them"
        if len({image.fields.get(_SERIES_FIELD) for image in images}) == 1:
            advice = "give `--by dir` for several studies, or leave out a localiser"
        note(
            f"stack: these are several series or directions, so they have no one spacing; {advice}"
        )
    elif _is_grid(depths := volumes[0]):
        if len(depths) > 1 and not SlicePlace.spacing([at_depth[0][0] for at_depth in depths]):
            note("stack: the slices are unevenly spaced, so no spacing is recorded")
        return [
            _with_place(image, z=z, t=t)
            for t, volume in enumerate(zip(*depths, strict=True))
            for z, (_, image) in enumerate(volume)
        ]
    else:
        note("stack: some slices lie at the same place, so no spacing is recorded")
    ordered = [image for depths in volumes for at_depth in depths for _, image in at_depth]
    return [_with_place(image) for image in ordered + others]


def _unify_types(images: list[Image]) -> list[Image]:
    """Make floats of grey images that differ in type, as slices with their own scales do."""
    kinds = {(image.dtype, str(image.metadata.nodata)) for image in images}
    if len(kinds) == 1 or any(image.channels > 1 for image in images):
        return images
    dtype = np.result_type(np.float32, *(dtype for dtype, _ in kinds))
    nodata = np.nan if any(image.metadata.nodata is not None for image in images) else None

    def as_floats(strip: Image) -> Image:
        return strip.wrap(strip.values.astype(dtype), None).with_metadata(nodata=nodata)

    return [by_strips(as_floats, image) for image in images]


def _group_by_volume(slices: list[_Slice]) -> list[list[_Slice]]:
    """Series keep the order in which they came. Within one, directions go by their numbers."""
    by_series: dict[bytes, list[list[_Slice]]] = {place.series: [] for place, _ in slices}
    for place, image in sorted(slices, key=lambda each: each[0].number):
        volumes = by_series[place.series]
        if volume := next((v for v in volumes if place.is_parallel_to(v[0][0])), None):
            volume.append((place, image))
        else:
            volumes.append([(place, image)])
    return [volume for volumes in by_series.values() for volume in volumes]


def _group_by_depth(volume: list[_Slice]) -> list[list[_Slice]]:
    """Group the slices by depth. Those at one depth go by their numbers."""
    depths: list[list[_Slice]] = []
    for place, image in sorted(volume, key=lambda each: each[0].depth):
        if not depths or place.depth - depths[-1][0][0].depth > _SAME_DEPTH_MM:
            depths.append([])
        depths[-1].append((place, image))
    return [sorted(at_depth, key=lambda each: each[0].number) for at_depth in depths]


def _is_grid(depths: list[list[_Slice]]) -> bool:
    """Whether each depth was taken equally often, and no slice is a copy or a piece of another."""
    are_distinct = all(
        len({place.number for place, _ in at_depth}) == len(at_depth) for at_depth in depths
    )
    return are_distinct and len(set(map(len, depths))) == 1


def _with_place(image: Image, **place: int) -> Image:
    """Set the fields z and t, in place of any that the image had in its own file."""
    others = image.without_fields("z", "t").fields
    return image.without_fields(*image.fields).with_fields(place | dict(others))
