"""What tags mean to a text tower: SigLIP's, or that of a `model` that the user named.

SigLIP's vectors of the demo's tags are shipped. Any other is computed once.
"""

from collections.abc import Sequence

import numpy as np

from annotator.errors import InputError
from annotator.features import encoders, text
from annotator.features.files import read_features
from annotator.features.named_models import NamedModel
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


def text_vectors(tags: Sequence[str], model: NamedModel | None = None) -> dict[str, np.ndarray]:
    """The vector of each tag that has one.

    Without the text model those are the shipped ones alone, whatever the cache happens to hold.
    """
    shipped = _shipped_vectors(tags, model)
    if not encoders.is_installed():
        return shipped
    known = shipped | _cached_vectors(tags, model)
    if unread := [tag for tag in tags if tag not in known]:
        name = model.name if model else "SigLIP"
        say(f"Loading {name}'s text model to read {len(unread):,} of the tags, once.")
        try:
            vectors = (
                model.encode_texts(text.prompts(unread)) if model else text.encode_tags(unread)
            )
        except InputError as error:
            say(f"Going on without the meaning of the tags. {error}")
            return shipped
        with _chunks(model) as chunks:
            chunks.add([digest(tag) for tag in unread], vectors)
        known |= zip(unread, vectors, strict=True)
    return known


def unread_tags(tags: Sequence[str], model: NamedModel | None = None) -> set[str]:
    """The tags that `text_vectors` would give to the text model."""
    return (
        set(tags).difference(_shipped_vectors(tags, model), _cached_vectors(tags, model))
        if encoders.is_installed()
        else set()
    )


def _shipped_vectors(tags: Sequence[str], model: NamedModel | None) -> dict[str, np.ndarray]:
    if model:
        return {}
    shipped = read_features(DEMO_TAG_VECTORS, "tags")
    rows = zip(shipped.names or (), shipped.descriptors[0].values, strict=True)
    return {tag: vector for tag, vector in rows if tag in tags}


def _chunks(model: NamedModel | None) -> ChunkedCache:
    return ChunkedCache("tags", text.VERSION, *(model.names if model else ()))


def _cached_vectors(tags: Sequence[str], model: NamedModel | None) -> dict[str, np.ndarray]:
    tag_of = {digest(tag): tag for tag in tags}
    return {
        tag_of[key]: vector
        for keys, vectors in _chunks(model).find(tag_of)
        for key, vector in zip(keys, vectors, strict=True)
        if key in tag_of
    }
