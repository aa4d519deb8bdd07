import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from annotator import metrics

# With two tags an image, the predictions are {a, b}, {a, c} and {a, b}. No image has d.
TRUTH = np.array([[1, 1, 0, 0], [0, 1, 0, 0], [1, 0, 1, 0]], bool)
SCORES = np.array([[0.9, 0.8, 0.1, 0.0], [0.7, 0.2, 0.6, 0.0], [0.5, 0.4, 0.3, 0.0]])


def test_hand_worked_case():
    precision, recall = (2 / 3 + 1 / 2 + 0) / 3, (1 + 1 / 2 + 0) / 3
    assert metrics.evaluate(TRUTH, SCORES, 2) == pytest.approx(
        {
            "precision": precision,
            "recall": recall,
            "f1": 2 * precision * recall / (precision + recall),
            "n_plus": 2,
            "map": (5 / 6 + 5 / 6 + 1 / 2) / 3,
            "image_precision": (1 + 0 + 1 / 2) / 3,
            "image_recall": (1 + 0 + 1 / 2) / 3,
        }
    )
    assert metrics.annotated_map(TRUTH, SCORES, 2) == pytest.approx((5 / 6 + 1 + 0) / 3)
    assert list(metrics.per_tag(TRUTH, SCORES, "abcd", 2)["f1"]) == pytest.approx([0.8, 0.5, 0, 0])
    assert list(metrics.per_image(TRUTH, SCORES, 2)["correct"]) == [2, 0, 1]
    assert list(metrics.sweep_top(TRUTH, SCORES)["n_plus"]) == [1, 2, 3, 3]


def test_by_frequency_groups_tags_by_training_count():
    table = metrics.by_frequency(TRUTH, SCORES, np.array([50, 50, 2, 9]), 2)
    assert list(table["group"]) == ["2–2 images", "50–50 images"]
    assert list(table["recall"]) == [0, 0.75]


def test_an_untagged_image_is_not_a_negative():
    truth, scores = np.vstack([TRUTH, [False] * 4]), np.vstack([SCORES, [1, 1, 1, 1]])
    assert metrics.evaluate(truth, scores, 2) == metrics.evaluate(TRUTH, SCORES, 2)


def test_reliability():
    table = metrics.reliability([[1, 0, 0, 1]], np.array([[0.1, 0.3, 0.2, 1.0]]), bins=2)
    assert table.to_numpy().ravel() == pytest.approx([0.2, 1 / 3, 3, 1, 1, 1])


@given(st.integers(0, 1000))
def test_average_precision_matches_scikit_learn_with_ties_and_weights(seed):
    random = np.random.default_rng(seed)
    relevant, scores = random.random(30) < 0.3, random.integers(6, size=30).astype(float)
    relevant[0] = True
    expected = average_precision_score(relevant, scores)
    assert metrics.average_precision(relevant, scores) == pytest.approx(expected)
    weights = np.random.default_rng(0).standard_exponential((30, 1), np.float32)[:, 0]
    weighted = average_precision_score(relevant, scores, sample_weight=weights)
    found = metrics.resampled(relevant[:, None], scores[:, None], rounds=1)["map"]
    assert found == pytest.approx([weighted], abs=1e-5)


def test_bootstrap_intervals_cover_the_true_value_and_are_paired():
    def sample(images, seed):
        random = np.random.default_rng(seed)
        truth = random.random((images, 6)) < 0.3
        truth[np.arange(images), random.integers(6, size=images)] = True
        return truth, truth + random.normal(size=truth.shape)

    true = metrics.evaluate(*sample(100_000, 0), 2)["f1"]
    found = [metrics.bootstrap(*sample(150, seed), 2, rounds=200)["f1"] for seed in range(1, 101)]
    assert 88 <= sum(low <= true <= high for _, low, high in found) <= 99
    truth, scores = sample(150, 0)
    assert metrics.bootstrap(truth, scores, against=scores)["map"] == (0, 0, 0)


def test_micro_measures_count_every_pair_of_the_tagged_images():
    truth, scores = np.vstack([TRUTH, [False] * 4]), np.vstack([SCORES, [1, 1, 1, 1]])
    assert metrics.at_threshold(truth, scores, 0.6) == pytest.approx(
        {
            "micro_precision": 2 / 4,
            "micro_recall": 2 / 5,
            "micro_f1": 4 / 9,
            "tags_per_image": 4 / 3,
        }
    )
    assert metrics.at_threshold(truth, scores, 2)["micro_f1"] == 0


@pytest.mark.parametrize(
    ("tags", "each", "top", "expected"),
    [
        (5, 2, 5, "every image gets every tag"),
        (6, 1, 5, "every image gets most tags"),
        (100, 1, 5, "at least 80% of the tags given are wrong"),
        (100, 2, 5, None),
        (5, 1, 1, None),
        (8, 5, 5, None),
    ],
)
def test_a_meaningless_number_of_tags_is_named(tags, each, top, expected):
    warning = metrics.top_warning(np.tile(np.arange(tags) < each, (3, 1)), top)
    assert warning is None if expected is None else expected in warning
