"""Does SVM-VT's tolerance help? Each variant against the plain SVM, with paired intervals.

python -m benchmarks.tolerance COLLECTION [--features F]... [--kernel linear|chi2]...

It varies what the paper leaves open: the scaling of the visual score, C, and the solver. Both
sides of a pair get the same settings and out-of-fold Platt scaling. Nothing is chosen here.
"""

import argparse
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
from numba import njit

from annotator import metrics, open_collection
from annotator.cli.terminal import print_table, showing_progress
from annotator.models.calibration import Sigmoids
from annotator.models.papers.svm_training import Problems, train_on_kernel
from annotator.models.papers.tolerance import Tolerance, VisualScaling
from annotator.models.selection import assign_folds
from annotator.models.solvers.dual_svm import BIAS
from annotator.pipeline.study import Study
from annotator.utils.parallel import threads

FOLDS = 3
CS = (0.25, 1.0, 4.0, 16.0)
PEGASOS_C, PEGASOS_EPOCHS = 1.0, (1, 5)


@njit(nogil=True, fastmath=True)
def pegasos(
    kernel: np.ndarray, signs: np.ndarray, margins: np.ndarray, caps: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """β and f after a step of kernel Pegasos on each sample of `order`."""
    sums, scores, samples = np.zeros_like(caps), np.zeros_like(caps), (caps > 0).sum()
    step = 0
    for i in order:
        if caps[i] > 0:
            if signs[i] * scores[i] * samples < margins[i] * max(step, 1):
                change, row = signs[i] * caps[i], kernel[i]
                sums[i] += change
                for j in range(len(row)):
                    scores[j] += change * (row[j] + np.float32(BIAS))
            step += 1
    return sums * (samples / step), scores * (samples / step)


def variants(study: Study, kind: Any) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """(name, the plain SVM's test scores, SVM-VT's)."""
    space, known = study.train_space, np.flatnonzero(study.train_counts)
    labels, gamma = study.collection.labels[study.train][:, known], 2.0
    kernel, cross = (space.kernel(kind, gamma, new) for new in (None, study.features[study.test]))
    fold_of = assign_folds(labels, FOLDS, 0)
    active = np.array([fold_of != fold for fold in range(-1, FOLDS)])
    picks = fold_of + 1, np.arange(len(kernel))

    def scores(C: float, scaling: Any, epochs: int) -> np.ndarray:
        tolerance = scaling and Tolerance(space, labels, scaling=scaling)
        problems = Problems(labels.tocsc(), active, np.array([C]), "vt", tolerance)
        if epochs:
            random = np.random.default_rng(0)
            order = np.concatenate([random.permutation(len(kernel)) for _ in range(epochs)])

            def early_stopped(column: int) -> tuple[np.ndarray, np.ndarray]:
                signs, margins, caps = problems(column)
                fits = [
                    pegasos(kernel, signs, *own, order) for own in zip(margins, caps, strict=True)
                ]
                return fits[0][0], np.array([fit[1] for fit in fits], np.float32)[picks]

            fitted = zip(*threads(early_stopped, range(len(known))), strict=True)
            weights, held_out = (np.array(part).T for part in fitted)
            biases = BIAS * weights.sum(axis=0)
        else:
            weights, biases, held_out = train_on_kernel(kernel, problems, picks, tol=0.05)
        out = np.zeros(study.truth.shape, np.float32)
        out[:, known] = Sigmoids.fit(held_out, labels)(cross @ weights + biases)
        return out

    for C, epochs in [*((C, 0) for C in CS), *((PEGASOS_C, e) for e in PEGASOS_EPOCHS)]:
        plain = scores(C, None, epochs)
        solver = f"Pegasos, {epochs} epoch{'s' * (epochs > 1)}" if epochs else "exact"
        for scaling in get_args(VisualScaling) if C == 4 else ("max", "gaussian"):
            yield f"{kind}, C {C:g}, {solver}, {scaling}", plain, scores(C, scaling, epochs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection")
    parser.add_argument("--features", action="append", default=[])
    parser.add_argument("--kernel", action="append", choices=["linear", "chi2"])
    arguments = parser.parse_args()
    rows = []
    with showing_progress():
        study = Study.of(open_collection(arguments.collection, original=True), arguments.features)
        for kind in arguments.kernel or ["linear", "chi2"]:
            for name, plain, tolerant in variants(study, kind):
                base = metrics.evaluate(study.truth, plain)
                change = metrics.bootstrap(study.truth, tolerant, against=plain)
                f1, ranking = (
                    "{:+.3f} [{:+.3f}, {:+.3f}]".format(*change[m]) for m in ("f1", "map")
                )
                rows.append([name, base["f1"], f1, base["map"], ranking])
    print_table(["variant", "plain F1", "VT − plain", "plain mAP", "VT − plain"], rows)


if __name__ == "__main__":
    main()
