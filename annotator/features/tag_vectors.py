"""What tags mean to a text tower: a SigLIP encoder's, or that of a model that the user named.

The default encoder's vectors of the demo's tags are shipped. Any other is computed once.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from annotator.errors import InputError
from annotator.features import text
from annotator.features.encoders import SIGLIP, SIGLIP2, Siglip
from annotator.features.files import read_features
from annotator.features.named_models import NamedModel
from annotator.storage.cache import digest
from annotator.storage.chunks import ChunkedCache
from annotator.utils.progress import say
from annotator.utils.resources import DEMO
from annotator.wording import counted

Reader = Siglip | NamedModel

DEMO_TAG_VECTORS = DEMO.with_name("tag_vectors.npz")
# With an encoder's mean of the demo's clip art, its own mean of photos has cosine 0.8, and any
# other encoder's about 0.
_SAME_CONE = 0.5
# While this share of the tags is shipped, the others are not worth a download.
_MOSTLY_SHIPPED = 0.8


def demo_mean_file(encoder: Siglip) -> Path:
    return DEMO.with_name(f"{encoder.name}_mean.npy")


def siglip_behind(values: np.ndarray) -> Siglip | None:
    """The SigLIP that made unlabelled vectors. Its vectors share a narrow cone."""
    if values.shape[1] != SIGLIP2.width:
        return None
    if not np.allclose(np.linalg.norm(values[:100], axis=1), 1, atol=0.01):
        return None
    theirs = values.mean(axis=0)
    for encoder in (SIGLIP2, SIGLIP):
        ours = np.load(demo_mean_file(encoder))
        if ours @ theirs > _SAME_CONE * np.linalg.norm(ours) * np.linalg.norm(theirs):
            return encoder
    return None


def text_vectors(tags: Sequence[str], model: Reader) -> dict[str, np.ndarray]:
    """The vector of each tag that has one.

    Without the text model those are the shipped ones alone, whatever the cache happens to hold.
    """
    shipped = _shipped_vectors(tags, model)
    if _spares_download(tags, shipped):
        if left := len(tags) - len(shipped):
            say(f"Going on without the meaning of {counted(left, 'tag')}, to spare a download.")
        return shipped
    known = shipped | _cached_vectors(tags, model)
    if unread := [tag for tag in tags if tag not in known]:
        say(f"Loading {model.name}'s text model to read {len(unread):,} of the tags, once.")
        try:
            if isinstance(model, NamedModel):
                vectors = model.encode_texts(text.prompts(unread))
            else:
                vectors = text.encode_tags(unread, model)
        except InputError as error:
            say(f"Going on without the meaning of the tags. {error}")
            return shipped
        with _chunks(model) as chunks:
            chunks.add([digest(tag) for tag in unread], vectors)
        known |= zip(unread, vectors, strict=True)
    return known


def unread_tags(tags: Sequence[str], model: Reader) -> set[str]:
    """The tags that `text_vectors` would give to the text model."""
    shipped = _shipped_vectors(tags, model)
    if _spares_download(tags, shipped):
        return set()
    return set(tags).difference(shipped, _cached_vectors(tags, model))


def _spares_download(tags: Sequence[str], shipped: dict[str, np.ndarray]) -> bool:
    if len(shipped) == len(tags):
        return True
    return len(shipped) >= _MOSTLY_SHIPPED * len(tags) and not SIGLIP2.weights.are_here


def _shipped_vectors(tags: Sequence[str], model: Reader) -> dict[str, np.ndarray]:
    if model is not SIGLIP2:
        return {}
    shipped = read_features(DEMO_TAG_VECTORS, "tags")
    rows = zip(shipped.names or (), shipped.descriptors[0].values, strict=True)
    return {tag: vector for tag, vector in rows if tag in tags}


def _chunks(model: Reader) -> ChunkedCache:
    return ChunkedCache("tags", text.VERSION, *model.names)


def _cached_vectors(tags: Sequence[str], model: Reader) -> dict[str, np.ndarray]:
    tag_of = {digest(tag): tag for tag in tags}
    return {
        tag_of[key]: vector
        for keys, vectors in _chunks(model).find(tag_of)
        for key, vector in zip(keys, vectors, strict=True)
        if key in tag_of
    }
