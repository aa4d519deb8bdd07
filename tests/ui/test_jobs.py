import threading

import pytest
from streamlit.testing.v1 import AppTest

from annotator.errors import InputError
from annotator.ui.session.jobs import Jobs, StoppedError
from annotator.ui.widgets import waiting
from annotator.utils.progress import track
from annotator.utils.stopping import checkpoint


def test_work_asked_for_twice_runs_once():
    jobs, release, runs = Jobs(), threading.Event(), []

    def work():
        release.wait()
        runs.append(1)
        return 42

    first, second = jobs.submit("key", "Work", work), jobs.submit("key", "Work", work)
    release.set()
    assert (first.result(), second.result(), runs) == (42, 42, [1])
    assert jobs.submit("key", "Work", work).result() == 42
    assert runs == [1]


def test_the_job_that_a_page_waits_for_goes_first_and_a_quick_one_does_not_queue():
    jobs, release, order = Jobs(), threading.Event(), []
    jobs.submit("slow", "Slow", release.wait)
    queued = [jobs.submit(name, name, lambda name=name: order.append(name)) for name in "abc"]
    queued[2].wanted_at = 1
    assert jobs.submit("quick", "Quick", lambda: "now", quick=True).result() == "now"
    release.set()
    for job in queued:
        job.result()
    assert order == ["c", "a", "b"]


def test_a_stopped_job_says_so_and_can_be_started_again():
    jobs = Jobs()
    endless = jobs.submit("key", "Counting", lambda: sum(track(iter(int, 1), "Zeros")))
    endless.stop()
    with pytest.raises(InputError, match="Counting: stopped"):
        endless.result()
    jobs.forget_failures()
    assert jobs.submit("key", "Counting", lambda: 3).result() == 3


def test_a_stopped_job_finishes_at_once_and_a_late_result_does_not_revive_it():
    jobs, begun, release = Jobs(), threading.Event(), threading.Event()
    job = jobs.submit("key", "Compiling", lambda: (begun.set(), release.wait()))
    begun.wait()
    job.stop()
    assert job.finished.is_set()
    release.set()
    assert jobs.submit("next", "Next", lambda: 3).result() == 3
    assert isinstance(job.error, StoppedError)


def test_stop_ends_the_queue_too_and_the_jobs_that_wait_for_it():
    jobs, started = Jobs(), []
    endless = jobs.submit("endless", "Counting", lambda: sum(track(iter(int, 1), "Zeros")))
    queued = jobs.submit("next", "Next", lambda: started.append(1))
    dependent = jobs.submit("waiting", "Waiting", queued.result, quick=True)
    jobs.stop()
    for job in (endless, queued, dependent):
        with pytest.raises(StoppedError):
            job.result()
    assert not started


def test_a_page_ends_at_a_stopped_job_and_offers_to_try_again():
    def page(jobs, work):
        from contextlib import suppress

        import streamlit as st

        from annotator.errors import InputError
        from annotator.ui.widgets.waiting import wait

        for name in ("first", "second"):
            with suppress(InputError):
                st.text(wait(jobs.submit(name, name, lambda name=name: work(name)), jobs))

    jobs, started = Jobs(), []

    def work(name):
        started.append(name)
        if len(started) == 1:
            jobs.stop()
        checkpoint()
        return name

    app = AppTest.from_function(page, args=(jobs, work), default_timeout=600).run().run()
    assert "stopped before it finished" in app.info[0].value and started == ["first"]
    [button] = app.button
    assert button.label == "Try again"
    button.click().run()
    assert [text.value for text in app.text] == ["first", "second"]


def test_a_stop_between_two_jobs_ends_the_second(monkeypatch):
    def page(jobs, work):
        from annotator.ui.widgets import waiting

        first = jobs.submit("first", "First", int)
        waiting.wait(first, jobs)
        waiting._stop(first, jobs)
        waiting.wait(jobs.submit("second", "Second", work), jobs)

    monkeypatch.setattr(waiting, "_STOP_HOLDS_SECONDS", 600)
    arguments = Jobs(), lambda: sum(track(iter(int, 1), "Zeros"))
    app = AppTest.from_function(page, args=arguments, default_timeout=600).run()
    assert "stopped before it finished" in app.info[0].value
