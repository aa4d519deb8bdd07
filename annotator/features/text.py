"""Tags and phrases as vectors in the space of a SigLIP encoder's image vectors."""

from collections.abc import Sequence

import numpy as np

from annotator.features.encoders import Siglip, unit_rows
from annotator.features.networks.runtime import Network
from annotator.features.networks.weights import TENSORS, TOKENIZER
from annotator.utils.memo import Memo
from annotator.utils.parallel import threads

VERSION = 4
_TOKENS = 64  # SigLIP reads its last position, so texts must be padded as they were in training.
_resident = Memo(1)


class TextModel:
    """An encoder's text tower. Its table of words, half of all its weights, stays on the disk."""

    def __init__(self, encoder: Siglip) -> None:
        from safetensors import safe_open
        from tokenizers import Tokenizer

        self._network = Network(encoder.weights, "siglip_text", int8=encoder.int8)
        with encoder.weights.reading(TENSORS) as path:
            file = safe_open(path, "np")
            self._words = file.get_slice("text_model.embeddings.token_embedding.weight")
        with encoder.weights.reading(TOKENIZER) as path:
            self._tokenizer = Tokenizer.from_file(str(path))
        padding = self._tokenizer.token_to_id(encoder.padding)
        self._tokenizer.enable_padding(length=_TOKENS, pad_id=padding)
        self._tokenizer.enable_truncation(_TOKENS)

    def __call__(self, text: str) -> np.ndarray:
        # A file's name may hold bytes that are no character, which the tokenizer refuses.
        ids = self._tokenizer.encode(text.encode(errors="replace").decode()).ids
        rows = np.concatenate([self._words[at : at + 1] for at in ids])
        return unit_rows(self._network(rows[None])[0])


def prompts(tags: Sequence[str], prompt: str = Siglip.prompt) -> list[str]:
    return [prompt.format(tag.replace("_", " ").lower()) for tag in tags]


def encode_tags(tags: Sequence[str], encoder: Siglip) -> np.ndarray:
    """A row of unit length for each tag."""
    model = resident_model(encoder) if encoder.name in _resident else TextModel(encoder)
    return np.stack(
        list(threads(model, prompts(tags, encoder.prompt), "Reading the tags with SigLIP"))
    )


def resident_model(encoder: Siglip) -> TextModel:
    return _resident.remember(encoder.name, lambda: TextModel(encoder))


def encode_phrase(phrase: str, encoder: Siglip) -> np.ndarray:
    """Encode a phrase as `encode_tags` does, and keep the model in memory for the next."""
    return resident_model(encoder)(*prompts([phrase], encoder.prompt))
