"""Pretrained image encoders, from the `deep` extra."""

from __future__ import annotations

import importlib.util
import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from annotator.errors import InputError
from annotator.features.descriptor import Descriptor
from annotator.progress import say

_loading = threading.Lock()
_gpu = threading.Lock()  # Apple's backend crashes when two threads use it at once.


def installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


def device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def require_extra(purpose: str) -> None:
    if not installed():
        raise InputError(
            f"{purpose} needs PyTorch and transformers. Install them with "
            "`pip install '.[deep]'` in Annotator's folder, or use `--features classic`."
        )


def pretrained(kind: str, repository: str) -> Any:
    """The transformers class `kind`, loaded from `repository` and downloaded the first time."""
    require_extra(repository)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load = getattr(transformers, kind).from_pretrained
    # Each layer of the download (hub, HTTP client, safetensors, tokenizers) has its own errors.
    try:
        return load(repository, local_files_only=True)
    except Exception:
        say(f"Downloading {repository}. This happens once.")
    try:
        return load(repository)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"Could not download {repository} from the Hugging Face Hub. Check the connection and "
            "the free disk space, set HF_HOME to a copy of another machine's model cache, or use "
            f"`--features classic`. The cause: {cause}"
        ) from error


def forward(network: Any, inputs: np.ndarray, pool: Callable[[Any], np.ndarray]) -> np.ndarray:
    """One pass on one core: giving each core its own pass beats sharing them within a layer."""
    import torch

    torch.set_num_threads(1)
    with torch.inference_mode(), nullcontext() if network.device.type == "cpu" else _gpu:
        return pool(network(torch.from_numpy(inputs).to(network.device)))


def unit_rows(values: np.ndarray) -> np.ndarray:
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


class Encoder:
    """An extractor that gives each image one vector of unit length."""

    name: str
    repository: str
    model_class: str
    width: int
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]
    version = 1
    longest_side = 448
    sample_size = 0

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def input_size(self, image: Image.Image) -> tuple[int, int]:
        raise NotImplementedError

    def pool(self, output: Any) -> np.ndarray:
        raise NotImplementedError

    def load(self) -> Any:
        return pretrained(self.model_class, self.repository).to(device())

    def network(self) -> Any:
        with _loading:
            return _load_once(self.name)

    def pixels(self, image: Image.Image, size: tuple[int, int]) -> np.ndarray:
        resized = np.asarray(image.resize(size, Image.Resampling.BICUBIC))
        return ((resized / 255 - self.mean) / self.deviation).astype(np.float32).transpose(2, 0, 1)

    def learn(self, images: Iterable[Image.Image]) -> dict[str, np.ndarray]:
        return {}

    def describe(
        self, images: Sequence[Image.Image], learned: Mapping[str, np.ndarray]
    ) -> list[Descriptor]:
        network = self.network()
        # One image a pass: on a CPU nearly as fast as a batch, and no image can affect another.
        inputs = (self.pixels(image, self.input_size(image))[None] for image in images)
        rows = [forward(network, pixels, self.pool) for pixels in inputs]
        return [Descriptor(self.name, unit_rows(np.concatenate(rows)))]


@cache
def _load_once(name: str) -> Any:
    return ENCODERS[name].load()


class Dinov2(Encoder):
    name = "dinov2"
    repository = "facebook/dinov2-small"
    model_class = "Dinov2Model"
    width = 768
    mean = (0.485, 0.456, 0.406)
    deviation = (0.229, 0.224, 0.225)
    patches = 140
    patch_side = 14

    def input_size(self, image: Image.Image) -> tuple[int, int]:
        """About `patches` patches in the image's own proportions, up to 3 : 1."""
        stretch = math.sqrt(min(max(image.width / image.height, 1 / 3), 3))
        side = math.sqrt(self.patches)
        return self.patch_side * round(side * stretch), self.patch_side * round(side / stretch)

    def pool(self, output: Any) -> np.ndarray:
        """The class token and the mean patch token, with equal weight."""
        tokens = output.last_hidden_state.cpu().numpy()
        return np.hstack([unit_rows(tokens[:, 0]), unit_rows(tokens[:, 1:].mean(axis=1))])

    def load(self) -> Any:
        """The stock network resamples its position grid on every pass; once a size is enough."""
        network = super().load()
        resample, grids = network.embeddings.interpolate_pos_encoding, {}

        def positions(tokens: Any, height: int, width: int) -> Any:
            if (height, width) not in grids:
                grids[height, width] = resample(tokens, height, width)
            return grids[height, width]

        network.embeddings.interpolate_pos_encoding = positions
        return network


class Siglip(Encoder):
    name = "siglip"
    repository = "google/siglip-base-patch16-224"
    model_class = "SiglipVisionModel"
    width = 768
    mean = deviation = (0.5, 0.5, 0.5)

    def input_size(self, image: Image.Image) -> tuple[int, int]:
        return 224, 224

    def pool(self, output: Any) -> np.ndarray:
        return output.pooler_output.cpu().numpy()


DINOV2, SIGLIP = Dinov2(), Siglip()
ENCODERS = {encoder.name: encoder for encoder in (DINOV2, SIGLIP)}
