"""The built-in pretrained image encoders."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from PIL import Image

from annotator.features.descriptor import Descriptor
from annotator.features.extractor import Extractor, Learned
from annotator.features.networks.runtime import Network
from annotator.features.networks.weights import TENSORS, TOKENIZER, Weights
from annotator.features.regions import Regions
from annotator.utils.memo import Memo

_networks = Memo()


def unit_rows(values: np.ndarray) -> np.ndarray:
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


class Encoder(Extractor):
    """An extractor that gives each image one vector of unit length.

    Each image has a pass of its own, so none affects another. Batches are no faster on a CPU.
    """

    width: int
    version = 1
    longest_side = 448
    # The encoder that has taken over this one's name. Its vectors begin with this one's parts.
    successor: str | None = None

    def __init__(self) -> None:
        self.names = (self.name,)

    def load(self) -> Any:
        raise NotImplementedError

    def network(self) -> Any:
        return _networks.remember(self.names, self.load)


class Dinov2(Encoder):
    name = "dinov2"
    weights = Weights("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 88)
    version = 2
    width = 1152
    int8 = False
    patches = 176  # With 140, F1 falls by about 0.01, with the middle layers or without.
    patch_side = 14

    def input_size(self, image: Image.Image) -> tuple[int, int]:
        """About `patches` patches in the image's own proportions, up to 3 : 1."""
        stretch = math.sqrt(min(max(image.width / image.height, 1 / 3), 3))
        side = math.sqrt(self.patches)
        return self.patch_side * round(side * stretch), self.patch_side * round(side / stretch)

    def load(self) -> Network:
        return Network(self.weights, "dinov2", int8=self.int8)

    def describe(self, images: Sequence[Image.Image], learned: Learned) -> list[Descriptor]:
        """Join each image's three vectors.

        The middle layers' class tokens win back what the small input loses. They vary little from
        image to image, hence their weight.
        """
        network = self.network()
        resized = (one.resize(self.input_size(one), Image.Resampling.BICUBIC) for one in images)
        parts = unit_rows(np.stack([network(np.asarray(one)) for one in resized]))
        parts[:, 2] *= 4
        return [Descriptor(self.name, unit_rows(parts.reshape(len(parts), -1)[:, : self.width]))]


class ShortDinov2(Dinov2):
    """What `dinov2` means in a version 1 model, and in a feature file with 768 columns."""

    name = "dinov2-768"
    successor = "dinov2"
    width = 768
    patches = 140


class Siglip(Encoder):
    """An encoder whose vectors can be compared with those of texts."""

    name = "siglip"
    weights = Weights(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        815,
        (TENSORS, TOKENIZER),
    )
    width = 768
    int8 = False
    resampling = Image.Resampling.BICUBIC
    padding, prompt = "</s>", "a picture of {}."
    side, grid = 224, 14  # In pixels, and in patches.
    # Left, top, right and bottom, in patches.
    windows: tuple[tuple[int, int, int, int], ...] = ()

    def load(self) -> Network:
        masks = np.zeros((1 + len(self.windows), self.grid, self.grid), bool)
        masks[0] = True
        for mask, (left, top, right, bottom) in zip(masks[1:], self.windows, strict=True):
            mask[top:bottom, left:right] = True
        return Network(self.weights, "siglip_image", masks.reshape(len(masks), -1), int8=self.int8)

    def describe(self, images: Sequence[Image.Image], learned: Learned) -> list[Descriptor]:
        network = self.network()
        resized = (one.resize((self.side, self.side), self.resampling) for one in images)
        vectors = unit_rows(np.stack([network(np.asarray(one)) for one in resized]))
        boxes = np.divide(self.windows, self.grid)
        regions = Regions.of(vectors[:, 1:], boxes) if self.windows else None
        return [Descriptor(self.name, vectors[:, 0].copy(), regions=regions)]


class Siglip2(Siglip):
    name = "siglip2"
    weights = Weights(
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        1535,
        (TENSORS, TOKENIZER),
    )
    int8 = True
    preview_side = 224
    resampling = Image.Resampling.BILINEAR
    # English around a foreign word spoils it, and English words do as well alone.
    padding, prompt = "<pad>", "{}"
    windows = tuple((x, y, x + 4, y + 4) for y, x in product((0, 3, 7, 10), repeat=2))


SIGLIP2, DINOV2, SHORT_DINOV2, SIGLIP = Siglip2(), Dinov2(), ShortDinov2(), Siglip()
ENCODERS: dict[str, Dinov2 | Siglip] = {
    encoder.name: encoder for encoder in (DINOV2, SHORT_DINOV2, SIGLIP, SIGLIP2)
}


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
