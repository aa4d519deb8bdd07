"""Bringing the objects of older model files up to the current version, innermost first.

Versions 1 and 2 left some constants in the code. The numbers here are the values they had then.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from annotator.features.descriptor import Features
from annotator.kernels.exact import KernelBasis
from annotator.kernels.space import Basis
from annotator.models.papers.svm import SVM
from annotator.models.papers.svm_training import LowRankSVMs
from annotator.models.solvers.ridge import LinearModel
from annotator.utils.storable import storable

State = dict[str, Any]


@storable("BentCorrection")
@dataclass
class BentCorrection:
    """The `RareTagCorrection` of versions 1 and 2, which curved on both sides of the pivots."""

    pivots: np.ndarray
    levels: np.ndarray
    slopes: np.ndarray
    bend: float

    def __call__(self, p: np.ndarray) -> np.ndarray:
        pivots, levels = self.pivots, self.levels
        above, below = np.maximum(p - pivots, 0) / (1 - pivots), np.minimum(p / pivots, 1)
        up = self.slopes * (1 - pivots) / (1 - levels)
        above = up * above / (1 - above + up * above)
        down = (self.slopes * pivots / levels) ** self.bend
        return (1 - levels) * above + levels * below / (below + down * (1 - below))


@storable("SVMLogits")
@dataclass
class SVMLogits:
    """An SVM as `best` combined it in versions 1 and 2: by the logits of its probabilities."""

    svm: SVM

    def _score(self, features: Features) -> np.ndarray:
        return logit(np.clip(self.svm.calibration_(self.svm._score(features)), 1e-7, 1 - 1e-6))


def upgrade_object(version: int, name: str, state: State) -> tuple[str, State]:
    """The id and the attributes that an object stored in `version` has today."""
    if version < 2 and name == "Recipe":
        state["names"] = tuple("dinov2-768" if one == "dinov2" else one for one in state["names"])
    return _from_version_2(name, state) if version < 3 else (name, state)


def _from_version_2(name: str, state: State) -> tuple[str, State]:
    if "crowding_" in state:
        state["hub_offsets_"] = state.pop("crowding_")
    if "calibration_" in state:
        # These files hold no held-out scores. A good model's own threshold lies near this one.
        state["threshold_"] = 0.4
    match name:
        case "Space":
            return _space(state)
        case "LowRank":
            name = "Nystrom"
        case "Rarity":
            name = "BentCorrection"
        case "JEC":
            state |= {"candidates_": max(50, state["neighbours"]), "tie_sharpness_": 10}
        case "TwoPassKNN":
            state["candidates_"] = 400
        case "TopicModel":
            state |= {"topic_prior_": 0.05, "steps_": 10}
        case "PerWord":
            state["power"] = {"damped": 0.75, "root": 0.5}.get(state["reading"], 1.0)
        case "KernelRidge":
            basis = _basis(state, "chi2", 3072)
            state["model_"] = LinearModel(basis, state.pop("weights_"), state.pop("offsets_"))
        case "SVM":
            state["model_"] = _svms(state)
        case "Wording":
            name, state["sharpness"] = "TextPrior", 1.5
        case "Best":
            return _best(state)
    return name, state


def _space(state: State) -> tuple[str, State]:
    """Upgrade a stored space.

    `learned` stays, since the models that are read next take their kernels from it.
    """
    learned = state["learned"]
    if "jec" in learned:
        state["metric"] = learned["jec"]
    if "sketch" in learned:
        state["sketch"] = learned["sketch"]
    if state.pop("is_large"):
        return "LowRankSpace", state | {"most_neighbours": 64}
    return "ExactSpace", state


def _basis(model: State, kind: str, rank: int) -> Basis:
    space, gamma = model["space_"], model["settings_"]["gamma"]
    if space.is_low_rank:
        return space.learned[f"factor {kind} {gamma:g} {min(rank, max(len(space) // 3, 256))}"]
    return KernelBasis(space.learned[kind], gamma, space.features)


def _svms(state: State) -> LinearModel:
    basis: Any = _basis(state, state["kernel"], 1536)
    weights, biases = state.pop("weights_"), state.pop("biases_")
    # Only the low-rank SVMs of version 2 have support vectors.
    if (support := state.pop("support_", None)) is None:
        return LinearModel(basis, weights, biases)
    return LowRankSVMs(basis, weights, biases, state["space_"], support)


def _best(state: State) -> tuple[str, State]:
    members = state["members_"]
    if state["settings_"]["chosen"] == "ksvm as it is":
        of_all_tags = ("n_tags_", "columns_", "floor_", "calibration_")
        return "SVM", vars(members["ksvm"]) | {name: state[name] for name in of_all_tags}
    members |= {name: SVMLogits(one) for name, one in members.items() if isinstance(one, SVM)}
    ridge, state["rare_tags_"] = state.pop("ridge_"), state.pop("rarity_")
    text = state["text_prior_"] = state.pop("wording_")
    if text is not None:
        weights, offsets = (text.__dict__.pop(name, None) for name in ("weights", "offsets"))
        if weights is not None:
            text.regression = LinearModel(ridge.model_.basis, weights, offsets)
    return "Best", state
