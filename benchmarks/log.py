"""The time to append one decision to a review, by the length of its log.

    python -m benchmarks.log

It works on the demo in an empty ANNOTATOR_HOME. Each time includes reading the new state.
"""

import os
import tempfile
import time
from statistics import median

import numpy as np

from annotator.review.opening import open_review
from annotator.review.steps import Decide

LENGTHS, REPEATS = (100, 1_000, 10_000, 100_000), 50


def main() -> None:
    log, random = open_review("demo"), np.random.default_rng(0)
    images, tags = log.source.images, log.source.tags

    def decision() -> Decide:
        pair = images[random.integers(len(images))], tags[random.integers(len(tags))]
        return Decide([(*pair, False)], action=random.bytes(16).hex())

    print(f"{'Steps':>8} {'ms, median':>11}")
    for length in LENGTHS:
        with log.writing() as (db, now):
            log.append(db, [decision() for _ in range(length - len(now.steps))])
        log.snapshot()
        seconds = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            log.record(decision())
            log.snapshot()
            seconds.append(time.perf_counter() - start)
        print(f"{length:>8,} {1000 * median(seconds):>11.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ANNOTATOR_HOME"] = home
        main()
