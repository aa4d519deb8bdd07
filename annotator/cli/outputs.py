"""The checks on where a command writes."""

import os
from collections.abc import Sequence
from pathlib import Path

from annotator.cli.options import Source
from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.reading.own_output import is_plain_output
from annotator.images import has_image_suffix
from annotator.writeback.protected import check_outside_packages, check_replaceable
from annotator.writeback.target import target_of


def check_out(
    source: Source,
    out: Path | None,
    collection: Collection | None,
    overwrite: bool,
    inputs: Sequence[Path] = (),
) -> None:
    """Refuse, before any long work, an `out` that is somebody's file or cannot be written."""
    if out is None:
        return
    check_outside_packages(out)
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
        or (collection is not None and _is_read_from(out, collection))
    ):
        raise InputError(f"{out} is one of the inputs, and is left as it is. Name another file.")
    if collection is not None:
        check_replaceable(collection, [out])
    if not (overwrite or out.stat().st_size == 0 or is_plain_output(out)):
        raise InputError(
            f"{out} exists, and is not just what Annotator wrote there. It is left as it is. "
            "Name another file, or give --overwrite to replace it."
        )


def _is_read_from(out: Path, collection: Collection) -> bool:
    try:
        return target_of(collection, out).is_source
    except InputError:  # It is one of the files that the format finds itself.
        return True
