"""What tags mean to SigLIP: shipped for the demo's tags, computed once for any other."""

from collections.abc import Sequence

import numpy as np

from annotator.errors import InputError
from annotator.features import encoders, text
from annotator.features.files import read_features
from annotator.storage.cache import digest
from annotator.storage.chunks import ChunkedCache
from annotator.utils.progress import say
from annotator.utils.resources import DEMO

DEMO_TAG_VECTORS = DEMO.with_name("tag_vectors.npz")
DEMO_SIGLIP_MEAN = DEMO.with_name("siglip_mean.npy")
# With the mean of the demo's clip art, SigLIP's mean of photos has cosine 0.8, DINOv2's 0.05.
_SAME_CONE = 0.5


def is_siglip(values: np.ndarray) -> bool:
    """Whether unlabelled vectors are SigLIP's, which share a narrow cone whatever they show."""
    if values.shape[1] != encoders.SIGLIP.width:
        return False
    if not np.allclose(np.linalg.norm(values[:100], axis=1), 1, atol=0.01):
        return False
    ours, theirs = np.load(DEMO_SIGLIP_MEAN), values.mean(axis=0)
    return bool(ours @ theirs > _SAME_CONE * np.linalg.norm(ours) * np.linalg.norm(theirs))


def text_vectors(tags: Sequence[str]) -> dict[str, np.ndarray]:
    """The vector of each tag that has one; without the `deep` extra, new tags have none."""
    shipped = read_features(DEMO_TAG_VECTORS, "tags")
    rows = zip(shipped.names or (), shipped.descriptors[0].values, strict=True)
    known = {tag: vector for tag, vector in rows if tag in tags}
    waiting = {digest(tag): tag for tag in tags if tag not in known}
    with ChunkedCache("tags", text.VERSION) as chunks:
        for keys, vectors in chunks.find(waiting):
            pairs = zip(keys, vectors, strict=True)
            known |= {waiting.pop(key): vector for key, vector in pairs if key in waiting}
        if waiting and encoders.installed():
            say(f"Loading SigLIP's text model to read {len(waiting):,} of the tags, once.")
            try:
                vectors = text.encode_tags(list(waiting.values()))
            except InputError as error:
                say(f"Going on without the meaning of those tags. {error}")
            else:
                chunks.add(list(waiting), vectors)
                known |= zip(waiting.values(), vectors, strict=True)
    return known
