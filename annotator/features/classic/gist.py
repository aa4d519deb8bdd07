"""GIST: the mean response of 32 Gabor filters in each cell of a 4 × 4 grid."""

from functools import cache

import cv2
import numpy as np
from scipy import fft

from annotator.features.classic.picture import Picture, blur, grey_pyramid

SIDE = 112
PADDING = 8  # keeps opposite edges apart in the Fourier transform
SCALES, ORIENTATIONS, GRID = 4, 8, 4
SIGMA = 6  # of the surroundings against which brightness and contrast are judged
FAINT = 3.0  # the larger, the less local contrast is evened out


@cache
def _filters() -> np.ndarray:
    """Oliva and Torralba's transfer functions."""
    axis = fft.fftfreq(SIDE + 2 * PADDING)
    frequency = axis + 1j * axis[:, None]
    peaks = 0.3 / 1.85 ** np.arange(SCALES)[:, None, None, None]
    turns = np.exp(1j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS)[:, None, None]
    radial = 3.5 * (np.abs(frequency) / peaks - 1) ** 2
    angular = 2 * np.pi * np.angle(frequency * turns) ** 2
    gains = np.exp(-radial - angular).reshape(-1, *frequency.shape)
    return np.where(gains > 1e-6, gains, 0).astype(np.float32)


def gist(picture: Picture) -> np.ndarray:
    grey = cv2.resize(grey_pyramid(picture)[0], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    light = np.log1p(255 * grey)
    detail = light - blur(light, SIGMA)
    detail /= FAINT + np.sqrt(blur(detail**2, SIGMA))
    spectrum = fft.fft2(np.pad(detail, PADDING, "symmetric"))
    responses = np.abs(fft.ifft2(spectrum * _filters(), overwrite_x=True))
    # Cells overlap under triangular windows, so a small shift changes little.
    centres = (np.arange(GRID)[:, None] + 0.5) * SIDE / GRID + PADDING - 0.5
    cells = np.maximum(1 - np.abs(np.arange(SIDE + 2 * PADDING) - centres) * GRID / SIDE, 0)
    cells = (cells / cells.sum(axis=1, keepdims=True)).astype(np.float32)
    return (cells @ responses @ cells.T).ravel() ** 0.25


DESCRIPTORS = {"gist": gist}
