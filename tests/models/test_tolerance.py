import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from annotator.models import Tolerance

# Five images on a line. Tag 0 is on the first two; tag 1 on the second and third.
X = np.array([[0.0], [1.0], [2.5], [6.0], [10.0]])
Y = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]])


def test_hand_worked_case():
    table = Tolerance(X, Y).explain(0, k=3).set_index("row")
    assert list(table.index) == [2, 3, 4]
    # Both positives have image 2 second and image 3 third.
    assert list(table["reverse"]) == pytest.approx([1 / 2, 1 / 3, 0])
    assert list(table["reverse_count"]) == [2, 2, 0]
    assert list(table["visual"]) == pytest.approx([1 - 1.5 / 10, 1 - 5 / 10, 1 - 9 / 10], abs=1e-5)
    assert list(table["cooccurrence"]) == pytest.approx([1 / 2, 0, 0])
    assert table.loc[2, "t"] == pytest.approx(1 - (0.5 + 0.85 + 0.5) / 3, abs=1e-5)
    assert list(table["nearest_positive"]) == [1, 1, 1]
    assert list(table["cooccurring_column"]) == [1, -1, -1]


def test_weights_pick_the_parts():
    assert Tolerance(X, Y).parts(0).t((0, 0, 2)) == pytest.approx([1, 1, 0.5, 1, 1])


def test_a_confirmed_negative_has_t_one():
    confirmed = sparse.csr_array(([True], ([2], [0])), shape=Y.shape)
    t = Tolerance(X, Y, confirmed_absent=confirmed).parts(0).t()
    assert t[2] == 1
    assert t[3] < 1


@given(st.integers(0, 1000), st.sampled_from(["max", "range", "rank", "gaussian"]))
def test_t_is_in_range_and_blind_to_held_out_tags(seed, scaling):
    random = np.random.default_rng(seed)
    points, tags = random.normal(size=(25, 3)), random.random((25, 4)) < 0.25
    active = random.random(25) < 0.7
    changed = np.where(active[:, None], tags, ~tags)
    t = Tolerance(points, tags, scaling=scaling).parts(0, active=active).t()
    assert ((t >= 0) & (t <= 1)).all()
    assert (t[tags[:, 0]] == 1).all()
    assert np.array_equal(t, Tolerance(points, changed, scaling=scaling).parts(0, 5, active).t())
