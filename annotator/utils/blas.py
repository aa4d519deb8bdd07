"""Keeping BLAS to one thread while Annotator computes.

BLAS's threads wait for each other in every product, so beside other programs they lose whole time
slices. `parallel.threads` gives each core independent work instead. One thread also rounds in the
same way whatever the number of cores.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()
_limit = ExitStack()
_users = 0


@cache
def _libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # It brings a BLAS of its own, and only loaded ones are seen.
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread within the block.

    The limit holds for the whole process, so the last to leave restores the caller's count.
    """
    global _users
    libraries = _libraries()
    with _lock:
        if _users == 0:
            _limit.enter_context(libraries.limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _limit.close()
