"""How much memory there is, and which form of the maths fits in it."""

import math
import os
from functools import cache
from pathlib import Path

import psutil

from annotator.errors import InputError

# A container's limit, under version 2 and version 1 of Linux's control groups.
_CONTAINER_LIMITS = [
    Path("/sys/fs/cgroup", name) for name in ("memory.max", "memory/memory.limit_in_bytes")
]
# The exact methods hold about six float32 matrices of n × n, and get half of the memory.
_BYTES_PER_PAIR = 6 * 4 * 2
# Past this, inverting the kernel takes minutes however much memory there is.
_LARGEST_EXACT = 12_000


def available_bytes() -> int:
    available = int(psutil.virtual_memory().available)
    for file in _CONTAINER_LIMITS:
        if file.exists() and (limit := file.read_text().strip()).isdigit():
            available = min(available, int(limit) - psutil.Process().memory_info().rss)
    return max(available, 0)


@cache
def _limit_from_memory() -> int:
    # Rounded and kept, so that a collection does not change form from one minute to the next.
    fitting = math.isqrt(available_bytes() // _BYTES_PER_PAIR)
    return min(max(fitting // 2000 * 2000, 2000), _LARGEST_EXACT)


def exact_limit() -> int:
    """The most images for which n × n matrices are used; ANNOTATOR_EXACT_LIMIT overrides it."""
    setting = os.environ.get("ANNOTATOR_EXACT_LIMIT")
    if not setting:
        return _limit_from_memory()
    if not setting.isdecimal():
        raise InputError(f"ANNOTATOR_EXACT_LIMIT must be a number of images, not {setting!r}.")
    return int(setting)


def require(needed_bytes: float, work: str) -> None:
    """Refuse work that cannot fit, before the system kills it halfway."""
    available = available_bytes()
    if needed_bytes > available:
        raise InputError(
            f"{work} needs about {needed_bytes / 1e9:.1f} GB of memory and "
            f"{available / 1e9:.1f} GB is free. Close other programs, or use fewer images, "
            "tags or features."
        )
