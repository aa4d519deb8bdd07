"""Textons, the words of a filter bank's responses, over the image and by geometric class."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from annotator.features.classic.geometry import geometric_context
from annotator.features.classic.picture import Picture, blur, grey_pyramid, lab
from annotator.features.classic.words import Bag, Patches, Vocabulary

WORDS = 512
RADIUS = 6
STRIDE = 3
COLOUR = (0.01, 0.03, 0.03)  # the weights of L, a and b beside the filters' responses
WEBER = 0.03
SIGMAS = (0.7, 1.4)


@cache
def _filters() -> np.ndarray:
    """Edge and bar filters at 8 orientations and 2 scales, one a column."""
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1].reshape(2, -1)
    filters = []
    for sigma in SIGMAS:
        for angle in np.arange(8) * np.pi / 8:
            turned = (x + 1j * y) * np.exp(1j * angle) / sigma
            envelope = np.exp(-(turned.real**2 + (turned.imag / 2) ** 2) / 2)
            filters += [turned.real * envelope, (turned.real**2 - 1) * envelope]
    bank = np.array(filters, np.float32).T
    bank -= bank.mean(axis=0)
    return bank / np.abs(bank).sum(axis=0)


def responses(picture: Picture) -> Patches:
    grey = grey_pyramid(picture)[0]
    side = 2 * RADIUS + 1
    windows = sliding_window_view(np.pad(grey, RADIUS, "reflect"), (side, side))[::STRIDE, ::STRIDE]
    texture = windows.reshape(-1, side**2) @ _filters()
    # Weber's law: contrast counts by its logarithm.
    contrast = np.linalg.norm(texture, axis=1, keepdims=True) + 1e-6
    texture *= np.log1p(contrast / WEBER) / contrast * 0.5
    colour = blur(lab(picture), 1)[::STRIDE, ::STRIDE].reshape(-1, 3) * np.array(COLOUR, np.float32)
    y, x = np.mgrid[: grey.shape[0] : STRIDE, : grey.shape[1] : STRIDE].reshape(2, -1)
    return Patches(np.hstack([texture, colour]), y / grey.shape[0], x / grey.shape[1])


def _geometric_classes(picture: Picture, patches: Patches) -> np.ndarray:
    context = geometric_context(picture)
    _, height, width = context.shape
    return context[:, (patches.y * height).astype(int), (patches.x * width).astype(int)]


_TEXTONS = Vocabulary("textons", WORDS, responses)
DESCRIPTORS = {"textons": Bag(_TEXTONS), "geotextons": Bag(_TEXTONS, _geometric_classes)}
