"""What to do about groups of near-duplicates, as steps of a review."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from annotator.audit.images.groups import DuplicateGroup
from annotator.audit.images.quality import MEASURED_SIDE, measure_quality
from annotator.audit.tags.exclusive import find_exclusive_groups
from annotator.collection import SPLITS, TRAIN, Collection
from annotator.review.steps import Exclude, Move
from annotator.review.verdicts import verdicts_on
from annotator.wording import counted

_CLEARLY_SOFTER = 0.7


def split_sizes(collection: Collection) -> Counter[str]:
    kept = (row for row, image in enumerate(collection.images) if image not in collection.excluded)
    return Counter(map(collection.split_of, kept))


def mending_split(collection: Collection) -> str:
    """The split for a group that leaks: train, or if there is none, validation.

    There a burst does no harm, whereas in a split that is measured on it would count many times.
    """
    sizes = split_sizes(collection)
    return next((split for split in SPLITS if sizes[split]), TRAIN)


def mend_leaks(collection: Collection, groups: Iterable[DuplicateGroup]) -> Move:
    split = mending_split(collection)
    images = [image for group in groups if group.is_leak for image in group.images]
    moved = [image for image in images if collection.split_of(collection.row_of[image]) != split]
    return Move([(image, split) for image in moved], reason="leaks mended")


def effect_on_splits(collection: Collection, step: Move | Exclude) -> str:
    before, after = split_sizes(collection), split_sizes(step.apply(collection))
    changed = [split for split in SPLITS if before[split] != after[split]]
    sentences = [
        f"The {split} split goes from {before[split]:,} to {counted(after[split], 'image')}."
        for split in changed
    ]
    if emptied := [split for split in changed if not after[split]]:
        sentences.append(f"That leaves no {' or '.join(emptied)} image, so you will need new ones.")
    return " ".join(sentences)


def best_copies(collection: Collection, groups: Sequence[DuplicateGroup]) -> list[str]:
    """For each group, the image to keep.

    It has tags if any has, and is not clearly softer than another. Of those it has the most
    pixels, then the largest file, and then the earliest split.
    """
    rows = [collection.row_of[image] for group in groups for image in group.images]
    quality = measure_quality([collection.files[row] for row in rows])
    # A copy that was scaled down is sharp for its size, and yet shows less.
    detail = quality.sharpness * np.minimum(
        np.maximum(quality.width, quality.height), MEASURED_SIDE
    )
    values = np.column_stack([detail, quality.width * quality.height, quality.file_bytes])
    facts = dict(zip(rows, np.nan_to_num(values).tolist(), strict=True))

    def best(members: list[int]) -> int:
        enough = _CLEARLY_SOFTER * max(facts[row][0] for row in members)
        return max(
            members,
            key=lambda row: (
                collection.is_tagged[row],
                facts[row][0] >= enough,
                *facts[row][1:],
                -("", *SPLITS).index(collection.split_of(row)),
            ),
        )

    members = ([collection.row_of[image] for image in group.images] for group in groups)
    return [collection.images[best(one)] for one in members]


def keep_only(groups: Sequence[Sequence[str]], kept: Iterable[str]) -> Exclude:
    stay = set(kept)
    answers = [(image, True) for images in groups for image in images if image not in stay]
    return Exclude(answers, reason="another copy is kept")


def plain_copies(groups: Iterable[DuplicateGroup]) -> list[DuplicateGroup]:
    """The groups that need no judgement: one picture, with the same tags on every copy."""
    return [group for group in groups if group.is_same_picture and not group.differing_tags]


def rival_tags(collection: Collection) -> list[set[str]]:
    """Sets of tags of which an image should have one at most."""
    if collection.labels.nnz == collection.is_tagged.sum():
        return [set(collection.tags)]
    groups = find_exclusive_groups(collection.labels)
    return [{collection.tags[column] for column in group} for group in groups]


def shared_tags(
    collection: Collection, images: Sequence[str], chosen: str, rivals: Sequence[set[str]]
) -> list[str]:
    """The tags for all of `images`: those of the `chosen` one, and the others' that fit with them.

    A tag that was ruled out on one of them, or has a rival among the tags so far, does not fit.
    """
    tags = collection.tags_of(collection.row_of[chosen])
    others = Counter(tag for one in images for tag in collection.tags_of(collection.row_of[one]))
    for tag, _ in others.most_common():
        verdicts = verdicts_on(collection, tag)
        is_ruled_out = any(verdicts.get(image) is False for image in images)
        has_rival = any(tag in group and not group.isdisjoint(tags) for group in rivals)
        if not (tag in tags or is_ruled_out or has_rival):
            tags.append(tag)
    return tags
