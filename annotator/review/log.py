"""The review of one collection: a durable log of steps, replayed over the untouched source."""

import json
import threading
from collections.abc import Iterable, Sequence

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.review.edits import Verdict, differences
from annotator.review.exchange import read_review, write_review
from annotator.review.identity import number_of
from annotator.review.snapshot import Snapshot
from annotator.review.steps import Decide, Step, replay, step_from_json
from annotator.review.verdicts import folded
from annotator.storage.database import store_file, transaction

_SNAPSHOTS_KEPT = 8


def _stored_step(text: str) -> Step:
    return step_from_json(json.loads(text), store_file())


class ReviewLog:
    """The saved decisions on a collection. Threads and processes may share them.

    Give it the collection as opened with `original=True`. Keep the object, as it replays only
    the steps that it has not seen.
    """

    def __init__(self, original: Collection) -> None:
        self._original = original
        self._number = number_of(original)
        self._lock = threading.Lock()
        self._recent = [Snapshot(original)]

    def snapshot(self) -> Snapshot:
        """The collection with every decision applied; the same object until the log changes."""
        with self._lock:
            # The log is a stack, so a snapshot stands for as long as its last step does.
            with transaction() as db:
                while (base := self._recent[-1]).revision and not db.execute(
                    "SELECT 1 FROM steps WHERE id = ?", (base.revision,)
                ).fetchone():
                    self._recent.pop()
                added = db.execute(
                    "SELECT id, step FROM steps WHERE collection = ? AND id > ? ORDER BY id",
                    (self._number, base.revision),
                ).fetchall()
            if added:
                steps = [_stored_step(text) for _, text in added]
                collection = replay(base.collection, steps)
                self._recent.append(Snapshot(collection, added[-1][0], [*base.steps, *steps]))
                del self._recent[1:-_SNAPSHOTS_KEPT]
            return self._recent[-1]

    def record(self, step: Step) -> None:
        self._append([step.resolved(self.snapshot().collection, self._spellings)])

    def decide(self, verdicts: Iterable[Verdict], reason: str = "") -> None:
        """Record, as one step, that each (image, tag, present) holds, if there are any."""
        if verdicts := list(verdicts):
            self.record(Decide(verdicts, reason=reason))

    def preview(self, step: Step) -> list[str]:
        """The images whose tags `record(step)` would change."""
        current = self.snapshot().collection
        after = step.resolved(current, self._spellings).apply(current)
        return list(dict.fromkeys(differences(current, after)["image"]))

    def undo(self) -> str | None:
        """Take back the last step or import, and say what it was; None if there is none."""
        with transaction(write=True) as db:
            undone = db.execute(
                """SELECT id, step FROM steps WHERE collection = :number AND action =
                (SELECT action FROM steps WHERE collection = :number ORDER BY id DESC LIMIT 1)""",
                {"number": self._number},
            ).fetchall()
            steps = [_stored_step(text) for _, text in undone]
            db.executemany("DELETE FROM steps WHERE id = ?", [row[:1] for row in undone])
        if len(steps) > 1:
            return f"{len(steps):,} imported steps"
        return steps[0].describe() if steps else None

    def export_text(self) -> str:
        """Every step, rejections included, as versioned JSON."""
        return write_review(self.snapshot().steps)

    def import_text(self, text: str | bytes, name: str = "The imported file") -> int:
        """Add, as one step to undo, those of an exported review that are new here; count them."""
        review = read_review(text, name)
        images = {image for step in review for image, _, _ in step.pairs}
        if images and not any(image in self._original.row_of for image in images):
            raise InputError(
                f"{name}: none of its images (such as “{min(images)}”) is in "
                f"{self._original.source}. It is the review of another collection."
            )
        return self._append(list({step.id: step for step in review}.values()), only_new=True)

    def _spellings(self, typed: Iterable[str]) -> dict[str, str]:
        """Each typed tag as the collection spells it, or trimmed if it is new."""
        tags = (*self._original.tags, *self.snapshot().collection.tags)
        known = {folded(tag): tag for tag in tags}
        for tag in typed:
            if not tag.strip():
                raise InputError("A tag cannot be empty.")
            if ";" in tag and folded(tag) not in known:
                raise InputError(f"“{tag}”: a semicolon separates tags. Enter them one by one.")
        return {tag: known.setdefault(folded(tag), tag.strip()) for tag in sorted(typed)}

    def _append(self, new: Sequence[Step], *, only_new: bool = False) -> int:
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
