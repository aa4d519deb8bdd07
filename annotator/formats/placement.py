"""The columns that exports write beside the tags: each image's split and its path."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from annotator.collection import TEST, TRAIN, VALIDATION, Collection
from annotator.formats.reading.header import PATH_COLUMN
from annotator.formats.reading.locate import local_path


def placement(collection: Collection, folder: Path) -> dict[str, Sequence[str]]:
    """The column `split` if there is one, and `image_path` if the names need it from `folder`."""
    columns: dict[str, Sequence[str]] = {}
    if collection.has_split:
        columns["split"] = _splits(collection)
    if paths := _paths_from(folder, collection):
        columns[PATH_COLUMN] = paths
    return columns


def _splits(collection: Collection) -> list[str]:
    """Readers test on the validation images only where no image is called test.

    Where that would change an image's part, as when every test image has been left out, the image
    is called by the part that it plays.
    """
    splits = [collection.split_of(row) for row in range(len(collection))]
    has_test = TEST in splits
    return [
        (TEST if is_test else TRAIN) if split == VALIDATION and is_test == has_test else split
        for split, is_test in zip(splits, collection.is_test.tolist(), strict=True)
    ]


def records(collection: Collection, folder: Path) -> Iterator[dict[str, str]]:
    """Each image's name and placement, less what is blank."""
    columns = {"image": collection.images, **placement(collection, folder)}
    for values in zip(*columns.values(), strict=True):
        yield {key: value for key, value in zip(columns, values, strict=True) if value}


def route(to: Path, start: Path) -> Path:
    try:
        return Path(os.path.relpath(to.resolve(), start.resolve()))
    except ValueError:  # another drive
        return to


def _paths_from(folder: Path, collection: Collection) -> Sequence[str] | None:
    """Each existing image's path from `folder`, or None if the names already lead there."""
    route_to = cache(lambda parent: route(parent, folder))
    paths, is_needed = [], False
    for name, file in zip(collection.images, collection.files, strict=True):
        if file and os.path.isfile(file):  # noqa: PTH113 (unlike Path.is_file, it never raises)
            path, named = route_to(file.parent) / file.name, Path(local_path(name))
            is_needed = is_needed or named not in (path, path.with_suffix(""), file)
            paths.append(path.as_posix())
        else:
            paths.append("")
    return paths if is_needed else None
