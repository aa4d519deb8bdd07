"""What this tab is looking at: the sidebar's choices, and the way to their results."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import streamlit as st

from annotator.ui import waiting
from annotator.ui.gallery import Card, Picture
from annotator.ui.text import plain
from annotator.workspace.jobs import Job
from annotator.workspace.results import Results
from annotator.workspace.thumbnails import thumbnail
from annotator.workspace.version import Version
from annotator.workspace.workbench import Specs, Workbench

Result = TypeVar("Result")


@dataclass
class View:
    """`now` and `trained` are the workbench's, held still for one run of the page."""

    bench: Workbench
    specs: Specs
    method: str
    now: Version
    trained: Version

    def wait(self, job: Job[Result]) -> Result:
        result = waiting.wait(job, self.bench.jobs)
        told = st.session_state.setdefault("told", set())
        for message in job.messages:
            if message not in told and not message.startswith("Too rare"):
                told.add(message)
                st.toast(plain(message), duration="long")
        return result

    def results(self, version: Version | None = None) -> Results:
        """With the tags as last trained, unless another version is given."""
        self.wait(self.bench.described(self.specs))
        return self.wait(self.bench.results(self.specs, version or self.trained))

    def tested_results(self) -> Results:
        results = self.results()
        results.study.require_test_images()
        return results

    def picture(self, image: str) -> Picture:
        collection = self.now.collection
        return Picture(image, collection.files[collection.row_of[image]])

    def has_picture(self, image: str) -> bool:
        return thumbnail(self.picture(image).file) is not None

    def card(self, image: str, focus: Sequence[str] = ()) -> Card:
        """The image with its tags as they are now, those in `focus` first."""
        tags = sorted(self.now.tags_of(image), key=lambda tag: tag not in focus)
        return Card(self.picture(image), rows={"": {t: "focus" * (t in focus) for t in tags}})

    def on_arrival(self, subject: Hashable) -> Version:
        """The tags when this subject came on screen.

        A queue drawn from them keeps its decided cards in place until the user moves on.
        """
        rules = [step.id for step in self.now.steps if step.kind != "decide"]
        key = (st.session_state["visit"], id(self.trained), self.specs, rules, subject)
        if st.session_state.get("arrival", (None,))[0] != key:
            st.session_state["arrival"] = key, self.now
        return st.session_state["arrival"][1]


def current() -> View:
    return st.session_state["view"]
