"""100-topic LDA beside scikit-learn and gensim, at equal held-out perplexity.

    python -m benchmarks.topics COLLECTION [DESCRIPTOR]

All three run on one thread, with the same priors and the same documents. Each peer trains until
it is as good as ours or out of time; the time that judging takes is not counted.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from threadpoolctl import threadpool_limits

from annotator.features.loading import load_features
from annotator.formats.files import read_collection
from annotator.models.solvers.lda import DOCUMENT_LENGTH, TOPIC_PRIOR, WORD_PRIOR, TopicModel
from annotator.utils.parallel import blocks

TOPICS = 100
PEER_BATCH = 128
JUDGE_EVERY = 8  # batches


class Result(NamedTuple):
    library: str
    seconds: float
    perplexity: float


def perplexity(topics: np.ndarray, shown: np.ndarray, hidden: np.ndarray) -> float:
    """Document completion: infer topics from the `shown` words, then predict the `hidden` ones."""
    topics = (topics / topics.sum(axis=1, keepdims=True)).astype(np.float32)
    shown = shown.astype(np.float32)
    mix = np.ones((len(shown), len(topics)), np.float32)
    for _ in range(50):
        mix = mix * ((shown / (mix @ topics)) @ topics.T) + TOPIC_PRIOR
    chances = (mix / mix.sum(axis=1, keepdims=True)) @ topics
    return float(np.exp(-(hidden * np.log(chances)).sum() / hidden.sum()))


def _scikit_learn(counts: np.ndarray) -> Iterator[np.ndarray]:
    model = LatentDirichletAllocation(
        TOPICS,
        doc_topic_prior=TOPIC_PRIOR,
        topic_word_prior=WORD_PRIOR,
        learning_offset=1,
        learning_decay=0.51,
        batch_size=PEER_BATCH,
        total_samples=len(counts),
        random_state=0,
    )
    documents = sparse.csr_array(counts, dtype=float)
    for rows in cycle(blocks(len(counts), PEER_BATCH)):
        yield model.partial_fit(documents[rows]).components_


def _gensim(counts: np.ndarray) -> Iterator[np.ndarray]:
    from gensim.models import LdaModel
    from gensim.models.ldamodel import LdaState

    model = LdaModel(
        num_topics=TOPICS,
        id2word={word: str(word) for word in range(counts.shape[1])},
        alpha=TOPIC_PRIOR,
        eta=WORD_PRIOR,
        random_state=0,
    )
    model.state.numdocs = len(counts)
    documents = [
        list(zip(row.nonzero()[0].tolist(), row[row > 0].tolist(), strict=True)) for row in counts
    ]
    # The loop of LdaModel.update, which cannot be paused without counting its corpus again.
    for update, rows in enumerate(cycle(blocks(len(counts), PEER_BATCH))):
        batch = LdaState(model.eta, model.state.sstats.shape, model.dtype)
        model.do_estep(documents[rows], batch)
        model.do_mstep((1 + update) ** -0.5, batch)
        yield model.state.get_lambda()


def _race(
    rounds: Iterator[np.ndarray], judge: Callable[[np.ndarray], float], goal: float, limit: float
) -> tuple[float, float]:
    seconds, best = 0.0, np.inf
    while seconds < limit and best > goal:
        start = process_time()
        for _ in range(JUDGE_EVERY):
            topics = next(rounds)
        seconds += process_time() - start
        best = min(best, judge(topics))
    return seconds, best


def compare(histograms: np.ndarray, limit: float = 60) -> list[Result]:
    """Ours, then each peer. A peer that stays above our perplexity would need longer still."""
    random = np.random.default_rng(0)
    chances = histograms[random.permutation(len(histograms))].astype(float)
    counts = random.multinomial(DOCUMENT_LENGTH, chances / chances.sum(axis=1, keepdims=True))
    held_out, train = np.split(counts, [len(counts) // 20])
    shown = random.binomial(held_out, 0.5)

    def judge(topics: np.ndarray) -> float:
        return perplexity(topics, shown, held_out - shown)

    with threadpool_limits(1):
        start = process_time()
        model = TopicModel(TOPICS).fit(train)
        ours = Result("annotator", process_time() - start, judge(model.components_))
        return [ours] + [
            Result(library, *_race(peer(train), judge, ours.perplexity, limit))
            for library, peer in [("scikit-learn", _scikit_learn), ("gensim", _gensim)]
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("descriptor", nargs="?", default="hsv")
    arguments = parser.parse_args()
    (descriptor,) = load_features(
        read_collection(arguments.collection), [arguments.descriptor]
    ).features
    ours, *peers = compare(descriptor.values)
    print(f"{ours.library:13}{ours.seconds:6.1f} s  perplexity {ours.perplexity:.1f}")
    for library, seconds, reached in peers:
        ratio = f"{'over ' if reached > ours.perplexity else ''}{seconds / ours.seconds:.0f}×"
        print(f"{library:13}{seconds:6.1f} s  perplexity {reached:.1f}  {ratio}")


if __name__ == "__main__":
    main()
