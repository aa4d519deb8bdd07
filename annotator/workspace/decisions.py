"""The review of one collection: a durable log of steps, replayed over the untouched source."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from scipy import sparse

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.workspace import steps
from annotator.workspace.exchange import read_review, write_review
from annotator.workspace.identity import number_of
from annotator.workspace.steps import Step, Verdict, folded
from annotator.workspace.store import transaction

if TYPE_CHECKING:
    import pandas as pd

_STATES_KEPT = 8


class Verdicts(NamedTuple):
    """Sparse booleans, images × tags: what the reviewer confirmed, and what they ruled out."""

    present: sparse.csr_array
    absent: sparse.csr_array


class Decisions:
    """The saved decisions on a collection. Threads and processes may share them.

    Give it the collection as opened with `original=True`; `current` is then that collection with
    every decision applied. Keep the object, as it replays only the steps it has not seen.
    """

    def __init__(self, collection: Collection) -> None:
        self._original = collection
        self._number = number_of(collection)
        self._lock = threading.RLock()
        self._log: dict[int, Step] = {}
        self._states: dict[int, Collection] = {}

    @property
    def revision(self) -> int:
        """Names the state of the review: 0 before any decision, and as before after an undo."""
        return next(reversed(self._read_log()), 0)

    @property
    def current(self) -> Collection:
        with self._lock:
            log = self._read_log()
            start = max(self._states.keys() & log.keys(), default=0)
            state = steps.replay(
                self._states.get(start, self._original),
                (step for number, step in log.items() if number > start),
            )
            self._states[next(reversed(log), 0)] = state
            self._states = dict(list(self._states.items())[-_STATES_KEPT:])
            return state

    def apply(self, original: Collection) -> Collection:
        """`original` with every decision applied."""
        if original is self._original:
            return self.current
        return steps.replay(original, self._read_log().values())

    def decide(self, verdicts: Iterable[Verdict], reason: str = "") -> None:
        """Record, as one step to undo, that each (image, tag, present) holds."""
        verdicts = list(verdicts)
        spelling = self._spellings({tag for _, tag, _ in verdicts})
        for image, _, _ in verdicts:
            if image not in self._original.row_of:
                raise InputError(f"{self._original.source} has no image “{image}”.")
        if verdicts:
            checked = [(image, spelling[tag], bool(present)) for image, tag, present in verdicts]
            self._record([Step("decide", checked, reason=reason)])

    def rename(self, old: str, new: str) -> None:
        """Give a tag another name, merging it into `new` if that tag exists."""
        self._record([self._rule("rename", old, new)])

    def imply(self, tag: str, implied: str) -> None:
        """Add `implied` to every image that has `tag`, except where it has been ruled out."""
        self._record([self._rule("imply", tag, implied)])

    def preview(self, kind: Literal["rename", "imply"], tag: str, target: str) -> list[str]:
        """The images whose tags `rename(tag, target)` or `imply(tag, target)` would change."""
        step, current = self._rule(kind, tag, target), self.current
        rows = steps.rows_with(current, step.tag)
        if kind == "imply":
            rows = np.setdiff1d(rows, steps.rows_with(current, step.target))
        spared = set(step.spared)
        return [current.images[row] for row in rows if current.images[row] not in spared]

    def undo(self) -> str | None:
        """Take back the last step or import, and say what it was; None if there is none."""
        with transaction(write=True) as db:
            undone = db.execute(
                """SELECT id, step FROM steps WHERE collection = :number AND action =
                (SELECT action FROM steps WHERE collection = :number ORDER BY id DESC LIMIT 1)""",
                {"number": self._number},
            ).fetchall()
            db.executemany("DELETE FROM steps WHERE id = ?", [row[:1] for row in undone])
        if len(undone) > 1:
            return f"{len(undone):,} imported steps"
        return Step(**json.loads(undone[0][1])).description if undone else None

    def history(self) -> list[Step]:
        """The steps, newest first. Each has a `description`, a `reason` and a `time` in UTC."""
        return list(reversed(self._read_log().values()))

    def verdicts(self, collection: Collection) -> Verdicts:
        """The confirmed tags and the confirmed negatives of the edited `collection`."""
        present, absent = self._answers(collection)
        # A merge can bring a tag back to an image where one of its names was ruled out.
        return Verdicts(present, absent > collection.labels)

    def decided(self, collection: Collection) -> sparse.csr_array:
        """True for each pair of `collection` that has been decided, either way."""
        present, absent = self._answers(collection)
        return present + absent

    def changes(self, original: Collection | None = None) -> pd.DataFrame:
        """What differs from the source: `image`, `tag` and `change` ("added" or "removed")."""
        import pandas as pd

        before = self._original if original is None else original
        after = self.apply(before)
        tags = sorted({*before.tags, *after.tags})
        column_of = {tag: column for column, tag in enumerate(tags)}

        def widened(collection: Collection) -> sparse.csr_array:
            moves = [(old, column_of[tag]) for old, tag in enumerate(collection.tags)]
            return collection.labels @ steps.pair_matrix(moves, (len(moves), len(tags)))

        change = (widened(after).astype(np.int8) - widened(before)).sorted_indices().tocoo()
        return pd.DataFrame(
            {
                "image": [before.images[row] for row in change.row],
                "tag": [tags[column] for column in change.col],
                "change": np.where(change.data > 0, "added", "removed"),
            }
        )

    def export_text(self) -> str:
        """Every step, rejections included, as versioned JSON."""
        return write_review(self._read_log().values())

    def import_text(self, text: str | bytes, name: str = "The imported file") -> int:
        """Add, as one step to undo, those of an exported review that are new here; count them."""
        review = read_review(text, name)
        images = {image for step in review for image, _, _ in step.verdicts}
        if images and not any(image in self._original.row_of for image in images):
            raise InputError(
                f"{name}: none of its images (such as “{min(images)}”) is in "
                f"{self._original.source}. It is the review of another collection."
            )
        return self._record(list({step.id: step for step in review}.values()), only_new=True)

    def _answers(self, collection: Collection) -> Verdicts:
        columns = steps.columns_by_folded_tag(collection)
        pairs: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
        for tag, answers in steps.standing_verdicts(self._read_log().values()).items():
            for image, present in answers.items():
                if tag in columns and image in collection.row_of:
                    pairs[present].append((collection.row_of[image], columns[tag]))
        return Verdicts(
            *(steps.pair_matrix(some, collection.labels.shape) for some in pairs.values())
        )

    def _spellings(self, typed: Iterable[str]) -> dict[str, str]:
        """Each typed tag as the collection spells it, or trimmed if it is new."""
        known = {folded(tag): tag for tag in (*self._original.tags, *self.current.tags)}
        for tag in typed:
            if not tag.strip():
                raise InputError("A tag cannot be empty.")
            if ";" in tag and folded(tag) not in known:
                raise InputError(f"“{tag}”: a semicolon separates tags. Enter them one by one.")
        return {tag: known.setdefault(folded(tag), tag.strip()) for tag in sorted(typed)}

    def _rule(self, kind: str, typed: str, typed_target: str) -> Step:
        spelling, current = self._spellings([typed, typed_target]), self.current
        tag, target = spelling[typed], spelling[typed_target]
        if tag not in current.column_of:
            raise InputError(f"No image has the tag “{tag}”.")
        if target not in current.column_of or (kind == "rename" and target == tag):
            target = typed_target.strip()  # The new name may differ in case alone.
        if target == tag:
            raise InputError(f"Choose a second tag that differs from “{tag}”.")
        if kind == "rename":
            return Step(kind, tag=tag, target=target)
        answers = steps.standing_verdicts(self._read_log().values()).get(folded(target), {})
        spared = [image for image, present in answers.items() if not present]
        return Step(kind, tag=tag, target=target, spared=spared)

    def _record(self, new: Sequence[Step], *, only_new: bool = False) -> int:
        with transaction(write=True) as db:
            if only_new:
                stored = db.execute("SELECT step FROM steps WHERE collection = ?", (self._number,))
                known = {json.loads(text)["id"] for [text] in stored}
                new = [step for step in new if step.id not in known]
            db.executemany(
                "INSERT INTO steps (collection, action, step) VALUES (?, ?, ?)",
                [(self._number, new[0].id, json.dumps(step.as_json())) for step in new],
            )
        return len(new)

    def _read_log(self) -> dict[int, Step]:
        """The log is a stack: what was read before stands up to the last step that survives."""
        with self._lock, transaction() as db:
            last = next(reversed(self._log), 0)
            [kept] = db.execute(
                "SELECT coalesce(max(id), 0) FROM steps WHERE collection = ? AND id <= ?",
                (self._number, last),
            ).fetchone()
            added = db.execute(
                "SELECT id, step FROM steps WHERE collection = ? AND id > ? ORDER BY id",
                (self._number, kept),
            ).fetchall()
            if added or kept != last:
                log = {number: step for number, step in self._log.items() if number <= kept}
                self._log = log | {number: Step(**json.loads(text)) for number, text in added}
            return self._log
