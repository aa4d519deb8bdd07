from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from annotator.audit import Audit, duplicate_groups, find_duplicates
from annotator.audit.images.groups import groups_now
from annotator.audit.mending import plain_copies
from benchmarks.image_faults import COPIES


@pytest.fixture
def audited(pictured):
    """A collection of these pictures, with features that say nothing of them."""
    random = np.random.default_rng(0)
    return lambda pictures: (pictured(pictures), random.normal(size=(len(pictures), 64)))


@pytest.mark.parametrize("change", COPIES.values())
def test_a_changed_copy_is_found_by_its_pixels(audited, scene, change):
    pictures, random = [scene(seed) for seed in range(24)], np.random.default_rng(0)
    audit = Audit(*audited([*pictures, *(change(one, random) for one in pictures[:3])]))
    groups = {(group.images, group.is_same_picture) for group in duplicate_groups(audit)}
    assert groups == {((str(row), str(24 + row)), True) for row in range(3)}
    assert audit.duplicates().distance.between(0.5, 1.5).all()


def test_a_recoloured_picture_and_plain_gradients_are_no_copies(audited, scene):
    grey = scene(0).convert("L")
    tinted = [Image.merge("RGB", (grey.point(lambda v, k=k: v // k), grey, grey)) for k in (1, 2)]
    ramp = Image.linear_gradient("L")
    assert find_duplicates(*audited([*tinted, ramp, ramp.point(lambda v: v // 2)])).empty


def test_pictures_of_one_fixed_scene_are_not_all_copies(audited, scene):
    pictures = [scene(0) for _ in range(25)]
    for at, picture in enumerate(pictures):
        ImageDraw.Draw(picture).circle((30 + 25 * (at % 5), 24 + 18 * (at // 5)), 5, "black")
    found = find_duplicates(*audited([*pictures, pictures[7]]))
    assert found[["image", "other"]].to_numpy().tolist() == [["7", "25"]]


def test_a_missing_or_damaged_file_is_passed_over(audited, scene):
    collection, features = audited([scene(0), scene(1), scene(2), scene(0)])
    collection.files[1].unlink()
    collection.files[2].write_text("not a picture")
    assert find_duplicates(collection, features).other.tolist() == ["3"]


def with_a_figure(picture, left):
    picture = picture.resize((640, 480), Image.Resampling.LANCZOS)
    ImageDraw.Draw(picture).ellipse((left, 200, left + 24, 260), "black")
    return picture


FRAMES = {
    "something moves": lambda scene, step: with_a_figure(scene, 300 + 4 * step),
    "the camera turns": lambda scene, step: with_a_figure(scene, 300).crop(
        (3 * step, 0, 600 + 3 * step, 480)
    ),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_frames_of_a_video_are_similar_and_are_not_dropped(audited, scene, frame):
    frames = [frame(scene(0), step) for step in range(2)]
    [group] = duplicate_groups(Audit(*audited([*frames, scene(1), scene(2)])))
    assert (group.images, group.is_same_picture) == (("0", "1"), False)
    assert plain_copies([group]) == []


def test_the_copy_of_one_frame_is_a_copy_once_the_other_frame_is_gone(audited, scene):
    frames = [with_a_figure(scene(0), left) for left in (300, 304)]
    collection, features = audited([*frames, frames[1].resize((480, 360)), scene(1)])
    found = Audit(collection, features).near_duplicates
    [group] = groups_now(collection, found, collection)
    assert (group.images, group.is_same_picture) == (("0", "1", "2"), False)
    [group] = groups_now(collection, found, replace(collection, excluded=frozenset("0")))
    assert (group.images, group.is_same_picture) == (("1", "2"), True)
