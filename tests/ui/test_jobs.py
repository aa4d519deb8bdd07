import threading

import pytest

from annotator.errors import InputError
from annotator.ui.session.jobs import Jobs
from annotator.utils.progress import track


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
