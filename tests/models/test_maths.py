"""Each model's formula against an independent reference."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.calibration import _sigmoid_calibration
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from annotator import Descriptor, Features, metrics
from annotator.models import DMBRM, JEC, SVMDMBRM, Best, Frequency, TagProp, TwoPassKNN
from annotator.models.best.rare_tags import RareTagCorrection
from annotator.models.best.stacking import Stack
from annotator.models.calibration import Sigmoids
from annotator.models.papers import dmbrm
from annotator.models.solvers.ridge import fit_factor, fit_kernel, inverse_root


@pytest.mark.parametrize("images", [200, 5000])
def test_platt_matches_scikit_learn(images):
    random = np.random.default_rng(0)
    Y = random.random((images, 3)) < [0.4, 0.1, 0.05]
    scores = (Y * [1, 2, 3] + random.normal(size=Y.shape)).astype("float32")
    ours = Sigmoids.fit(scores, sparse.csr_array(Y), pooling=0)(scores)
    for tag in range(3):
        a, b = _sigmoid_calibration(scores[:, tag].astype(float), Y[:, tag])
        assert ours[:, tag] == pytest.approx(expit(-a * scores[:, tag] - b), abs=5e-3)


@pytest.mark.parametrize("low_rank", [False, True])
def test_ridge_leave_one_out_matches_refitting(blobs, low_rank):
    X, Y = blobs[0][:60] / 10, blobs[1][:60].astype(float)
    fit = fit_factor(X, Y, 0.5) if low_rank else fit_kernel(X @ X.T, Y, 0.5)
    for row in (0, 17):
        others = np.arange(60) != row
        peer = KernelRidge(alpha=0.5).fit(X[others], Y[others] - Y.mean(0))
        assert fit.held_out[row] == pytest.approx(peer.predict(X[[row]])[0] + Y.mean(0), abs=1e-3)


def test_the_blocked_inverse_is_the_inverse():
    points = np.random.default_rng(0).normal(size=(700, 10))
    kernel = rbf_kernel(points, gamma=0.05)
    root = inverse_root(kernel.astype(np.float32), 0.1)
    np.testing.assert_allclose(root @ root.T, np.linalg.inv(kernel + 0.1 * np.eye(700)), atol=1e-3)


def test_dmbrm_holds_out_every_image_alike_whether_or_not_it_chose_the_settings(blobs, monkeypatch):
    settings = {"alpha": 0.5, "beta": 100.0, "pseudo_count": 30}
    expected = DMBRM(**settings).fit(*blobs[:2]).held_out_scores_
    monkeypatch.setattr(dmbrm, "_VALIDATION_IMAGES", 50)
    assert DMBRM(**settings).fit(*blobs[:2]).held_out_scores_ == pytest.approx(expected, abs=1e-5)


def test_dmbrm_follows_equations_2_to_4():
    counts = np.array([[3, 1, 0], [0, 2, 2], [1, 1, 2]])
    Y, query, alpha, beta = np.array([[1, 0], [0, 1], [1, 1]]), np.array([2, 1, 1]), 0.3, 7.0
    terms = (1 - alpha) * counts / 4 + alpha * counts.sum(0) / 12
    likelihood = (terms**query).prod(axis=1)
    expected = likelihood @ ((beta * Y + Y.sum(0)) / (beta + 3)) / likelihood.sum()
    model = DMBRM(alpha=alpha, beta=beta, pseudo_count=4).fit(counts, Y)
    assert model.decision_function([query])[0] == pytest.approx(expected, abs=1e-5)


def test_jec_transfers_greedily():
    #             a  b  c  d
    Y = np.array([[1, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0], [0, 1, 1, 0], [0, 1, 0, 0]])
    scores = JEC(neighbours=3).fit(np.arange(5.0)[:, None], Y).decision_function([[-0.1]])
    # The nearest image's tags by frequency, then c, which goes with b, before the nearer d.
    assert metrics.ranked_tags(scores, 4).tolist() == [[1, 0, 2, 3]]


def test_2pknn_lets_only_each_tags_nearest_vote():
    points, Y = np.array([[1.0], [2], [3], [4]]), np.array([[1, 0], [1, 0], [1, 0], [0, 1]])
    model = TwoPassKNN(per_tag=1, sharpness=1, refined=False).fit(points, Y)
    weights = np.exp(-np.array([1, 4]) / 1.25)  # The mean distance is 1.25.
    assert model.decision_function([[0.0]])[0] == pytest.approx(weights / weights.sum(), abs=1e-5)


def test_tagprop_learns_to_ignore_a_useless_descriptor(blobs):
    noise = np.random.default_rng(1).normal(size=(320, 8)).astype("float32")
    features = Features([Descriptor("signal", blobs[0]), Descriptor("noise", noise)])
    weights = TagProp().fit(features, blobs[1]).settings_
    assert weights["noise"] < 0.05 * weights["signal"]


def test_frequency_ranks_tags_by_count():
    model = Frequency().fit(np.eye(3), [[0, 1, 1], [0, 1, 0], [1, 1, 1]])
    assert model.predict(np.eye(3), top=2).tolist() == [[False, True, True]] * 3


def test_fusion_ends_are_its_two_sides(blobs):
    X, Y, test, _ = blobs
    alone = DMBRM().fit(X, Y).decision_function(test)
    model = SVMDMBRM(weight=0.25, normalisation="none").fit(X, Y)
    sides = model.sides(test)
    assert sides[1] == pytest.approx(alone, abs=1e-6)
    assert model.decision_function(test) == pytest.approx(0.75 * sides[0] + 0.25 * alone, abs=1e-6)


def test_rarity_keeps_each_tags_order_and_can_be_undone():
    rarity = RareTagCorrection(np.array([0.05, 0.3]), np.array([0.1, 0.1]))
    p = np.linspace(0, 1, 101)[:, None].repeat(2, axis=1)
    assert (np.diff(rarity(p), axis=0) > 0).all()
    assert rarity(np.array([[0.05, 0.3], [0, 1]])).ravel() == pytest.approx([0.1, 0.1, 0, 1])
    assert rarity.inverse()(rarity(p)) == pytest.approx(p)


def test_tag_context_of_a_training_image_ignores_its_own_tags(blobs):
    Y = blobs[1].astype("float32")
    belief = np.random.default_rng(0).random((1, 24)).astype("float32")

    def stack(tags):
        together = tags.T @ tags
        np.fill_diagonal(together, 0)
        return Stack(tags.sum(0), sparse.csr_array(together), {})

    evidence = {"ridge": belief, "2pknn": belief}
    held_out, unseen = stack(Y).terms(evidence, Y[:1]), stack(Y[1:]).terms(evidence)
    for name in ("context", "frequency"):
        assert held_out[name] == pytest.approx(unseen[name], abs=1e-4)


def test_best_is_calibrated_and_gains_from_the_tags_text():
    random = np.random.default_rng(0)
    Y, words = random.random((1400, 40)) < 0.04, random.normal(size=(40, 64))
    X = Y @ words + 2.5 * random.normal(size=(1400, 64))
    plain, worded = Best().fit(X[:300], Y[:300]), Best(tag_vectors=("X", words))
    quality = [
        metrics.mean_average_precision(Y[300:], model.decision_function(X[300:]))
        for model in (plain, worded.fit(X[:300], Y[:300]))
    ]
    assert quality[1] > quality[0] + 0.05
    table = metrics.reliability(Y[300:], worded.predict_proba(X[300:]), bins=4)
    assert table["predicted"].to_numpy() == pytest.approx(table["observed"].to_numpy(), abs=0.1)
