"""Images that are blank, tiny, dark, blurred or unlike the rest, for their own collection."""

import numpy as np
import pandas as pd

from annotator.audit.images.quality import Quality, measure_quality
from annotator.collection import Collection
from annotator.kernels.distances import sample_rows
from annotator.kernels.space import NEIGHBOURS, Space

# An image is listed for the first of these that it has: a blank one is not also blurred.
FAULTS = BLANK, TINY, DARK, BLURRED, OUTLIER = "blank", "tiny", "dark", "blurred", "outlier"
COLUMNS = ["image", "fault", "score", "reason"]
# A value is a fault below this share of the collection's lower quartile, and below this bound.
_LIMITS = {BLANK: (0.1, 10), TINY: (1 / 3, 224), DARK: (0.33, 75), BLURRED: (0.4, 0.8)}
_REASONS = {
    BLANK: "Its colours span {:.0f} of 255 levels; in most images, {:.0f} or more.",
    TINY: "Its longer side is {:,.0f} pixels; in most images, {:,.0f} or more.",
    DARK: "Its highlights reach {:.0f} of 255; in most images, {:.0f} or more.",
    BLURRED: "Its sharpest edges score {:.2f}; in most images, {:.2f} or more.",
    OUTLIER: "It lies {:.2f} from the other images; most lie {:.2f} or less.",
}
_SAMPLE = 512
# Steps above the upper quartile, each as long as that from the median. The lower quartile would
# only say how tight the tightest subjects are.
_OUTLIER_FENCE = 3.75
_LEAST_OUTLIER_RATIO = 1.1
_FEWEST_FOR_OUTLIERS = 30


def open_bad_images(collection: Collection, space: Space | None) -> pd.DataFrame:
    """The bad images that the review has neither excluded nor called fine."""
    return still_open(bad_images(collection, measure_quality(collection.files), space), collection)


def bad_images(collection: Collection, quality: Quality, space: Space | None) -> pd.DataFrame:
    """Every bad image, whatever has been decided. Outliers are found only with a `space`."""
    measures = {
        BLANK: quality.contrast,
        TINY: np.maximum(quality.width, quality.height),
        DARK: quality.brightness,
        BLURRED: quality.sharpness,
    }
    judged = {fault: _too_low(values, *_LIMITS[fault]) for fault, values in measures.items()}
    if space is not None and len(space) >= _FEWEST_FOR_OUTLIERS:
        measures[OUTLIER] = _remoteness(space)
        is_spoiled = np.any([scores > 0 for scores, _ in judged.values()], axis=0)
        judged[OUTLIER] = _too_far(measures[OUTLIER], is_spoiled)
    records: dict[int, tuple[str, str, float, str]] = {}
    for fault, (scores, usual) in judged.items():
        for row in sorted(np.flatnonzero(scores > 0).tolist(), key=lambda row: -scores[row]):
            reason = _REASONS[fault].format(measures[fault][row], usual)
            records.setdefault(row, (collection.images[row], fault, scores[row], reason))
    return pd.DataFrame(records.values(), columns=COLUMNS).astype({"score": float})


def _remoteness(space: Space) -> np.ndarray:
    """The mean of each image's distance to its neighbours and to the collection as a whole.

    The neighbours are many, so that a handful of strays do not hide each other.
    """
    near = space.neighbours(min(NEIGHBOURS, len(space) // 10)).distances.mean(axis=1)
    sample = space.features[sample_rows(len(space), _SAMPLE)]
    return (near + space.metric(space.features, sample).mean(axis=1)) / 2


def _too_low(values: np.ndarray, share: float, bound: float) -> tuple[np.ndarray, float]:
    """Each value's score, positive for a fault, and the lower quartile."""
    known = values[~np.isnan(values)]
    usual = float(np.quantile(known, 0.25, method="higher")) if len(known) else 0.0
    limit = min(share * usual, bound)
    return 1 - values.clip(0) / limit if limit > 0 else np.zeros(len(values)), usual


def _too_far(distances: np.ndarray, is_spoiled: np.ndarray) -> tuple[np.ndarray, float]:
    """Each distance's score, positive for an outlier, and the upper quartile.

    Spoiled pictures are left out of the limit, since they are far too and would raise it.
    """
    median, high = np.quantile(
        distances if is_spoiled.all() else distances[~is_spoiled], [0.5, 0.75]
    )
    limit = max(high + _OUTLIER_FENCE * (high - median), _LEAST_OUTLIER_RATIO * high)
    return 1 - limit / np.maximum(distances, 1e-9) if limit else 0 * distances, float(high)


def still_open(found: pd.DataFrame, now: Collection) -> pd.DataFrame:
    """The findings in `found`, less the images that are excluded and those called fine."""
    is_open = [
        image not in now.excluded and (image, fault) not in now.dismissed
        for image, fault in zip(found["image"], found["fault"], strict=True)
    ]
    return found[np.array(is_open, bool)].reset_index(drop=True)
