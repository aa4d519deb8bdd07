"""Writing a collection with its review applied, and settling the decisions that the source gets."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.files import SOURCE, write_collection, write_table
from annotator.formats.reading.spreadsheet import csv_text
from annotator.formats.registry import WRITERS
from annotator.review.copies import register_copy
from annotator.review.edits import as_exported, differences
from annotator.review.log import ReviewLog
from annotator.review.opening import reopened
from annotator.review.snapshot import Snapshot
from annotator.storage.home import cache_folder
from annotator.utils.resources import DEMO, absolute

if TYPE_CHECKING:
    import pandas as pd

CHANGES = "changes"
FORMATS = (SOURCE, *WRITERS, CHANGES)


def kept(log: ReviewLog, *, original: bool = False) -> Collection:
    """The images that an export holds."""
    return log.source if original else log.snapshot().kept


def export(
    log: ReviewLog, format: str, out: Path | str, *, overwrite: bool = False, original: bool = False
) -> ReviewLog:
    """Write the collection, and return the log of the source as it then is.

    Give a log that has just been opened, lest the export undo a later edit to the source.
    """
    source, target, format = log.source, absolute(out).resolve(), format.lower()
    if format not in FORMATS:
        raise InputError(f"There is no format '{format}'. Choose from {', '.join(FORMATS)}.")
    if format == CHANGES:
        _write_changes(log, absolute(out), overwrite)
        return log
    collection = as_exported(kept(log, original=original))
    reaches_source = _reaches(source, target)
    is_in_place = reaches_source and (
        target.is_file() or source.source.resolve().is_relative_to(target)
    )
    if (
        (is_in_place or format == SOURCE)
        and source.origin.is_split_made
        and (original or not _moves(log.as_read, log.snapshot()))
    ):
        # Our own split is no part of the user's files until they move an image.
        collection = replace(collection, has_split=False)
    write_collection(collection, format, out, overwrite=overwrite)
    if format == SOURCE and not is_in_place:
        register_copy(log, target)
    return reopened(log, exported=not original) if reaches_source else log


def _write_changes(log: ReviewLog, out: Path, overwrite: bool) -> None:
    changes = pending_changes(log.as_read, log.snapshot())
    text = csv_text(changes.columns, changes.itertuples(index=False))
    write_table(log.source, text.encode(errors="replace"), out, overwrite=overwrite)


def embed(log: ReviewLog, *, original: bool = False) -> int:
    """Write the tags into the photos themselves, and count those that changed. As for `export`,
    give a log that has just been opened."""
    from annotator.formats.embedding import embed_keywords

    if log.source.source == DEMO:
        raise InputError("The demo's pictures are part of Annotator, and are left as they are.")
    if any(file and file.is_relative_to(cache_folder().absolute()) for file in log.source.files):
        raise InputError("Keywords cannot be written into pictures that a Parquet file holds.")
    changed = embed_keywords(as_exported(kept(log, original=original)))
    reopened(log, exported=not original)
    return changed


def _reaches(source: Collection, target: Path) -> bool:
    """Whether writing there may change what the source is read as."""
    if source.origin.tag_file:
        return target.is_file() and target.samefile(source.origin.tag_file)
    folder = source.source.resolve()
    return target.is_relative_to(folder) or folder.is_relative_to(target)


def _moves(as_read: Collection, now: Snapshot) -> list[tuple[str, str]]:
    collection = now.collection
    named = set(as_read.validation ^ collection.validation)
    named |= {
        collection.images[row] for row in (as_read.is_test != collection.is_test).nonzero()[0]
    }
    rows = sorted(collection.row_of[image] for image in named if image in collection.row_of)
    moved = (row for row in rows if collection.split_of(row) != as_read.split_of(row))
    return [(collection.images[row], collection.split_of(row)) for row in moved]


def pending_changes(as_read: Collection, now: Snapshot) -> pd.DataFrame:
    """How an export differs from the source: `image`, `tag` and `change`."""
    import pandas as pd

    excluded = now.collection.excluded
    tags = differences(as_read, as_exported(now.collection))
    others = [(image, "", f"moved to {split}") for image, split in _moves(as_read, now)]
    changes = pd.concat([tags, pd.DataFrame(others, columns=tags.columns)])
    whole = [(image, "", "excluded") for image in sorted(excluded - as_read.excluded)]
    whole += [(image, "", "put back") for image in sorted(as_read.excluded - excluded)]
    parts = [changes[~changes["image"].isin(excluded)], pd.DataFrame(whole, columns=tags.columns)]
    return pd.concat(parts, ignore_index=True)
