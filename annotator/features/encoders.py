"""Pretrained image encoders, from the `deep` extra."""

from __future__ import annotations

import importlib.util
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from annotator.errors import InputError
from annotator.features.descriptor import Descriptor
from annotator.progress import say

_loading = threading.Lock()


def installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


def device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def pretrained(kind: str, repository: str) -> Any:
    """A transformers model or tokenizer, downloaded the first time that it is needed."""
    if not installed():
        raise InputError(
            f"{repository} needs PyTorch and transformers. Install them with "
            "`pip install 'annotator[deep]'`, or use `--features classic`."
        )
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load = getattr(transformers, kind).from_pretrained
    try:
        return load(repository, local_files_only=True)
    except OSError:
        say(f"Downloading {repository}; this happens once.")
    try:
        return load(repository)
    except OSError as error:
        raise InputError(f"Could not download {repository}.") from error


@cache
def _network(kind: str, repository: str) -> Any:
    return pretrained(kind, repository).to(device())


def unit_rows(values: np.ndarray) -> np.ndarray:
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


@dataclass(frozen=True)
class Encoder:
    name: str
    repository: str
    kind: str
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]
    version: int = 1
    longest_side: int = 448
    sample_size: int = 0

    def input_size(self, image: Image.Image) -> tuple[int, int]:
        return 224, 224

    def pool(self, output: Any) -> np.ndarray:
        return output.pooler_output.cpu().numpy()

    def pixels(self, image: Image.Image) -> np.ndarray:
        resized = image.resize(self.input_size(image), Image.Resampling.BICUBIC)
        values = (np.asarray(resized) / 255 - self.mean) / self.deviation
        return values.transpose(2, 0, 1).astype(np.float32)

    def learn(self, images: Iterable[Image.Image]) -> dict[str, np.ndarray]:
        return {}

    def describe(
        self, images: Sequence[Image.Image], learned: Mapping[str, np.ndarray]
    ) -> list[Descriptor]:
        with _loading:
            network = _network(self.kind, self.repository)
        import torch

        with torch.inference_mode():
            rows = [
                self.pool(network(torch.from_numpy(self.pixels(image)[None]).to(network.device)))
                for image in images
            ]
        return [Descriptor(self.name, unit_rows(np.concatenate(rows)))]


class Dinov2(Encoder):
    def input_size(self, image: Image.Image) -> tuple[int, int]:
        stretch = math.sqrt(min(max(image.width / image.height, 0.5), 2))
        return 14 * round(216**0.5 * stretch), 14 * round(216**0.5 / stretch)

    def pool(self, output: Any) -> np.ndarray:
        tokens = output.last_hidden_state.cpu().numpy()
        return np.hstack([unit_rows(tokens[:, 0]), unit_rows(tokens[:, 1:].mean(axis=1))])


DINOV2 = Dinov2(
    "dinov2", "facebook/dinov2-small", "Dinov2Model", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
)
SIGLIP = Encoder(
    "siglip", "google/siglip-base-patch16-224", "SiglipVisionModel", (0.5,) * 3, (0.5,) * 3
)
ENCODERS = {encoder.name: encoder for encoder in (DINOV2, SIGLIP)}
