"""One image on its way to being described, and the maps that its descriptors share."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar

import cv2
import numpy as np
from PIL import Image

from annotator.utils.memo import Memo

Result = TypeVar("Result")

SHORTEST_SIDE = 48  # room for a patch in each of the three bands
PATCH = 16  # the side of a local patch, in the pixels of its pyramid level
LEVELS = 5


class Picture:
    def __init__(
        self, image: Image.Image, longest_side: int, words: Mapping[str, np.ndarray] | None = None
    ) -> None:
        scale = min(1, longest_side / max(image.size))
        width, height = (max(SHORTEST_SIDE, round(side * scale)) for side in image.size)
        self.rgb = np.asarray(image.convert("RGB").resize((width, height)), np.float32) / 255
        self.words = words or {}
        self.memo = Memo()


def once(function: Callable[..., Result]) -> Callable[..., Result]:
    """Compute `function(picture, ...)` once for a picture, however many descriptors ask."""

    @wraps(function)
    def wrapper(picture: Picture, *arguments: Any) -> Result:
        return picture.memo.remember((function, *arguments), lambda: function(picture, *arguments))

    return wrapper


@once
def lab(picture: Picture) -> np.ndarray:
    return cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2Lab)


@once
def pyramid(picture: Picture) -> list[np.ndarray]:
    """The colour image at sizes that shrink by √2, for as long as a patch fits."""
    height, width = picture.rgb.shape[:2]
    sizes = [(round(width / 2 ** (n / 2)), round(height / 2 ** (n / 2))) for n in range(LEVELS)]
    return [
        cv2.resize(picture.rgb, size, interpolation=cv2.INTER_AREA)
        for size in sizes
        if min(size) > PATCH
    ]


@once
def grey_pyramid(picture: Picture) -> list[np.ndarray]:
    return [cv2.cvtColor(level, cv2.COLOR_RGB2GRAY) for level in pyramid(picture)]


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def proportions(counts: np.ndarray) -> np.ndarray:
    """Counts of any shape as one histogram that sums to 1."""
    return counts.ravel() / counts.sum()


def root_proportions(counts: np.ndarray) -> np.ndarray:
    """Proportions of the counts' square roots, so that a plain sky does not drown all else."""
    return proportions(np.sqrt(counts))
