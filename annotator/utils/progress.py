"""Progress of long work, reported to whoever listens: a terminal, a page, or nobody."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

from annotator.utils.stopping import checkpoint

Item = TypeVar("Item")


class Listener(Protocol):
    def advance(self, task: str, done: int, total: int) -> None: ...

    def say(self, message: str) -> None: ...


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send this thread's progress to `listener`; None silences it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def say(message: str) -> None:
    """Tell the user of a choice made for them, or of something left out."""
    if listener := _listener.get():
        listener.say(message)


@contextmanager
def reporting(task: str) -> Iterator[Callable[[int, int], None]]:
    """A function by which any thread reports the steps done and in all. Each is a checkpoint."""
    listener, last = _listener.get(), (0, 0)

    def report(done: int, total: int) -> None:
        nonlocal last
        checkpoint()
        if listener and last[0] < done < total:
            last = done, total
            listener.advance(task, done, total)

    try:
        yield report
    finally:
        if listener and (total := last[1]):
            listener.advance(task, total, total)


def track(items: Iterable[Item], task: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, reporting each one as a step of `task`. Each step is a checkpoint."""
    listener = _listener.get()
    if total is None:
        total = len(items) if isinstance(items, Sized) else 0
    if listener:
        listener.advance(task, 0, total)
    for done, item in enumerate(items, 1):
        checkpoint()
        yield item
        if listener:
            listener.advance(task, done, total)
