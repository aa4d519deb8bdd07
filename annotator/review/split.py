"""The train/test split of a collection that names none: made once, then kept by image.

One that started with no tags has no split at first, and gains test images as it is tagged.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy import sparse

from annotator.collection import Collection
from annotator.review.recognition.pictures import Known, Pictures
from annotator.storage.database import transaction
from annotator.storage.records import Records
from annotator.utils.camera_raw import developed_rows

TEST_SHARE = 0.2
_LEAST_SHARE = 0.15
FEWEST_TO_SPLIT = 10


def with_stored_split(pictures: Pictures, number: int, added: Sequence[int] = ()) -> Collection:
    """Only the test images are stored, so every later image joins the train split."""
    collection = pictures.collection
    if collection.has_split:
        return collection
    splits = Records("splits", number)
    with transaction() as db:
        stored = [Known(*one) for one in splits.refresh(db).only or ()]
    found = _follow(pictures, stored)
    # One that has gone is kept in case it returns. Without a stamp it is not searched for again.
    gone = [one._replace(stamp=None) for at, one in enumerate(stored) if at not in found]
    rows = sorted({*found.values(), *added})
    if not rows and collection.origin.started_untagged:
        return collection
    rows = rows or np.flatnonzero(make_split(collection)).tolist()
    pictures.read(rows)
    if {*(test_images := [*map(pictures.known, rows), *gone])} != set(stored):
        with transaction(write=True) as db:
            splits.refresh(db).set_only(db, test_images)
    is_test = np.zeros(len(collection), bool)
    is_test[rows] = True
    return replace(collection, is_test=is_test, has_split=True).with_origin(is_split_made=True)


def further_test_rows(source: Collection, reviewed: Collection) -> list[int]:
    """The rows of `source` that bring its test images back to a fifth of the fully tagged ones."""
    whole = compress(reviewed.images, reviewed.is_fully_tagged)
    rows = [source.row_of[image] for image in whole if image in source.row_of]
    held = int(source.is_test[rows].sum())
    if len(rows) < FEWEST_TO_SPLIT or held >= _LEAST_SHARE * len(rows):
        return []
    chosen = compress(reviewed.images, make_split(reviewed))
    new = {source.row_of.get(image, -1) for image in chosen} - {-1, *np.flatnonzero(source.is_test)}
    by_name = sorted(new, key=source.images.__getitem__)
    wanted = round(TEST_SHARE * len(rows)) - held if held else None
    return np.random.default_rng(0).permutation(by_name)[:wanted].tolist()


def _follow(pictures: Pictures, stored: list[Known]) -> dict[int, int]:
    found = pictures.match(stored, search=tuple)
    lost = [one for at, one in enumerate(stored) if at not in found]
    # With no picture to go by, a namesake is trusted only when most of the names have changed.
    if any(one.key and one.stamp for one in lost) or len(lost) > len(found):
        return pictures.match(stored)
    return found


def make_split(collection: Collection, seed: int = 0) -> np.ndarray:
    """True for a fifth of the tagged images, stratified by tag, whatever the order of the rows."""
    by_name = sorted(np.flatnonzero(collection.is_fully_tagged), key=collection.images.__getitem__)
    is_test = np.zeros(len(collection), bool)
    if len(by_name) < 2:
        return is_test
    rows = np.random.default_rng(seed).permutation(by_name)
    # The only image of a tag is the last to be spared for testing.
    rows = rows[np.argsort(collection.labels[rows] @ (collection.tag_counts == 1), kind="stable")]
    labels = collection.labels[rows]
    chosen = _stratify(labels)
    _reach_both_sides(labels, chosen)
    if not chosen.any():
        chosen[: max(1, round(TEST_SHARE * len(rows)))] = True
    is_test[rows] = chosen
    # A raw file goes where its JPEG does, or the test would be on a picture that was trained on.
    together = is_test[developed_rows(collection.images)]
    return together if together.any() else is_test


def _images_by_rarity(labels: sparse.csr_array) -> list[np.ndarray]:
    by_tag = labels.tocsc()
    return sorted(np.split(by_tag.indices, by_tag.indptr[1:-1]), key=len)


def _stratify(labels: sparse.csr_array) -> np.ndarray:
    """Iterative stratification: each tag, rarest first, places its images that are still free."""
    is_test = np.zeros(labels.shape[0], bool)
    is_free = np.ones(labels.shape[0], bool)
    for images in _images_by_rarity(labels):
        if len(images) > 1:
            wanted = max(1, round(TEST_SHARE * len(images))) - is_test[images].sum()
            is_test[images[is_free[images]][: max(wanted, 0)]] = True
            is_free[images] = False
    return is_test


def _reach_both_sides(labels: sparse.csr_array, is_test: np.ndarray) -> None:
    """Give a one-sided tag an image on the other side, unless another tag then loses its last."""
    counts = np.array([labels[~is_test].sum(axis=0), labels[is_test].sum(axis=0)])
    for images in _images_by_rarity(labels):
        if len(images) < 2 or is_test[images].any() != is_test[images].all():
            continue
        side = int(is_test[images[0]])
        for image in images:
            tags = labels.indices[labels.indptr[image] : labels.indptr[image + 1]]
            if counts[side, tags].min() > 1:
                is_test[image] = not side
                counts[side, tags] -= 1
                counts[1 - side, tags] += 1
                break
