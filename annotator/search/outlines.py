"""Where in a picture a tag or a phrase seems to be."""

from typing import NamedTuple

import numpy as np

from annotator.features.regions import Regions
from annotator.search.phrases import against_everyday_words

# The best window's cosine with the text, less that with everyday words, and its lead over the
# median window's. On COCO, four in five of the pairs that pass both have the thing.
_LEAST_FIT, _LEAST_LEAD = 0.08, 0.03
# A window beside the best one belongs to the outline if it is within this share of the lead.
_NEARLY = 0.25


class Box(NamedTuple):
    """A part of a picture, in shares of its width and height."""

    left: float
    top: float
    right: float
    bottom: float


def outline(regions: Regions, row: int, text: np.ndarray) -> Box | None:
    """The windows that fit the `text` vector best; None unless they clearly stand out."""
    fits = regions[[row]].cosines(against_everyday_words(text)[None])[0, :, 0]
    lead = fits.max() - np.median(fits)
    if not text.any() or fits.max() < _LEAST_FIT or lead < _LEAST_LEAD:
        return None
    boxes, best = regions.boxes, regions.boxes[fits.argmax()]
    touches = (boxes[:, :2] <= best[2:]).all(axis=1) & (boxes[:, 2:] >= best[:2]).all(axis=1)
    chosen = boxes[touches & (fits >= fits.max() - _NEARLY * lead)]
    return Box(*chosen[:, :2].min(axis=0).tolist(), *chosen[:, 2:].max(axis=0).tolist())
