"""Where an export goes, and the one place that decides whether that is the source."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from annotator.collection import Collection, Part
from annotator.errors import InputError
from annotator.formats.registry import format_of
from annotator.utils.resources import absolute
from annotator.wording import counted, listing

NAME_ANOTHER = "Nothing was changed. Name another file to export to."


class OutputExistsError(InputError):
    """An export would replace files. `conflict` says which, without saying what to do."""

    def __init__(self, out: Path, files: list[Path]) -> None:
        self.conflict = f"{files[0]} already exists."
        if len(files) > 1:
            names = listing((file.name for file in files), 3)
            self.conflict = f"{out} already holds {counted(len(files), 'file')} ({names})."
        super().__init__(f"{self.conflict} Use --overwrite to replace what is there.")


class Target(NamedTuple):
    """A path to write, and how it stands to the source under any name or link.

    Attributes
    ----------
    is_source : whether it names the source, or one of its tag files.
    parts : the tag files that it names: one, or all of them if it is their folder.
    overlaps : whether writing there may change what the source is read as.
    """

    path: Path
    may_overwrite: bool
    is_source: bool
    parts: list[Part]
    overlaps: bool

    def require_free(self, files: list[Path]) -> None:
        if not self.may_overwrite and (existing := [one for one in files if one.is_file()]):
            raise OutputExistsError(self.path, existing)


def target_of(collection: Collection, out: Path | str, *, overwrite: bool = False) -> Target:
    origin, path = collection.origin, absolute(out)
    if origin.is_in_memory:
        return Target(path, overwrite, False, [], False)
    real, folder = Path(os.path.realpath(path)), origin.folder.resolve()
    is_whole, is_within = _is_same(path, origin.source), real.is_relative_to(folder)
    found_itself = format_of(collection).part_suffixes
    if (
        found_itself
        and path.is_file()
        and (is_whole or (is_within and path.suffix.lower() in found_itself))
    ):
        raise InputError(f"{path} holds a part of the collection. {NAME_ANOTHER}")
    files = [part for part in origin.parts if part.path.is_file()]
    parts = [part for part in files if is_whole or _is_same(path, part.path)]
    overlaps = bool(parts) or (not files and (is_within or folder.is_relative_to(real)))
    return Target(path, overwrite, is_whole or bool(parts), parts, overlaps)


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False
