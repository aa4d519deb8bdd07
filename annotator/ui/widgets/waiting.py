"""Progress on the page while a background job runs."""

import time
from collections.abc import Sequence
from typing import Any, TypeVar

import streamlit as st

from annotator.ui.session.jobs import Job, Jobs, StoppedError
from annotator.ui.widgets.text import plain
from annotator.wording import duration

Result = TypeVar("Result")

# Each change to a progress bar costs the browser as much as a whole run of the page.
_POLL_SECONDS, _REDRAW_SECONDS = 0.1, 0.6
# A click on Stop can arrive between two of a page's jobs. For so long, it applies to the next.
_STOP_HOLDS_SECONDS = 2


def wait(job: Job[Result], queue: Jobs | None = None) -> Result:
    """The job's result. A click meanwhile ends the waiting, but not the job.

    If the job is stopped, the page ends here, so that it cannot go on to start other work.
    """
    job.wanted_at = started = time.monotonic()
    slot = st.empty()  # Also when there is no wait, so that later elements keep their places.
    bar, redraw_at = None, started + 2 * _POLL_SECONDS
    while not job.finished.is_set():
        # Any use of the session's state lets a click interrupt the run.
        if started < st.session_state.get("stop until", 0):
            _stop(job, queue)
        if job.finished.wait(_POLL_SECONDS) or time.monotonic() < redraw_at:
            continue
        redraw_at = time.monotonic() + _REDRAW_SECONDS
        if bar is None:
            row = slot.container(horizontal=True, vertical_alignment="bottom")
            # On the left, where no table's toolbar covers it.
            row.button("Stop", key=f"stop {id(job)}", on_click=_stop, args=(job, queue))
            bar = row.empty()
        ahead = queue.running if queue and not job.step[0] else None
        title = f"{job.title} is next; now: {ahead.title}" if ahead and ahead is not job else None
        progress_bar(bar, ahead or job, title, after=[f"{time.monotonic() - started:.0f} s"])
    if isinstance(job.error, StoppedError):
        st.session_state.pop("stop until", None)
        if queue:
            with slot.container():
                st.info(plain(job.error), icon=":material/stop_circle:")
                st.button("Try again", key=f"retry {id(job)}", on_click=queue.forget_failures)
            st.stop()
    if bar is not None:
        slot.empty()
    return job.result()


def progress_bar(slot: Any, job: Job, title: str | None = None, after: Sequence[str] = ()) -> None:
    task, done, total = job.step
    parts, share = [title or job.title], done / total if done < total else 0.0
    parts += [f"{task}, {share:.0%}"] if done < total else []
    if (left := job.seconds_left) is not None:
        parts.append(f"about {duration(left)} left")
    slot.progress(share, plain(" · ".join([*parts, *after])))


def _stop(job: Job, queue: Jobs | None) -> None:
    st.session_state["stop until"] = time.monotonic() + _STOP_HOLDS_SECONDS
    job.stop()
    if queue:
        queue.stop()
