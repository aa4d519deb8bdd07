"""The papers' methods without our refinements, against their formulas."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from annotator import Descriptor, Features, metrics
from annotator.kernels import space_for
from annotator.models import SVM, RelevanceModel, make
from annotator.models.baselines.large_margin import Rivals, weighted_distances


@pytest.mark.parametrize("words", ["bernoulli", "multinomial"])
def test_relevance_models_follow_the_papers_sums(blobs, words):
    X, Y, test = blobs[0][:50], blobs[1][:50], blobs[2][:5]
    model = RelevanceModel(words=words, bandwidth=0.2, smoothing=0.5).fit(X, Y)
    density = np.exp(-((cdist(test, X) / cdist(X, X).mean()) ** 2) / 0.2)
    counts = Y.sum(axis=0)
    if words == "bernoulli":
        mu = len(X) / 0.5
        given_image = (mu * Y + counts) / (mu + len(X))
    else:
        given_image = (0.5 * counts / counts.sum() + Y) / (0.5 + Y.sum(axis=1, keepdims=True))
    expected = density @ given_image / density.sum(axis=1, keepdims=True)
    seen = counts > 0
    assert model.decision_function(test)[:, seen] == pytest.approx(expected[:, seen], rel=2e-3)


def test_the_plain_hybrid_averages_each_descriptors_probabilities(blobs):
    def halves(X):
        return Features([Descriptor("a", X[:, :30]), Descriptor("b", X[:, 30:])])

    X, Y, test, _ = blobs
    model = make("svm-dmbrm-plain").fit(halves(X), Y)
    each = []
    for learned, new in zip(model.space_.features, halves(test), strict=True):
        alone = SVM(kernel="rbf", C=1, normalisation="platt")
        alone._learn(space_for(Features([learned])), model.labels_)  # With the same folds.
        each.append(alone.decision_function(new.values))
    svm, dmbrm = model.sides(halves(test))
    assert svm == pytest.approx(model.per_word_[0](np.mean(each, axis=0)), abs=1e-4)
    assert model.decision_function(halves(test)) == pytest.approx((svm + dmbrm) / 2, abs=1e-6)
    assert model.settings_["normalisation"].startswith("probit")


@pytest.mark.parametrize("measure", ["l1", "chi2", "l2"])
def test_weighted_distances_weigh_each_bins_part(measure):
    random = np.random.default_rng(0)
    values, weights = random.random((6, 9), np.float32), random.random(9, np.float32)
    gaps, features = values[:, None] - values, Features([Descriptor("a", values, measure)])
    parts = {
        "l1": np.abs(gaps),
        "chi2": gaps**2 / (values[:, None] + values),
        "l2": gaps**2 / (cdist(values, values) + np.eye(6))[..., None],
    }[measure]
    found = weighted_distances([weights], features, features, np.tile(np.arange(6), (6, 1)))
    assert found == pytest.approx(parts @ weights, abs=1e-5)


def test_targets_impostors_and_the_slopes_of_their_loss():
    tags = [[1, 0, 0], [1, 1, 0], [0, 1, 0], [1, 0, 0], [1, 0, 0], [0, 1, 0], [1, 0, 1]]
    rivals = Rivals.of(0, np.arange(1, 7), sparse.csr_array(np.array(tags, bool)))
    assert (list(rivals.rows), rivals.targets) == ([1, 3, 2, 6], 2)
    assert list(rivals.overlaps) == [0.5, 1, 0, 0.5]

    def loss(d):
        return sum(
            overlap
            * (0.02 * d[q] + (max(0.05 + d[q] - d[2], 0) + max(0.05 + d[q] - d[3], 0) / 2) / 2)
            for q, overlap in enumerate([0.5, 1])
        )

    distances = np.array([0.3, 0.6, 0.33, 0.5])
    assert rivals.slopes(distances) == pytest.approx(approx_fprime(distances, loss), abs=1e-5)


def test_the_learned_metric_prefers_the_useful_bins(blobs):
    X, Y, test, truth = blobs
    noise = 4 * np.random.default_rng(1).normal(size=(420, 40))
    X, test = np.c_[X, noise[:320]], np.c_[test, noise[320:]]
    plain, learned = make("2pknn-plain").fit(X, Y), make("2pknn-ml").fit(X, Y)
    [weights] = learned.bin_weights_
    assert weights.min() >= 0
    assert (weights[:40, None] > weights[40:]).mean() > 0.95
    before, after = (
        metrics.mean_average_precision(truth, model.decision_function(test))
        for model in (plain, learned)
    )
    assert after > before + 0.1
