"""Pairs of tags whose names suggest one thing, by their spelling or their meaning."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import snowballstemmer

from annotator.tags import tag_key

SPELLING, STEM, MEANING = "spelling", "stem", "meaning"
# SigLIP's texts lie close together: `cat` and `dog` have a cosine of 0.94, `sea` and `ocean` 0.98.
_SAME_MEANING = 0.96


def related_names(tags: Sequence[str], vectors: np.ndarray | None) -> dict[tuple[int, int], str]:
    """For each such pair of columns, the closest way in which their names agree.

    SPELLING: but for letter case, separators and a plural ending. STEM: they share an English
    stem. MEANING: their text `vectors`, which have unit length or are zero, nearly coincide.
    """
    related = {}
    if vectors is not None:
        for a, b in np.argwhere(np.triu(vectors @ vectors.T >= _SAME_MEANING, 1)).tolist():
            related[a, b] = MEANING
    stemmer, by_stem = snowballstemmer.stemmer("english"), defaultdict(list)
    joined = [re.sub(r"[\s_-]+", "", tag_key(tag)) for tag in tags]
    for column, name in enumerate(joined):
        by_stem[stemmer.stemWord(name)].append(column)
    for columns in by_stem.values():
        for a, b in combinations(columns, 2):
            short, long = sorted((joined[a], joined[b]), key=len)
            is_plural = long in (f"{short}s", f"{short}es", f"{short[:-1]}ies")
            related[a, b] = SPELLING if short == long or is_plural else STEM
    return related
