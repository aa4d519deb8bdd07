"""A collection at one point of its review."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from annotator.collection import Collection
from annotator.workspace.steps import Step, folded, pair_matrix, rows_with, standing_verdicts


@dataclass(frozen=True, eq=False)
class Version:
    """The collection after some steps of its review, which are listed oldest first."""

    collection: Collection
    revision: int = 0
    steps: list[Step] = field(default_factory=list)

    @cached_property
    def _verdicts(self) -> dict[str, dict[str, bool]]:
        return standing_verdicts(self.steps)

    def tags_of(self, image: str) -> list[str]:
        return self.collection.tags_of(self.collection.row_of[image])

    def rows_with(self, tag: str) -> np.ndarray:
        return rows_with(self.collection, tag)

    def has_tag(self, usable: Collection, tag: str) -> np.ndarray:
        """Whether each image of `usable`, which may lack some of these, has the tag."""
        rows = (usable.row_of.get(self.collection.images[row], -1) for row in self.rows_with(tag))
        return np.isin(np.arange(len(usable)), list(rows))

    @cached_property
    def shuffled_rows(self) -> np.ndarray:
        """A fixed order that mixes the folders, so that a first page is a fair sample."""
        return np.random.default_rng(0).permutation(len(self.collection))

    def within(self, usable: Collection) -> Collection:
        """These tags, on the images that a check or a feature extractor has left in `usable`."""
        newly_skipped = usable.skipped[len(self.collection.skipped) :]
        return replace(self.collection.without(newly_skipped), notes=usable.notes)

    def decided(self, tag: str) -> dict[str, bool]:
        """The images on which the tag was confirmed (True) or ruled out (False)."""
        return self._verdicts.get(folded(tag), {})

    def outcome(self, image: str, tag: str, present: bool) -> str:
        """What became of the proposal to make a tag present or absent: accepted, rejected or ""."""
        if (folded(tag) in map(folded, self.tags_of(image))) == present:
            return "accepted"
        return "rejected" if image in self.decided(tag) else ""

    def undecided(self, images: Iterable[str], tags: Iterable[str], present: bool) -> list[int]:
        """The positions of the proposals still open. One for a tag that has gone is not."""
        return [
            at
            for at, (image, tag) in enumerate(zip(images, tags, strict=False))
            if tag in self.collection.column_of and not self.outcome(image, tag, present)
        ]

    def without_settled(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows whose `tag` still exists and has not been decided on their `image`."""
        is_open = table["tag"].isin(self.collection.tags).to_numpy(copy=True)
        touched = {image for images in self._verdicts.values() for image in images}
        for at in np.flatnonzero(table["image"].isin(touched)):
            is_open[at] &= table["image"].iat[at] not in self.decided(table["tag"].iat[at])
        return table[is_open]

    def ruled_out(self, collection: Collection) -> sparse.csr_array:
        """The confirmed negatives, in the rows and columns of `collection`."""
        pairs = [
            (collection.row_of[image], column)
            for column, tag in enumerate(collection.tags)
            for image, present in self.decided(tag).items()
            if not present and image in collection.row_of
        ]
        return pair_matrix(pairs, collection.labels.shape) > collection.labels

    def decisions_since(self, other: Version) -> int:
        """How many decisions were made or undone between the two; a rule counts as one."""
        sizes = {step.id: len(step.verdicts) or 1 for step in (*self.steps, *other.steps)}
        shared = {step.id for step in self.steps} & {step.id for step in other.steps}
        return sum(size for step, size in sizes.items() if step not in shared)
