import numpy as np
import pytest

from annotator import Features, learn, load_model, save_model
from annotator.features import registry
from annotator.features.descriptor import Descriptor
from annotator.features.encoders import unit_rows
from annotator.features.loading import describe_files, load_features
from annotator.features.regions import Regions

BOXES = np.tile([0, 0, 1, 1], (16, 1))
TEXTS = unit_rows(np.random.default_rng(1).normal(size=(20, 768)))


def windows(seed, count=1):
    """Windows that resemble each other, with a few columns far wider than the rest."""
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(count, 1, 768)) + 0.6 * random.normal(size=(count, 16, 768))
    vectors[..., :3] *= 10
    return unit_rows(vectors)


def test_cosines_survive_in_less_than_12_kb_an_image():
    vectors = windows(0, 150)
    regions = Regions.of(vectors, BOXES)
    found, exact = regions.cosines(TEXTS), vectors @ TEXTS.T
    assert found.dtype == np.float32 and found.shape == (150, 16, 20)
    assert np.std(found - exact) < 0.06 * np.std(exact)
    assert regions.records.nbytes <= 12_000 * len(regions)


def test_an_images_regions_do_not_depend_on_the_others():
    vectors = windows(0, 70)
    together, alone = Regions.of(vectors, BOXES), Regions.of(vectors[66:67], BOXES)
    np.testing.assert_array_equal(together.cosines(TEXTS)[66:67], alone.cosines(TEXTS))
    assert together[:0].cosines(TEXTS).shape == (0, 16, 20)


def test_equal_windows_are_kept():
    vectors = windows(0)[:, [0] * 16]
    found = Regions.of(vectors, BOXES).cosines(TEXTS)
    np.testing.assert_allclose(found, vectors @ TEXTS.T, atol=1e-4)


class Windowed:
    """Its vector of an image is that of the first window."""

    name, names, version, longest_side, sample_size = "rgb", ("rgb",), 1, 64, 0
    preview_side = None

    def describe(self, images, learned):
        vectors = np.concatenate([windows(image.getpixel((0, 0))) for image in images])
        return [Descriptor("rgb", vectors[:, 0], regions=Regions.of(vectors, BOXES))]


@pytest.fixture
def described(album, monkeypatch):
    monkeypatch.setattr(registry, "extractors", lambda names: [Windowed()])
    load_features(album.add(20), ["rgb"])
    collection = album.add(5)
    collection.files[3].write_text("not a picture")
    return load_features(collection, ["rgb"])


def test_regions_stay_with_their_images(described):
    collection, features, recipe = described
    again, _, _ = describe_files(collection.files[::-2], recipe)
    for [one] in (features, features[[7, 2]], again):
        found = one.regions.cosines(TEXTS)[:, 0]
        np.testing.assert_allclose(found, one.values @ TEXTS.T, atol=0.01)
    [one] = features
    assert one.like(one.values[:2]).regions is None


def test_a_saved_model_holds_no_regions(described, tmp_path):
    model = learn(described, "jec")
    save_model(model, tmp_path / "model")
    assert model.example.descriptors[0].regions is not None
    [stored] = load_model(tmp_path / "model").example
    assert stored.regions is None and len(Features([stored])[:1]) == 1
