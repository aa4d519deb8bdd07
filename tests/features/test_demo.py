from xml.etree.ElementTree import fromstring

import numpy as np
import pytest

from annotator import metrics
from annotator.features.encoders import SIGLIP, SIGLIP2
from annotator.features.loading import load_features, needs_text_model, tag_vectors
from annotator.features.networks.weights import Weights
from annotator.features.tag_vectors import siglip_behind
from annotator.formats.files import read_collection
from annotator.utils.resources import DEMO
from data.build_demo import is_usable, keywords


@pytest.fixture(scope="module")
def demo():
    return read_collection(DEMO)


def test_the_demo_is_whole_and_small(demo):
    assert len(demo) > 1900 and len(demo.tags) >= 80
    assert set(demo.files) == set(DEMO.parent.glob("images/**/*.webp"))
    assert sum(file.stat().st_size for file in DEMO.parent.rglob("*")) < 20e6
    assert demo.has_split and demo.labels[demo.is_test].sum(axis=0).min() > 0


def test_the_tags_keep_their_real_gaps(demo):
    tags = [demo.tags_of(row) for row in range(len(demo))]
    lacking = [("animal" not in own) for own in tags if "mammal" in own]
    assert 0.3 < np.mean(lacking) < 0.5


def test_features_and_tag_vectors_need_no_download(demo):
    described = load_features(demo)
    assert described.recipe.names == ("dinov2", "siglip2") and not described.collection.skipped
    name, vectors = tag_vectors(described)
    scores = described.features.descriptors[1].values @ vectors.T
    assert name == "siglip2" and vectors.any(axis=1).all()
    assert metrics.mean_average_precision(demo.labels, scores) > 0.25  # chance is 0.02
    edited = described._replace(collection=demo.with_tags([["bird", "never seen"]]))
    assert tag_vectors(edited)[1].any(axis=1).tolist() == [True, False]


def test_a_few_new_tags_in_the_demo_start_no_download(demo, monkeypatch):
    monkeypatch.setattr(Weights, "fetch", lambda self: pytest.fail("downloaded"))
    edited = load_features(demo)._replace(collection=demo.with_tags([[*demo.tags, "never seen"]]))
    assert not needs_text_model(edited)
    assert tag_vectors(edited)[1].any(axis=1).sum() == len(demo.tags)


def test_siglip_files_are_recognised_by_their_content(shared_data):
    siglip = np.load(shared_data / "corel5k" / "siglip-base.npy").astype(np.float32)
    dinov2 = np.load(shared_data / "corel5k" / "dinov2-small.npy").astype(np.float32)
    siglip2 = np.load(shared_data / "coco" / "siglip2.npz")["features"].astype(np.float32)
    assert siglip_behind(siglip) is siglip_behind(siglip[:10]) is SIGLIP
    assert siglip_behind(siglip2) is siglip_behind(siglip2[:10]) is SIGLIP2
    assert not any(map(siglip_behind, [dinov2, 20 * siglip, siglip[:, ::-1], siglip[:, :512]]))


@pytest.mark.parametrize(
    ("licence", "image", "expected"),
    [
        ("http://web.resource.org/cc/PublicDomain", "data:image/png;base64,", True),
        ("http://web.resource.org/cc/PublicDomain", "photo.jpg", False),
        ("http://creativecommons.org/licenses/GPL/2.0/", "data:image/png;base64,", False),
    ],
)
def test_the_build_takes_only_free_drawings_and_descriptive_keywords(licence, image, expected):
    drawing = fromstring(
        f'<svg><Work><license resource="{licence}"/><subject><li> Tools </li><li/><li>tool</li>'
        f'<li>unsorted</li></subject></Work><image href="{image}"/></svg>'
    )
    assert is_usable(drawing) == expected
    assert keywords(drawing) == {"tool", "tools"}
