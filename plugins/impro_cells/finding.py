"""The step that finds nuclei."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from impro import Array, Image, Range, Spool, from_rows, kit, operator
from impro_cells.segmentation.slices import join_slices
from impro_cells.segmentation.survey import read_samples, survey_picture
from impro_cells.segmentation.tiles import label_bands


@operator(fields=())
def nuclei(
    image: Image,
    *,
    diameter: Annotated[float, Range(3, 2000, unit="pixels")] | None = None,
    _3d: kit.Volume | None = None,
) -> Image:
    """Number the nuclei in a picture, bright on dark or stained, as int32. The background is 0.

    It runs a small network that comes with IMPRO, and parts nuclei that touch. Of named channels
    it takes the one called DAPI, Hoechst or the like.

    Args:
        diameter: That of a usual nucleus, in pixels. Default: estimated for each picture.
        _3d: Take the slices of a stack as one volume.

    Also: segment, cells, stardist, cellpose, count, identify primary objects, count cells, count
        nuclei, cell segmentation, dapi, how many cells

    Example: nuclei
    """
    kit.require_real(image)
    if _3d:
        return kit.with_labels(image, _3d.once(_label_volume, diameter)[_3d.index])
    spool = Spool()
    bands = [spool.put(band) for band in label_bands(image, survey_picture([image], diameter))]
    return _join_bands(image, bands)


def _join_bands(image: Image, bands: Sequence[Any]) -> Image:
    """Labels for an image, from bands of rows that may lie on disk."""
    if len(bands) == 1:
        return kit.with_labels(image, bands[0][:])
    starts = np.cumsum([0, *(band.shape[0] for band in bands)]).tolist()

    def read_rows(top: int, bottom: int) -> Array:
        spans = zip(bands, starts, starts[1:], strict=False)
        return np.vstack(
            [
                band[max(top - start, 0) : bottom - start]
                for band, start, end in spans
                if start < bottom and top < end
            ]
        )

    corner = image.wrap(np.zeros((1, 1, *image.shape[2:]), image.dtype))
    like = kit.with_labels(corner, np.zeros((1, 1), np.int32))
    return from_rows(like, image.size, read_rows, block=0)


def _label_volume(volume: kit.Volume, diameter: float | None) -> Array:
    """One survey serves all the slices, so that the faint ones at the ends are not stretched."""
    survey = survey_picture(volume.slices, diameter)
    labels = volume.stack(lambda image: np.vstack(list(label_bands(image, survey))))
    heights = (survey.measure_heights(read_samples(each, each.pixels)) for each in volume.slices)
    return join_slices(labels, (each.mean(axis=2) for each in heights))
