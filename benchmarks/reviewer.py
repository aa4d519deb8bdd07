"""A simulated reviewer, who answers from the tags as they were before faults were planted."""

import time

import numpy as np
from scipy.stats import binomtest

from annotator.audit import Audit
from annotator.audit.queue import ReviewQueue
from annotator.audit.spot_check import SAMPLE_SIZE, SpotCheck

PAGES, PAGE_SIZE, SPOT_CHECKS = 20, 24, 100


def review(audit: Audit, kind: str, truth: np.ndarray) -> dict[str, float]:
    """The faults found in twenty pages, in the audit's order and in the order that learns."""
    queue = ReviewQueue(audit, kind)
    answers = truth[queue.found.rows, queue.found.columns]
    decided, slowest = list[int](), 0.0
    for _ in range(PAGES):
        start = time.perf_counter()
        verdicts = [(queue.images[at], queue.tags[at], answers[at]) for at in decided]
        order = np.argsort(-queue.probabilities(verdicts), kind="stable")
        decided += order[~np.isin(order, decided)][:PAGE_SIZE].tolist()
        slowest = max(slowest, time.perf_counter() - start)
    is_real = answers == queue.adds
    return {
        "fixed list": is_real[: len(decided)].sum(),
        "learning": is_real[decided].sum(),
        "slowest ms": 1000 * slowest,
    }


def spot_check(audit: Audit, kind: str, truth: np.ndarray) -> dict[str, float]:
    """How often the interval covers the truth, and its width beside a plain random sample's."""
    collection = audit.collection
    labels = collection.labels.toarray()
    is_fault = (labels != truth)[(labels == (kind == "wrong")) & collection.is_tagged[:, None]]
    faults, covered, widths, plain_widths = is_fault.sum(), 0, [], []
    for seed in range(SPOT_CHECKS):
        check = SpotCheck(audit, kind, seed)
        estimate = check.estimate(
            (image, tag, truth[collection.row_of[image], collection.column_of[tag]])
            for image, tag in check.sample
        )
        if estimate:
            covered += estimate.low <= faults <= estimate.high
            widths.append(estimate.high - estimate.low)
        hits = np.random.default_rng(seed).choice(is_fault, SAMPLE_SIZE).sum()
        plain = binomtest(int(hits), SAMPLE_SIZE).proportion_ci(method="wilson")
        plain_widths.append((plain.high - plain.low) * len(is_fault))
    return {
        "faults": faults,
        "covered": covered,
        "width": float(np.median(widths)),
        "plain width": float(np.median(plain_widths)),
    }
