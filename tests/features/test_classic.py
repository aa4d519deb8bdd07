import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import cdist
from skimage.feature import local_binary_pattern

from annotator.errors import InputError
from annotator.features.classic import NAMES, Classic, gist, lbp, points, sift
from annotator.features.classic.geometry import CLASSES, geometric_context
from annotator.features.classic.picture import Picture
from annotator.features.classic.words import nearest_words


def image_of(values):
    return Image.fromarray(np.clip(values, 0, 255).astype(np.uint8)).convert("RGB")


def blobs(seed, width=96, height=64):
    coarse = np.random.default_rng(seed).uniform(0, 255, (height // 6 + 1, width // 6 + 1, 3))
    return image_of(coarse).resize((width, height))


def stripes(kind, seed):
    """Four kinds, which differ in direction and in colour."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:64, :96]
    wave = np.sin((x, y, x + y, x - y)[kind] * 0.6 + random.uniform(0, 6))
    wave *= np.asarray(blobs(seed))[..., 0] / 128  # uneven, or it would have no corners
    colour = np.array([(200, 60, 60), (60, 200, 60), (60, 60, 200), (200, 200, 60)][kind])
    return image_of(colour + 40 * wave[..., None] + random.normal(0, 4, (64, 96, 3)))


def describe(name, *images):
    return Classic([name]).describe(images, {})[0].values


def assert_valid(descriptors):
    assert tuple(one.name for one in descriptors) == NAMES
    for one in descriptors:
        assert one.values.dtype == np.float32
        assert np.isfinite(one.values).all() and one.values.min() >= 0, one.name
        if one.is_histogram:
            np.testing.assert_allclose(one.values.sum(axis=1), 1, atol=1e-4, err_msg=one.name)


@pytest.fixture(scope="module")
def training():
    return [blobs(seed) for seed in range(8)] + [stripes(kind, 9) for kind in range(4)]


@pytest.fixture(scope="module")
def learned(training):
    return Classic().learn(training)


def test_sizes_and_distances_are_those_of_the_papers(learned):
    found = {
        d.name: (d.values.shape[1], d.distance) for d in Classic().describe([blobs(0)], learned)
    }
    assert len(found) == 19
    assert found["rgb"] == found["hsv"] == found["lab"] == (4096, "l1")
    assert found["lab-bands"] == (3 * 12**3, "l1")
    assert found["gist"] == (512, "l2")
    assert found["dense-sift"] == found["harris-sift"] == (1000, "chi2")
    assert found["harris-hue-bands"] == (300, "chi2")
    assert found["geotextons"] == (4 * 512, "chi2")


@given(
    width=st.sampled_from([1, 2, 47, 49, 69, 3000]),
    height=st.sampled_from([1, 3, 48, 51, 67, 700]),
    fill=st.sampled_from(["black", "white", "red", "grey", "blobs"]),
)
def test_any_image_gets_valid_descriptors(learned, width, height, fill):
    image = blobs(0, width, height) if fill == "blobs" else Image.new("RGB", (width, height), fill)
    assert_valid(Classic().describe([image], learned))


def test_one_blank_training_image_is_enough():
    blank = Image.new("RGB", (1, 1), "white")
    assert_valid(Classic().describe([blank, blobs(0)], Classic().learn([blank])))


def test_every_descriptor_finds_the_image_of_the_same_kind(learned):
    images = [stripes(kind, seed) for seed in (0, 1) for kind in range(4)]
    for one in Classic().describe(images, learned):
        nearest = cdist(one.values[:4], one.values[4:], "cityblock").argmin(axis=1)
        assert nearest.tolist() == [0, 1, 2, 3], one.name


def test_rows_depend_on_neither_batch_nor_thread(learned):
    images = [blobs(seed) for seed in range(20, 26)]
    together = Classic().describe(images, learned)
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda image: Classic().describe([image], learned), images))
    for column, one in enumerate(together):
        np.testing.assert_array_equal(one.values, np.vstack([row[column].values for row in alone]))


def test_a_descriptor_chosen_by_name_is_the_same_as_among_all(training, learned):
    chosen = Classic(["harris-hue-bands"])
    words = chosen.learn(training)
    assert list(words) == ["harris-hue"]
    among_all = Classic().describe([blobs(30)], learned)[NAMES.index("harris-hue-bands")]
    np.testing.assert_array_equal(chosen.describe([blobs(30)], words)[0].values, among_all.values)


@pytest.mark.parametrize("name", NAMES)
def test_only_bags_of_words_ask_for_training_images(name):
    assert bool(Classic([name]).sample_size) == bool(Classic([name]).learn([blobs(0, 48, 48)]))


def test_unknown_name_is_refused():
    with pytest.raises(InputError, match=r"surf.*dense-sift"):
        Classic(["surf"])


def test_import_loads_no_heavy_library():
    code = "import sys, annotator.features.classic; print({'cv2', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_rgb_matches_numpy():
    image = blobs(0)
    counts, _ = np.histogramdd(np.reshape(image, (-1, 3)), 16, [(0, 256)] * 3)
    roots = np.sqrt(counts.ravel())
    np.testing.assert_allclose(describe("rgb", image)[0], roots / roots.sum(), atol=1e-7)


def test_bands_run_from_top_to_bottom():
    flag = np.repeat(255 * np.eye(3), 20, axis=0)[:, None].repeat(50, axis=1)
    histogram = describe("rgb-bands", image_of(flag)).reshape(3, 12, 12, 12)
    assert np.argwhere(histogram).tolist() == [[0, 11, 0, 0], [1, 0, 11, 0], [2, 0, 0, 11]]


def test_sift_agrees_with_opencv(monkeypatch):
    monkeypatch.setattr(sift, "SCALES", [(1, 4)])
    monkeypatch.setattr(sift, "OVERHANG", 0)
    image = blobs(0).convert("L")
    unzoomed = len(points.grid([np.asarray(image)], 4)[0][0])
    ours, y, x = (part[-unzoomed:] for part in sift.dense_sift(Picture(image, 256)))
    places = zip(x * 96 - 0.5, y * 64 - 0.5, strict=True)
    keypoints = [cv2.KeyPoint(x, y, 4 / 1.5, 0) for x, y in places]
    theirs = cv2.SIFT_create(sigma=0.8).compute(np.asarray(image), keypoints)[1]
    # OpenCV's angles turn the other way.
    theirs = np.sqrt(theirs.reshape(-1, 16, 8)[..., -np.arange(8)].reshape(-1, 128))
    apart = cdist(ours, theirs, "correlation")
    assert apart.argmin(axis=1).tolist() == list(range(unzoomed))
    assert apart.diagonal().mean() < 0.1


def test_harris_points_are_the_corners_of_a_square():
    square = np.zeros((120, 120))
    square[40:80, 40:80] = 255
    patches = sift.harris_sift(Picture(image_of(square), 256))
    apart = cdist(np.c_[patches.y, patches.x] * 120, [(40, 40), (40, 80), (80, 40), (80, 80)])
    assert apart.min(axis=0).max() < 3
    assert apart.min(axis=1).max() < 10


def test_patterns_match_scikit_image_on_the_four_direct_neighbours():
    grey = np.random.default_rng(0).permutation(25).reshape(5, 5).astype(np.uint8) * 10
    theirs = local_binary_pattern(grey, 4, 1).astype(int)[1:-1, 1:-1]
    ours = lbp.patterns(grey / 255)
    for their_bit, offset in enumerate([(1, 2), (0, 1), (1, 0), (2, 1)]):
        np.testing.assert_array_equal(
            ours >> lbp.NEIGHBOURS.index(offset) & 1, theirs >> their_bit & 1
        )


def test_gist_peaks_at_the_scale_direction_and_place_of_a_grating():
    values = np.full((gist.SIDE, gist.SIDE), 128.0)
    values[:28, 84:] += 60 * np.sin(2 * np.pi * 0.3 / 1.85 * np.arange(28))
    upright, lying = describe("gist", image_of(values), image_of(values.T))
    assert np.unravel_index(upright.argmax(), (4, 8, 4, 4)) == (1, 0, 0, 3)
    assert np.unravel_index(lying.argmax(), (4, 8, 4, 4)) == (1, 4, 3, 0)


def test_geometric_context_of_a_drawn_street():
    scene = np.zeros((120, 160, 3))
    scene[:40], scene[80:] = (130, 180, 250), (150, 130, 100)
    scene[40:80, :80] = np.where(np.arange(80) // 6 % 2, 190, 90)[:, None]
    leaves = np.random.default_rng(0).uniform(0.2, 1.5, (20, 40)).repeat(2, 0).repeat(2, 1)
    scene[40:80, 80:] = leaves[..., None] * (50, 140, 40)
    context = geometric_context(Picture(image_of(scene), 256))
    np.testing.assert_allclose(context.sum(axis=0), 1, atol=1e-5)
    found = [CLASSES[context[:, y, x].argmax()] for y, x in [(8, 40), (30, 20), (30, 60), (52, 40)]]
    assert found == ["sky", "vertical", "porous", "ground"]


@given(seed=st.integers(0, 1000), size=st.integers(1, 40))
def test_nearest_words_match_a_full_sort(seed, size):
    random = np.random.default_rng(seed)
    vectors, centres = (random.random((rows, 6), np.float32) for rows in (30, size))
    words, shares = nearest_words(vectors, centres)
    apart = cdist(vectors, centres)
    np.testing.assert_allclose(
        np.take_along_axis(apart, words, 1), np.sort(apart)[:, :5], atol=1e-5
    )
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
    assert (np.diff(shares) <= 0).all()
