"""Writing flags and splits in the words that a file already uses."""

import re
from collections import Counter
from collections.abc import Iterable

from annotator.collection import TEST, TRAIN, VALIDATION
from annotator.formats.reading.cells import UNKNOWN, as_flag
from annotator.formats.reading.splits import split_named

_OPPOSITES = [
    *(("true", "false"), ("yes", "no"), ("y", "n"), ("wahr", "falsch"), ("vrai", "faux")),
    *(("verdadero", "falso"), ("ja", "nein"), ("oui", "non"), ("x", ""), ("✓", ""), ("✔", "")),
]
_OPPOSITE = {no: yes for yes, no in reversed(_OPPOSITES)} | dict(_OPPOSITES)


def _in_case_of(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.title() if model.istitle() else word


def flag_words(cells: Iterable[str], others: Iterable[str] = ()) -> dict[bool, str]:
    """A column's words for yes and no. Where it lacks one, the `others` columns may show it."""
    words: dict[bool, str] = {}
    for some in (cells, others):
        for word, _ in Counter(map(str.strip, some)).most_common():
            if (flag := as_flag(word)) is not None and word.lower() not in UNKNOWN:
                words.setdefault(flag, word)
        if len(words) == 2:
            return words
    flag, word = next(iter(words.items()), (True, "1"))
    if word and word.lower() in _OPPOSITE:
        return {flag: word, not flag: _in_case_of(word, _OPPOSITE[word.lower()])}
    fraction = re.search(r"[.,]0+$", word)
    return {flag: word, not flag: str(int(not flag)) + (fraction[0] if fraction else "")}


def split_words(cells: Iterable[str]) -> dict[str, str]:
    """A column's word for each split. One that it lacks is written in the others' letter case."""
    words: dict[str, str] = {}
    for word, _ in Counter(map(str.strip, cells)).most_common():
        if split := split_named(word):
            words.setdefault(split, word)
    model = next(iter(words.values()), "")
    return {split: _in_case_of(model, split) for split in (TRAIN, VALIDATION, TEST)} | words
