"""Teaching each tag from its name, with a simulated reviewer who answers from the real tags.

python -m benchmarks.teaching COLLECTION [--features F]... [--examples N] [--times IMAGES]

With `--examples`, the name is withheld and teaching starts from that many images with the tag.
`--times` repeats the collection's features up to that many images, and measures
how long a search takes there.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import numpy as np

from annotator import metrics, open_collection
from annotator.cli.terminal import print_table, showing_progress
from annotator.features.loading import Described, load_features
from annotator.review.steps import Decide
from annotator.search.index import Candidates, Index
from annotator.utils.progress import track

PAGE, PAGES, FEWEST_IMAGES = 24, 4, 20
PRECISIONS = 0.7, 0.8, 0.9
PHRASES = "a dog on a beach", "two people cycling", "an old stone bridge", "snow on a roof"
NO_NAME = "?"  # A text with no word in it is not read.


def pages(
    index: Index, untagged: Described, name: str, truth: np.ndarray, start: np.ndarray
) -> Iterator[tuple[Candidates, float]]:
    """The ranking before each page and after the last, and the seconds that it took."""
    collection, rows = untagged.collection, start
    for _ in range(PAGES + 1):
        answers = [(index.images[row], name, bool(truth[row])) for row in rows]
        collection = Decide(answers).apply(collection)
        began = time.perf_counter()
        found = index.search(collection, name)
        yield found, time.perf_counter() - began
        rows = found.to_ask(PAGE)


def measures(truth: np.ndarray, first: Candidates, last: Candidates, examples: int) -> list[float]:
    """The decided images stand at the two ends of the ranking."""
    most = min(truth.sum() - examples, PAGE * PAGES)
    scores = np.where(truth, 2.0, -1.0)
    scores[last.rows] = last.probabilities
    rest, (low, high) = truth[last.rows], last.expected_range
    taken = [rest[: last.at_precision(one)] for one in PRECISIONS]
    return [
        truth[first.rows[: PAGE * PAGES]].sum() / most,
        (truth.sum() - rest.sum() - examples) / most,
        metrics.average_precision(truth, scores),
        low <= rest.sum() <= high,
        *(count for one in taken for count in (one.sum(), len(one))),
    ]


def without_tags(described: Described) -> Described:
    collection = described.collection
    return described._replace(collection=collection.with_tags([()] * len(collection)))


def quality(described: Described, examples: int) -> None:
    collection, untagged = described.collection, without_tags(described)
    index, random, results = Index(untagged), np.random.default_rng(0), []
    for column in track(np.flatnonzero(collection.tag_counts >= FEWEST_IMAGES), "Teaching"):
        truth = collection.labels[:, [column]].toarray()[:, 0]
        start = random.choice(np.flatnonzero(truth), examples, replace=False)
        name = NO_NAME if examples else collection.tags[column]
        (first, _), *_, (last, _) = pages(index, untagged, name, truth, start)
        results.append(measures(truth, first, last, examples))
    rows = []
    for label, part in (("all", results), ("odd", results[::2]), ("even", results[1::2])):
        means = np.mean(part, axis=0)
        applied = [
            f"{right / taken:.2f} of {taken:.0f}" for right, taken in means[4:].reshape(-1, 2)
        ]
        rows.append([f"{label} ({len(part)})", *means[:4], *applied])
    header = ["tags", "found, fixed list", "found", "AP", "count in range"]
    print_table([*header, *(f"right at {one}" for one in PRECISIONS)], rows)


def times(described: Described, images: int) -> None:
    old = described.collection
    rows = np.arange(images) % len(old)
    names = tuple(map(str, range(images)))
    collection = replace(old, images=names, labels=old.labels[rows], is_test=old.is_test[rows])
    untagged = without_tags(Described(collection, described.features[rows], described.recipe))
    began = time.perf_counter()
    index = Index(untagged)
    print(f"Preparing {images:,} images, once: {time.perf_counter() - began:.2f} s")
    index.search(collection, "loading the text model")
    seconds: dict[str, list[float]] = {"A new phrase": [], "A tag in use": [], "A next page": []}
    common = np.argsort(-collection.tag_counts)[:40:10]
    for phrase, column in zip(PHRASES, common, strict=False):
        for what, text in (("A new phrase", phrase), ("A tag in use", collection.tags[column])):
            began = time.perf_counter()
            index.search(collection, text)
            seconds[what].append(time.perf_counter() - began)
        truth = collection.labels[:, [column]].toarray()[:, 0]
        taught = pages(index, untagged, collection.tags[column], truth, np.empty(0, int))
        seconds["A next page"] += [one for _, one in taught][1:]
    for what, samples in seconds.items():
        print(f"{what}: median {median(samples):.2f} s, slowest {max(samples):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    parser.add_argument("--features", action="append", default=[])
    parser.add_argument("--examples", type=int, default=0)
    parser.add_argument("--times", type=int, metavar="IMAGES")
    arguments = parser.parse_args()
    with showing_progress():
        collection = open_collection(arguments.collection, original=True)
        described = load_features(collection, arguments.features)
        if arguments.times:
            times(described, arguments.times)
        else:
            quality(described, arguments.examples)


if __name__ == "__main__":
    main()
