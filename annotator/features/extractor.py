"""What every way of describing pixels provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np
from PIL.Image import Image

from annotator.features.descriptor import Descriptor

Learned = dict[str, np.ndarray]


class Extractor(ABC):
    """Turns RGB images into descriptors. It pickles small, so that a cluster can run it."""

    name: str
    names: tuple[str, ...]  # The descriptors that it gives, in order.
    # Raising it renews the cache. Saved models know only the name, so if a released extractor's
    # values change, it needs a new name.
    version: int
    longest_side: int  # Images are decoded no larger than this.
    preview_side: int | None = None  # The least size of a thumbnail that may stand in.
    sample_size = 0  # How many training images `learn` wants.

    def learn(self, images: Iterable[Image]) -> Learned:
        """Learn vocabularies and the like from training images."""
        return {}

    @abstractmethod
    def describe(self, images: Sequence[Image], learned: Learned) -> list[Descriptor]:
        """Give a row an image, whatever the others are. Several threads call it at once."""
