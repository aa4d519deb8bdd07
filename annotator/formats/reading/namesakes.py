"""Telling apart different pictures that a source calls by one name."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path

from annotator.errors import InputError
from annotator.formats.reading.locate import Locator, image_key, is_absolute, local_path
from annotator.formats.reading.splits import shared_levels, split_named, split_within
from annotator.tags import tag_key, tag_keys


def _path_key(path: str) -> str:
    return image_key(local_path(path))


class Namesakes:
    """The paths that tell apart pictures with one name, by the images' rows.

    Attributes
    ----------
    paths : where an image lies, if the source says more of that than its name does.
    groups : by the first image of a name that stands for several, the rows of them all.
    """

    def __init__(self, locator: Locator) -> None:
        self.paths: dict[int, str] = {}
        self.groups: dict[int, set[int]] = defaultdict(set)
        self._locator = locator

    def has_other_path(self, row: int, path: str) -> bool:
        first = self.paths.get(row, path)
        return first != path and _path_key(first) != _path_key(path)

    def in_split(self, name: str, split: str) -> str:
        """The path of the one file of this name within a folder of that split, or ''."""
        files = self._locator.candidates(name)
        if len(files) < 2:
            return ""
        top = os.path.commonpath(files)
        own = [file for file in files if _split_of(file.parent.relative_to(top)) == split]
        if len(own) != 1:
            return ""
        return Path(
            os.path.relpath(own[0].parent.resolve(), self._locator.base.resolve()), own[0].name
        ).as_posix()

    def names(self, taken: Container[str]) -> dict[int, str]:
        """Each namesake's path as its name, less a start that says where the set was kept."""
        names: dict[int, str] = {}
        used: set[str] = set()
        for rows in self.groups.values():
            paths = {row: _path_key(self.paths[row]).split("/") for row in sorted(rows)}
            is_outside = any(is_absolute(self.paths[row]) or paths[row][0] == ".." for row in rows)
            start = shared_levels(one[:-1] for one in paths.values())
            for row, parts in paths.items():
                name = "/".join(parts[start:] if is_outside else parts)
                while name in used or (name in taken and "/" in name):
                    name += " (2)"
                used.add(name)
                names[row] = name
        return names

    def check_tags_are_of_one(self, source: Path, name: str, tags: Iterable[str]) -> None:
        """Refuse an image whose tags seem to be those of several pictures.

        `1.jpg,cat` and `1.jpg,dog` may mean `cat/1.jpg` and `dog/1.jpg`.
        """
        wanted = tag_keys(tags)
        files = [
            one for one in self._locator.candidates(name) if tag_key(one.parent.name) in wanted
        ]
        for other in files[1:]:
            if other.parent.name != files[0].parent.name and not filecmp.cmp(
                files[0], other, False
            ):
                raise InputError(
                    f"{source}: '{name}' stands for different pictures, {files[0]} and {other}. "
                    "Put each picture's folder before its name, or in a column called 'folder'."
                )


def _split_of(folder: Path) -> str:
    return split_named(next(filter(None, map(split_within, folder.parts)), ""))
