"""Recognising the coordinates of boxes and outlines, which are no tags."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, islice

_YOLO_BOX = re.compile(r"\s*\d+( +[01]?\.\d+(e-\d+)?){4,}")
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_HEADER = re.compile(r"\s*(\d*|(imagesource|gsd):.*)\s*")  # a count of boxes, or DOTA's
_LINES_SAMPLED = 1_000


def is_yolo(text: str) -> bool:
    return bool(_YOLO_BOX.match(text))


def box_among(lines: Iterable[str], *, may_be_bare: bool) -> str | None:
    """One of the lines, if most are coordinates: four numbers in a row, and few words.

    Whole numbers with no word beside them may be tags. They count if they `may_be_bare` and the
    lines have equally many.
    """
    sample = list(islice((line for line in lines if not _HEADER.fullmatch(line)), _LINES_SAMPLED))
    boxes, bare = [], []
    for line in sample:
        tokens = re.findall(r"[^\s,;|()\[\]]+", line)
        are_numbers = [bool(_NUMBER.fullmatch(token)) for token in tokens]
        run = max(
            (len(list(run)) for is_number, run in groupby(are_numbers) if is_number), default=0
        )
        if run >= 4 and 2 * sum(are_numbers) > len(tokens):
            if all(map(str.isdigit, tokens)):
                bare.append((len(tokens), line))
            else:
                boxes.append(line)
    if may_be_bare and bare:
        usual = Counter(size for size, _ in bare).most_common(1)[0][0]
        boxes += [line for size, line in bare if size == usual]
    return boxes[0].strip()[:60] if boxes and len(boxes) >= 0.8 * len(sample) else None
