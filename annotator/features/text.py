"""Tags as vectors in the space of SigLIP's image vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from annotator.features.encoders import SIGLIP, device, forward, load_pretrained, unit_rows
from annotator.utils.memo import Memo
from annotator.utils.parallel import interruptible, threads

VERSION = 2
_TOKENS = 64  # SigLIP reads its last position, so texts must be padded as they were in training.
_loaded = Memo()


def _model() -> tuple[Any, Any]:
    tokenizer = interruptible(lambda: load_pretrained("AutoTokenizer", SIGLIP))
    return tokenizer, interruptible(lambda: load_pretrained("SiglipTextModel", SIGLIP).to(device()))


def prompts(tags: Sequence[str]) -> list[str]:
    return [f"a picture of {tag.replace('_', ' ').lower()}." for tag in tags]


def _tokens(tokenizer: Any, tags: Sequence[str]) -> np.ndarray:
    texts = prompts(tags)
    encoded = tokenizer(texts, padding="max_length", truncation=True, max_length=_TOKENS)
    return np.array(encoded["input_ids"], np.int64)


def encode_tags(tags: Sequence[str]) -> np.ndarray:
    """A row of unit length for each tag."""
    tokenizer, network = _model()
    # One at a time: in a batch, the rounding would depend on which other tags were not yet cached.
    rows = threads(
        lambda own: forward(network, [own[None]], SIGLIP.pool),
        _tokens(tokenizer, tags),
        "Reading the tags with SigLIP",
    )
    return unit_rows(np.concatenate(list(rows)))


def resident_model() -> tuple[Any, Any]:
    return _loaded.remember("model", _model)


def encode_phrase(phrase: str) -> np.ndarray:
    """Encode a phrase as `encode_tags` does, and keep the model in memory for the next."""
    tokenizer, network = resident_model()
    return unit_rows(forward(network, [_tokens(tokenizer, [phrase])], SIGLIP.pool))[0]
