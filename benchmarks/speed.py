"""Annotator beside its peers, in one run and on the same threads, with a check that they agree.

python -m benchmarks.speed [TAGS.csv FEATURES.npy] [--only NAME]...

Without arguments it uses the demo. Compiled code is warmed first; no result is cached.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.metrics.pairwise import additive_chi2_kernel

from annotator import metrics, open_collection
from annotator.cli.terminal import print_table, showing_progress
from annotator.features.loading import load_features
from annotator.kernels.distances import distances
from annotator.models import SVM
from annotator.models.calibration import Sigmoids
from annotator.models.papers.svm_training import Problems, train_on_kernel
from annotator.models.selection import assign_folds
from annotator.pipeline.study import Study
from annotator.utils.parallel import blocks, threads
from annotator.utils.resources import DEMO
from benchmarks import sklearn_peer, topics
from benchmarks.measure import run_python

_CHI2_SLICE = 100


class Row(NamedTuple):
    work: str
    ours: float
    peer: float
    agreement: str
    agrees: bool


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The result, and the median time."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, float(np.median(seconds))


@dataclass
class Bench:
    source: Path
    features: Path

    @cached_property
    def study(self) -> Study:
        return Study.of(open_collection(self.source, original=True), [str(self.features)])

    @cached_property
    def setting(self) -> tuple[float, float]:
        """The C and γ that `ksvm` chooses; the peer is given them."""
        chosen = self.study.run("ksvm").settings
        return chosen["C"], chosen["gamma"]

    @cached_property
    def histograms(self) -> np.ndarray:
        return load_features(self.study.collection, ["hsv"]).features.descriptors[0].values

    def _quality(self, work: str, times: tuple[float, float], ours: Any, peer: Any) -> Row:
        a, b = (metrics.mean_average_precision(self.study.truth, s) for s in (ours, peer))
        return Row(work, *times, f"mAP {a:.3f} and {b:.3f}", a > b - 0.01)

    def svms(self, folds: int = 0) -> list[Row]:
        study, (C, gamma) = self.study, self.setting
        columns = np.flatnonzero(study.train_counts)
        labels = study.collection.labels[study.train][:, columns]
        kernel = study.train_space.kernel("rbf", gamma)
        cross = study.train_space.kernel("rbf", gamma, study.features[study.test])

        def ours() -> Callable[[np.ndarray], np.ndarray]:
            fold_of = assign_folds(labels, folds, 0) if folds else np.full(len(kernel), -1)
            active = [np.ones(len(kernel), bool), *(fold_of != fold for fold in range(folds))]
            problems = Problems(labels.tocsc(), np.array(active), np.array([C]))
            picks = fold_of + 1, np.arange(len(kernel))
            weights, biases, held_out = train_on_kernel(kernel, problems, picks, tol=SVM().tol)
            link: Any = Sigmoids.fit(held_out, labels) if folds else np.asarray
            return lambda rows: link(rows @ weights + biases)

        score, our_time = timed(ours, 5)
        wide, fit = (
            kernel.astype(float),
            sklearn_peer.fit_calibrated if folds else sklearn_peer.fit_plain,
        )
        models, peer_time = timed(
            lambda: list(threads(lambda y: fit(wide, y, C), labels.T.toarray()))
        )
        scores = np.zeros((2, *study.truth.shape))
        scores[0][:, columns] = score(cross)
        scores[1][:, columns] = (
            sklearn_peer.probabilities(models, cross)
            if folds
            else np.array([model.decision_function(cross) for model in models]).T
        )
        work = f"{len(columns)} kernel SVMs" + ", five-fold calibration" * bool(folds)
        return [self._quality(work, (our_time, peer_time), *scores)]

    def calibrated(self) -> list[Row]:
        return self.svms(5)

    def command(self) -> list[Row]:
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder, "ours.csv"), Path(folder, "peer.csv")
            given = self.source, "--features", self.features, "--method=ksvm", "--out", files[0]
            peer = "benchmarks.sklearn_peer", self.source, self.features, *self.setting, files[1]
            ours = np.median(
                [run_python("-m", "annotator", "tag", *given).seconds for _ in range(3)]
            )
            times = float(ours), run_python("-m", *peer).seconds
            a, b = (self._image_precision(file) for file in files)
        return [
            Row("annotator tag --method ksvm", *times, f"image P {a:.3f} and {b:.3f}", a > b - 0.01)
        ]

    def _image_precision(self, file: Path) -> float:
        collection, found = self.study.collection, pd.read_csv(file, dtype=str, na_filter=False)
        pairs = zip(found["image"], found["tag"], strict=True)
        return float(np.mean([tag in collection.tags_of(collection.row_of[i]) for i, tag in pairs]))

    def chi2(self) -> list[Row]:
        h = self.histograms
        ours, our_time = timed(lambda: distances(h, h, "chi2"), 3)
        parts = blocks(_CHI2_SLICE, _CHI2_SLICE // cpu_count())
        peer, peer_time = timed(
            lambda: list(threads(lambda r: additive_chi2_kernel(h[r], h), parts))
        )
        gap = float(np.abs(ours[:_CHI2_SLICE] + np.vstack(peer)).max())
        peer_time *= len(h) / _CHI2_SLICE
        return [
            Row("χ² of the HSV histograms", our_time, peer_time, f"within {gap:.0e}", gap < 1e-4)
        ]

    def lda(self) -> list[Row]:
        ours, *peers = topics.compare(self.histograms)
        return [
            Row(
                f"100-topic LDA on one thread, {peer.library}",
                ours.seconds,
                peer.seconds,
                f"perplexity {ours.perplexity:.0f} and {peer.perplexity:.0f}",
                ours.perplexity < 1.02 * peer.perplexity,
            )
            for peer in peers
        ]


def main() -> None:
    names = ["svms", "calibrated", "command", "chi2", "lda", "encoder"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, default=DEMO)
    parser.add_argument("features", nargs="?", type=Path)
    parser.add_argument("--only", action="append", choices=names)
    arguments = parser.parse_args()
    if arguments.features is None and arguments.source != DEMO:
        parser.error("give the collection's .npy file too")
    warnings.simplefilter("ignore")
    chosen, rows = arguments.only or names, []
    with tempfile.TemporaryDirectory() as folder, showing_progress():
        features = arguments.features or Path(folder, "dinov2.npy")
        if arguments.features is None:
            demo = load_features(open_collection(DEMO, original=True), ["dinov2"])
            np.save(features, demo.features.descriptors[0].values)
        bench = Bench(arguments.source, features)
        for name in (name for name in chosen if name != "encoder"):
            rows += getattr(bench, name)()
    print_table(
        [f"work, {cpu_count()} threads", "ours, s", "peer, s", "speed-up", "ours and the peer's"],
        [
            [r.work, f"{r.ours:.2f}", f"{r.peer:.1f}", f"{r.peer / r.ours:.1f}×", r.agreement]
            for r in rows
        ],
    )
    if "encoder" in chosen:
        print(run_python("-m", "benchmarks.encoders", arguments.source).output)
    if differing := [row.work for row in rows if not row.agrees]:
        raise SystemExit(f"The answers differ: {'; '.join(differing)}")


if __name__ == "__main__":
    main()
