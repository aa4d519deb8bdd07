from dataclasses import replace

import numpy as np
import pytest

from annotator.audit import Audit, duplicate_groups
from annotator.audit.images.duplicates import group_pairs
from annotator.audit.images.groups import groups_now, spanning_pairs


@pytest.fixture
def copied(zoo, collect):
    """The zoo with a burst of ten at 5, and one copy each of 100 and 200."""
    tags, features = zoo
    originals = [*[5] * 9, 100, 200]
    noise = 0.02 * np.random.default_rng(1).normal(size=(11, 24))
    tags = [*tags, *(tags[row] for row in originals[:-1]), tags[200] | {"red"}]
    return collect(tags), np.vstack([features, features[originals] + noise])


def test_a_burst_is_one_group(copied):
    groups = duplicate_groups(Audit(*copied))
    assert groups[0] == (("200", "490"), ("train",), ("red",), None)
    assert {one.images for one in groups[1:]} == {("5", *map(str, range(480, 489))), ("100", "489")}
    assert len(Audit(*copied).duplicates()) == 11


@pytest.mark.parametrize(
    ("validation", "test", "splits", "words"),
    [
        ({"489"}, [0], ("train", "validation"), "trained on and the other validated on"),
        ({"489"}, [100], ("validation", "test"), "validated on and the other tested"),
        (set(), [100], ("train", "test"), "trained on and the other tested"),
    ],
)
def test_a_leak_lies_between_any_two_splits(copied, validation, test, splits, words):
    collection, features = copied
    is_test = np.isin(np.arange(len(collection)), test)
    audit = Audit(replace(collection, is_test=is_test, validation=frozenset(validation)), features)
    assert [one[:2] for one in duplicate_groups(audit) if one.is_leak] == [(("100", "489"), splits)]
    (reason,) = audit.duplicates().query("straddles_split").reason
    assert words in reason


def test_a_copy_that_is_close_only_to_a_later_one_is_listed():
    found = group_pairs(3, np.array([[0, 2], [2, 1]]), np.array([0.1, 0.2]))
    assert found.pairs[spanning_pairs(found)].tolist() == [[0, 2], [1, 2]]


@pytest.mark.parametrize(
    ("name", "is_listed"), [("a/IMG_1.CR2", False), ("b/IMG_1.CR2", True), ("a/IMG_1.png", True)]
)
def test_a_raw_file_is_no_duplicate_of_its_own_jpeg(copied, name, is_listed):
    collection, features = copied
    names = {"100": "a/IMG_1.jpg", "489": name}
    collection = replace(collection, images=tuple(names.get(i, i) for i in collection.images))
    audit = Audit(collection, features)
    assert any(name in group.images for group in duplicate_groups(audit)) == is_listed
    assert (name in set(audit.duplicates().other)) == is_listed


def test_groups_follow_later_decisions(copied):
    collection, found = copied[0], Audit(*copied).copies
    fine = {(image, "duplicate") for image in ("100", "489", "5", "480")}
    now = replace(collection, dismissed=frozenset(fine), excluded=frozenset({"490", "481"}))
    (burst,) = groups_now(collection, found, now)
    assert burst.images == ("5", "480", *map(str, range(482, 489)))
