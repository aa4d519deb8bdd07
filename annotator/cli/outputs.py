"""The checks on where a command writes."""

import os
from collections.abc import Sequence
from pathlib import Path

from annotator.cli.options import Source
from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.own_output import is_own_output
from annotator.formats.reading.text import head
from annotator.images import has_image_suffix
from annotator.writeback.protected import check_replaceable


def check_out(
    source: Source, out: Path | None, collection: Collection | None, inputs: Sequence[Path] = ()
) -> None:
    """Refuse, before any long work, an `out` that is an input or cannot be written."""
    if out is None:
        return
    if out.is_dir():
        raise InputError(f"Cannot write {out}: it is a folder. Name a file.")
    folder = next(one for one in out.resolve().parents if one.exists())
    if not out.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {out}: {folder} is not a folder that can be written.")
    if not out.is_file():
        return
    named = [Path(source.name), *map(Path, source.features), *inputs]
    if (
        has_image_suffix(out.name)
        or any(one.exists() and out.samefile(one) for one in named)
        or (collection is not None and _may_be_part(out, collection))
    ):
        raise InputError(f"{out} is one of the inputs, and is left as it is. Name another file.")
    if collection is not None:
        check_replaceable(collection, [out])


def _may_be_part(out: Path, collection: Collection) -> bool:
    """Many formats read several files of a folder: there, only our own output is replaced."""
    source = collection.source
    if out.samefile(source):
        return True
    if not out.resolve().is_relative_to((source if source.is_dir() else source.parent).resolve()):
        return False
    if source.is_file() and out.suffix.lower() == ".csv":
        return False
    return out.stat().st_size > 0 and not is_own_output(head(out))
