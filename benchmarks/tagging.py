"""Tagging quality with all training tags and with some hidden, and the calibration.

python -m benchmarks.tagging COLLECTION [--features F]... [--method M]... [--hidden 0.4]
"""

import argparse

import numpy as np

from annotator import metrics, open_collection
from annotator.cli.terminal import print_table, showing_progress
from annotator.pipeline.experiments import at_every_top
from annotator.pipeline.study import Study

MEASURES = ("f1", "n_plus", "map", "image_precision")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection")
    parser.add_argument("--features", action="append", default=[])
    parser.add_argument("--method", action="append")
    parser.add_argument("--hidden", type=float, default=0.4, help="the share of tags to hide")
    arguments = parser.parse_args()
    rows = []
    with showing_progress():
        study = Study.of(open_collection(arguments.collection, original=True), arguments.features)
        for method in arguments.method or ["ksvm", "ksvm-relaxed", "best"]:
            run, whole = study.run(method), at_every_top(study, method).loc[5]
            bins = metrics.reliability(study.truth, run.probabilities)[1:]
            gap = np.average(abs(bins["predicted"] - bins["observed"]), weights=bins["pairs"])
            hidden = at_every_top(study, method, arguments.hidden).loc[5, "map"]
            likely = metrics.at_threshold(study.truth, run.probabilities, run.threshold)["micro_f1"]
            figures = *map(whole.get, MEASURES), likely, hidden, gap
            rows.append([method, *figures, f"{run.seconds:.0f}"])
    header = ["method", "F1", "N+", "mAP", "image P", "micro F1"]
    header += [f"mAP, {arguments.hidden:.0%} hidden", "calibration gap above 0.1", "seconds"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
