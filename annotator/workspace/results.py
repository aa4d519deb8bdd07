"""What the pages ask of a study. Each answer is a job, so it is computed once for every tab."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from annotator import metrics
from annotator.collection import Skipped
from annotator.features.layout import LAYOUT_VERSION, lay_out
from annotator.features.neighbours import Neighbours
from annotator.models import METHODS
from annotator.models.fusion import Fusion
from annotator.models.tolerance import Tolerance
from annotator.workspace import experiments, rankings
from annotator.workspace.cache import Cache, digest
from annotator.workspace.jobs import Job, Jobs
from annotator.workspace.study import Study
from annotator.workspace.tagging import Model, Suggestion

if TYPE_CHECKING:
    from annotator.workspace.findings import Findings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Images × images × feature columns up to which every method trains within seconds. The solvers
# cost as much as a thousand columns, however few there are.
_QUICK_WORK = 7e10
_MAP_NEIGHBOURS = 15


def _job(
    title: str, *, quick: bool = False
) -> Callable[
    [Callable[Concatenate[Results, Arguments], Result]],
    Callable[Concatenate[Results, Arguments], Job[Result]],
]:
    """Makes a method return its job. A `quick` one only reads what another job has computed."""

    def decorate(method: Any) -> Any:
        @wraps(method)
        def submit(self: Results, *arguments: Hashable) -> Job:
            key = (self.key, method.__name__, *arguments)
            return self.jobs.submit(
                key, title.format(*arguments), lambda: method(self, *arguments), quick=quick
            )

        return submit

    return decorate


class Tested(NamedTuple):
    """A method's run on the test images; `ranked` holds the columns of each one's best tags."""

    scores: np.ndarray
    ranked: np.ndarray
    seconds: float
    settings: dict[str, Any]


class Results:
    def __init__(self, study: Study, jobs: Jobs, key: Hashable) -> None:
        self.study, self.collection = study, study.collection
        self.jobs, self.key = jobs, key
        self.trains_quickly = (
            len(study.collection) ** 2 * (study.features.shape[1] + 1000) < _QUICK_WORK
        )

    def was_asked(self, name: str, *arguments: Hashable) -> bool:
        return self.jobs.find((self.key, name, *arguments)) is not None

    @_job("Training {}")
    def run(self, method: str) -> Tested:
        run = self.study.run(method)
        return Tested(run.scores, rankings.ranking(run.scores), run.seconds, run.settings)

    def trained_methods(self) -> list[str]:
        """Those that need no training, as far as can be told without loading a model."""
        return [
            method
            for method in METHODS
            if ((job := self.jobs.find((self.key, "run", method))) and job.succeeded)
            or (method != "best" and self.study.has_run(method))
        ]

    @_job("Measuring {}", quick=True)
    def measures(self, method: str) -> pd.DataFrame:
        """A row for each number of tags, from 1 to 20."""
        scores, truth = self.run(method).result().scores, self.study.truth
        quality = metrics.mean_average_precision(truth, scores)
        return metrics.sweep_top(truth, scores).set_index("top").assign(map=quality)

    @_job("Measuring {1}", quick=True)
    def measured(self, measure: Callable[..., Any], method: str, top: int) -> Any:
        """`measure(truth, scores, top)`, for a function of `metrics`."""
        return measure(self.study.truth, self.run(method).result().scores, top)

    @_job("Measuring each tag", quick=True)
    def per_tag(self, method: str, top: int) -> pd.DataFrame:
        scores = self.run(method).result().scores
        return metrics.per_tag(self.study.truth, scores, self.collection.tags, top)

    @_job("Measuring by frequency", quick=True)
    def by_frequency(self, method: str, top: int) -> pd.DataFrame:
        scores = self.run(method).result().scores
        return metrics.by_frequency(self.study.truth, scores, self.study.train_counts, top)

    @_job("Checking the probabilities", quick=True)
    def reliability(self, method: str) -> pd.DataFrame:
        return metrics.reliability(self.study.truth, self.study.run(method).probabilities)

    @_job("Training {} with tags hidden")
    def with_tags_hidden(self, method: str) -> pd.DataFrame:
        return experiments.hidden_tag_curve(self.study, [method])

    @_job("Trying each descriptor")
    def contributions(self) -> pd.DataFrame:
        return experiments.descriptor_contributions(self.study)

    @_job("Comparing the training images")
    def tolerance(self) -> Tolerance:
        return self.study.tolerance()

    @_job("Training the SVMs and DMBRM")
    def fusion(self) -> tuple[Fusion, pd.DataFrame]:
        """The two sides, and their measures at every weight and number of tags."""
        fusion = self.study.fusion()
        return fusion, self.study.remember(("sweep",), lambda: fusion.sweep(self.study.truth))

    @_job("Ranking tags", quick=True)
    def fused_ranking(self, weight: float) -> np.ndarray:
        return rankings.ranking(self.fusion().result()[0].scores(weight))

    @_job("Searching", quick=True)
    def search(self, method: str, tags: tuple[str, ...], test_only: bool) -> rankings.Found:
        rows = self.study.test if test_only else np.arange(len(self.collection))
        columns, run = [self.collection.column_of[tag] for tag in tags], self.study.run(method)
        found = rankings.calibrated(run, rows, columns)
        return rankings.search(self.collection, rows, columns, found)

    @_job("Reading the scores", quick=True)
    def probabilities(self, method: str, row: int) -> pd.Series:
        """Of each tag, for one image; a training image's come from a model that did not see it."""
        run = self.study.run(method)
        return pd.Series(run.calibration(run.all_scores[[row]])[0], self.collection.tags)

    @_job("Finding each image's errors", quick=True)
    def errors(self, method: str) -> np.ndarray:
        """The share of each image's n tags that are not among its n best; NaN without tags."""
        return rankings.errors(self.collection.labels, self.study.run(method).all_scores)

    @_job("Finding similar images")
    def neighbours(self) -> Neighbours:
        return self.study.remember(("near",), lambda: self.study.space.neighbours(_MAP_NEIGHBOURS))

    @_job("Drawing the map", quick=True)
    def layout(self) -> np.ndarray:
        neighbours = self.neighbours().result().rows
        return Cache().remember(
            digest("map", LAYOUT_VERSION, neighbours), lambda: lay_out(neighbours)
        )

    @_job("Looking for missing and wrong tags")
    def findings(self) -> Findings:
        from annotator.workspace.findings import Findings

        # The pages leave out what is decided, so that an undo brings it back.
        findings = Findings(self.study, skip_decided=False)
        findings.pairs()
        return findings

    @_job("Listing the findings", quick=True)
    def found(self, question: str, *arguments: Hashable) -> pd.DataFrame:
        """The table of `Findings.ranked`, `pairs` or `duplicates`."""
        return getattr(self.findings().result(), question)(*arguments)

    @_job("Comparing before and after", quick=True)
    def compared_with(self, before: Results, method: str) -> rankings.Comparison:
        return rankings.compare_trainings(before.study, self.study, method)

    @_job("Training {} on every tagged image")
    def model(self, method: str) -> Model:
        return Model.learn(self.study, method)

    @_job("Tagging the images", quick=True)
    def suggestions(
        self, method: str, files: tuple[Path, ...] | None
    ) -> tuple[pd.DataFrame, list[Skipped]]:
        """For new files, or with None for the collection's untagged images."""
        model, skipped = self.model(method).result(), list[Skipped]()
        by_probability: dict[str, Any] = {"top": rankings.MOST_TAGS, "min_probability": 0.0}
        if files is None:
            rows = np.flatnonzero(~self.collection.is_tagged)
            names = [self.collection.images[row] for row in rows]
            found = list(model.suggest(names, self.study.features[rows], **by_probability))
        else:
            found, skipped = model.suggest_for_files(files, **by_probability)
        table = pd.DataFrame(found, columns=Suggestion._fields)
        return table[["image", "tag", "probability"]], skipped
