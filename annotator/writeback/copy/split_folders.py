"""Paths that say which split they belong to."""

import re
from collections import Counter
from collections.abc import Iterable

from annotator.formats.reading.splits import split_named
from annotator.writeback.tables.spelling import split_words

_WORD = re.compile(r"[^\W_]+")


def _word_in(path: str, split: str) -> re.Match[str] | None:
    return next((word for word in _WORD.finditer(path) if split_named(word[0]) == split), None)


def _folders(path: str) -> str:
    return path[: max(path.rfind("/"), path.rfind("\\"), 0)]


class SplitPaths:
    """Learns from paths, each with its split, how they spell the splits.

    `in_file_names` says that a file's own name may hold the word, and not only its folders.
    """

    def __init__(self, paths: Iterable[tuple[str, str]], *, in_file_names: bool = False) -> None:
        self._searched = str if in_file_names else _folders
        known = Counter((self._searched(path), split) for path, split in paths if split)
        self._words = split_words(word[0] for one in known if (word := _word_in(*one)))
        self._named = {split for path, split in known if _word_in(path, split)}
        # `train_station/` in every split is a class, not a folder of the train split.
        self._named -= {
            one for one in self._named for path, split in known
            if split != one and _word_in(path, one) and not _word_in(path, split)
        }  # fmt: skip

    def moved(self, path: str, old: str, new: str) -> str:
        """The same path if it does not name the old split."""
        if old not in self._named or not (word := _word_in(self._searched(path), old)):
            return path
        return path[: word.start()] + self._words[new] + path[word.end() :]
