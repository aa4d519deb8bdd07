"""Work that runs once in the background, however many pages ask for it or stop waiting."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from annotator.errors import InputError
from annotator.utils.progress import listening
from annotator.utils.stopping import Stopped, checkpoint, stoppable, wait_until
from annotator.wording import name_options_as_fields

Result = TypeVar("Result")

_PACE_SECONDS = 3


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="annotator job", daemon=True).start()


class StoppedError(InputError):
    """The outcome of a job that was stopped, or that needed one that was."""


class Job(Generic[Result]):
    """One piece of work, its progress and its outcome. It is its own progress listener."""

    def __init__(self, title: str, work: Callable[[], Result]) -> None:
        self.title = title
        self.step = ("", 0, 0)
        self._paced_from = time.monotonic(), 0
        self.messages: list[str] = []
        self.error: Exception | None = None
        self.wanted_at = 0.0
        self.finished = threading.Event()
        self._stop = threading.Event()
        self._finishing = threading.Lock()
        self._work = work

    @property
    def succeeded(self) -> bool:
        return self.finished.is_set() and self.error is None

    def advance(self, task: str, done: int, total: int) -> None:
        if task != self.step[0] or done <= 1:  # The first step may have loaded a model.
            self._paced_from = time.monotonic(), done
        self.step = (task, done, total)

    @property
    def seconds_left(self) -> float | None:
        """Of its present task, once that has shown its pace."""
        (_, done, total), (since, done_then) = self.step, self._paced_from
        seconds = time.monotonic() - since
        is_known = seconds > _PACE_SECONDS and done_then < done < total
        return seconds / (done - done_then) * (total - done) if is_known else None

    def say(self, message: str) -> None:
        self.messages.append(message)

    def stop(self) -> None:
        """Finish the job at once. Its work ends at the next checkpoint."""
        self._stop.set()
        self._finish(StoppedError(f"{self.title}: stopped before it finished."))

    def run(self) -> None:
        name_options_as_fields()
        try:
            with listening(self), stoppable(self._stop):
                checkpoint()
                self._result = self._work()
        except Stopped:
            self.stop()
        except Exception as error:  # Raised again for whoever asks for the result.
            self._finish(error)
        finally:
            del self._work
            self._finish(None)

    def _finish(self, error: Exception | None) -> None:
        """The first outcome stands."""
        with self._finishing:
            if not self.finished.is_set():
                self.error = error
                self.finished.set()

    def result(self) -> Result:
        wait_until(self.finished.wait)
        if self.error:
            raise self.error
        return self._result


class Jobs:
    """Jobs by key. They run one at a time, first the one that was wanted last.

    Each job uses every core and much memory, so running two at once would gain nothing.
    """

    def __init__(self, kept: int = 200) -> None:
        self._kept = kept
        self._jobs: OrderedDict[Hashable, Job] = OrderedDict()
        self._queue: list[Job] = []
        self._lock = threading.Lock()
        self.running: Job | None = None

    @property
    def has_failures(self) -> bool:
        return any(job.error for job in list(self._jobs.values()))

    @property
    def is_idle(self) -> bool:
        with self._lock:
            return all(job.finished.is_set() for job in filter(None, [self.running, *self._queue]))

    def find(self, key: Hashable) -> Job | None:
        return self._jobs.get(key)

    def submit(
        self, key: Hashable, title: str, work: Callable[[], Result], *, quick: bool = False
    ) -> Job[Result]:
        """The job of this key, begun if it is new. A quick one does not wait for its turn."""
        with self._lock:
            if (job := self._jobs.get(key)) is None:
                job = self._jobs[key] = Job(title, work)
                if quick:
                    _in_background(job.run)
                elif self.running:
                    self._queue.append(job)
                else:
                    self.running = job
                    _in_background(self._work_through)
            self._jobs.move_to_end(key)
            for old in list(self._jobs)[: -self._kept]:
                if self._jobs[old].finished.is_set():
                    del self._jobs[old]
            return job

    def stop(self) -> None:
        """Stop the running job and those in the queue, which would otherwise take its place."""
        with self._lock:
            for job in [*self._queue, self.running] if self.running else ():
                job.stop()

    def forget(self, unwanted: Callable[[Any, Job], bool]) -> list[Job]:
        """Stop and drop these jobs, so that asking again starts afresh."""
        with self._lock:
            keys = [key for key, job in self._jobs.items() if unwanted(key, job)]
            dropped = [self._jobs.pop(key) for key in keys]
        for job in dropped:
            job.stop()
        return dropped

    def forget_failures(self) -> None:
        self.forget(lambda _, job: job.error is not None)

    def _work_through(self) -> None:
        while self.running:
            self.running.run()
            with self._lock:
                job = max(self._queue, key=lambda job: job.wanted_at, default=None)
                self.running = job
                if job is None:
                    return
                self._queue.remove(job)
