"""A page's transparency mask, by which GDAL marks where a map has data."""

import numpy as np
import tifffile

from impro import Array, Image, arrays, from_rows


def find(tiff: tifffile.TiffFile, number: int, stop: int) -> int | None:
    """The number of the mask for a page, among those that follow it before the next picture."""
    for later in range(number + 1, stop):
        page, size = tiff.pages[later].aspage(), tiff.pages[number].aspage().shaped[2:4]
        if page.is_mask and page.shaped == (1, 1, *size, 1):
            return later
    return None


def apply(image: Image, mask: Image, block: int) -> Image:
    """Where the mask is 0, a picture becomes transparent, and measurements become no-data."""
    metadata = image.metadata._replace(indices=None, source_palette=None)
    is_picture = image.maxval and image.layout != "bands" and metadata.nodata is None
    dtype = image.dtype
    if not is_picture and metadata.nodata is None:
        dtype, metadata = np.promote_types(dtype, np.float32), metadata._replace(nodata=np.nan)

    def masked(samples: Array, is_hidden: Array) -> Array:
        if is_picture and not image.has_alpha:
            samples = arrays.with_alpha(samples, np.full(is_hidden.shape, image.maxval, dtype))
        samples = samples.astype(dtype)
        samples[is_hidden] = 0 if is_picture else metadata.nodata
        return samples

    def rows(top: int, bottom: int) -> Array:
        return masked(image.rows(top, bottom), mask.rows(top, bottom) == 0)

    pixel = masked(np.zeros((1, 1, *image.shape[2:]), image.dtype), np.zeros((1, 1), bool))
    like = Image(
        pixel, image.maxval, layout=None if is_picture else image.layout, metadata=metadata
    )
    return from_rows(like, image.size, rows, block=block)
