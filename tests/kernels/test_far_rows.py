import numpy as np
import pytest

from annotator import Descriptor, Features, InputError
from annotator.kernels import space_for

VALUES = np.random.default_rng(0).normal(size=(300, 12)).astype("float32")


def space_of(values):
    return space_for(Features([Descriptor("v", values)]))


@pytest.mark.parametrize("limit", ["", "100"])
@pytest.mark.parametrize("size", [1e3, 1e6, 1e25, -3e38])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_far_rows_leave_neighbours_and_kernels_as_they_were(limit, size, monkeypatch):
    monkeypatch.setenv("ANNOTATOR_EXACT_LIMIT", limit)
    far = np.float32(size) * np.stack([np.ones(12, "float32"), np.eye(12, dtype="float32")[0]])
    clean, spoiled = space_of(VALUES), space_of(np.vstack([VALUES, far]))
    expected, found = clean.neighbours(5), spoiled.neighbours(5)
    assert (found.rows[:300] == expected.rows).mean() > 0.99
    np.testing.assert_allclose(found.distances[:300], expected.distances, rtol=0.02)
    assert found.distances[300:].min() > expected.distances[:, 0].max()
    np.testing.assert_allclose(spoiled.kernel()[:300, :300], clean.kernel(), atol=0.02)
    assert 1 < clean.neighbours(1, Features([Descriptor("v", far)])).distances.max() < 3


def test_ordinary_rows_are_neither_moved_nor_copied():
    random = np.random.default_rng(0)
    crowd = np.vstack([VALUES[0] + 1e-3 * VALUES[:290], VALUES[290:]])
    tables = {
        "plain": VALUES,
        "heavy tails": VALUES * random.lognormal(0, 0.7, (300, 1)),
        "a crowd of near-copies": crowd / np.linalg.norm(crowd, axis=1, keepdims=True),
        "mostly blank": VALUES * (np.arange(300) < 15)[:, None],
    }
    for name, values in tables.items():
        assert space_of(values).features.descriptors[0].values is values, name


def test_a_far_row_does_not_turn_histograms_into_vectors():
    shares = np.abs(VALUES) / np.abs(VALUES).sum(axis=1, keepdims=True)
    found = Descriptor.from_array("h", np.vstack([shares, 1e6 * shares[0]]))
    assert found.is_histogram
    np.testing.assert_allclose(found.values[:300], shares, atol=1e-6)


def test_a_table_of_huge_values_is_refused():
    with pytest.raises(InputError, match="v: the values are too large"):
        space_of(1e25 * VALUES)
