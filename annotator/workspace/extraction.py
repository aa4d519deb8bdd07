"""From a collection and the names given to `--features` to the features that models use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annotator.collection import Collection, Skipped
from annotator.errors import InputError
from annotator.features import encoders
from annotator.features.descriptor import Features
from annotator.features.files import FeatureFile, read_features, tagprop_descriptor


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that is needed to describe new images as a collection's own were described."""

    names: tuple[str, ...]
    learned: dict[str, np.ndarray] = field(default_factory=dict)


class Described(NamedTuple):
    collection: Collection
    features: Features
    recipe: Recipe


def default_specs(collection: Collection) -> list[str]:
    return list(collection.features) or ["dinov2" if encoders.installed() else "classic"]


def load_features(collection: Collection, specs: Sequence[str] = ()) -> Described:
    descriptors, names = [], []
    for spec in dict.fromkeys(specs or default_specs(collection)):
        source = collection.features.get(spec, Path(spec))
        if isinstance(source, Path):
            found = read_features(source, spec if spec in collection.features else source.stem)
        else:
            found = FeatureFile([tagprop_descriptor(spec, source)])
        listed = found.names or collection.listed
        if len(found.descriptors[0].values) != len(listed):
            raise InputError(f"{spec}: expected {len(listed)} rows.")
        row_of = {name: row for row, name in enumerate(listed)}
        rows = [row_of[image] for image in collection.images]
        descriptors += [replace(one, values=one.values[rows]) for one in found.descriptors]
        names.append(found.encoder or spec)
    return Described(collection, Features(descriptors), Recipe(tuple(names)))


def describe_files(
    files: Sequence[Path], recipe: Recipe
) -> tuple[Features | None, list[int], list[Skipped]]:
    raise InputError("Features from files cannot describe new images.")


def check_images(collection: Collection) -> Collection:
    return collection


def tag_vectors(described: Described) -> tuple[str, np.ndarray] | None:
    return None
