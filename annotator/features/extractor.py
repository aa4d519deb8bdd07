"""What every way of describing pixels provides."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from annotator.features.descriptor import Descriptor

if TYPE_CHECKING:
    from PIL.Image import Image


class Extractor(Protocol):
    """Turns RGB images into descriptors. It pickles small, so that a cluster can run it."""

    @property
    def name(self) -> str:
        """What progress reports call it."""

    @property
    def names(self) -> tuple[str, ...]:
        """The descriptors that it gives, in order."""

    @property
    def version(self) -> int:
        """Raised whenever the same image would give other values."""

    @property
    def longest_side(self) -> int:
        """Images are decoded no larger than this."""

    @property
    def sample_size(self) -> int:
        """How many training images `learn` wants; 0 if there is nothing to learn."""

    def learn(self, images: Iterable[Image]) -> dict[str, np.ndarray]:
        """Vocabularies and the like, from training images."""

    def describe(self, images: Sequence[Image], learned: dict[str, np.ndarray]) -> list[Descriptor]:
        """A row an image, whatever the other images are. Called from several threads at once."""
