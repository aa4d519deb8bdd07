"""Progress on the page while a background job runs."""

import time
from typing import TypeVar

import streamlit as st

from annotator.ui.session.jobs import Job, Jobs
from annotator.ui.text import plain

Result = TypeVar("Result")

_POLL_SECONDS = 0.15
_OFFER_STOP_SECONDS = 5


def wait(job: Job[Result], queue: Jobs | None = None) -> Result:
    """The job's result. A click meanwhile ends the waiting, but not the job."""
    job.wanted_at = started = time.monotonic()
    slot = st.empty()  # Also when there is no wait, so that later elements keep their places.
    bar = stop = None
    while not job.finished.wait(_POLL_SECONDS):
        if bar is None:
            row = slot.container(horizontal=True, vertical_alignment="bottom")
            bar = row.empty()
        ahead = queue.running if queue and not job.step[0] else None
        active = ahead or job
        task, done, total = active.step
        seconds = time.monotonic() - started
        parts = [job.title if active is job else f"{job.title} is next; now: {active.title}"]
        parts += [f"{task}, {done:,} of {total:,}"] if done < total else []
        bar.progress(
            done / total if done < total else 0.0,
            plain(" · ".join([*parts, f"{seconds:.0f} s"])),
        )
        if stop is None and seconds > _OFFER_STOP_SECONDS:
            stop = row.button("Stop", key=f"stop {id(job)}", on_click=active.stop)
    if bar is not None:
        slot.empty()
    return job.result()
