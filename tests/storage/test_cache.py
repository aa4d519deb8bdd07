import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from annotator.storage.cache import Cache, digest


def test_every_cell_and_type_changes_the_digest():
    matrix, seen = np.zeros((4500, 260), bool), set()
    for cell in np.random.default_rng(0).choice(matrix.size, 20, replace=False):
        matrix.flat[cell] = True
        seen |= {digest(matrix), digest(sparse.csr_array(matrix))}
    assert len(seen) == 40
    parts = [(1,), ("1",), (1.0,), ("a", "b"), ("a,b",), (["a"], "b"), (np.zeros((2, 3)),)]
    assert len({digest(*one) for one in [*parts, (np.zeros((3, 2)),)]}) == 8


@pytest.mark.parametrize("damage", ["cut", "empty", "flipped"])
def test_a_damaged_entry_is_rebuilt(damage):
    cache = Cache()
    cache.put("key", np.arange(1000))
    (entry,) = cache.entries()
    content = entry.path.read_bytes()
    flipped = content[:4000] + b"\xff" + content[4001:]
    entry.path.write_bytes({"cut": content[:500], "empty": b"", "flipped": flipped}[damage])
    assert cache.remember("key", lambda: "rebuilt") == "rebuilt"
    assert cache.get("key") == "rebuilt"


def test_the_cap_drops_the_least_recently_used(monkeypatch):
    monkeypatch.setenv("ANNOTATOR_CACHE_GB", "0.00025")
    cache = Cache()
    for age, key in enumerate("ab"):
        cache.put(key, bytes(100_000))
        os.utime(cache.folder / f"{key}.joblib", (age, age))
    cache.get("a")
    cache.put("c", bytes(100_000))
    assert [key for key in "abc" if cache.has(key)] == ["a", "c"]


def test_work_goes_on_where_the_cache_cannot_be_written(home):
    (home / "cache").write_text("in the way")
    assert Cache().remember("key", lambda: 7) == 7


def test_two_processes_share_it():
    cache, value = Cache(), np.arange(200_000)
    cache.put("key", value)
    script = (
        "import numpy; from annotator.storage.cache import Cache\n"
        "for _ in range(20): Cache().put('key', numpy.arange(200_000))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    while any(writer.poll() is None for writer in writers):
        assert np.array_equal(cache.get("key"), value)
    assert [writer.returncode for writer in writers] == [0, 0]
    assert len(cache.entries()) == 1
