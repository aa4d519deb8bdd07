"""The review of a collection that was made in memory. It has no source, so nothing is stored."""

from dataclasses import replace

from annotator.collection import Collection
from annotator.review.dependence import require_no_void_rule
from annotator.review.log import ReviewLog
from annotator.review.recognition.pictures import Pictures
from annotator.review.snapshot import Action, Snapshot
from annotator.review.steps import Move, Step


class MemoryLog(ReviewLog):
    def __init__(self, collection: Collection) -> None:
        super().__init__(Pictures(collection), 0)

    def snapshot(self) -> Snapshot:
        return self._recent[-1]

    def record(self, *steps: Step) -> Action | None:
        now = self.snapshot()
        resolved = [replace(step, action=steps[0].id) for step in self._resolved(steps, now)]
        if not resolved:
            return None
        self._advance(now, resolved)
        return Action(steps[0].id, resolved)

    def undo(self, action: str | None = None) -> str | None:
        now = self.snapshot()
        if not (wanted := [one for one in now.history if action in (None, one.id)]):
            return None
        require_no_void_rule(self.start, now, wanted[-1])
        self._advance(self.start, [step for step in now.steps if step.action != wanted[-1].id])
        return wanted[-1].describe()

    def _advance(self, base: Snapshot, steps: list[Step]) -> None:
        now = base.after(steps)
        if any(isinstance(step, Move) for step in steps):
            now = replace(now, collection=replace(now.collection, has_split=True))
        self._recent[1:] = [now]
