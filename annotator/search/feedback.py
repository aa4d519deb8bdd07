"""What a collection and its review say about one tag."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from annotator.collection import Collection
from annotator.review.edits import rows_with
from annotator.review.verdicts import is_marked_absent, verdicts_on


class Feedback(NamedTuple):
    """Masks over some images. `answered` marks those of `yes` and `no` that a review decided.

    An image is `presumed_no` where the owner has been giving this tag, and tagged it without.
    """

    yes: np.ndarray
    no: np.ndarray
    answered: np.ndarray
    presumed_no: np.ndarray

    @property
    def is_open(self) -> np.ndarray:
        return ~(self.yes | self.no)


def feedback_on(collection: Collection, tag: str, row_of: Mapping[str, int]) -> Feedback:
    """The feedback on `tag` for the images of `row_of`, whatever their split.

    Answers about other tags play no part.
    """

    def mask(images: Iterable[str]) -> np.ndarray:
        marked = np.zeros(len(row_of), bool)
        marked[[row_of[image] for image in images if image in row_of]] = True
        return marked

    def image_names(rows: np.ndarray) -> Iterable[str]:
        return map(collection.images.__getitem__, rows.tolist())

    verdicts = verdicts_on(collection, tag)
    yes, answered = mask(image_names(rows_with(collection, tag))), mask(verdicts)
    absent = [image for image in collection.absent if is_marked_absent(collection, image, tag)]
    no = (answered | mask(absent)) & ~yes
    presumed = np.zeros(len(row_of), bool)
    if (yes & ~answered).any():
        presumed = mask(image_names(np.flatnonzero(collection.is_fully_tagged))) & ~yes & ~no
    return Feedback(yes, no, answered, presumed)
