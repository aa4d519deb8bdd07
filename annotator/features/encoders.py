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
from annotator.parallel import blocks
from annotator.progress import say

_IMAGES_PER_PASS = 8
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


def forward(
    network: Any, arguments: Sequence[np.ndarray], pool: Callable[[Any], np.ndarray]
) -> np.ndarray:
    """One pass on one core: giving each core its own pass beats sharing them within a layer."""
    import torch

    torch.set_num_threads(1)
    with torch.inference_mode(), nullcontext() if network.device.type == "cpu" else _gpu:
        return pool(network(*(torch.from_numpy(one).to(network.device) for one in arguments)))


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

    def arguments(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        return [np.stack(inputs)]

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
        """Images share a pass, but nothing is padded or pooled, so none affects another."""
        network, rows = self.network(), []
        for block in blocks(len(images), _IMAGES_PER_PASS):
            inputs = [self.pixels(image, self.input_size(image)) for image in images[block]]
            rows.append(forward(network, self.arguments(inputs), self.pool))
        return [Descriptor(self.name, unit_rows(np.concatenate(rows)))]


@cache
def _load_once(name: str) -> Any:
    return ENCODERS[name].load()


class Dinov2(Encoder):
    name = "dinov2"
    repository = "facebook/dinov2-small"
    model_class = "Dinov2Model"
    version = 2
    width = 1152
    mean = (0.485, 0.456, 0.406)
    deviation = (0.229, 0.224, 0.225)
    patches = 176
    patch_side = 14

    def input_size(self, image: Image.Image) -> tuple[int, int]:
        """About `patches` patches in the image's own proportions, up to 3 : 1."""
        stretch = math.sqrt(min(max(image.width / image.height, 1 / 3), 3))
        side = math.sqrt(self.patches)
        return self.patch_side * round(side * stretch), self.patch_side * round(side / stretch)

    def pool(self, output: Any) -> np.ndarray:
        """The middle layers' class tokens win back what the small input loses.

        They vary little from image to image, hence their weight.
        """
        parts = [unit_rows(part.cpu().numpy()) for part in output]
        return np.hstack([parts[0], parts[1], 4 * parts[2]])

    def arguments(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        return inputs

    def load(self) -> Any:
        stock = super().load()
        from annotator.features.dinov2_network import Network  # Needs torch.

        return Network(stock)


class ShortDinov2(Dinov2):
    """What `dinov2` means in a version 1 model, and in a feature file with 768 columns."""

    name = "dinov2-768"
    width = 768
    patches = 140

    def pool(self, output: Any) -> np.ndarray:
        return super().pool(output)[:, : self.width]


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


DINOV2, SHORT_DINOV2, SIGLIP = Dinov2(), ShortDinov2(), Siglip()
ENCODERS = {encoder.name: encoder for encoder in (DINOV2, SHORT_DINOV2, SIGLIP)}


def maker_of(name: str | None, widths: Sequence[int]) -> Encoder | None:
    """The encoder behind stored vectors that bear this name."""
    candidates = [DINOV2, SHORT_DINOV2] if name == DINOV2.name else [ENCODERS.get(name or "")]
    return next((one for one in candidates if one and list(widths) == [one.width]), None)
