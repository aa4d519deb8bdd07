"""Our encoding beside a plain float32 transformers loop, on the CPU and the same threads.

python -m benchmarks.encoders COLLECTION [--encoder siglip] [--images 64]
python -m benchmarks.encoders COLLECTION --quality [--reference PLAIN.npy]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from joblib import cpu_count
from PIL import Image

from annotator import metrics, open_collection
from annotator.features import encoders, extraction
from annotator.features.descriptor import Descriptor, Features
from annotator.features.loading import Described, Recipe, load_features
from annotator.models.selection import Validation
from annotator.pipeline.study import Study
from annotator.utils.parallel import blocks

METHODS = ("ksvm", "svm-dmbrm", "best")
_PLAIN_WIDTH = 768


def plain_loop(encoder: encoders.Encoder, network: Any, files: Sequence[Path]) -> np.ndarray:
    """Batches of 16 through the stock model; DINOv2 at 252 × 168, with the orientation kept."""
    import torch

    torch.set_num_threads(cpu_count())
    vectors = np.empty((len(files), _PLAIN_WIDTH), np.float32)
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
            vectors[list(batch)] = _plain_pool(encoder, output)
    return encoders.unit_rows(vectors)


def _plain_pool(encoder: encoders.Encoder, output: Any) -> np.ndarray:
    if encoder is not encoders.DINOV2:
        return output.pooler_output.numpy()
    tokens = output.last_hidden_state.numpy()
    return np.hstack([encoders.unit_rows(t) for t in (tokens[:, 0], tokens[:, 1:].mean(axis=1))])


def uncached(encoder: encoders.Encoder, files: Sequence[Path]) -> np.ndarray:
    """The product's whole path: digests, decoding, encoding and writing the cache."""
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, ANNOTATOR_HOME=home):
        return extraction.describe(encoder, files, {})[0][0].values


def compare_speed(ways: dict[str, Callable[[], np.ndarray]], repeats: int) -> None:
    """The ways take turns, so that a busy machine slows both. The median of each counts."""
    rates: dict[str, list[float]] = {name: [] for name in ways}
    vectors = {}
    for _ in range(repeats):
        for name, encode in ways.items():
            start = time.perf_counter()
            vectors[name] = encode()
            rates[name].append(len(vectors[name]) / (time.perf_counter() - start))
    for name, own in rates.items():
        print(f"{name:6}{np.median(own):6.1f} images a second")
    gains = np.divide(rates["ours"], rates["plain"])
    print(f"speed-up {np.median(gains):.2f}× (from {gains.min():.2f} to {gains.max():.2f})")
    shared = encoders.unit_rows(vectors["ours"][:, : vectors["plain"].shape[1]])
    cosines = (vectors["plain"] * shared).sum(axis=1)
    print(f"cosine of their shared columns: mean {cosines.mean():.3f}, lowest {cosines.min():.3f}")


def compare_quality(ways: dict[str, Described], methods: Sequence[str]) -> None:
    studies = {name: Study(described) for name, described in ways.items()}
    for method in methods:
        for name, study in studies.items():
            run, validation = study.run(method), Validation(study.collection.labels[study.train])
            held_out = run.all_scores[study.train[validation.rows]]
            tested = metrics.evaluate(study.truth, run.scores)
            print(
                f"{method:10}{name:6} out of fold: F1 {validation.f1(held_out):.3f}, "
                f"mAP {validation.map(held_out):.3f}; test: F1 {tested['f1']:.3f}, "
                f"mAP {tested['map']:.3f}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    parser.add_argument("--encoder", choices=["dinov2", "siglip"], default="dinov2")
    parser.add_argument("--images", type=int, default=64, help="how many to time")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--quality", action="store_true", help="also encode all and compare F1")
    parser.add_argument("--reference", help="the plain loop's vectors, if they are at hand")
    parser.add_argument("--method", action="append", help=f"default: {', '.join(METHODS)}")
    options = parser.parse_args()

    collection = open_collection(options.collection, original=True)
    files = [file for file in collection.files if file]
    sample = files[:: max(len(files) // options.images, 1)][: options.images]
    encoder = encoders.ENCODERS[options.encoder]
    stock = encoders.load_pretrained(encoder.model_class, encoder)
    with patch.object(encoders, "device", lambda: "cpu"):
        encoder.network()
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
        ours = load_features(replace(collection, features={}), [encoder.name])
        compare_quality({"plain": plain, "ours": ours}, options.method or METHODS)


if __name__ == "__main__":
    main()
