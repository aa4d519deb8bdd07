"""Pretrained image encoders, from the `deep` extra."""

import importlib.util
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from annotator.errors import InputError
from annotator.features.checkpoints import first_line
from annotator.features.descriptor import Descriptor
from annotator.features.extractor import Extractor, Learned
from annotator.utils.memo import Memo
from annotator.utils.parallel import blocks
from annotator.utils.progress import say
from annotator.utils.resources import install_advice
from annotator.utils.stopping import checkpoint
from annotator.wording import option

_IMAGES_PER_PASS = 8
_networks = Memo()
_counting, _thread_counts = threading.Lock(), list[int]()
_gpu = threading.Lock()  # Apple's backend crashes when two threads use it at once.


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


def device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def require_extra(purpose: str) -> None:
    if not is_installed():
        raise InputError(
            f"{purpose} needs PyTorch and transformers. Install them with "
            f"{install_advice('deep')}, or use {option('features', 'classic')}."
        )


def loader(kind: str, encoder: "Encoder", **options: Any) -> Callable[..., Any]:
    """`from_pretrained` of the transformers class `kind`, for the encoder's own revision."""
    require_extra(encoder.repository)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load = getattr(transformers, kind).from_pretrained
    return partial(load, encoder.repository, revision=encoder.revision, **options)


def load_pretrained(kind: str, encoder: "Encoder") -> Any:
    """The transformers class `kind` with the encoder's weights, downloaded the first time."""
    repository, load = encoder.repository, loader(kind, encoder)
    # Each layer of the download (hub, HTTP client, safetensors, tokenizers) has its own errors.
    try:
        return load(local_files_only=True)
    except Exception:
        say(f"Downloading {repository}. This happens once.")
    try:
        return load()
    except Exception as error:
        raise InputError(
            f"Could not download {repository} from the Hugging Face Hub. Check the connection and "
            "the free disk space, set HF_HOME to a copy of another machine's model cache, or use "
            f"{option('features', 'classic')}. The cause: {first_line(error)}"
        ) from error


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep torch to one thread.

    Passes overlap, so each restores the count that the first of them found.
    """
    import torch

    with _counting:
        found = torch.get_num_threads()  # Also settles this thread's own count, before it is set.
        _thread_counts.append(_thread_counts[0] if _thread_counts else found)
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _counting:
            torch.set_num_threads(_thread_counts.pop())


@contextmanager
def inference_pass(network: Any) -> Iterator[None]:
    """Run one pass on one core, which beats sharing the cores within a layer."""
    import torch

    checkpoint()
    turn = nullcontext() if network.device.type == "cpu" else _gpu
    with _one_thread(), torch.inference_mode(), turn:
        yield


def forward(
    network: Any, arguments: Sequence[np.ndarray], pool: Callable[[Any], np.ndarray]
) -> np.ndarray:
    import torch

    with inference_pass(network):
        return pool(network(*(torch.from_numpy(one).to(network.device) for one in arguments)))


def unit_rows(values: np.ndarray) -> np.ndarray:
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


class Encoder(Extractor):
    """An extractor that gives each image one vector of unit length."""

    repository: str
    revision: str  # A commit, since other weights would not match stored vectors and models.
    model_class: str
    width: int
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]
    version = 1
    longest_side = 448
    # The encoder that has taken over this one's name. Its vectors begin with this one's parts.
    successor: str | None = None

    def __init__(self) -> None:
        self.names = (self.name,)

    def input_size(self, image: Image.Image) -> tuple[int, int]:
        raise NotImplementedError

    def pool(self, output: Any) -> np.ndarray:
        raise NotImplementedError

    def arguments(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        return [np.stack(inputs)]

    def load(self) -> Any:
        # Kept in float32. On a CPU without VNNI, half precision is no faster, and int8 gains
        # 10 to 20% while the cosine with these vectors falls to 0.98 (DINOv2) or 0.94 (SigLIP).
        return load_pretrained(self.model_class, self).to(device())

    def network(self) -> Any:
        return _networks.remember(self.names, self.load)

    def pixels(self, image: Image.Image, size: tuple[int, int]) -> np.ndarray:
        resized = np.asarray(image.resize(size, Image.Resampling.BICUBIC))
        return ((resized / 255 - self.mean) / self.deviation).astype(np.float32).transpose(2, 0, 1)

    def describe(self, images: Sequence[Image.Image], learned: Learned) -> list[Descriptor]:
        """A vector for each image.

        Images share a pass, but nothing is padded or pooled, so none affects another.
        """
        network, rows = self.network(), []
        for block in blocks(len(images), _IMAGES_PER_PASS):
            inputs = [self.pixels(image, self.input_size(image)) for image in images[block]]
            rows.append(forward(network, self.arguments(inputs), self.pool))
        return [Descriptor(self.name, unit_rows(np.concatenate(rows)))]


class Dinov2(Encoder):
    name = "dinov2"
    repository = "facebook/dinov2-small"
    revision = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
    model_class = "Dinov2Model"
    version = 2
    width = 1152
    mean = (0.485, 0.456, 0.406)
    deviation = (0.229, 0.224, 0.225)
    patches = 176  # With 140, F1 falls by about 0.01, with the middle layers or without.
    patch_side = 14

    def input_size(self, image: Image.Image) -> tuple[int, int]:
        """About `patches` patches in the image's own proportions, up to 3 : 1."""
        stretch = math.sqrt(min(max(image.width / image.height, 1 / 3), 3))
        side = math.sqrt(self.patches)
        return self.patch_side * round(side * stretch), self.patch_side * round(side / stretch)

    def pool(self, output: Any) -> np.ndarray:
        """Join the three vectors.

        The middle layers' class tokens win back what the small input loses. They vary little from
        image to image, hence their weight.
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
    successor = "dinov2"
    width = 768
    patches = 140

    def pool(self, output: Any) -> np.ndarray:
        return super().pool(output)[:, : self.width]


class Siglip(Encoder):
    name = "siglip"
    repository = "google/siglip-base-patch16-224"
    revision = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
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
    named = (one for one in ENCODERS.values() if name and name in (one.name, one.successor))
    return next((one for one in named if list(widths) == [one.width]), None)


def narrowed_to(learned: Descriptor, values: np.ndarray) -> np.ndarray:
    """`values`, less the extra columns if the successor of `learned`'s encoder made them."""
    encoder = maker_of(learned.name, [learned.values.shape[1]])
    if encoder and encoder.successor and values.shape[1] == ENCODERS[encoder.successor].width:
        return unit_rows(values[:, : encoder.width])
    return values
