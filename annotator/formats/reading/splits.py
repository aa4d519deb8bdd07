"""The words that data sets use for their splits."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile

from annotator.collection import TEST, TRAIN, VALIDATION

_WORDS = {
    **dict.fromkeys(("train", "training", "trainval", "restval", "trn"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing", "tst", "eval", "evaluation", "holdout"), TEST),
}


def split_named(word: str) -> str:
    """The split that a cell or folder such as `Valid`, `train2017` or `test_set` names, or ''."""
    return _WORDS.get(
        re.sub(r"[\W_]*(\d+|set|data|images)?\W*$", "", word.strip()[:40].lower()), ""
    )


def split_within(stem: str) -> str:
    """The last word of a file name that names a split, such as `val2017`, or ''."""
    return next((word for word in reversed(re.split(r"[\W_]+", stem)) if split_named(word)), "")


def shared_levels(paths: Iterable[Sequence[str]]) -> int:
    """With how many of the same folders all the paths start."""
    return len(list(takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))))


def folder_splits(names: Sequence[str]) -> list[str]:
    """Each path's split, where a level of the tree has split folders and little else.

    So `train` beside `test` is a split, while `train` beside `car` is a vehicle.
    """
    return _splits_by_level(names, lambda folder: (split_named(folder), ""))


def worded_folder_splits(names: Sequence[str]) -> list[str]:
    """The same for folders that differ only in a split's word, such as `seg_train`, `seg_test`."""

    def parts(folder: str) -> tuple[str, str]:
        word = split_within(folder)
        return split_named(word), folder.replace(word, "")

    return _splits_by_level(names, parts)


def file_name_splits(names: Sequence[str]) -> list[str]:
    """Each path's split, where every file's name starts with one, as in `train_1.jpg`."""
    starts = (re.split(r"[\W_\d]", name.rpartition("/")[2], maxsplit=1)[0] for name in names)
    splits = list(takewhile(bool, (_WORDS.get(start.lower(), "") for start in starts)))
    is_split = len(splits) == len(names) and {TRAIN} < set(splits)
    return splits if is_split else [""] * len(names)


def _splits_by_level(names: Sequence[str], parts: Callable[[str], tuple[str, str]]) -> list[str]:
    """Each name's split, from a level of its folders.

    `parts` gives the split that a folder's name holds, and the rest of that name.
    """
    heads = [name.rpartition("/")[0] for name in names]
    sizes = Counter(heads)
    folders = {head: head.split("/") for head in sizes if head}
    wrapping = shared_levels(folders.values())
    for level in range(wrapping + 2):
        here = {head: one[level] for head, one in folders.items() if len(one) > level}
        parts_of = {folder: parts(folder) for folder in set(here.values())}
        found = {one for one in parts_of.values() if one[0]}
        if len(found) < 2 or len({rest for _, rest in found}) > 1:
            continue
        splits = {head: parts_of[folder][0] for head, folder in here.items()}
        hold_most = 2 * sum(sizes[head] for head, split in splits.items() if split) > len(names)
        are_alone = all(splits.values()) and (level < 2 or hold_most)
        if are_alone or (hold_most and TRAIN in splits.values()):
            return [splits.get(head, "") for head in heads]
    return [""] * len(names)
