"""The tags as they are now, on the rows and columns that the models learned from."""

import numpy as np
from scipy import sparse

from annotator.collection import Collection
from annotator.review.snapshot import Snapshot
from annotator.review.verdicts import decided, pair_matrix


class CurrentTags:
    """The tags as they are now, on the learned rows and columns.

    `learned` is a study's collection, made from the snapshot `trained`.

    Attributes
    ----------
    names : what each learned column is called now; "" if no image has it any more.
    name_of : the same, by the name under which it was learned.
    column_of : the learned column of each current tag that has one. Of merged tags, the commonest.
    labels, is_tagged : as in `learned`, but as they are now.
    settled : the pairs that have been decided, or changed by a rule.
    """

    def __init__(self, learned: Collection, now: Snapshot, trained: Snapshot) -> None:
        current = now.collection
        self._learned = learned
        renamed = now.renamed_since(trained, with_merges=True)
        spelling = {current.tag_key(tag): tag for tag in current.tags}
        self.names = [
            spelling.get(current.tag_key(renamed.get(tag, tag)), "") for tag in learned.tags
        ]
        self.name_of = dict(zip(learned.tags, self.names, strict=True))
        rarest_first = np.argsort(learned.tag_counts, kind="stable").tolist()
        self.column_of = {self.names[at]: at for at in rarest_first if self.names[at]}
        rows = np.array([current.row_of[image] for image in learned.images], int)
        moves = [(current.column_of[name], at) for at, name in enumerate(self.names) if name]
        to_learned = pair_matrix(moves, (len(current.tags), len(learned.tags)))
        self.labels: sparse.csr_array = current.labels[rows] @ to_learned
        self.is_tagged = current.is_fully_tagged[rows]
        self.settled = (decided(current)[rows] @ to_learned) + (self.labels != learned.labels)

    def has(self, column: int) -> np.ndarray:
        return self.labels[:, [column]].toarray()[:, 0]

    def tells_apart(self, tag: str, other: str) -> bool:
        """Whether two learned tags both remain, and some image has the first without the second."""
        if not (self.name_of[tag] and self.name_of[other]):
            return False
        first, second = (self.has(self._learned.column_of[one]) for one in (tag, other))
        return bool((first & ~second).any())

    def verdicts(self) -> dict[str, dict[str, bool]]:
        """The `settled` pairs in the form of `Collection.verdicts`, under the learned names."""
        verdicts: dict[str, dict[str, bool]] = {}
        rows, columns = self.settled.nonzero()
        answers = self.labels[rows, columns] if len(rows) else []
        for row, column, present in zip(rows, columns, answers, strict=True):
            tag, image = self._learned.tags[column], self._learned.images[row]
            verdicts.setdefault(self._learned.tag_key(tag), {})[image] = bool(present)
        return verdicts
