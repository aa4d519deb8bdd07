"""Running independent pieces of work on this machine's threads or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

from joblib import cpu_count

from annotator.utils.progress import track

Result = TypeVar("Result")

# (function, items, shared) -> function(item, *shared) for each item, in order.
Backend = Callable[[Callable[..., Any], Sequence[Any], tuple[Any, ...]], Iterable[Any]]
backend: ContextVar[Backend | None] = ContextVar("backend", default=None)


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` rows."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def threads(
    function: Callable[[Any], Result], items: Iterable[Any], task: str | None = None
) -> Iterator[Result]:
    """`function` of each item, in order. It gains only where `function` releases the GIL."""
    items = list(items)
    pool = ThreadPoolExecutor(cpu_count())
    try:
        results = pool.map(function, items)
        yield from track(results, task, len(items)) if task else results
    finally:
        pool.shutdown(cancel_futures=True)


def distribute(
    function: Callable[..., Result], items: Iterable[Any], *shared: Any, task: str | None = None
) -> Iterator[Result]:
    """`function(item, *shared)` for each item, in order, on the cluster if one is in use."""
    items = list(items)
    cluster = backend.get()
    if cluster is None:
        yield from threads(lambda item: function(item, *shared), items, task)
    else:
        results = cluster(function, items, shared)
        yield from track(results, task, len(items)) if task else results
