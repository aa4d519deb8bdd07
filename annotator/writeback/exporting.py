"""Exporting a review, and settling in its log the decisions that the source gets."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from annotator.review.copies import register_copy
from annotator.review.log import ReviewLog
from annotator.review.opening import reopened
from annotator.review.snapshot import Snapshot
from annotator.storage.database import alone_in
from annotator.utils.atomic import ChangedError
from annotator.writeback.changes import Changes, changes_of
from annotator.writeback.sidecars.embedding import embed_keywords
from annotator.writeback.target import target_of
from annotator.writeback.writing import CHANGES, SOURCE, write

Result = TypeVar("Result")
_ATTEMPTS = 3


def export(
    log: ReviewLog, format: str, out: Path | str, *, overwrite: bool = False, original: bool = False
) -> ReviewLog:
    """Write the collection, and return the log of the source as it then is."""
    format = format.lower()

    def attempt(log: ReviewLog) -> ReviewLog:
        changes = _changes(log, original and format != CHANGES)
        target = target_of(log.source, out, overwrite=overwrite)
        with log.exporting({} if format == CHANGES else changes.new_tag_lists()):
            write(changes, format, target)
        if format == SOURCE and not target.is_source:
            register_copy(log, target.path)
        if not target.overlaps:
            return log
        return reopened(log, is_same=not original, exported=not (original or target.parts))

    return _until_unchanged(log, attempt)


def embed(log: ReviewLog, *, original: bool = False) -> int:
    """Write the tags into the photos themselves, and count those that changed."""

    def attempt(log: ReviewLog) -> int:
        changes = _changes(log, original)
        try:
            with log.exporting(changes.new_tag_lists()):
                return embed_keywords(changes)
        finally:
            reopened(log, is_same=not original, exported=not original)

    return _until_unchanged(log, attempt)


def _changes(log: ReviewLog, original: bool) -> Changes:
    return changes_of(log, Snapshot(log.source) if original else None)


def _until_unchanged(log: ReviewLog, attempt: Callable[[ReviewLog], Result]) -> Result:
    """Run one export of a review at a time, and start again if the source is edited meanwhile."""
    with alone_in(f"export-{log.number}"):
        for _ in range(_ATTEMPTS - 1):
            with suppress(ChangedError):
                return attempt(log)
            log = reopened(log, is_same=True)
        return attempt(log)
