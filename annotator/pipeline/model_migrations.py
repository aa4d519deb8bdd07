"""Bringing the objects of older model files up to the current version, innermost first.

Versions 1 and 2 left some constants in the code. The numbers here are the values they had then.
"""

from typing import Any

from annotator.kernels.exact import KernelBasis
from annotator.kernels.space import Basis
from annotator.models.solvers.ridge import LinearModel
from annotator.models.svm_training import LowRankSVMs

State = dict[str, Any]


def upgraded(version: int, name: str, state: State) -> tuple[str, State]:
    """The id and the attributes that an object stored in `version` has today."""
    if version < 2 and name == "Recipe":
        state["names"] = tuple("dinov2-768" if one == "dinov2" else one for one in state["names"])
    return _from_version_2(name, state) if version < 3 else (name, state)


def _from_version_2(name: str, state: State) -> tuple[str, State]:
    if "crowding_" in state:
        state["hub_offsets_"] = state.pop("crowding_")
    match name:
        case "Space":
            return _space(state)
        case "LowRank":
            name = "Nystrom"
        case "Rarity":
            name = "RareTagCorrection"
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
            _best(state)
    return name, state


def _space(state: State) -> tuple[str, State]:
    """`learned` stays, since the models that are read next take their kernels from it."""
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


def _best(state: State) -> None:
    ridge, state["rare_tags_"] = state.pop("ridge_"), state.pop("rarity_")
    text = state["text_prior_"] = state.pop("wording_")
    if text is not None:
        weights, offsets = (text.__dict__.pop(name, None) for name in ("weights", "offsets"))
        if weights is not None:
            text.regression = LinearModel(ridge.model_.basis, weights, offsets)
