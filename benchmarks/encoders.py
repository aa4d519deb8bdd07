"""Our encoding beside a plain float32 transformers loop, on the CPU and the same threads.

python -m benchmarks.encoders COLLECTION [--encoder siglip] [--images 64]
python -m benchmarks.encoders COLLECTION --quality [--reference PLAIN.npy]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from joblib import cpu_count
from PIL import Image

from annotator import metrics
from annotator.features import encoders
from annotator.features.descriptor import Descriptor, Features
from annotator.parallel import blocks
from annotator.workspace import pixels
from annotator.workspace.extraction import Described, Recipe, load_features
from annotator.workspace.opening import open_collection
from annotator.workspace.study import Study

METHODS = ("ksvm", "svm-dmbrm", "best")


def plain_loop(encoder: encoders.Encoder, network: Any, files: Sequence[Path]) -> np.ndarray:
    """Batches of 16 through the stock model; DINOv2 at 252 × 168, with the orientation kept."""
    import torch

    torch.set_num_threads(cpu_count())
    vectors = np.empty((len(files), encoder.width), np.float32)
    for block in blocks(len(files), 16):
        by_size: dict[tuple[int, int], dict[int, np.ndarray]] = {}
        for row in range(block.start, block.stop):
            image = Image.open(files[row]).convert("RGB")
            size = encoder.input_size(image)
            if encoder is encoders.DINOV2:
                size = (252, 168) if image.width >= image.height else (168, 252)
            by_size.setdefault(size, {})[row] = encoder.pixels(image, size)
        for batch in by_size.values():
            with torch.inference_mode():
                output = network(torch.from_numpy(np.stack(list(batch.values()))))
            vectors[list(batch)] = encoder.pool(output)
    return encoders.unit_rows(vectors)


def uncached(encoder: encoders.Encoder, files: Sequence[Path]) -> np.ndarray:
    """The product's whole path: digests, decoding, encoding and writing the cache."""
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, ANNOTATOR_HOME=home):
        return pixels.describe(encoder, files, {})[0][0].values


def compare_speed(ways: dict[str, Callable[[], np.ndarray]], repeats: int) -> None:
    """The ways take turns, so that a busy machine slows both, and the best time of each counts."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
    vectors = {}
    for _ in range(repeats):
        for name, encode in ways.items():
            wall, cpu = time.perf_counter(), time.process_time()
            vectors[name] = encode()
            times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    best = {name: np.min(times[name], axis=0) / len(vectors[name]) for name in ways}
    for name, (wall, cpu) in best.items():
        print(f"{name:6}{1 / wall:6.1f} images a second, {cpu * 1000:4.0f} ms of CPU time each")
    cosines = (vectors["plain"] * vectors["ours"]).sum(axis=1)
    print("speed-up {:.2f}× ({:.2f}× in CPU time)".format(*best["plain"] / best["ours"]))
    print(f"cosine between the two: mean {cosines.mean():.3f}, lowest {cosines.min():.3f}")


def compare_quality(ways: dict[str, Described], methods: Sequence[str]) -> None:
    studies = {name: Study(described) for name, described in ways.items()}
    for method in methods:
        for name, study in studies.items():
            found = metrics.evaluate(study.truth, study.run(method).scores)
            print(f"{method:10}{name:6} F1 {found['f1']:.3f}  mAP {found['map']:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    parser.add_argument("--encoder", choices=encoders.ENCODERS, default="dinov2")
    parser.add_argument("--images", type=int, default=64, help="how many to time")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quality", action="store_true", help="also encode all and compare F1")
    parser.add_argument("--reference", help="the plain loop's vectors, if they are at hand")
    parser.add_argument("--method", action="append", help=f"default: {', '.join(METHODS)}")
    options = parser.parse_args()

    collection = open_collection(options.collection, original=True)
    files = [file for file in collection.files if file]
    sample = files[:: max(len(files) // options.images, 1)][: options.images]
    encoder = encoders.ENCODERS[options.encoder]
    stock = encoders.pretrained(encoder.model_class, encoder.repository)
    encoder.network().to("cpu")
    print(f"{encoder.name}: {len(sample)} images, {cpu_count()} threads")
    compare_speed(
        {
            "plain": lambda: plain_loop(encoder, stock, sample),
            "ours": lambda: uncached(encoder, sample),
        },
        options.repeats,
    )
    if options.quality:
        if options.reference:
            plain = load_features(collection, [options.reference])
        else:
            descriptor = Descriptor(encoder.name, plain_loop(encoder, stock, files))
            plain = Described(collection, Features([descriptor]), Recipe(encoder.names))
        ours = load_features(collection, [encoder.name])
        compare_quality({"plain": plain, "ours": ours}, options.method or METHODS)


if __name__ == "__main__":
    main()
