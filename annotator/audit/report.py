"""The audit of one collection, by the question asked."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from annotator import progress
from annotator.audit.copies import Copies, find_copies
from annotator.audit.examination import (
    FEWEST_IMAGES,
    Examination,
    distinct_counts,
    examine,
    require_memory,
)
from annotator.audit.judge import Suspects
from annotator.audit.reasons import Reasons
from annotator.collection import Collection
from annotator.errors import InputError
from annotator.features.descriptor import Descriptor, Features
from annotator.features.space import Space

DEFAULT_LIMIT = 1000
AnyFeatures = Features | Space | np.ndarray


class Audit:
    """Answers several questions from one computation. The `find_` functions list the columns.

    `features` has one row for each image of `collection`.
    """

    def __init__(self, collection: Collection, features: AnyFeatures) -> None:
        if not isinstance(features, Features | Space):
            features = Features([Descriptor.from_array("features", features)])
        if len(features) != len(collection):
            raise InputError(
                f"The features have {len(features):,} rows, and {collection.source} has "
                f"{len(collection):,} images."
            )
        self.collection = collection
        self._space = features if isinstance(features, Space) else Space(features)
        self._reasons = Reasons(collection)

    @cached_property
    def copies(self) -> Copies:
        return self._find_copies()

    def _find_copies(self) -> Copies:
        """This is every answer's first step, so work that cannot fit is refused here."""
        require_memory(self.collection, self._space)
        return find_copies(self._space)

    @cached_property
    def examination(self) -> Examination:
        return examine(self.collection, self._space, self.copies.groups)

    @cached_property
    def too_rare(self) -> tuple[str, ...]:
        """Tags on fewer than three images, copies counted once. No finding names them."""
        counts = distinct_counts(self.collection, self.copies.groups)
        return tuple(self.collection.tags[at] for at in np.flatnonzero(counts < FEWEST_IMAGES))

    def missing(self, limit: int | None = DEFAULT_LIMIT, tag: str | None = None) -> pd.DataFrame:
        return self._table("missing", limit, tag)

    def wrong(self, limit: int | None = DEFAULT_LIMIT, tag: str | None = None) -> pd.DataFrame:
        return self._table("wrong", limit, tag)

    def pairs(self) -> pd.DataFrame:
        return self._reasons.pairs(self._examined.pairs)

    def duplicates(self) -> pd.DataFrame:
        return self._reasons.duplicates(self.copies)

    def _settled(self) -> sparse.csr_array | None:
        """Pairs that are not to be reported."""
        return None

    @cached_property
    def _examined(self) -> Examination:
        if rare := self.too_rare:
            progress.say(
                f"Too rare to judge, on fewer than {FEWEST_IMAGES} different images "
                f"({len(rare):,} of {len(self.collection.tags):,} tags): "
                f"{', '.join(rare[:20])}{', …' * (len(rare) > 20)}"
            )
        return self.examination

    def _table(self, kind: str, limit: int | None, tag: str | None) -> pd.DataFrame:
        return self._reasons.tags(kind, self._suspects(kind, limit, tag), self._examined.similar)

    def _suspects(self, kind: str, limit: int | None, tag: str | None) -> Suspects:
        if limit is not None and limit < 0:
            raise InputError(f"The limit must be 0 or more, not {limit}.")
        suspects: Suspects = getattr(self._examined, kind)
        if tag is None:
            chosen = np.arange(len(suspects.rows))
        else:
            chosen = np.flatnonzero(suspects.columns == self.collection.column_of.get(tag, -1))
        if (settled := self._settled()) is not None and len(chosen):
            chosen = chosen[: None if limit is None else limit + settled.nnz + 1]
            chosen = chosen[~settled[suspects.rows[chosen], suspects.columns[chosen]]]
        return Suspects(*(part[chosen[:limit]] for part in suspects))


def find_missing_tags(
    collection: Collection,
    features: AnyFeatures,
    *,
    limit: int | None = DEFAULT_LIMIT,
    tag: str | None = None,
) -> pd.DataFrame:
    """Tags that images lack and probably deserve, most likely first; `tag` picks one tag.

    Returns
    -------
    image, tag : the pair.
    kind : "missing".
    score : from 0 to 1, comparable across tags.
    similar_images : up to four of the most similar images that have the tag, nearest first.
    supporting_tags : the image's own tags that often come with this one, strongest first.
    reason : both in words.
    """
    return Audit(collection, features).missing(limit, tag)


def find_wrong_tags(
    collection: Collection,
    features: AnyFeatures,
    *,
    limit: int | None = DEFAULT_LIMIT,
    tag: str | None = None,
) -> pd.DataFrame:
    """Tags that images have and probably should not, most likely first; `tag` picks one tag.

    Returns
    -------
    image, tag : the pair.
    kind : "wrong".
    score : from 0 to 1, comparable across tags.
    similar_images : up to four of the most similar images that lack the tag, nearest first.
    supporting_tags : the image's other tags that seldom come with this one, strongest first.
    reason : both in words.
    """
    return Audit(collection, features).wrong(limit, tag)


def find_confusable_pairs(collection: Collection, features: AnyFeatures) -> pd.DataFrame:
    """Pairs of tags that get confused, strongest first.

    Returns
    -------
    tag, other : the pair. `tag` implies `other`; for the other kinds it is the rarer one.
    kind : "implies" (but is left out), "synonyms" (two names for one thing) or "look-alike".
    score : from 0 to 1, the strength of the evidence.
    likeness : 1 where the pictures cannot tell the two sides apart, 0 where they always can.
        For "implies" the sides are the images of `tag` with and without `other`.
    both, only_tag, only_other : how many images have both tags, and only one.
    tag_images, other_images : up to six images with only that tag, most like the other first.
    reason : the evidence in words.
    """
    return Audit(collection, features).pairs()


def find_duplicates(collection: Collection, features: AnyFeatures) -> pd.DataFrame:
    """Near-duplicate images: the flagged ones first, and the closest first among them.

    Returns
    -------
    image, other : the pair, in the collection's order. Five copies give four pairs.
    group : a number shared by all copies of one picture.
    distance : 0 for identical features; two random images are about 1 apart.
    tags_differ : flags a pair whose tags are not the same.
    straddles_split : flags a pair with one image in the train split and one in the test split.
    only_image, only_other : the tags that only that image has.
    reason : the flags in words.
    """
    return Audit(collection, features).duplicates()
