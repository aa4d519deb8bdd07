"""What every writer needs of a collection."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from annotator.collection import Collection
from annotator.formats.locate import local_path

# Writers return the files to make; the registry checks and writes them together.
Export = list[tuple[Path, bytes]]


def tag_lists(collection: Collection) -> list[list[str]]:
    return [collection.tags_of(row) for row in range(len(collection))]


def split_names(collection: Collection) -> Sequence[str]:
    if not collection.has_split:
        return [""] * len(collection)
    return ["test" if is_test else "train" for is_test in collection.is_test]


def paths_from(folder: Path, collection: Collection) -> Sequence[str] | None:
    """Each existing image's path from `folder`, or None if the names already lead there."""
    folder = folder.resolve()

    @cache
    def route(parent: Path) -> Path:
        try:
            return Path(os.path.relpath(parent.resolve(), folder))
        except ValueError:  # another drive
            return parent

    paths, is_needed = [], False
    for name, file in zip(collection.images, collection.files, strict=True):
        if file and os.path.isfile(file):  # noqa: PTH113 (unlike Path.is_file, it never raises)
            path, named = route(file.parent) / file.name, Path(local_path(name))
            is_needed = is_needed or named not in (path, path.with_suffix(""), file)
            paths.append(path.as_posix())
        else:
            paths.append("")
    return paths if is_needed else None
