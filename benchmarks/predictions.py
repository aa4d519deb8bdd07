"""Find faults from a user's predictions, beside cleanlab given the same.

    python -m benchmarks.predictions COLLECTION... --features F [--truth TRUTH.csv] [--images N]

With `--truth`, the collections hold people's real mistakes. Without it, faults are planted.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from annotator.audit import Audit
from annotator.features.loading import load_features
from annotator.formats.files import read_collection
from annotator.metrics import average_precision
from annotator.pipeline.study import Study
from benchmarks import cleanlab_peer, real_errors, user_models
from benchmarks.audit import FAULTS, as_matrix


def audits(
    study: Study, labels: np.ndarray, predictions: np.ndarray, beside: bool
) -> Iterator[tuple[str, Audit]]:
    collection = replace(study.collection, labels=sparse.csr_array(labels))
    yield "annotator", Audit(collection, predictions=predictions)
    if beside:
        yield "with features", Audit(collection, study.space, predictions=predictions)


def real(study: Study, truth: np.ndarray, model: str, beside: bool) -> dict[str, str]:
    labels = study.collection.labels.toarray()
    predictions = user_models.predictions_of(model, study.features, labels)
    found = {"cleanlab": cleanlab_peer.multi_class(labels.argmax(axis=1), predictions)}
    for name, audit in audits(study, labels, predictions, beside):
        found[name] = real_errors.findings(audit)
    return {name: real_errors.measures(one, labels, truth) for name, one in found.items()}


def planted(study: Study, fault: str, model: str, beside: bool) -> dict[str, str]:
    truth, (kind, plant) = study.collection.labels.toarray(), FAULTS[fault]
    labels = plant(truth, np.random.default_rng(0))
    predictions = user_models.predictions_of(model, study.features, labels)
    scores = {"cleanlab": cleanlab_peer.multi_label(labels, predictions)}
    for name, audit in audits(study, labels, predictions, beside):
        scores[name] = as_matrix(audit.rank_findings(kind, None, None), labels.shape)
    among = labels if kind == "wrong" else ~labels
    return {
        name: f"AP {average_precision((labels != truth)[among], one[among]):.3f}"
        for name, one in scores.items()
    }


def show(case: str, model: str, results: dict[str, str]) -> None:
    for finder, result in results.items():
        print(f"{case:12}{model:15}{finder:15}{result}", flush=True)


def main() -> None:
    parser, models = argparse.ArgumentParser(description=__doc__), user_models.MODELS
    parser.add_argument("collections", nargs="+")
    parser.add_argument(
        "--features", action="append", default=[], help="What the models learn from."
    )
    parser.add_argument("--truth")
    parser.add_argument("--images", type=int, help="Use only the first so many.")
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--beside", action="store_true", help="Also audit with the features.")
    options = parser.parse_args()
    for file in options.collections:
        collection = real_errors.first(read_collection(file), options.images)
        study = Study(load_features(collection, options.features))
        for model in options.models:
            if options.truth:
                truth = real_errors.first(read_collection(options.truth), options.images).labels
                show(
                    collection.source.stem,
                    model,
                    real(study, truth.toarray(), model, options.beside),
                )
            else:
                for fault in ("missing", "wrong"):
                    show(fault, model, planted(study, fault, model, options.beside))


if __name__ == "__main__":
    main()
