"""Our dense SIFT and GIST beside TagProp's originals, on Corel-5k's 499 test images.

    python -m benchmarks.descriptors corel5k/tags.csv TAGPROP_FOLDER

Each image is tagged by its nearest neighbours among the other 498. Exits 1 if one of ours
reaches less than 95% of the original's mAP.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, euclidean_distances
from sklearn.metrics.pairwise import additive_chi2_kernel

from annotator.features.descriptor import Descriptor
from annotator.features.loading import load_features
from annotator.formats.datasets.vectors import read_vectors
from annotator.formats.files import read_collection

ORIGINALS = {"dense-sift": "corel5k_test_DenseSift.hvecs", "gist": "corel5k_test_Gist.fvec"}
NEIGHBOURS = (1, 5, 10, 20)
GOAL = 0.95


def neighbour_map(descriptor: Descriptor, truth: np.ndarray, k: int) -> float:
    """mAP of leave-one-out voting by the k nearest images, each weighted by 1 / rank."""
    values = descriptor.values
    apart = (
        -additive_chi2_kernel(values) if descriptor.is_histogram else euclidean_distances(values)
    )
    np.fill_diagonal(apart, np.inf)
    votes = truth[apart.argsort(axis=1)[:, :k]]
    scores = np.einsum("ikt,k->it", votes, 1 / np.arange(1, k + 1))
    learnable = truth.sum(axis=0) > 1
    return float(average_precision_score(truth[:, learnable], scores[:, learnable]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("tagprop", type=Path)
    arguments = parser.parse_args()
    collection, features, _ = load_features(read_collection(arguments.collection), ["classic"])
    row_of = {Path(image).stem: row for row, image in enumerate(collection.images)}
    listed = (arguments.tagprop / "corel5k_test_list.txt").read_text().split()
    rows = [row_of[Path(image).name] for image in listed]
    truth = collection.labels[rows].toarray()
    print("descriptor  neighbours  original   ours  ratio")
    ratios = []
    for ours in (one for one in features[rows] if one.name in ORIGINALS):
        original = Descriptor.from_array("", read_vectors(arguments.tagprop / ORIGINALS[ours.name]))
        for k in NEIGHBOURS:
            theirs, own = (neighbour_map(one, truth, k) for one in (original, ours))
            ratios.append(own / theirs)
            print(f"{ours.name:12}{k:10}{theirs:10.3f}{own:7.3f}{ratios[-1]:7.0%}")
    sys.exit(min(ratios) < GOAL)


if __name__ == "__main__":
    main()
