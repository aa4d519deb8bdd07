"""Plant faults in a collection's tags and see how well Annotator and cleanlab find them.

    python -m benchmarks.audit COLLECTION [--features F]... [--faults NAME...] [--seeds N]

`--faults pairs` plants confusable pairs, and `--faults time` times one whole audit.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from annotator.audit import Audit
from annotator.audit.pairs import IMPLIES, SYNONYMS
from annotator.collection import Collection
from annotator.features.loading import load_features
from annotator.kernels import space_for
from annotator.kernels.space import Space
from annotator.metrics import average_precision
from annotator.review.opening import open_collection
from annotator.storage.cache import Cache, digest
from benchmarks import cleanlab_peer, faults

# Each fault with the list that should reveal it.
FAULTS: dict[str, tuple[str, Callable[..., np.ndarray]]] = {
    "missing": ("missing", faults.hide),
    "wrong": ("wrong", faults.add),
    "wrong-evenly": ("wrong", faults.add_evenly),
    "cluster": ("missing", faults.drop_clusters),
    "swap": ("wrong", faults.swap),
}


def audit_of(collection: Collection, space: Space, labels: np.ndarray) -> Audit:
    tags = (*collection.tags, "(planted)")[: labels.shape[1]]
    return Audit(replace(collection, tags=tags, labels=sparse.csr_array(labels)), space)


def our_suspicion(
    collection: Collection, space: Space, kind: str, labels: np.ndarray
) -> np.ndarray:
    """Pairs that the audit does not list tie for last place."""
    suspects = getattr(audit_of(collection, space, labels).tag_audit, kind)
    scores = np.zeros(labels.shape)
    scores[suspects.rows, suspects.columns] = suspects.scores
    return scores


def peer_suspicion(space: Space, truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Cached, as it is by far the slower side. Its C is tuned once, on the collection as it is."""
    cache, key = Cache(), digest("cleanlab", space.features, truth)
    inputs = cache.remember(key, lambda: cleanlab_peer.principal_axes(space.features))
    c = cache.remember(digest(key, "C"), lambda: cleanlab_peer.tune(inputs, truth))
    return cache.remember(digest(key, labels), lambda: cleanlab_peer.suspicion(inputs, labels, c))


def compare(collection: Collection, space: Space, name: str, seeds: int, who: list[str]) -> None:
    truth = collection.labels.toarray()
    kind, plant = FAULTS[name]
    if name in ("cluster", "swap"):
        plant = partial(plant, distances=space.known_distances().distances)
    finders = {
        "annotator": partial(our_suspicion, collection, space, kind),
        "cleanlab": partial(peer_suspicion, space, truth),
    }
    for finder in who:
        results = []
        for seed in range(seeds):
            labels = plant(truth, np.random.default_rng(seed))
            among = labels if kind == "wrong" else ~labels
            scores = finders[finder](labels)
            results.append(average_precision((labels != truth)[among], scores[among]))
            print(f"{name}, {finder}, seed {seed}: {results[-1]:.4f}", file=sys.stderr)
        print(f"{name:13}{finder:10} AP {np.mean(results):.3f} ± {np.std(results):.3f}", flush=True)


def plant_pairs(collection: Collection, space: Space, count: int) -> None:
    truth, random = collection.labels.toarray(), np.random.default_rng(0)
    parents = faults.parents(truth)

    def top_five(labels: np.ndarray, kind: str) -> list[tuple[int, int]]:
        pairs = audit_of(collection, space, labels).tag_audit.pairs[:5]
        return [(pair.first, pair.second) for pair in pairs if pair.kind == kind]

    split = [
        {tag, truth.shape[1]} in map(set, top_five(faults.split_tag(truth, random, tag), SYNONYMS))
        for tag in random.permutation(np.flatnonzero(truth.sum(axis=0) >= 30))[:count]
    ]
    thinned = [
        any(
            child in parents[tag] and parent == tag
            for child, parent in top_five(faults.thin_parent(truth, random, tag), IMPLIES)
        )
        for tag in random.permutation(list(parents))[:count]
    ]
    for name, found in (("split tags", split), ("thinned parents", thinned)):
        print(f"{name}: {sum(found)} of {len(found)} in the top five and of the right kind")


def time_audit(collection: Collection, space: Space) -> None:
    start = time.perf_counter()
    audit = Audit(collection, space_for(space.features))
    found = [len(ask()) for ask in (audit.missing, audit.wrong, audit.pairs, audit.duplicates)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"whole audit: {time.perf_counter() - start:.1f} s, peak {peak:.2f} GB, rows {found}")


def main() -> None:
    everything, finders = ["time", *FAULTS, "pairs"], ["annotator", "cleanlab"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection")
    parser.add_argument("--features", action="append", default=[])
    parser.add_argument("--faults", nargs="+", choices=everything, default=everything)
    parser.add_argument("--finders", nargs="+", choices=finders, default=finders)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    original = open_collection(options.collection, original=True)
    collection, features, _ = load_features(original, options.features)
    space = space_for(features)
    for name in options.faults:
        if name == "time":
            time_audit(collection, space)
        elif name == "pairs":
            plant_pairs(collection, space, options.seeds)
        else:
            compare(collection, space, name, options.seeds, options.finders)


if __name__ == "__main__":
    main()
