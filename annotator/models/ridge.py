"""Kernel ridge regression on the 0/1 tags."""

from typing import Any

import numpy as np

from annotator.features.descriptor import Features
from annotator.features.distances import spread_sample
from annotator.features.space import Space
from annotator.models.base import Tagger
from annotator.models.ridge_solver import fit_factor, fit_kernel
from annotator.models.validation import Judge

_GAMMAS = (1.0, 2.0, 4.0)
_PENALTIES = (0.1, 0.3, 1.0)
_SEARCH_IMAGES = 2000


class KernelRidge(Tagger):
    """Minimises ‖Y − f(X)‖² + penalty·‖f‖², with γ and the penalty chosen by leave-one-out mAP."""

    def _choose_settings(self) -> dict[str, float]:
        space, rows = self.space_, spread_sample(len(self.space_), _SEARCH_IMAGES)
        if len(rows) < len(space) or space.is_large:
            space = Space(space.features[rows], exact=True)
        labels, quality = self.labels_[rows], {}
        # A tag's only image is ranked without any example of it, which shows nothing.
        labels = labels[:, labels.sum(axis=0) >= min(2, labels.sum(axis=0).max())]
        judge = Judge(labels)
        for gamma in _GAMMAS:
            for penalty in _PENALTIES:
                fit = fit_kernel(space.kernel("chi2", gamma), labels, penalty)
                quality[gamma, penalty] = judge.map(fit.held_out)
        return dict(zip(("gamma", "penalty"), max(quality, key=quality.__getitem__), strict=True))

    def design(self, new: Features | None = None) -> np.ndarray:
        """The kernel, or in a large space its factor."""
        make = self.space_.factor if self.space_.is_large else self.space_.kernel
        return make("chi2", self.settings_["gamma"], new)

    def _fit(self, confirmed_absent: Any) -> np.ndarray:
        self.settings_ = self._choose_settings()
        solve = fit_factor if self.space_.is_large else fit_kernel
        fit = solve(self.design(), self.labels_, self.settings_["penalty"])
        self.weights_, self.offsets_ = fit.weights, fit.offsets
        return fit.held_out

    def _score(self, features: Features) -> np.ndarray:
        return self.design(features) @ self.weights_ + self.offsets_
