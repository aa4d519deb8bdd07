"""Checks on the `X` and `Y` that callers hand to a model."""

from typing import Any

import numpy as np
from scipy import sparse

from annotator.errors import InputError
from annotator.features.descriptor import Descriptor, Features
from annotator.features.encoders import narrowed_to
from annotator.kernels import space_for
from annotator.kernels.space import Space


def _dense(X: Any) -> np.ndarray:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def as_space(X: Any) -> Space:
    if isinstance(X, Space):
        return X
    return space_for(
        X if isinstance(X, Features) else Features([Descriptor.from_array("X", _dense(X))])
    )


def as_labels(Y: Any, images: int) -> sparse.csr_array:
    Y = Y if sparse.issparse(Y) else np.asarray(Y)
    if Y.ndim != 2 or Y.shape[0] != images or Y.shape[1] == 0:
        raise InputError(f"Y must be {images} images × one or more tags, not {Y.shape}.")
    labels = sparse.csr_array(Y, copy=True)
    labels.eliminate_zeros()
    if not (labels.data == 1).all():
        raise InputError("Y must hold only 0 and 1.")
    return labels.astype(bool).sorted_indices()


def features_like(learned: Features, X: Any) -> Features:
    """`X` in the form of `learned`: the training rows, not this batch, say what is a histogram."""
    given = [one.values for one in X] if isinstance(X, Features) else [np.atleast_2d(_dense(X))]
    for at, (old, values) in enumerate(zip(learned, given, strict=False)):
        given[at] = narrowed_to(old, values)
    found, expected = [v.shape[1] for v in given], [one.values.shape[1] for one in learned]
    if found != expected or not len(given[0]):
        raise InputError(
            f"The model takes rows of features with {expected} columns, and was given "
            f"{len(given[0])} rows with {found}."
        )
    return Features(old.like(values) for old, values in zip(learned, given, strict=True))
