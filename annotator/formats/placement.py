"""The columns that exports write beside the tags: each image's split and its path."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from annotator.collection import TEST, TRAIN, VALIDATION, Collection
from annotator.formats.reading.cells import marks_cell
from annotator.formats.reading.header import MARKS_COLUMN, PATH_COLUMN
from annotator.formats.reading.locate import local_path


def placement(collection: Collection, folder: Path) -> dict[str, Sequence[str]]:
    """The columns `split`, `image_path` and `machine_tags`, each if it is needed in `folder`."""
    columns: dict[str, Sequence[str]] = {}
    if collection.has_split:
        columns["split"] = _splits(collection)
    if paths := _paths_from(folder, collection):
        columns[PATH_COLUMN] = paths
    if marks := collection.machine_tags:
        columns[MARKS_COLUMN] = [marks_cell(marks.get(image, ())) for image in collection.images]
    return columns


def _splits(collection: Collection) -> list[str]:
    """Each image's split. Where no image is called test, readers test on the validation images.

    So if every test image has been left out, those are called train, which is the part they play.
    """
    splits = [collection.split_of(row) for row in range(len(collection))]
    has_test = TEST in splits
    return [
        TRAIN if split == VALIDATION and not (has_test or is_test) else split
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
