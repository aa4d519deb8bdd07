"""What each set of features gives `best`, and how many images it describes in a CPU-second.

python -m benchmarks.features COLLECTION siglip2 dinov2 dinov2+siglip2 [--only speed|quality]
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import stats

from annotator import metrics, open_collection
from annotator.features import extraction, registry
from annotator.images import open_image
from annotator.pipeline.study import Study

MEASURES = {"f1": "F1", "map": "mAP", "image_precision": "image P"}
_BATCH = 500


def images_per_cpu_second(specs: Sequence[str], files: Sequence[Path]) -> float:
    """Decoding and describing, with the models loaded. Other programs hardly change CPU time."""
    seconds = 0.0
    for extractor in registry.extractors(specs):
        learned = extraction.learn(extractor, files)
        extractor.describe([open_image(files[0], extractor.longest_side)], learned)
        start = time.process_time()
        extractor.describe([open_image(file, extractor.longest_side) for file in files], learned)
        seconds += time.process_time() - start
    return len(files) / seconds


def held_out_measures(study: Study) -> np.ndarray:
    """A row for each batch of about 500 training images, which is the size of a test split."""
    rows, scores = np.random.default_rng(0).permutation(study.train), study.run("best").all_scores
    batches = np.array_split(rows, max(round(len(rows) / _BATCH), 2))
    found = [metrics.evaluate(study.collection.labels[one], scores[one]) for one in batches]
    return np.array([[one[name] for name in MEASURES] for one in found])


def report_quality(study: Study, held_out: np.ndarray, first: np.ndarray) -> None:
    tested, gains = metrics.evaluate(study.truth, study.run("best").scores), held_out - first
    margins = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
    for at, (name, label) in enumerate(MEASURES.items()):
        print(
            f"  {label:8} test {tested[name]:.3f}, held out {held_out[:, at].mean():.3f}, "
            f"{gains[:, at].mean():+.3f} ± {margins[at]:.3f} on the first set"
        )
    print(f"  N+       test {tested['n_plus']:.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    parser.add_argument("sets", nargs="+", help="values of --features, joined by +")
    parser.add_argument("--only", choices=["speed", "quality"])
    parser.add_argument("--images", type=int, default=48, help="how many to time")
    options = parser.parse_args()
    collection = open_collection(options.collection, original=True)
    files = [file for file in collection.files if file]
    sample = files[:: max(len(files) // options.images, 1)][: options.images]
    held_out = []
    for name in options.sets:
        print(name)
        specs = name.split("+")
        if options.only != "quality" and all(map(registry.is_computed, specs)):
            print(f"  {images_per_cpu_second(specs, sample):.1f} images a CPU-second", flush=True)
        if options.only != "speed":
            study = Study.of(collection, specs)
            held_out.append(held_out_measures(study))
            report_quality(study, held_out[-1], held_out[0])


if __name__ == "__main__":
    main()
