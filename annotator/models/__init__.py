"""Taggers with scikit-learn's interface, and the registry of methods by name."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from annotator.errors import InputError

if TYPE_CHECKING:
    from annotator.models.base import Tagger

# Imported on first use, so that listing the methods loads neither scikit-learn nor numba.
_MODULE_OF = {
    "Best": "best",
    "DMBRM": "dmbrm",
    "Frequency": "baselines",
    "JEC": "baselines",
    "SVM": "svm",
    "SVMDMBRM": "hybrid",
    "TagProp": "tagprop",
    "Tolerance": "tolerance",
    "TwoPassKNN": "two_pass",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


@dataclass(frozen=True)
class Method:
    label: str
    summary: str
    estimator: str
    parameters: dict[str, Any] = field(default_factory=dict)

    def make(self) -> Tagger:
        return __getattr__(self.estimator)(**self.parameters)


METHODS = {
    "frequency": Method("Most frequent", "Gives every image the commonest tags.", "Frequency"),
    "jec": Method("JEC", "Copies tags from the five nearest images.", "JEC"),
    "tagprop": Method("TagProp", "Neighbours vote, under a learned metric.", "TagProp"),
    "2pknn": Method("2PKNN", "Each tag's nearest images vote.", "TwoPassKNN"),
    "svm": Method("SVM", "A linear SVM for each tag.", "SVM", {"kernel": "linear"}),
    "svm-vt": Method(
        "SVM-VT",
        "A linear SVM with the published tolerance loss.",
        "SVM",
        {"kernel": "linear", "loss": "vt"},
    ),
    "ksvm": Method("KSVM", "A kernel SVM for each tag.", "SVM"),
    "ksvm-vt": Method(
        "KSVM-VT", "A kernel SVM with the published tolerance loss.", "SVM", {"loss": "vt"}
    ),
    "dmbrm": Method("DMBRM", "A generative model of tags and visual terms.", "DMBRM"),
    "svm-dmbrm": Method("SVM-DMBRM", "SVMs and DMBRM, fused with the weight λ.", "SVMDMBRM"),
    "ksvm-relaxed": Method(
        "Relaxed KSVM",
        "A kernel SVM that asks less of confusing negatives.",
        "SVM",
        {"loss": "relaxed"},
    ),
    "best": Method("Best", "The combination that wins on held-out training data.", "Best"),
}
DEFAULT_METHOD = "best"


def checked(method: str) -> str:
    if method not in METHODS:
        raise InputError(f"No method is called {method}. Choose from: {', '.join(METHODS)}.")
    return method


def make(method: str) -> Tagger:
    """An unfitted estimator for a method's name, such as "ksvm-vt"."""
    return METHODS[checked(method)].make()
