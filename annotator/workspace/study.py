"""A collection with its features: trains methods once, and keeps their scores."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import cached_property
from threading import RLock
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from annotator import memory, models
from annotator.collection import Collection
from annotator.errors import InputError
from annotator.features import encoders
from annotator.features.descriptor import Features
from annotator.features.neighbours import Neighbours
from annotator.features.space import Space
from annotator.models.fusion import Fusion
from annotator.models.tolerance import Tolerance
from annotator.workspace.cache import Cache, digest
from annotator.workspace.decisions import Decisions
from annotator.workspace.extraction import Described, load_features, tag_vectors

if TYPE_CHECKING:
    from annotator.models.base import Tagger

Value = TypeVar("Value")

# Raise this when a method's results change, so that cached ones are not taken for them.
MODEL_VERSION = 10
_LARGE_RUNS_IN_MEMORY = 3


class Run(NamedTuple):
    """One method, trained on the train split.

    `scores` and `probabilities` are of the study's `test` images. `all_scores` has a row for
    every image of the collection, held out for the training images. `seconds` covers choosing
    settings, training and scoring, but not the distances that methods share. `calibration`
    turns rows of scores into probabilities.
    """

    scores: np.ndarray
    probabilities: np.ndarray
    all_scores: np.ndarray
    seconds: float
    settings: dict[str, Any]
    calibration: Callable[[np.ndarray], np.ndarray]


def _kept_neighbours(features: Features, search: Callable[[], Neighbours]) -> Neighbours:
    """They take minutes in a large collection, and do not change with its tags."""
    return Cache().remember(digest("neighbours", MODEL_VERSION, features), search)


class Study:
    """`train` and `test` are the rows of each split's tagged images; `truth` is `test`'s tags."""

    def __init__(self, described: Described, confirmed_absent: Any = None) -> None:
        self.described = described
        self.collection, self.features = described.collection, described.features
        self.confirmed_absent = (
            sparse.csr_array(confirmed_absent, dtype=bool)
            if confirmed_absent is not None and confirmed_absent.sum()
            else None
        )
        self.train = np.flatnonzero(self.collection.is_tagged & ~self.collection.is_test)
        self.test = np.flatnonzero(self.collection.is_tagged & self.collection.is_test)
        self._cache = Cache()
        self._memo: dict[Any, Any] = {}
        self._lock = RLock()

    @staticmethod
    def of(
        collection: Collection, features: Sequence[str] = (), *, original: bool = False
    ) -> Study:
        """With `features` named as for `--features`, and the negatives confirmed in review."""
        described = load_features(collection, features)
        absent = None if original else Decisions(collection).verdicts(described.collection).absent
        return Study(described, absent)

    @cached_property
    def key(self) -> str:
        """A digest of everything that results depend on."""
        collection, limit = self.collection, memory.exact_limit()
        return digest(
            MODEL_VERSION,
            self.features,
            collection.tags,
            collection.labels,
            collection.is_test,
            self.confirmed_absent,
            limit if len(collection) > limit else None,
        )

    @cached_property
    def truth(self) -> np.ndarray:
        return self.collection.labels[self.test].toarray()

    @cached_property
    def train_counts(self) -> np.ndarray:
        """How many training images carry each tag."""
        return np.asarray(self.collection.labels[self.train].sum(axis=0))

    @cached_property
    def space(self) -> Space:
        """Of all the images."""
        return Space(self.features, keeper=_kept_neighbours)

    @cached_property
    def train_space(self) -> Space:
        return self._space_of(self.train)

    @cached_property
    def _tag_vectors(self) -> tuple[str, np.ndarray] | None:
        return tag_vectors(self.described)

    def _space_of(self, rows: np.ndarray) -> Space:
        if len(rows) < 2:
            raise InputError(
                f"{self.collection.source}: learning needs at least two tagged training images, "
                f"and there {'is one' if len(rows) else 'are none'}."
            )
        if len(rows) == len(self.collection):
            return self.space
        return Space(self.features[rows], keeper=_kept_neighbours)

    def remember(self, name: tuple[Any, ...], compute: Callable[[], Value]) -> Value:
        """`compute()`, kept in memory and in the cache under this study's key and `name`."""
        value = self._memo.get(name)
        if value is None:
            with self._lock:
                value = self._memo.get(name)
                if value is None:
                    value = self._cache.remember(digest(self.key, name), compute)
                    self._keep(name, value)
        return value

    def _keep(self, name: tuple[Any, ...], value: Any) -> None:
        self._memo[name] = value
        runs = [other for other in self._memo if other[0] == "run"]
        if len(self.collection) * len(self.collection.tags) > 2e7:
            for old in runs[:-_LARGE_RUNS_IN_MEMORY]:
                del self._memo[old]

    def has(self, name: tuple[Any, ...]) -> bool:
        return name in self._memo or self._cache.has(digest(self.key, name))

    def fit(self, method: str, space: Space, rows: np.ndarray, labels: Any = None) -> Tagger:
        """Train on `rows`, whose `space` is given, with their own tags or with `labels`."""
        model = models.make(method)
        if "tag_vectors" in model.get_params():
            model.set_params(tag_vectors=self._tag_vectors)
        absent = None if self.confirmed_absent is None else self.confirmed_absent[rows]
        labels = self.collection.labels[rows] if labels is None else labels
        return model.fit(space, labels, confirmed_absent=absent)

    def _run_name(self, method: str) -> tuple[Any, ...]:
        # `best` reads the tags' text once the encoders are installed.
        return "run", method, method == "best" and encoders.installed()

    def has_run(self, method: str) -> bool:
        return self.has(self._run_name(method))

    def run(self, method: str) -> Run:
        return self.remember(self._run_name(method), lambda: self._run(method))

    def _run(self, method: str) -> Run:
        unfitted = models.make(method)  # Imports before the clock starts.
        others = np.setdiff1d(np.arange(len(self.collection)), self.train)
        unfitted._require_memory(self.train_space, len(self.collection.tags), len(others))
        self.train_space.prepare(unfitted._shares(self.train_space))
        if method == "best":
            _ = self._tag_vectors  # Encoded once, like the images.
        start = time.perf_counter()
        model: Any = self.fit(method, self.train_space, self.train)
        scores = np.empty(self.collection.labels.shape, np.float32)
        scores[self.train] = model.held_out_scores_
        if len(others) and hasattr(model, "sides"):
            svm, dmbrm = model.sides(self.features[others])
            weight, tested = model.settings_["weight"], np.isin(others, self.test)
            scores[others] = Fusion(svm, dmbrm, weight).scores(weight)
            fusion = Fusion(svm[tested], dmbrm[tested], weight)
            self._cache.put(digest(self.key, ("fusion",)), fusion)
            self._memo["fusion",] = fusion
        elif len(others):
            scores[others] = model.decision_function(self.features[others])
        seconds = time.perf_counter() - start
        tested = scores[self.test]
        calibration = model.calibration_
        return Run(tested, calibration(tested), scores, seconds, model.settings_, calibration)

    def require_test_images(self) -> None:
        if len(self.test) == 0:
            raise InputError(
                f"{self.collection.source}: no test image has tags, so there is nothing to "
                "measure against. Mark some tagged images `test`, or remove the split column."
            )

    def fusion(self) -> Fusion:
        """The two sides of `svm-dmbrm` on the test images."""
        self.require_test_images()

        def compute() -> Fusion:
            name, run = self._run_name("svm-dmbrm"), self._run("svm-dmbrm")
            self.remember(name, lambda: run)
            return self._memo["fusion",]

        return self.remember(("fusion",), compute)

    def model(self, method: str, *, everything: bool = False) -> Tagger:
        """The method fitted on the train split, or on `everything` that has tags."""

        def compute() -> Tagger:
            rows = np.flatnonzero(self.collection.is_tagged) if everything else self.train
            space = self.train_space if len(rows) == len(self.train) else self._space_of(rows)
            model = self.fit(method, space, rows)
            del model.held_out_scores_
            return model

        key = digest(self.key, "model", self._run_name(method), everything)
        return self._cache.remember(key, compute)

    @cached_property
    def _tolerance(self) -> Tolerance:
        absent = None if self.confirmed_absent is None else self.confirmed_absent[self.train]
        labels = self.collection.labels[self.train]
        return Tolerance(self.train_space, labels, confirmed_absent=absent, rows=self.train)

    def tolerance(self) -> Tolerance:
        """Among the training images; `explain` names them by their rows in the collection."""
        return self._tolerance
