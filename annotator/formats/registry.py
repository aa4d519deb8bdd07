"""The formats by name. A format's module is imported only when it is used."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from annotator import atomic
from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.builder import Builder
from annotator.formats.options import ReadOptions

_READERS = {
    "csv": "delimited.read",
}
_WRITERS = {
    "csv": "delimited.write_native",
    "one-hot": "delimited.write_one_hot",
}
READERS = tuple(_READERS)
WRITERS = tuple(_WRITERS)


def _load(target: str) -> Callable[..., Any]:
    module, function = target.split(".")
    return getattr(import_module(f"annotator.formats.{module}"), function)


def read_collection(path: Path | str, options: ReadOptions = ReadOptions()) -> Collection:
    into = Builder(Path(path), options)
    _load(_READERS["csv"])(Path(path), into)
    return into.finish("csv")


def write_collection(
    collection: Collection, format: str, out: Path, *, overwrite: bool = False
) -> None:
    atomic.write_all(_load(_WRITERS[format])(collection, out))
