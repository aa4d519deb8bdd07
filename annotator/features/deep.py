"""PyTorch and transformers, which the `deep` extra brings for the models that users name."""

import importlib.util
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from annotator.errors import InputError
from annotator.utils.resources import install_advice
from annotator.utils.stopping import checkpoint
from annotator.wording import option

_counting, _thread_counts = threading.Lock(), list[int]()
_gpu = threading.Lock()  # Apple's backend crashes when two threads use it at once.


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


def device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def require_extra(purpose: str) -> None:
    if not is_installed():
        raise InputError(
            f"{purpose} needs PyTorch and transformers. Install them with "
            f"{install_advice('deep')}, or use {option('features', 'siglip2')}."
        )


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep torch to one thread.

    Passes overlap, so each restores the count that the first of them found.
    """
    import torch

    with _counting:
        found = torch.get_num_threads()  # Also settles this thread's own count, before it is set.
        _thread_counts.append(_thread_counts[0] if _thread_counts else found)
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _counting:
            torch.set_num_threads(_thread_counts.pop())


@contextmanager
def inference_pass(network: Any) -> Iterator[None]:
    """Run one pass on one core, which beats sharing the cores within a layer."""
    import torch

    checkpoint()
    turn = nullcontext() if network.device.type == "cpu" else _gpu
    with _one_thread(), torch.inference_mode(), turn:
        yield
