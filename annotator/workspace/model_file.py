"""Saved models: a zip of `model.json` and .npy arrays. Loading one runs no code.

`model.json` holds the format version and the model as a tree. An object in it is a name from
`_CLASSES` with its attributes, so renaming an attribute of one of those needs a new version and
a migration here.

In version 1, `dinov2` names the encoder `dinov2-768`, and a large collection's SVM has no
`support_`.
"""

import json
import zipfile
import zlib
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from annotator import memory
from annotator.atomic import replacing
from annotator.errors import InputError
from annotator.features.encoders import DINOV2, SHORT_DINOV2
from annotator.workspace.tagging import Model

VERSION = 2
_MANIFEST = "model.json"
_CLASSES = {
    name: module
    for module, names in {
        "workspace.tagging": ["Model"],
        "workspace.extraction": ["Recipe"],
        "features.descriptor": ["Descriptor", "Features"],
        "features.distances": ["Metric"],
        "features.kernels": ["Kernel", "LowRank"],
        "features.neighbours": ["Sketch"],
        "features.space": ["Space"],
        "models.baselines": ["Frequency", "JEC"],
        "models.two_pass": ["TwoPassKNN"],
        "models.best": ["Best"],
        "models.calibration": ["Calibration", "Scaling", "Sigmoids"],
        "models.rarity": ["Rarity"],
        "models.wording": ["Wording"],
        "models.dmbrm": ["DMBRM", "Visterms"],
        "models.hybrid": ["SVMDMBRM", "PerWord"],
        "models.ridge": ["KernelRidge"],
        "models.stacking": ["Stack"],
        "models.svm": ["SVM"],
        "models.tagprop": ["TagProp"],
        "models.topics": ["TopicModel"],
    }.items()
    for name in names
}


def is_model(path: Path) -> bool:
    if path.suffix == ".annotator":
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def save_model(model: Model, path: str | Path) -> None:
    """Write `model` to `path`, replacing any file there."""
    with (
        replacing(Path(path)) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        # Shared parts are written once. The values are held so that their ids stay theirs.
        seen: dict[int, tuple[int, Any]] = {}

        def encode(value: Any) -> Any:
            if value is None or isinstance(value, bool | int | float | str):
                return value
            if isinstance(value, np.generic):
                return value.item()
            if isinstance(value, list):
                return [encode(item) for item in value]
            if isinstance(value, tuple):
                return {"tuple": encode(list(value))}
            if isinstance(value, dict):
                return {"dict": {key: encode(item) for key, item in value.items()}}
            if id(value) in seen:
                return {"same": seen[id(value)][0]}
            number = len(seen)
            seen[id(value)] = number, value
            if isinstance(value, np.ndarray):
                with archive.open(f"{number}.npy", "w", force_zip64=True) as file:
                    np.save(file, value, allow_pickle=False)
                return {"id": number}
            if sparse.issparse(value):
                parts = (value.data, value.indices, value.indptr), value.shape
                return {"id": number, "sparse": encode(parts)}
            name, state = type(value).__name__, value.__getstate__() or {}
            if name not in _CLASSES:
                raise TypeError(f"a model file cannot hold a {name}")
            return {"id": number, "class": name, "state": encode(state)}

        manifest = {"format": "annotator-model", "version": VERSION, "model": encode(model)}
        archive.writestr(_MANIFEST, json.dumps(manifest))


def load_model(path: str | Path) -> Model:
    """Read a file that `save_model` or `annotator learn` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            memory.require(sum(one.file_size for one in archive.infolist()), f"Loading {path}")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["version"] > VERSION:
                raise InputError(
                    f"{path} is a version {manifest['version']} model, and this Annotator reads "
                    f"up to version {VERSION}. Upgrade Annotator."
                )
            model = _decode(manifest["model"], archive, {})
            if not isinstance(model, Model):
                raise ValueError("it holds no model")
            if manifest["version"] == 1:
                model = _from_version_1(model)
            # One trial finds missing or mismatched parts now, while the file can be blamed.
            list(model.suggest([""], model.tagger.space_.features[:1]))
            return model
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is not a model, or it is damaged: {error}.") from error


def _from_version_1(model: Model) -> Model:
    names = tuple(SHORT_DINOV2.name if n == DINOV2.name else n for n in model.recipe.names)
    return replace(model, recipe=replace(model.recipe, names=names))


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    MemoryError,
)


def _decode(node: Any, archive: zipfile.ZipFile, seen: dict[int, Any]) -> Any:
    if isinstance(node, list):
        return [_decode(item, archive, seen) for item in node]
    if not isinstance(node, dict):
        return node
    if "tuple" in node:
        return tuple(_decode(node["tuple"], archive, seen))
    if "dict" in node:
        return {key: _decode(item, archive, seen) for key, item in node["dict"].items()}
    if "same" in node:
        return seen[node["same"]]
    if "sparse" in node:
        value = sparse.csr_array(*_decode(node["sparse"], archive, seen))
        value.check_format()
    elif "class" in node:
        name, state = node["class"], _decode(node["state"], archive, seen)
        value = object.__new__(getattr(import_module(f"annotator.{_CLASSES[name]}"), name))
        getattr(value, "__setstate__", vars(value).update)(state)
    else:
        with archive.open(f"{node['id']}.npy") as file:
            value = np.lib.format.read_array(file, allow_pickle=False)
    seen[node["id"]] = value
    return value
