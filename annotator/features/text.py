"""Tags as vectors in the space of SigLIP's image vectors."""

from collections.abc import Sequence

import numpy as np

from annotator.features.encoders import SIGLIP, device, pretrained, unit_rows
from annotator.parallel import blocks
from annotator.progress import track

VERSION = 1
_TOKENS = 64  # SigLIP reads its last position, so texts must be padded as they were in training.


def encode_tags(tags: Sequence[str]) -> np.ndarray:
    """A row of unit length for each tag."""
    tokenizer = pretrained("AutoTokenizer", SIGLIP.repository)
    network = pretrained("SiglipTextModel", SIGLIP.repository).to(device())
    import torch

    texts = [f"a picture of {tag.replace('_', ' ').lower()}." for tag in tags]
    tokens = tokenizer(
        texts, padding="max_length", truncation=True, max_length=_TOKENS, return_tensors="pt"
    )["input_ids"].to(network.device)
    with torch.inference_mode():
        rows = [
            network(tokens[block]).pooler_output.cpu().numpy()
            for block in track(blocks(len(tags), 16), "Reading the tags with SigLIP")
        ]
    return unit_rows(np.concatenate(rows))
