"""A collection at one point of its review."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from annotator.collection import Collection
from annotator.review.edits import Verdict, rows_with
from annotator.review.steps import Step
from annotator.review.verdicts import decided, folded, verdicts_on


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The collection after the `steps` of its review, which are listed oldest first.

    `revision` names that state: 0 before any decision, and as before after an undo.
    """

    collection: Collection
    revision: int = 0
    steps: Sequence[Step] = ()

    @cached_property
    def _decided(self) -> sparse.csr_array:
        return decided(self.collection)

    def tags_of(self, image: str) -> list[str]:
        return self.collection.tags_of(self.collection.row_of[image])

    def has_tag(self, usable: Collection, tag: str) -> np.ndarray:
        """Whether each image of `usable`, which may lack some of these, has the tag."""
        images = (self.collection.images[row] for row in rows_with(self.collection, tag))
        return np.isin(np.arange(len(usable)), [usable.row_of.get(one, -1) for one in images])

    def within(self, usable: Collection) -> Collection:
        """These tags, on the images that a check or a feature extractor has left in `usable`."""
        newly_skipped = usable.skipped[len(self.collection.skipped) :]
        return replace(self.collection.without(newly_skipped), notes=usable.notes)

    def outcome(self, image: str, tag: str, present: bool) -> str:
        """What became of the proposal to make a tag present or absent: accepted, rejected or ""."""
        if (folded(tag) in map(folded, self.tags_of(image))) == present:
            return "accepted"
        return "rejected" if image in verdicts_on(self.collection, tag) else ""

    def is_open(self, images: Iterable[str], tags: Iterable[str], present: bool) -> np.ndarray:
        """Whether each proposal still awaits an answer. One for a tag that has gone does not."""
        collection = self.collection
        rows = np.array([collection.row_of[image] for image in images], int)
        columns = np.array([collection.column_of.get(tag, -1) for tag in tags], int)
        if (is_open := columns >= 0).any():
            pairs = rows[is_open], columns[is_open]
            is_open[is_open] = (collection.labels[pairs] != present) & ~self._decided[pairs]
        return is_open

    def verdicts_since(self, other: Snapshot) -> list[Verdict]:
        """The single decisions that are here and not in `other`, oldest first."""
        known = {step.id for step in other.steps}
        return [pair for step in self.steps if step.id not in known for pair in step.pairs]

    def decisions_since(self, other: Snapshot) -> int:
        """How many decisions were made or undone between the two; a rule counts as one."""
        sizes = {step.id: len(step.pairs) or 1 for step in (*self.steps, *other.steps)}
        shared = {step.id for step in self.steps} & {step.id for step in other.steps}
        return sum(size for step, size in sizes.items() if step not in shared)
