"""A file of scores as a method."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from annotator.formats.predictions import read_predictions
from annotator.pipeline.user_methods.method import TestScores, TrainingTask, stamp, with_finite_ends
from annotator.utils import progress


@dataclass
class ScoreFile:
    path: Path
    collection: Path

    summary = "Your file of scores."

    def __post_init__(self) -> None:
        self.path = self.path.expanduser().absolute()

    def applies_to(self, collection: Path) -> bool:
        return collection.resolve() == self.collection.resolve()

    def version(self) -> str:
        return repr((self.path, stamp(self.path)))

    def run(self, task: TrainingTask) -> TestScores:
        """Read the test images' scores.

        A pair that the file leaves out ranks below all that it gives.
        """
        needed = np.isin(np.arange(len(task.collection)), task.test)
        scores = read_predictions(self.path, task.collection, needed, any_scores=True)[task.test]
        is_given = ~np.isnan(scores)
        if not is_given.all():
            progress.say(
                f"{self.path.name} leaves out {1 - is_given.mean():.0%} of the test scores. "
                "They tie for last, which can lower its mAP."
            )
        are_probabilities = ((scores >= 0) & (scores <= 1))[is_given].all()
        probabilities = np.where(is_given, scores, 0) if are_probabilities else None
        return TestScores(
            with_finite_ends(np.where(is_given, scores, -np.inf)), probabilities, math.nan
        )
