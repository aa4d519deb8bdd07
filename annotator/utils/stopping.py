"""Ending long work early. The work only ends at a `checkpoint`, so it never stops mid-write."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_POLL_SECONDS = 0.1
_request: ContextVar[Event | None] = ContextVar("request to stop", default=None)


class Stopped(BaseException):
    """Ends stopped work. Like KeyboardInterrupt, it passes the handlers of failures."""


@contextmanager
def stoppable(request: Event) -> Iterator[None]:
    """Within the block, checkpoints raise `Stopped` once `request` is set."""
    token = _request.set(request)
    try:
        yield
    finally:
        _request.reset(token)


def current_request() -> Event | None:
    return _request.get()


def checkpoint() -> None:
    if (request := current_request()) and request.is_set():
        raise Stopped


def wait_until(is_ready: Callable[[float], object]) -> None:
    """Wait for another thread without missing a stop. `is_ready` is given a timeout."""
    while not is_ready(_POLL_SECONDS):
        checkpoint()
