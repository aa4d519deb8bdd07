import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """(X, Y, X_test, Y_test): each of 24 tags adds its own direction to an image."""
    random = np.random.default_rng(0)
    Y = random.random((420, 24)) < np.geomspace(0.3, 0.03, 24)
    Y[np.arange(420), random.integers(24, size=420)] = True
    X = (Y @ random.normal(size=(24, 40)) + 1.3 * random.normal(size=(420, 40))).astype("float32")
    return X[:320], Y[:320], X[320:], Y[320:]
