"""Comparisons that train more than once, and the published figures to set beside them."""

import zlib

import numpy as np
import pandas as pd
from scipy import sparse

from annotator import metrics
from annotator.collection import Collection
from annotator.features.descriptor import Features
from annotator.kernels import space_for
from annotator.models.papers.fusion import Fusion
from annotator.pipeline.study import Study
from annotator.utils import progress
from annotator.utils.resources import DATA

HIDDEN_SHARES = (0.0, 0.2, 0.4, 0.6)


def published() -> pd.DataFrame:
    """The papers' figures: paper, table, benchmark, name, method (ours, if any), top, measures."""
    return pd.read_csv(DATA / "published.csv", keep_default_na=False, na_values=[""])


def benchmark_of(collection: Collection) -> str | None:
    """The published benchmark whose sizes and tag statistics this collection has, if any."""
    tags_per_image = collection.labels.nnz / max(len(collection), 1)
    for row in pd.read_csv(DATA / "benchmarks.csv").itertuples():
        sizes = len(collection.tags), (~collection.is_test).sum(), collection.is_test.sum()
        same_sizes = sizes == (row.tags, row.train, row.test)
        if same_sizes and abs(tags_per_image - row.tags_per_image) < 0.1:
            return row.benchmark
    return None


def tag_checksum(collection: Collection) -> str:
    """A checksum of how many training and test images each tag has.

    It does not depend on the tags' names or order.
    """
    splits = ~collection.is_test, collection.is_test
    counts = sorted(zip(*(collection.labels[s].sum(axis=0).tolist() for s in splits), strict=True))
    return f"{zlib.crc32(np.array(counts, '<u4').tobytes()):08x}"


def has_other_tags(collection: Collection, benchmark: str) -> bool:
    """Whether the tags differ from the benchmark's; False if we have no checksum of those."""
    table = pd.read_csv(DATA / "benchmarks.csv", index_col=0, dtype=str, keep_default_na=False)
    return table.at[benchmark, "tag_checksum"] not in ("", tag_checksum(collection))


def fusion(study: Study) -> Fusion:
    """The two sides of `svm-dmbrm` on the test images."""
    study.require_test_images()
    run = study.run("svm-dmbrm")
    return Fusion(run.parts[0], run.parts[1], run.settings["weight"])


def hide_tags(labels: sparse.csr_array, share: float, seed: int = 0) -> sparse.csr_array:
    """`labels` without a random `share` of its entries; a larger share hides the same and more."""
    kept = labels.copy()
    kept.data = np.random.default_rng(seed).random(labels.nnz) >= share
    kept.eliminate_zeros()
    return kept


def _scores_with_hidden_tags(study: Study, method: str, share: float) -> np.ndarray:
    """The scores of the test images, after hiding a `share` of the training tags."""
    study.require_test_images()
    if share == 0:
        return study.run(method).scores

    def compute() -> np.ndarray:
        labels = hide_tags(study.collection.labels[study.train], share, 0)
        # An image that has lost all its tags is no longer a negative for anything.
        tagged = np.diff(labels.indptr) > 0
        rows = study.train[tagged]
        model = study.fit(study.make(method), space_for(study.features[rows]), rows, labels[tagged])
        return model.decision_function(study.features[study.test])

    return study.cached(("hidden scores", study.inputs_of(method), share), compute)


def at_every_top(study: Study, method: str, hidden: float = 0) -> pd.DataFrame:
    """The measures, with a row for each number of tags from 1 to 20."""

    def compute() -> pd.DataFrame:
        scores = _scores_with_hidden_tags(study, method, hidden)
        quality = metrics.mean_average_precision(study.truth, scores)
        return metrics.sweep_top(study.truth, scores).set_index("top").assign(map=quality)

    return study.cached(("every top", study.inputs_of(method), hidden), compute)


def hidden_tag_curves(study: Study, method: str) -> pd.DataFrame:
    """`at_every_top` for each `hidden` share of the training tags."""
    shares = progress.track(HIDDEN_SHARES, "Training with tags hidden")
    return pd.concat({one: at_every_top(study, method, one) for one in shares}, names=["hidden"])


def descriptor_contributions(study: Study) -> pd.DataFrame:
    """A row a descriptor: its columns, 2PKNN's test measures with it alone, TagProp's weight."""
    study.require_test_images()

    def compute() -> pd.DataFrame:
        weights, rows = study.run("tagprop").settings, []
        for one in progress.track(study.features.descriptors, "Trying each descriptor alone"):
            alone = Features([one])
            model = study.fit(study.make("2pknn"), space_for(alone[study.train]), study.train)
            rows.append(
                {"descriptor": one.name, "columns": one.values.shape[1]}
                | metrics.evaluate(study.truth, model.decision_function(alone[study.test]))
                | {"tagprop_weight": weights[one.name] / (sum(weights.values()) or 1)}
            )
        return pd.DataFrame(rows)

    return study.cached(("contributions",), compute)
