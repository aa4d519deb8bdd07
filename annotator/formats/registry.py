"""The formats by name. A format's module is imported only when it is used."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from annotator import atomic
from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.builder import Builder
from annotator.formats.detect import detect
from annotator.formats.options import ReadOptions
from annotator.formats.text import check_encoding, counted, listing

# A reader takes a path and a Builder. A writer takes a Collection and a path, and returns files.
_READERS = {
    "csv": "delimited.read",
    "xlsx": "xlsx.read",
    "parquet": "parquet.read",
    "jsonl": "json_lines.read",
    "json": "json_document.read",
    "coco": "coco.read",
    "voc": "voc.read",
    "label-studio": "label_studio.read",
    "arff": "arff.read",
    "tagprop": "tagprop.read",
    "txt": "text_sidecars.read",
    "photos": "photos.read",
    "folders": "folders.read",
}
_WRITERS = {
    "csv": "delimited.write_native",
    "one-hot": "delimited.write_one_hot",
    "jsonl": "json_lines.write",
    "label-studio": "label_studio.write",
    "txt": "text_sidecars.write",
    "xmp": "photos.write",
}
_ALSO_READ_AS = {"tsv": "csv", "one-hot": "csv", "xmp": "photos"}

READERS = tuple(_READERS)
WRITERS = tuple(_WRITERS)
SUFFIXES = {"csv": ".csv", "one-hot": ".csv", "jsonl": ".jsonl", "label-studio": ".json"}
FOLDER_WRITERS = tuple(name for name in WRITERS if name not in SUFFIXES)

_DEFAULTS = ReadOptions()


def _load(target: str) -> Callable[..., Any]:
    module, function = target.split(".")
    return getattr(import_module(f"annotator.formats.{module}"), function)


def _known(name: str, names: tuple[str, ...]) -> str:
    if name not in names:
        raise InputError(f"There is no format '{name}'. Choose from {', '.join(names)}.")
    return name


def _absolute(path: Path | str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111 (links are kept)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large source makes millions of lasting objects, which the collector would scan in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def read_collection(path: Path | str, options: ReadOptions = _DEFAULTS) -> Collection:
    """Read a tag file or a folder. No pixels are decoded, and the images need not exist."""
    source = _absolute(path)
    if options.images:
        options = replace(options, images=_absolute(options.images))
    if options.encoding:
        check_encoding(options.encoding)
    wanted = (options.input_format or "").lower()
    wanted = wanted and _known(_ALSO_READ_AS.get(wanted, wanted), READERS)
    try:
        if not source.is_dir() and not source.is_file():
            raise InputError(f"{path}: no such file or folder.")
        found = detect(source, wanted)
        into = Builder(source, found.format, options)
        if found.note:
            into.note(found.note)
        with _collector_paused():
            for part in found.parts:
                into.part_folder, into.part_split = part.folder, part.split
                _load(_READERS[found.format])(part.path, into)
            return into.finish()
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def write_collection(
    collection: Collection, format: str, out: Path | str, *, overwrite: bool = False
) -> None:
    """Write a file, or a folder of sidecars. Either all of the export appears or none of it."""
    writer = _load(_WRITERS[_known(format.lower(), WRITERS)])
    try:
        files = writer(collection, _absolute(out))
        existing = [path for path, _ in files if path.is_file()]
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or out}: {error.strerror}.") from error
    except UnicodeEncodeError as error:
        raise InputError(
            f"Cannot write {out}: an image's file name is not Unicode. Rename it."
        ) from error
    if existing and not overwrite:
        if len(existing) == 1:
            raise InputError(f"{existing[0]} already exists. Use --overwrite to replace it.")
        raise InputError(
            f"{out} already holds {counted(len(existing), 'file')} of this export "
            f"({listing((path.name for path in existing), 3)}). Use --overwrite to replace them."
        )
    atomic.write_all(files)
