import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel, chi2_kernel, rbf_kernel

from annotator import Descriptor, Features
from annotator.kernels import space_for
from annotator.kernels.distances import distances, paired_distances
from annotator.kernels.low_rank import LowRankSpace

REFERENCES = {
    "l1": lambda a, b: cdist(a, b, "cityblock"),
    "chi2": lambda a, b: -additive_chi2_kernel(a, b),
    "l2": cdist,
    "squared": lambda a, b: cdist(a, b, "sqeuclidean"),
}


def histograms(random, rows, bins=23):
    counts = random.exponential(size=(rows, bins)) ** 4 * (random.random((rows, bins)) < 0.5)
    counts[0] = 0
    return (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)).astype("float32")


@given(st.integers(0, 1000), st.sampled_from(list(REFERENCES)), st.integers(2, 300))
def test_distances_match_the_references(seed, measure, rows):
    random = np.random.default_rng(seed)
    a, b = histograms(random, 7), histograms(random, rows)
    within = 2e-3 if measure == "l2" else 1e-5  # A root magnifies the rounding near 0.
    expected, partners = REFERENCES[measure](a, b), random.integers(rows, size=(7, 3))
    np.testing.assert_allclose(distances(a, b, measure), expected, atol=within)
    np.testing.assert_allclose(distances(b, b, measure), REFERENCES[measure](b, b), atol=within)
    paired = np.take_along_axis(expected, partners, 1)
    np.testing.assert_allclose(paired_distances(a, b, partners, measure), paired, atol=1e-5)


def test_kernels_match_scikit_learn():
    h = histograms(np.random.default_rng(0), 50)
    space, centred = space_for(Features([Descriptor("h", h, "chi2")])), h - h.mean(axis=0)
    expected = {
        "chi2": chi2_kernel(h, gamma=2 / REFERENCES["chi2"](h, h).mean()),
        "rbf": rbf_kernel(h, gamma=2 / REFERENCES["squared"](h, h).mean()),
        "intersection": np.minimum(h[:, None], h).sum(axis=2),
        "linear": centred @ centred.T / (centred**2).sum(axis=1).mean(),
    }
    for kind, kernel in expected.items():
        np.testing.assert_allclose(space.kernel(kind, 2), kernel, atol=1e-4)
        np.testing.assert_allclose(space.kernel(kind, 2, space.features[:4]), kernel[:4], atol=1e-4)
        factor = LowRankSpace(space.features).basis(kind, 2)(space.features)
        np.testing.assert_allclose(factor @ factor.T, kernel, atol=1e-3)


def test_each_descriptor_counts_equally_whatever_its_scale():
    a, b = np.random.default_rng(0).random((2, 30, 4), "float32")
    space = space_for(Features([Descriptor("a", a), Descriptor("b", 1000 * b + 1e4)]))
    expected = sum(cdist(v, v) / cdist(v, v).mean() for v in (a, b)) / 2
    np.testing.assert_allclose(space.known_distances().distances, expected, atol=1e-3)


def test_many_histograms_together_count_as_one_embedding():
    random = np.random.default_rng(0)
    h, e = histograms(random, 30), random.normal(size=(30, 5)).astype("float32")
    one, three = (
        space_for(Features([Descriptor("e", e), *[Descriptor("h", h, "l1")] * count]))
        .known_distances()
        .distances
        for count in (1, 3)
    )
    np.testing.assert_allclose(one, three, atol=1e-5)


def test_approximate_neighbours_find_the_exact_ones(monkeypatch):
    values = np.random.default_rng(0).normal(size=(900, 12)).astype("float32")
    values[:150] = values[0]
    features = Features([Descriptor("v", values)])
    exact = space_for(features).neighbours(10)
    monkeypatch.setenv("ANNOTATOR_EXACT_LIMIT", "100")
    found = space_for(features).neighbours(10)
    assert (found.rows != np.arange(900)[:, None]).all()
    assert np.isclose(found.distances, exact.distances, atol=2e-3).mean() > 0.97


@pytest.mark.parametrize(
    ("values", "distance"),
    [([[1, 3], [0, 2]], "chi2"), ([[0.25, 0.75], [1, 0]], "chi2"), ([[0.2, 0.3], [1, 1]], "l2")],
)
def test_counts_and_proportions_are_histograms(values, distance):
    assert Descriptor.from_array("x", values).distance == distance
