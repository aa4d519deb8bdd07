"""The train/test split of a collection that names none: made once, then kept by image."""

import json
from dataclasses import replace

import numpy as np
from scipy import sparse

from annotator.collection import Collection
from annotator.review.identity import number_of
from annotator.storage.database import transaction

TEST_SHARE = 0.2


def with_stored_split(collection: Collection) -> Collection:
    """Only the test images are stored, so every later image joins the train split."""
    if collection.has_split:
        return collection
    number = number_of(collection)
    with transaction(write=True) as db:
        [stored] = db.execute(
            "SELECT test_images FROM collections WHERE id = ?", (number,)
        ).fetchone()
        test_images = set(json.loads(stored or "[]"))
        is_test = np.array([image in test_images for image in collection.images], bool)
        if not is_test.any():
            is_test = make_split(collection)
            test_images.update(collection.images[row] for row in np.flatnonzero(is_test))
            db.execute(
                "UPDATE collections SET test_images = ? WHERE id = ?",
                (json.dumps(sorted(test_images)), number),
            )
    return replace(collection, is_test=is_test, has_split=True)


def make_split(collection: Collection, seed: int = 0) -> np.ndarray:
    """True for a fifth of the tagged images, stratified by tag, whatever the order of the rows."""
    by_name = sorted(np.flatnonzero(collection.is_tagged), key=collection.images.__getitem__)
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
    return is_test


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
