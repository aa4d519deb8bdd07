"""How well each tag's text describes each image, where text and images share one space."""

import numpy as np

from annotator.errors import InputError
from annotator.features.descriptor import Features
from annotator.kernels.distances import sample_rows

TagVectors = tuple[str, np.ndarray]
_IMAGES_FOR_SCALE = 8000


def image_vectors(features: Features, tag_vectors: TagVectors, tags: int) -> np.ndarray:
    """The descriptor that `tag_vectors` names, or the only one."""
    name, vectors = tag_vectors
    if name not in features.names and len(features.names) > 1:
        raise InputError(f"The tag vectors are for “{name}”, which is not among the features.")
    values = features.descriptors[
        features.names.index(name) if name in features.names else 0
    ].values
    if np.shape(vectors) != (tags, values.shape[1]) or not np.isfinite(vectors).all():
        raise InputError(
            f"The tag vectors must be finite, with a row for each of the {tags:,} tags and "
            f"{values.shape[1]:,} columns; their shape is {np.shape(vectors)}."
        )
    return values


class TextScores:
    """Similarities, standardised for each tag over the images. A tag with no vector scores 0."""

    def __init__(self, images: np.ndarray, tags: np.ndarray) -> None:
        # Cosines, so that a damaged row of huge values stays in range.
        lengths = np.sqrt(np.einsum("ij,ij->i", images, images, dtype=float))
        self._images, self._tags, self._lengths = images, tags.T, np.maximum(lengths, 1e-9)
        sample = self._cosines(sample_rows(len(images), _IMAGES_FOR_SCALE))
        self._means, self._spreads = sample.mean(axis=0), sample.std(axis=0) + 1e-6

    def _cosines(self, rows: np.ndarray) -> np.ndarray:
        return (self._images[rows] / self._lengths[rows, None]).astype(np.float32) @ self._tags

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return ((self._cosines(rows) - self._means) / self._spreads).astype(np.float32)
