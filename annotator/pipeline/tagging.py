"""Suggested tags for the test split, for untagged images and for new files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from annotator import metrics
from annotator.collection import Skipped
from annotator.errors import InputError
from annotator.features.descriptor import Features
from annotator.features.loading import Described, Recipe, describe_files
from annotator.models import DEFAULT_METHOD
from annotator.models.inputs import features_like
from annotator.models.likely import SURE_FROM, distance_limit, is_unfamiliar
from annotator.pipeline.study import Study
from annotator.utils.parallel import blocks
from annotator.utils.storable import storable

if TYPE_CHECKING:
    from annotator.models.base import Tagger
    from annotator.search.taught import TaughtTags

# "auto" is five tags, or no limit where the likely ones are asked for.
Top = int | None | Literal["auto"]


class Suggestion(NamedTuple):
    image: str
    tag: str
    score: float
    probability: float


def rows_to_tag(study: Study, untagged: bool) -> list[int]:
    """The collection's images without tags, or else its test split."""
    collection = study.collection
    rows = np.flatnonzero(~collection.is_tagged if untagged else collection.is_test).tolist()
    if not rows and not untagged:
        raise InputError(
            f"{collection.source} has no test images. Name images or folders to tag, or give "
            "--untagged."
        )
    return rows


@storable("Model")
@dataclass(frozen=True, eq=False)
class Model:
    """A fitted method, with its vocabulary and the way to describe new images for it.

    There is no `tagger` where every tag was `taught`.
    """

    method: str
    tagger: Tagger | None
    tags: tuple[str, ...]
    recipe: Recipe
    taught: TaughtTags | None = None

    def __repr__(self) -> str:
        return f"Model {self.method} of {len(self.tags):,} tags, on {', '.join(self.recipe.names)}"

    @staticmethod
    def learn(study: Study, method: str, *, everything: bool = True) -> Model:
        """Learn from every tagged image, or from the fully tagged ones of the train split alone."""
        from annotator.search.taught import TaughtTags

        collection, taught = study.collection, None
        has_enough = collection.can_train
        if everything and collection.partly_tagged:
            taught = TaughtTags.learn(study.described, collection.is_fully_tagged & has_enough)
        tagger = study.model(method, everything=everything) if has_enough or not taught else None
        return Model(method, tagger, collection.tags, study.described.recipe, taught)

    @property
    def threshold(self) -> float:
        """The probability from which a tag is likely."""
        return self.tagger.threshold_ if self.tagger else SURE_FROM

    @property
    def example(self) -> Features:
        """One row of the features that it takes."""
        if self.tagger:
            return self.tagger.space_.features[:1]
        assert self.taught
        return self.taught.example

    @cached_property
    def _distance_limit(self) -> float:
        assert self.tagger
        return distance_limit(self.tagger.space_)

    @property
    def taught_tags(self) -> set[str]:
        return {self.tags[column] for column in self.taught.columns} if self.taught else set()

    def is_unfamiliar(self, features: Features) -> np.ndarray:
        """For each image, whether it is unlike anything that the method learned from."""
        if self.tagger is None:
            return np.zeros(len(features), bool)
        features = features_like(self.example, features)
        return is_unfamiliar(self.tagger.space_, features, self._distance_limit)

    @property
    def _learned(self) -> np.ndarray:
        """The columns of the tags that some training image has. No other may take a place."""
        of_method = self.tagger.columns_ if self.tagger else np.empty(0, int)
        return np.union1d(of_method, self.taught.columns) if self.taught else of_method

    def _scores(self, features: Features, is_trusted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores and probabilities. The method has no say on an image that is not trusted."""
        scores = probabilities = np.zeros((len(features), len(self.tags)), np.float32)
        if self.tagger:
            scores = self.tagger.decision_function(features)
            probabilities = self.tagger.calibration_(scores)
            probabilities[~is_trusted] = -1
        if self.taught:
            features = features_like(self.example, features)
            scores = probabilities = self.taught.blended(features, probabilities, is_trusted)
        return scores, probabilities

    def suggest(
        self,
        names: Sequence[str],
        features: Features,
        *,
        top: Top = "auto",
        min_probability: float | None = None,
        likely: bool = False,
    ) -> Iterator[Suggestion]:
        """Each image's `top` tags, best first: five by default, and all with `top=None`.

        With `min_probability`, only tags at least that probable; the score is then the
        probability. `likely` does the same with the model's own `threshold`, unless
        `min_probability` names another. It has no limit by default, and gives an image that
        `is_unfamiliar` none but taught tags.
        """
        if top == "auto":
            top = None if likely else metrics.DEFAULT_TOP
        if likely and min_probability is None:
            min_probability = self.threshold
        known = self._learned
        tags = [self.tags[column] for column in known]
        for rows in blocks(len(names), 8192):
            block = features[rows]
            is_trusted = ~self.is_unfamiliar(block) if likely else np.ones(len(block), bool)
            scores, probabilities = (one[:, known] for one in self._scores(block, is_trusted))
            yield from ranked_suggestions(
                names[rows], tags, scores, probabilities, top, min_probability
            )

    def suggest_for_files(
        self,
        files: Sequence[Path],
        *,
        top: Top = "auto",
        min_probability: float | None = None,
        likely: bool = False,
    ) -> tuple[list[Suggestion], list[Skipped]]:
        """`suggest` for image files, and the files that could not be read."""
        features, kept, skipped = describe_files(files, self.recipe)
        if features is None:
            return [], skipped
        names = [str(files[position]) for position in kept]
        found = self.suggest(
            names, features, top=top, min_probability=min_probability, likely=likely
        )
        return list(found), skipped


def ranked_suggestions(
    names: Sequence[str],
    tags: Sequence[str],
    scores: np.ndarray,
    probabilities: np.ndarray,
    top: int | None,
    min_probability: float | None,
) -> Iterator[Suggestion]:
    most = top or len(tags)
    if min_probability is not None:
        scores = probabilities
        most = min(most, int((scores >= min_probability).sum(axis=1).max(initial=0)))
    ranked = metrics.ranked_tags(scores, most)
    for name, columns, own, chances in zip(names, ranked, scores, probabilities, strict=True):
        for column in columns[chances[columns] >= (min_probability or 0)]:
            yield Suggestion(name, tags[column], float(own[column]), float(chances[column]))


def learn(described: Described, method: str = DEFAULT_METHOD) -> Model:
    """Learn from every tagged image of what `load_features` returned.

    Examples
    --------
    >>> from annotator import load_features, open_collection
    >>> described = load_features(open_collection("demo"))
    >>> model = learn(described, "jec")
    >>> len(list(model.suggest(["first"], described.features[:1], top=3)))
    3
    """
    return Model.learn(Study(described), method)
