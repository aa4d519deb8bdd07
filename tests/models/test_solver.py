import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC

from annotator.models import SVM, Tolerance
from annotator.models.papers.svm_training import Problems, train_on_kernel
from annotator.models.papers.tolerance import relaxed_hinge, t_hinge
from annotator.models.solvers.dual_svm import BIAS, Solver


def problem(seed, n=40):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    return X, np.where(X[:, 0] + random.normal(size=n) > 0.5, 1.0, -1.0), random


@pytest.mark.parametrize("loss", ["hinge", "vt", "relaxed"])
def test_objective_matches_a_qp_solution_of_the_primal(loss):
    X, y, _ = problem(0, 30)
    C, labels = 2.0, sparse.csr_array(np.c_[y > 0, X[:, 1] > 0])
    tolerance = None if loss == "hinge" else Tolerance(X, labels)
    t = np.ones(30) if tolerance is None else tolerance.parts(0).t().astype(float)
    kernel = rbf_kernel(X, gamma=0.5)
    values, vectors = np.linalg.eigh(kernel + BIAS)
    points = vectors * np.sqrt(np.maximum(values, 0))
    # Slack ξ ≥ target − slope·y·f, written straight from each loss's definition.
    slope, target = (np.ones(30), t) if loss == "relaxed" else (t, np.ones(30))
    rows = np.hstack([(slope * y)[:, None] * points, np.eye(30)])
    reference = minimize(
        lambda v: v[:30] @ v[:30] / 2 + C * v[30:].sum(),
        np.r_[np.zeros(30), np.ones(30)],
        jac=lambda v: np.r_[v[:30], np.full(30, C)],
        constraints={"type": "ineq", "fun": lambda v: rows @ v - target, "jac": lambda v: rows},
        bounds=[(None, None)] * 30 + [(0, None)] * 30,
        method="SLSQP",
        options={"ftol": 1e-10, "maxiter": 500},
    )
    problems = Problems(labels.tocsc(), np.ones((1, 30), bool), np.array([C]), loss, tolerance)
    (betas,), (f,), converged = Solver(kernel, 1e-5)(*problems(0))
    penalty = (relaxed_hinge if loss == "relaxed" else t_hinge)(y * f, t).sum()
    assert converged
    assert betas @ f / 2 + C * penalty == pytest.approx(reference.fun, rel=1e-4)
    assert f == pytest.approx(points @ reference.x[:30], abs=2e-3)


def test_linear_solution_matches_liblinear():
    X, y, _ = problem(1, 600)
    peer = LinearSVC(C=0.5, loss="hinge", intercept_scaling=BIAS**0.5, tol=1e-7, max_iter=10**6)
    _, (f,), _ = Solver(X @ X.T, 1e-4)(y, np.ones((1, 600)), np.full((1, 600), 0.5))
    assert f == pytest.approx(peer.fit(X, y).decision_function(X), abs=5e-3)


@given(st.integers(0, 1000))
def test_a_fold_equals_training_without_its_images(seed):
    X, y, random = problem(seed)
    kernel, kept = rbf_kernel(X), random.random(40) < 0.7
    betas, scores, _ = Solver(kernel, 1e-5)(y, np.ones((2, 40)), np.array([np.ones(40), kept]))
    ones = np.ones((1, kept.sum()))
    (alone,), _, _ = Solver(kernel[kept][:, kept], 1e-5)(y[kept], ones, ones)
    assert not betas[1, ~kept].any()
    assert scores[1] == pytest.approx((kernel[:, kept] + BIAS) @ alone, abs=1e-3)


def test_stopping_early_warns():
    X, y, _ = problem(2)
    problems = Problems(sparse.csc_array(y[:, None] > 0), np.ones((1, 40), bool), np.array([1e9]))
    with pytest.warns(ConvergenceWarning):
        train_on_kernel(X @ X.T, problems, (0,), tol=1e-9)


@pytest.mark.parametrize("loss", ["vt", "relaxed"])
def test_t_of_one_is_the_plain_svm(blobs, loss):
    X, Y, test, _ = blobs
    plain = SVM(C=1, gamma=1).fit(X, Y).decision_function(test)
    model = SVM(C=1, gamma=1, loss=loss, tolerance_weights=(0, 0, 0))
    assert np.array_equal(model.fit(X, Y).decision_function(test), plain)
    tolerant = SVM(C=1, gamma=1, loss=loss).fit(X, Y).decision_function(test)
    assert np.abs(tolerant - plain).max() > 0.05


@given(st.floats(-50, 50), st.floats(0, 1))
def test_the_papers_two_propositions(margin, t):
    error, robust_hinge = float(margin < 0), min(1, max(1 - margin, 0))
    assert t_hinge(margin, t) >= error
    assert t_hinge(margin, t) >= robust_hinge >= error
