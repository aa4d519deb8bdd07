from dataclasses import replace

import pytest
from PIL import ImageFilter

from annotator.audit.images.groups import group_of
from annotator.audit.mending import best_copies, mend_leaks, rival_tags, shared_tags


def test_the_best_copy_is_tagged_sharp_and_large(pictured, scene):
    picture = scene(0)
    small, soft = picture.resize((120, 90)), picture.filter(ImageFilter.GaussianBlur(2))
    collection = pictured([small, soft.resize((320, 240)), picture, picture])
    groups = [group_of(collection, images, True) for images in ("0123", "01")]
    assert best_copies(collection, groups) == ["2", "0"]
    assert best_copies(collection.with_tags(["a", "a", "", "a"]), groups) == ["3", "0"]


def test_without_a_train_split_leaks_go_to_validation(collect):
    collection = replace(collect(["a"] * 4, test=[2, 3]), validation=frozenset("01"))
    step = mend_leaks(collection, [group_of(collection, "12", True)])
    assert step.moves == [("2", "validation")]


@pytest.mark.parametrize(
    ("chosen", "verdicts", "expected"),
    [
        ("0", {}, {"cat", "sky", "grass"}),
        ("1", {}, {"dog", "sky", "grass"}),
        ("0", {"grass": {"0": False}}, {"cat", "sky"}),
    ],
)
def test_shared_tags_leave_out_rivals_and_what_was_ruled_out(collect, chosen, verdicts, expected):
    others = [
        {["cat", "dog"][n % 2], *["sky"] * (n % 3 == 0), *["grass"] * (n % 5 < 2)}
        for n in range(90)
    ]
    collection = replace(collect([{"cat", "sky"}, {"dog", "grass"}, *others]), verdicts=verdicts)
    assert set(shared_tags(collection, "01", chosen, rival_tags(collection))) == expected


def test_images_with_one_tag_each_keep_to_one(collect):
    collection = collect([{"cat"}, {"dog"}, set()])
    assert shared_tags(collection, "012", "1", rival_tags(collection)) == ["dog"]
