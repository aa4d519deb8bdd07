"""Our encoding beside a plain float32 transformers loop, in images a CPU-second.

python -m benchmarks.encoders COLLECTION [--encoder dinov2] [--images 32]
python -m benchmarks.encoders COLLECTION --quality IMAGES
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
import pi_heif
from PIL import Image

from annotator import open_collection
from annotator.collection import Collection, Skipped
from annotator.features import extraction
from annotator.features.descriptor import Features
from annotator.features.encoders import DINOV2, SIGLIP2, Encoder, Siglip2, unit_rows
from annotator.features.loading import Described, Recipe
from annotator.pipeline.study import Study
from annotator.utils.parallel import blocks
from benchmarks.features import held_out_measures, report_quality


class Float32(Siglip2):
    """The same graph unrounded, whose vectors are transformers' own."""

    name, int8 = "siglip2-float32", False


def stock_model(encoder: Any) -> Any:
    import torch
    import transformers

    torch.set_num_threads(1)  # More threads would spend CPU time on waiting for each other.
    pi_heif.register_heif_opener()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind = transformers.Dinov2Model if encoder is DINOV2 else transformers.SiglipVisionModel
    return kind.from_pretrained(encoder.weights.repository, revision=encoder.weights.revision)


def _plain_pixels(encoder: Encoder, file: Path) -> np.ndarray:
    image = Image.open(file).convert("RGB")
    if encoder is not DINOV2:
        return np.asarray(image.resize((224, 224), Image.Resampling.BILINEAR)) / 127.5 - 1
    size = (252, 168) if image.width >= image.height else (168, 252)
    scaled = np.asarray(image.resize(size, Image.Resampling.BICUBIC)) / 255
    return (scaled - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)


def plain_loop(encoder: Encoder, network: Any, files: Sequence[Path]) -> np.ndarray:
    """Batches of 16 through the stock model; DINOv2 at 252 × 168, with the orientation kept."""
    import torch

    vectors = np.empty((len(files), 768), np.float32)
    for block in blocks(len(files), 16):
        by_size: dict[tuple[int, ...], dict[int, np.ndarray]] = {}
        for row in range(block.start, block.stop):
            pixels = _plain_pixels(encoder, files[row]).astype(np.float32).transpose(2, 0, 1)
            by_size.setdefault(pixels.shape, {})[row] = pixels
        for batch in by_size.values():
            with torch.inference_mode():
                output = network(torch.from_numpy(np.stack(list(batch.values()))))
            vectors[list(batch)] = _plain_pool(encoder, output)
    return unit_rows(vectors)


def _plain_pool(encoder: Encoder, output: Any) -> np.ndarray:
    if encoder is not DINOV2:
        return output.pooler_output.numpy()
    tokens = output.last_hidden_state.numpy()
    return np.hstack([unit_rows(t) for t in (tokens[:, 0], tokens[:, 1:].mean(axis=1))])


def uncached(encoder: Encoder, files: Sequence[Path]) -> np.ndarray:
    """The product's whole path: digests, decoding, encoding, regions and writing the cache."""
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, ANNOTATOR_HOME=home):
        return extraction.describe(encoder, files, {})[0][0].values


def compare_speed(ways: dict[str, Callable[[], np.ndarray]], repeats: int) -> None:
    """The ways take turns, so that a busy machine slows both. The median of each counts."""
    rates: dict[str, list[float]] = {name: [] for name in ways}
    vectors = {}
    for _ in range(repeats):
        for name, encode in ways.items():
            start = time.process_time()
            vectors[name] = encode()
            rates[name].append(len(vectors[name]) / (time.process_time() - start))
    for name, own in rates.items():
        print(f"{name:6}{np.median(own):6.2f} images a CPU-second")
    gains = np.divide(rates["ours"], rates["plain"])
    print(f"speed-up {np.median(gains):.2f}× (from {gains.min():.2f} to {gains.max():.2f})")
    shared = unit_rows(vectors["ours"][:, : vectors["plain"].shape[1]])
    cosines = (vectors["plain"] * shared).sum(axis=1)
    print(f"cosine of their shared columns: mean {cosines.mean():.3f}, lowest {cosines.min():.3f}")


def compare_quality(collection: Collection, count: int) -> None:
    """What `best` makes of `count` random images in float32 and in 8 bits, without regions."""
    others = np.random.default_rng(0).permutation(len(collection))[count:]
    collection = collection.without([Skipped(collection.images[row], "") for row in others])
    files, held_out = [file for file in collection.files if file], []
    for encoder in (Float32(), SIGLIP2):
        [one], _ = extraction.describe(encoder, files, {})
        features = Features([replace(one, name=SIGLIP2.name, regions=None)])
        study = Study(Described(collection, features, Recipe(SIGLIP2.names)))
        held_out.append(held_out_measures(study))
        print(f"{encoder.name}, {len(collection):,} images")
        report_quality(study, held_out[-1], held_out[0])


def main() -> None:
    encoders: dict[str, Encoder] = {one.name: one for one in (SIGLIP2, DINOV2)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    parser.add_argument("--encoder", choices=encoders, default=SIGLIP2.name)
    parser.add_argument("--images", type=int, default=32, help="how many to time")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quality", type=int, help="compare F1 on so many images, and not speed")
    options = parser.parse_args()

    collection = open_collection(options.collection, original=True)
    if options.quality:
        compare_quality(collection, options.quality)
        return
    files = [file for file in collection.files if file]
    sample = files[:: max(len(files) // options.images, 1)][: options.images]
    encoder = encoders[options.encoder]
    stock = stock_model(encoder)
    ways = {
        "plain": lambda: plain_loop(encoder, stock, sample),
        "ours": lambda: uncached(encoder, sample),
    }
    plain_loop(encoder, stock, sample[:1])  # Neither side's first pass is timed.
    uncached(encoder, sample[:1])
    print(f"{encoder.name}: {len(sample)} images")
    compare_speed(ways, options.repeats)


if __name__ == "__main__":
    main()
