"""Gabor responses: a description of a face that changes little with its lighting."""

from functools import cache

import cv2
import numpy as np

from facepro.maths import Array

SIDE = 64
LENGTH = 10240

_PADDING = 8
_WAVELENGTHS = (2.83, 4, 5.66, 8, 11.3)
_ORIENTATIONS = 8
_SIGMA_IN_WAVELENGTHS = 0.56
_POOLED_SIDE, _POOLING_SIGMA = 16, 2


def describe(face: Array) -> Array:
    """The unit vector, shape (10240,), of a grey face from 0 to 255. A flat one gives zeros."""
    small = face.astype(np.float32)
    for size in ((SIDE, small.shape[0]), (SIDE, SIDE)):  # each side may shrink or grow
        shrinks = size[0] * size[1] < small.size
        small = cv2.resize(
            small, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        )
    if np.ptp(small) < 0.01:
        return np.zeros(LENGTH, np.float32)
    padded = np.pad(np.log(small + 4), _PADDING, "reflect")
    spectrum = np.fft.fft2(padded - padded.mean()).astype(np.complex64)
    (kernels, inverse), pooling = _bank(), _pooling()
    # The inverse transform as two matrix products, which also drop the padding: at this size
    # that is quicker than 40 FFTs.
    rows = (inverse @ (kernels * spectrum[:, None]).reshape(len(spectrum), -1)).reshape(
        -1, len(spectrum)
    )
    maps = np.abs(rows @ inverse.T).reshape(SIDE, len(_WAVELENGTHS), _ORIENTATIONS, SIDE)
    energy = np.sqrt(np.einsum("ysox,ysox->ysx", maps, maps) / _ORIENTATIONS)[:, :, None]
    maps /= energy + 0.4 * energy.mean(axis=(0, 3), keepdims=True) + 1e-12
    vector = ((pooling @ maps.reshape(SIDE, -1)).reshape(-1, SIDE) @ pooling.T).ravel()
    vector -= vector.mean()
    return np.asarray(vector / (np.linalg.norm(vector) or 1))


@cache
def _bank() -> tuple[Array, Array]:
    """The kernels' spectra as rows x kernels x columns, and the cropped inverse transform."""
    side = SIDE + 2 * _PADDING
    across, down = np.meshgrid(*[np.fft.fftfreq(side)] * 2)
    kernels = []
    for wavelength in _WAVELENGTHS:
        spread = 2 * (np.pi * _SIGMA_IN_WAVELENGTHS * wavelength) ** 2
        envelope = np.exp(-spread * (across**2 + down**2))
        for angle in np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS:
            u, v = np.cos(angle) / wavelength, np.sin(angle) / wavelength
            kernel = np.exp(-spread * ((across - u) ** 2 + (down - v) ** 2))
            kernels.append(kernel - kernel[0, 0] * envelope)  # no response to a constant
    bank = np.stack(kernels, axis=1)
    bank[np.abs(bank) < 1e-12] = 0  # denormal numbers would slow the products down
    places = np.arange(_PADDING, _PADDING + SIDE)
    inverse = np.exp(2j * np.pi * np.outer(places, np.arange(side)) / side) / side
    return bank.astype(np.float32), inverse.astype(np.complex64)


@cache
def _pooling() -> Array:
    """Shape (16, 64): a Gaussian around the centre of each cell."""
    centres = (np.arange(_POOLED_SIDE) + 0.5) * SIDE / _POOLED_SIDE - 0.5
    weights = np.exp(-0.5 * ((np.arange(SIDE) - centres[:, None]) / _POOLING_SIGMA) ** 2)
    weights[weights < 1e-12] = 0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
