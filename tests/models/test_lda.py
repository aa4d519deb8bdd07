import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment, minimize
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import clone
from sklearn.decomposition import LatentDirichletAllocation

from annotator.models.solvers.lda import DOCUMENT_LENGTH, TOPIC_PRIOR, WORD_PRIOR, TopicModel
from benchmarks.topics import perplexity


@pytest.fixture(scope="module")
def planted():
    """Five topics, each document's share of them, and the words drawn from those."""
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(80, 0.2), 5)
    mixes = random.dirichlet(np.full(5, 0.2), 400)
    return topics, mixes, random.multinomial(DOCUMENT_LENGTH, mixes @ topics)


@pytest.fixture(scope="module")
def model(planted):
    return TopicModel(n_topics=5).fit(planted[2][:300])


def test_recovers_planted_topics_and_proportions(planted, model):
    topics, mixes, counts = planted
    apart = cdist(topics, model.components_, "cityblock")
    _, order = linear_sum_assignment(apart)
    assert apart[range(5), order].mean() < 0.06  # two different topics are over 1 apart
    assert np.abs(model.transform(counts[300:])[:, order] - mixes[300:]).mean() < 0.015


def test_predicts_held_out_words_as_well_as_scikit_learn(planted, model):
    counts = planted[2]
    peer = LatentDirichletAllocation(
        5, doc_topic_prior=TOPIC_PRIOR, topic_word_prior=WORD_PRIOR, max_iter=20, random_state=0
    ).fit(counts[:300])
    shown = np.random.default_rng(1).binomial(counts[300:], 0.5)
    ours, theirs = (perplexity(m.components_, shown, counts[300:] - shown) for m in (model, peer))
    assert ours < 1.005 * theirs


def test_proportions_maximise_the_posterior(planted, model):
    def cost(logits, words):
        mix = softmax(logits)
        return -(words @ np.log(mix @ model.components_) + TOPIC_PRIOR * np.log(mix).sum())

    for words in planted[2][300:305]:
        best = softmax(minimize(cost, np.zeros(5), args=(words,)).x)
        np.testing.assert_allclose(model.transform([words])[0], best, atol=0.01)


def test_proportions_give_the_same_model_as_counts(planted, model):
    histograms = planted[2] / DOCUMENT_LENGTH
    other = clone(model).fit(histograms[:300])
    np.testing.assert_allclose(other.transform(histograms), model.transform(planted[2]), atol=1e-3)


def test_a_row_does_not_depend_on_its_batch_or_on_pickling(planted, model):
    counts = planted[2]
    alone = pickle.loads(pickle.dumps(model)).transform(counts[200:201])
    np.testing.assert_allclose(alone[0], model.transform(counts)[200], atol=1e-5)


@given(
    rows=st.integers(1, 12),
    columns=st.integers(1, 12),
    rate=st.sampled_from([0, 0.1, 3, 1e6]),
    seed=st.integers(0, 100),
)
def test_small_and_empty_input_gives_proportions(rows, columns, rate, seed):
    random = np.random.default_rng(seed)
    model = TopicModel().fit(random.poisson(rate, (rows, columns)))
    mixes = model.transform(random.poisson([[0], [1], [1000]], (3, columns)))
    assert mixes.shape == (3, 100) and mixes.min() > 0
    np.testing.assert_allclose(mixes.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(mixes[0], 0.01, atol=1e-6)


def test_negative_values_are_refused():
    with pytest.raises(ValueError, match="Negative"):
        TopicModel().fit([[1, -1]])
