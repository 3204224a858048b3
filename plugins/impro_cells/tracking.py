"""The step `track`, which gives an object one number throughout a film."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

import numpy as np

from impro import Array, Frames, Image, ImproError, Range, kit, operator

if TYPE_CHECKING:  # it loads SciPy
    from impro_cells.linking import Moment

_Film = list[list[Image]]  # for each time, one frame or the slices of a volume


@operator(fields=())
def track(
    image: Image,
    *,
    distance: Annotated[float, Range(above=0, unit="pixels")] | None = None,
    gap: Annotated[int, Range(0)] = 2,
    frames: Frames | bool = True,
) -> Image:
    """Renumber the objects of a film's masks or labels, so that each keeps its number.

    A film is the frames of one file, or of `stack`. Objects are linked by place, motion, size and
    overlap, after any drift of the whole field. One that appears gets a number that no other has
    had. When one divides, the daughter that is most like it keeps its number. Labels from --3d
    are followed as volumes.

    Args:
        distance: How many pixels an object may lie from where it is expected. Default: 2.5
            diameters, or four usual steps if that is more.
        gap: In how many frames in a row an object may be missing.
        frames: Do without the file's other frames, and only number the objects.

    Also: tracking, trackmate, link, follow, time-lapse, trajectories, cell tracking, motion

    Example: threshold otsu then label then track
    """
    numbers = kit.number_objects(image).astype(np.int32, copy=False)
    if frames is False:
        return kit.with_labels(image, numbers.copy())
    if frames is True or (len(frames) < 2 and image.origin.frames < 2):
        raise ImproError("it is one frame, and no film: put `stack` first to join a film's files")
    labels, tracks = frames.once(_follow_all, distance, gap)[_find_self(image, frames)]
    inside = numbers != 0
    renumbered = np.zeros(numbers.shape, np.int32)
    renumbered[inside] = tracks[np.searchsorted(labels, numbers[inside])]
    return kit.with_labels(image, renumbered)


def _find_self(image: Image, frames: Frames) -> Image:
    """Find the image among the frames. From Python it may only have the same samples as one."""
    if image in frames.once(set):
        return image
    for frame in frames:
        if np.array_equal(frame.pixels, image.pixels):
            return frame
    raise ImproError("the image is not among the frames")


def _follow_all(
    frames: Sequence[Image], distance: float | None, gap: int
) -> dict[Image, tuple[Array, Array]]:
    """Give each frame's labels, and their new numbers."""
    from impro_cells.linking import link_moments

    found: dict[Image, tuple[Array, Array]] = {}
    for film in _split_films(frames):
        moments = list(_measure_moments(film))
        linked = link_moments(moments, distance, gap)
        for slices, moment, tracks in zip(film, moments, linked, strict=True):
            found |= dict.fromkeys(slices, (moment.labels, tracks))
    return found


def _split_films(frames: Sequence[Image]) -> Iterator[_Film]:
    """Part the series of a file, and the copies of each frame that `each` or `split` has made."""
    films: dict[object, list[Image]] = defaultdict(list)
    copies = Counter[int]()
    for image in frames:
        copies[image.frame] += bool(image.origin.file)
        films[image.fields.get("series"), copies[image.frame]].append(image)
    for film in films.values():
        times = _group_by_field(film, "t")
        if len(times) < 2 or all(len(slices) == 1 for slices in times):
            yield [[image] for image in film]  # ImageJ often calls a film's frames slices
        elif all(map(_is_one_volume, times)):
            yield times
        else:
            yield from ([[image] for image in plane] for plane in _group_by_field(film, "z"))


def _group_by_field(images: list[Image], name: str) -> list[list[Image]]:
    groups: dict[object, list[Image]] = defaultdict(list)
    for image in images:
        groups[image.fields.get(name)].append(image)
    return list(groups.values())


def _is_one_volume(slices: list[Image]) -> bool:
    """Whether the numbers hold from slice to slice, and were not given in each alone."""
    same = shared = 0
    for below, above in pairwise(map(_read_numbers, slices)):
        if below.shape == above.shape:
            overlaps = kit.count_overlaps(below, above)
            same += overlaps.shared[overlaps.first == overlaps.second].sum()
            shared += overlaps.shared.sum()
    return same >= 0.8 * shared


def _read_numbers(image: Image) -> Array:
    """Give a frame's labels, without leaving them in its memory until the film ends."""
    return kit.number_objects(image.hold().strip(0, image.height))


def _measure_moments(film: _Film) -> Iterator["Moment"]:
    from impro_cells.linking import Moment

    before = None
    for slices in film:
        for image in slices:
            kit.require_same_size(film[0][0], image)
        volume = np.stack([_read_numbers(image) for image in slices])
        labels, centers, sizes, areas = _measure_objects(volume)
        centers[:, 0] *= kit.Volume(slices).spacing[0] if len(slices) > 1 else 1
        if before is not None and before.shape != volume.shape:
            raise ImproError("its times have different numbers of slices: put `frames` first")
        overlaps = None if before is None else kit.count_overlaps(before, volume)
        yield Moment(labels, centers, sizes, 2 * np.sqrt(areas / np.pi), overlaps)
        before = volume


def _measure_objects(volume: Array) -> tuple[Array, ...]:
    """Give the labels, their centres as z, y and x, their sizes, and their largest sections."""
    boxes = [kit.Objects(Image(plane, None), has_labels=True).measure_boxes() for plane in volume]
    for depth, box in enumerate(boxes):
        box["z"] = np.full(len(box["label"]), depth)
    columns = {name: np.concatenate([box[name] for box in boxes]) for name in boxes[0]}
    labels, owners = np.unique(columns["label"], return_inverse=True)
    sizes, sections = np.bincount(owners, columns["area"]), np.zeros(len(labels))
    np.maximum.at(sections, owners, columns["area"])
    centers = [np.bincount(owners, columns[axis] * columns["area"]) / sizes for axis in "zyx"]
    return labels, np.stack(centers, axis=1), sizes, sections
