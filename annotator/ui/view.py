"""What this tab is looking at: the sidebar's choices, and the way to their results."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import streamlit as st

from annotator.models import METHODS
from annotator.pipeline.study import Study
from annotator.review.edits import Verdict
from annotator.review.snapshot import Snapshot
from annotator.ui.session import state, tasks
from annotator.ui.session.jobs import Job
from annotator.ui.session.shared import SharedCollection, Specs
from annotator.ui.session.tasks import Arguments, Task
from annotator.ui.widgets import waiting
from annotator.ui.widgets.gallery import Card, Thumbnail
from annotator.ui.widgets.text import plain

if TYPE_CHECKING:
    from annotator.audit.auditor import Auditor

Result = TypeVar("Result")


@dataclass
class View:
    """What one run of a page shows.

    `now` and `trained` are the shared collection's, held still for one run of the page.
    """

    shared: SharedCollection
    specs: Specs
    method: str
    now: Snapshot
    trained: Snapshot
    _study: Study | None = field(default=None, init=False)

    def wait(self, job: Job[Result]) -> Result:
        result = waiting.wait(job, self.shared.jobs)
        told = st.session_state.setdefault("told", set())
        for message in job.messages:
            if message not in told:
                told.add(message)
                st.toast(plain(message), duration="long")
        return result

    @property
    def study(self) -> Study:
        """The study of the chosen features, with the tags as they were when last `trained`."""
        if self._study is None:
            self.wait(self.shared.features_job(self.specs))
            self._study = self.wait(self.shared.study(self.specs, self.trained))
        return self._study

    @property
    def of_all_images(self) -> "View":
        """A view whose study has every image that is included now.

        The models' study lacks an image that was excluded at their training and put back since.
        """
        is_whole = self.trained.collection.excluded <= self.now.collection.excluded
        return self if is_whole else replace(self, trained=self.shared.source)

    def compute(
        self, task: Task[Arguments, Result], *arguments: Arguments.args, **_: Arguments.kwargs
    ) -> Result:
        return self.wait(self.shared.submit(self.study, task, *arguments))

    @property
    def audit(self) -> "Auditor":
        self.shared.audited.add(self.specs)
        return self.compute(tasks.audit)

    @property
    def new_verdicts(self) -> list[Verdict]:
        """The decisions that the models and the audit have not seen, under their names for tags."""
        verdicts = self.now.verdicts_since(self.trained)
        return [(image, self.name_trained(tag), present) for image, tag, present in verdicts]

    @cached_property
    def _new_names(self) -> dict[str, str]:
        return self.now.renamed_since(self.trained)

    @cached_property
    def _merged_names(self) -> dict[str, str]:
        return self.now.renamed_since(self.trained, with_merges=True)

    def name_now(self, tag: str) -> str:
        """What a tag that the models know is called by now, or the tag that it was merged into."""
        return self._merged_names.get(tag, tag)

    def own_name_now(self, tag: str) -> str:
        """As `name_now`, but a merged tag keeps the last name of its own, which no image has."""
        return self._new_names.get(tag, tag)

    def name_trained(self, tag: str) -> str:
        return next((old for old, new in self._new_names.items() if new == tag), tag)

    def with_names_now(self, text: str) -> str:
        """Update the tags' names in a sentence of the audit's, where they stand in quotes."""
        return re.sub("(?<=“).*?(?=”)", lambda tag: self.own_name_now(tag[0]), text)

    def was_asked(self, task: Task, *arguments: Hashable) -> bool:
        return self.shared.jobs.find((self.study, task, *arguments)) is not None

    def trained_methods(self) -> list[str]:
        return [method for method in METHODS if self.study.has_run(method)]

    def picture(self, image: str) -> Thumbnail:
        collection = self.now.collection
        return Thumbnail(image, collection.files[collection.row_of[image]])

    def card(self, image: str, focus: Sequence[str] = ()) -> Card:
        """The image with its tags as they are now, those in `focus` first."""
        tags = sorted(self.now.tags_of(image), key=lambda tag: tag not in focus)
        chips = {tag: "focus" if tag in focus else "" for tag in tags}
        chips |= dict.fromkeys(self.now.collection.machine_tags.get(image, ()), "machine")
        if image in self.now.collection.excluded:
            return Card(self.picture(image), rows={"Excluded": chips})
        return Card(self.picture(image), rows={"": chips})

    def on_arrival(self, subject: Hashable) -> Snapshot:
        """The tags when this subject came on screen.

        A queue drawn from them keeps its decided cards in place until the user moves on. A new
        one has lost those cards, so it starts at its first page.
        """
        key = (st.session_state["visit"], self.trained, self.specs, subject)
        return state.from_first_page("arrival", key, self.now)


def current() -> View:
    return st.session_state["view"]
