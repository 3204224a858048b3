"""What the tags of a page mean for its samples."""

from collections.abc import Iterable

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from impro import Array, Image, ImproError, Layout, Metadata, convert, note
from impro_formats.support import lab
from impro_formats.tiff.tags import MAX_SAMPLE_VALUE, ORIENTATION, S_MAX_SAMPLE_VALUE, is_ours

_LAB = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB)


def picture(samples: Array, page: TiffPage, maxval: float | None, metadata: Metadata) -> Image:
    """The image for rows x columns x samples of a page, still in the page's orientation."""
    photometric = page.photometric
    if photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED):
        return _from_indices_or_inks(samples, page, maxval, metadata)
    if photometric in _LAB and samples.dtype in (np.uint8, np.uint16) and samples.shape[2] > 2:
        return _from_lab(samples, page, metadata)
    is_rgb = photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)  # the decoder converts that
    if not is_rgb and photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        name = getattr(photometric, "name", photometric)
        raise ImproError(f"IMPRO does not read this kind of TIFF colour ({name}, {samples.dtype})")
    layout = _layout(samples.shape[2], is_rgb, page.extrasamples)
    image = Image(samples, maxval, layout=layout, copy=False)
    if photometric == PHOTOMETRIC.MINISWHITE:
        image = image.with_values((maxval or 0) - image.values)
    if image.alpha is not None and EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        cover = np.maximum(image.alpha / convert.white(image), 1e-12)
        image = image.with_values(np.atleast_3d(image.values) / cover[..., None])
    return image.replace(metadata=metadata)


def needs_libtiff(page: TiffPage) -> bool:
    """Whether it is YCbCr that tifffile does not turn into RGB."""
    is_converted = page.compression == COMPRESSION.JPEG and page.planarconfig == 1
    return bool(page.photometric == PHOTOMETRIC.YCBCR and not is_converted)


def maxval_of(page: TiffPage, blocks: Iterable[Array]) -> float | None:
    """White. Other programs also use these tags for the largest sample, which is not white.

    ``blocks`` are all the samples, which are read only if the tags leave it open.
    """
    kind = np.dtype(page.dtype).kind
    bits = int(np.max(page.bitspersample))
    stated = page.tags.valueof(MAX_SAMPLE_VALUE) or page.tags.valueof(S_MAX_SAMPLE_VALUE)
    natural = 2**bits - 1 if kind in "bu" and bits <= 16 else None
    white: float = np.max(stated).item() if stated else 0
    if white and is_ours(page):
        return white
    if natural and white in (2**depth - 1 for depth in range(8, bits)):
        return white if all(block.max() <= white for block in blocks) else natural
    layout = _layout(page.samplesperpixel, page.photometric == PHOTOMETRIC.RGB, page.extrasamples)
    if kind == "f" and layout in ("gray-alpha", "rgba"):
        return 1.0 if all(0 <= block.min() <= block.max() <= 1 for block in blocks) else None
    return natural


def _layout(channels: int, is_rgb: bool, extras: tuple[int, ...]) -> Layout:
    has_alpha = any(extra != EXTRASAMPLE.UNSPECIFIED for extra in extras)
    if is_rgb and channels in (3, 4) and (channels == 3 or has_alpha or not extras):
        return "rgb" if channels == 3 else "rgba"
    return "gray-alpha" if channels == 2 and has_alpha else "bands"


def palette(page: TiffPage) -> Array:
    """Entries are 16 bits by the book, but mostly 8 bits repeated, shifted or left as they are."""
    table = np.asarray(page.colormap).T
    if table.max() < 256 or not np.any(table % 257) or not np.any(table % 256):
        table = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
    return table[:, :1] if np.all(table == table[:, :1]) else table


def _has_alpha(page: TiffPage) -> bool:
    return bool(page.extrasamples and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED)


def _from_lab(samples: Array, page: TiffPage, metadata: Metadata) -> Image:
    colors = lab.to_rgb(samples, is_signed=page.photometric == PHOTOMETRIC.CIELAB)
    if _has_alpha(page):
        colors = np.dstack([colors, samples[..., 3]])
    return Image(colors, metadata=lab.converted(metadata), copy=False)


def _from_indices_or_inks(
    samples: Array, page: TiffPage, white: float | None, metadata: Metadata
) -> Image:
    count = samples.shape[2] - len(page.extrasamples)
    if page.photometric == PHOTOMETRIC.PALETTE:
        colors = palette(page)[samples[..., 0].astype(np.uint16)]
    elif count == 4 and white:
        from impro_formats.support import inks

        if white > 255:
            note("CMYK of 16 bits became RGB of 8")
        stored = convert.quantize(samples[..., :4] * np.float32(255 / white), np.uint8)
        colors = inks.to_rgb(stored, page.iccprofile)
        metadata = inks.converted(metadata)
    else:
        raise ImproError(f"IMPRO does not read TIFF of {count} {samples.dtype} inks")
    if white and _has_alpha(page):
        alpha = samples[..., count] * (np.iinfo(colors.dtype).max / white)
        colors = np.dstack([colors, convert.quantize(alpha, colors.dtype)])
    return Image(colors, metadata=metadata, copy=False)


def upright(image: Image, page: TiffPage) -> Image:
    turn = page.tags.valueof(ORIENTATION, 1)
    if turn == 1:
        return image
    from impro_formats.support import orientation

    return orientation.upright(image, turn)
