"""A small change to the training data must be a small change to the scores."""

import numpy as np
import pytest

from annotator import metrics
from annotator.models import SVM, Best


def test_accepting_the_best_suggestions_moves_bests_scores_little(blobs):
    X, whole, test, truth = blobs
    Y = whole & (np.random.default_rng(0).random(whole.shape) < 0.9)
    before = Best().fit(X, Y)
    missing = np.where(whole & ~Y, before.held_out_scores_, 0)
    after = Best().fit(X, Y | (missing >= np.sort(missing, axis=None)[-15]))
    old, new = before.decision_function(test), after.decision_function(test)
    assert np.abs(new - old).mean() < 0.01
    assert metrics.at_top(truth, new)["f1"] == pytest.approx(
        metrics.at_top(truth, old)["f1"], abs=0.02
    )


def test_the_folds_do_not_decide_the_scale_of_an_svms_scores(blobs):
    X, Y = blobs[0][:100], blobs[1][:100]
    models = [SVM(C=4, gamma=1, random_state=seed).fit(X, Y) for seed in range(8)]
    assert len({model.settings_["normalisation"] for model in models}) == 1
