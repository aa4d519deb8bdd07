"""The words that data sets use for their splits."""

import re

TRAIN, VALIDATION, TEST = "train", "validation", "test"

_WORDS = {
    **dict.fromkeys(("train", "training", "trainval", "restval", "trn"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing", "tst", "eval", "evaluation", "holdout"), TEST),
}


def split_named(word: str) -> str:
    """The split that a cell or folder such as `Valid`, `train2017` or `test_set` names, or ''."""
    return _WORDS.get(re.sub(r"[\W_]*(\d+|set)$", "", word.strip().lower()), "")


def split_within(stem: str) -> str:
    """The last word of a file name that names a split, such as `val2017`, or ''."""
    return next((word for word in reversed(re.split(r"[\W_]+", stem)) if split_named(word)), "")
