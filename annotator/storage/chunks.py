"""Results for single images, kept in the cache a chunk at a time and found by the image's key."""

import hashlib
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from annotator.storage.cache import Cache, digest
from annotator.utils import limits
from annotator.utils.parallel import threads

_INDEX_SECONDS = 2.0


class ChunkedCache:
    """Keeps results for single images, several to an entry.

    A cache entry for each image would be slow to read, and one for all could not be resumed.

    Use it as a context manager, so that the index also lists the last chunks added.
    """

    def __init__(self, *subject: Any) -> None:
        self._cache = Cache()
        self._index_key = digest("shelf", subject)  # Changing it would orphan cached features.
        self._unlisted: dict[str, str] = {}
        self._listed_at = float("-inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._update_index()

    def find(self, wanted: Collection[str]) -> Iterator[tuple[list[str], Any]]:
        """The keys and the value of each chunk that holds any of `wanted`."""
        left = set(wanted)
        for chunk, joined_keys in self._cache.get(self._index_key, {}).items():
            keys = joined_keys.split()
            if not left.isdisjoint(keys) and (value := self._cache.get(chunk)) is not None:
                left.difference_update(keys)
                yield keys, value

    def add(self, keys: Sequence[str], value: Any) -> None:
        chunk = digest(self._index_key, " ".join(keys))
        self._cache.put(chunk, value)
        self._unlisted[chunk] = " ".join(keys)
        if time.monotonic() - self._listed_at > _INDEX_SECONDS:
            self._update_index()

    def _update_index(self) -> None:
        """Merge the index with what other processes added. A collision only repeats work."""
        if self._unlisted:
            index = self._cache.get(self._index_key, {}) | self._unlisted
            kept = {chunk: keys for chunk, keys in index.items() if self._cache.has(chunk)}
            self._cache.put(self._index_key, kept)
            self._unlisted, self._listed_at = {}, time.monotonic()


def file_stamp(file: Path) -> str | None:
    """A text that changes when the file is written or moved; None if there is no file."""
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    facts = (str(file.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return hashlib.blake2b(ascii(facts).encode(), digest_size=12).hexdigest()


def for_each_file(
    function: Callable[[Path], str | None], files: Sequence[Path], task: str
) -> list[str | None]:
    """One word from `function` for each file, remembered until the file changes.

    None, the answer for a file that is absent or that `function` fails on, is not remembered.
    """
    stamps = [file_stamp(file) for file in files]
    waiting = {stamp: file for stamp, file in zip(stamps, files, strict=True) if stamp}
    known: dict[str | None, str] = {}
    with ChunkedCache(function.__qualname__) as chunks:
        for keys, words in chunks.find(waiting):
            known.update(zip(keys, words.split(), strict=True))
        waiting = {stamp: file for stamp, file in waiting.items() if stamp not in known}
        answers = threads(function, waiting.values(), task if waiting else None)
        fresh = {stamp: word for stamp, word in zip(waiting, answers, strict=True) if word}
        if fresh:
            chunks.add(list(fresh), " ".join(fresh.values()))
    return [known.get(stamp) or fresh.get(stamp or "") for stamp in stamps]


def content_key(file: Path) -> str | None:
    """A digest of the file's bytes, so that a moved or renamed image is still known."""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= limits.IMAGE_BYTES:
            with file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
    return None
