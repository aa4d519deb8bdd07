import numpy as np
from sklearn.linear_model import LogisticRegression

from annotator.features.descriptor import Descriptor, Features
from benchmarks.cleanlab_peer import logistic, principal_axes


def test_the_benchmark_gives_cleanlab_a_true_logistic_regression(zoo, collect):
    labels = collect(zoo[0]).labels.toarray()
    inputs = principal_axes(Features([Descriptor.from_array("x", zoo[1])]))
    models = [LogisticRegression(C=10, tol=1e-6).fit(inputs, column) for column in labels.T]
    expected = np.column_stack([model.predict_proba(inputs)[:, 1] for model in models])
    np.testing.assert_allclose(logistic(inputs, labels, inputs, 10), expected, atol=0.02)
