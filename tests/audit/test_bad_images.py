from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.special import erf

from annotator.audit import find_bad_images
from annotator.audit.images.quality import measure_quality
from benchmarks.image_faults import FAULTS

PIXEL_FAULTS = ["blank", "tiny", "dark", "blurred"]


def faults(found):
    return dict(zip(found["image"], found["fault"], strict=True))


def test_each_fault_is_found_once_under_its_own_name(pictured, scene):
    random = np.random.default_rng(0)
    spoiled = [FAULTS[name](scene(at), random) for at, name in enumerate(PIXEL_FAULTS)]
    collection = pictured([*spoiled, *map(scene, range(4, 12))])
    assert faults(find_bad_images(collection)) == dict(zip("0123", PIXEL_FAULTS, strict=True))
    decided = replace(collection, dismissed=frozenset({("0", "blank"), ("1", "duplicate")}))
    assert list(find_bad_images(decided)["image"]) == ["1", "2", "3"]


@pytest.mark.parametrize("fault", PIXEL_FAULTS)
def test_what_is_usual_in_a_collection_is_no_fault(pictured, scene, fault):
    pictures = [FAULTS[fault](scene(seed), np.random.default_rng(0)) for seed in range(8)]
    assert find_bad_images(pictured([*pictures, scene(8), scene(9)])).empty


def test_shake_is_blur_and_a_plain_drawing_is_not(pictured, scene):
    shaken = Image.fromarray(cv2.blur(np.asarray(scene(0)), (13, 1)))
    flag, outline = Image.new("RGB", (160, 120), "white"), Image.new("RGB", (160, 120), "white")
    flag.paste("red", (0, 60, 160, 120))
    ImageDraw.Draw(outline).circle((80, 60), 20, outline="grey")
    found = find_bad_images(pictured([shaken, flag, outline, *map(scene, range(1, 8))]))
    assert faults(found) == {"0": "blurred"}


def test_sharpness_is_that_of_a_gaussian_edge(pictured):
    widths = np.array([1.5, 2.5, 4])
    edges = [127 + 120 * erf((np.arange(200) - 100) / (width * 2**0.5)) for width in widths]
    files = pictured(
        [Image.fromarray(np.tile(e.round(), (200, 1)).astype("u1")) for e in edges]
    ).files
    # The slope is taken over two pixels, which adds a third to the variance.
    expected = np.sqrt(1 + 4 / (widths**2 + 1 / 3)) - 1
    np.testing.assert_allclose(measure_quality(files).sharpness, expected, atol=0.03)


def test_a_changed_file_is_measured_again_and_odd_ones_pass(pictured, scene):
    collection = pictured([*map(scene, range(8)), Image.new("RGB", (1, 1)), scene(9)])
    collection.files[9].write_text("not a picture")
    assert faults(find_bad_images(collection)) == {"8": "blank"}
    Image.new("RGB", (160, 120), "white").save(collection.files[0])
    assert faults(find_bad_images(collection)) == {"0": "blank", "8": "blank"}


def test_outliers_need_no_pictures_and_do_not_hide_each_other(zoo, collect):
    tags, features = zoo
    assert find_bad_images(collect(tags), features).empty
    features[:5] = 3 * np.random.default_rng(1).normal(size=24) + 0.1 * features[:5]
    assert faults(find_bad_images(collect(tags), features)) == dict.fromkeys("01234", "outlier")
