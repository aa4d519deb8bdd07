from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from annotator import open_collection
from annotator.collection import Collection, Origin, tag_matrix
from annotator.review.split import make_split


def collection_of(tags_by_image):
    images, size = tuple(tags_by_image), len(tags_by_image)
    tags, labels = tag_matrix(list(tags_by_image.values()))
    return Collection(
        images,
        tags,
        labels,
        np.zeros(size, bool),
        False,
        (None,) * size,
        Origin(Path(), "csv", images),
    )


def test_rare_tags_reach_both_sides_and_a_fifth_is_held_out():
    random = np.random.default_rng(0)
    tags = {str(image): [f"common{random.integers(8)}"] for image in range(1000)}
    for tag in range(100):
        for image in random.choice(1000, 2 + tag % 3, replace=False):
            tags[str(image)].append(f"rare{tag}")
    collection = collection_of(tags)
    is_test = make_split(collection)
    assert collection.labels[is_test].sum(axis=0).min() >= 1
    assert collection.labels[~is_test].sum(axis=0).min() >= 1
    assert 190 <= is_test.sum() <= 210


def test_ten_images_test_each_shared_tag_and_train_on_the_single_one():
    tags = {str(image): ["cat" if image < 5 else "dog"] for image in range(10)}
    tags["0"].append("only here")
    is_test = make_split(collection_of(tags))
    assert (is_test[0], is_test[:5].sum(), is_test[5:].sum()) == (False, 1, 1)


@given(st.lists(st.sets(st.sampled_from("abcdefgh"), max_size=3), min_size=1, max_size=15))
def test_any_split_is_usable_and_ignores_the_order_of_rows(tag_sets):
    tags = {str(image): one for image, one in enumerate(tag_sets)}
    collection = collection_of(tags)
    is_test, tagged = make_split(collection), collection.is_tagged
    assert not is_test[~tagged].any()
    assert (0 < is_test.sum() < tagged.sum()) == (tagged.sum() > 1)
    assert (make_split(collection_of(dict(reversed(tags.items()))))[::-1] == is_test).all()


def test_the_split_of_the_source_is_kept(tmp_path):
    (tmp_path / "tags.csv").write_text(
        "image,tags,split\na.jpg,x,test\nb.jpg,x,test\nc.jpg,x,train"
    )
    assert open_collection(tmp_path / "tags.csv").is_test.tolist() == [True, True, False]
