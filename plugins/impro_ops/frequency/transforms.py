"""Fourier and cosine transforms: fft, ifft, spectrum, dct and idct."""

from dataclasses import dataclass

import numpy as np

from impro import Array, Change, Hint, Image, ImproError, kit, note, operator, rowwise, threads

_PLANE = (0, 1)


@dataclass(frozen=True)
class _Transformed(Hint):
    """The picture before `fft`, whose type, range and alpha `ifft` restores."""

    before: Image | None = None


@operator(fields=())
def fft(image: Image) -> Image:
    """Take the Fourier transform of each channel, with frequency 0 at the top left.

    Also: fourier transform, frequency domain
    """
    return _with_coefficients(image, _transform("fft2", image))


@operator(fields=())
def ifft(image: Image) -> Image:
    """Undo `fft`, back to the type, range and alpha from before it.

    Also: inverse fft, inverse fourier transform
    """
    if image.dtype.kind != "c":
        raise ImproError("the samples are not complex: put `fft` first")
    values = _transform("ifft2", image)
    before = image.metadata.hint(_Transformed).before
    if before:
        was_real = before.dtype.kind != "c"
    else:
        was_real = np.abs(values.imag).max() <= 1e-4 * np.abs(values).max()
    return _restore(image, values.real if was_real else values)


@operator(fields=())
def spectrum(image: Image) -> Image:
    """Show the logarithm of the Fourier magnitudes from 0 to 1, with frequency 0 in the middle.

    Example: spectrum
    Also: power spectrum
    """
    is_complex = image.dtype.kind == "c"
    transform = image if is_complex else fft(kit.with_numbers(image, kit.colors_on_black(image)))
    strength = np.fft.fftshift(np.abs(transform.pixels), _PLANE)
    rowwise(lambda chunk: np.nan_to_num(np.log1p(chunk, out=chunk), copy=False), strength)
    fractions = (strength / (strength.max() or 1)).astype(np.float32)
    result = transform.with_pixels(fractions, 1.0, copy=False)
    return result.with_metadata(hints=image.metadata.hints)


@operator(fields=())
def dct(image: Image) -> Image:
    """Take the orthonormal cosine transform (type II) of each channel, as plain floats.

    Also: cosine transform
    """
    return _with_coefficients(image, _transform("dctn", kit.require_real(image), "ortho"))


@operator(fields=())
def idct(image: Image) -> Image:
    """Undo `dct`, back to the type, range and alpha from before it."""
    return _restore(image, _transform("idctn", kit.require_real(image), "ortho"))


def run_transform(name: str, values: Array, norm: str | None = None) -> Array:
    """Call a transform of `scipy.fft`, which may overwrite the values."""
    import scipy.fft  # slow to import, and most lines never get here

    transform = getattr(scipy.fft, name)
    result: Array = transform(values, axes=_PLANE, norm=norm, overwrite_x=True, workers=threads())
    return result


def _transform(name: str, image: Image, norm: str | None = None) -> Array:
    values = image.values
    if not np.isfinite(values).all():  # one NaN would be in every coefficient
        note("before the transform, samples that are not finite were filled from their neighbours")
        values = kit.fill_gaps(values)
    return run_transform(name, values, norm)


def _with_coefficients(image: Image, coefficients: Array) -> Image:
    bare = image.with_metadata(nodata=None)
    result = bare.with_pixels(coefficients, None, copy=False, change=Change.VALUES | Change.ASTRAY)
    before = image.wrap(image.pixels.copy())  # a caller may change its array later
    return result.with_hint(_Transformed(before))


def _restore(image: Image, values: Array) -> Image:
    before = image.metadata.hint(_Transformed).before
    if before is None or before.color.shape != values.shape:
        return kit.with_numbers(image, values)
    result = before.with_values(np.where(before.gaps, before.values, values))
    restored = image.with_pixels(result.pixels, result.maxval, layout=result.layout, copy=False)
    return restored.with_metadata(result.metadata)
