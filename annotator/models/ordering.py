"""An order of a small collection's training images that depends only on their content.

Folds, samples and ties all go by position, and among few images they can decide a setting. In
this order they come out the same however a file lists its images.
"""

import numpy as np
from scipy import sparse

from annotator.kernels.space import Space

# With more images chance matters little, and a second copy of the features and distances does.
_MOST_IMAGES = 1000


def in_content_order(space: Space, labels: sparse.csr_array) -> tuple[Space, np.ndarray | None]:
    """The space to learn from and its images' rows in `space`; None if that is `space` itself."""
    if len(space) > _MOST_IMAGES or space.is_low_rank:
        return space, None
    # Unlike a digest, a projection keeps the order where features differ only in rounding.
    random, places = np.random.default_rng(0), np.zeros(len(space))
    for one in space.features:
        places += np.einsum("ij,j->i", one.values, random.normal(size=one.values.shape[1]))
    tags = [sorted(row) for row in labels.tolil().rows]
    order = np.array(sorted(range(len(space)), key=lambda row: (places[row], tags[row])))
    return space.reordered(order), order
