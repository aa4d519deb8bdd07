"""Exports that a page asks for. Each reads the source afresh, to keep an edit of a moment ago."""

from annotator.review.log import ReviewLog
from annotator.review.opening import reopened
from annotator.ui.session import transfer
from annotator.ui.session.jobs import Job, Jobs
from annotator.writeback import exporting
from annotator.writeback.exporting import ExportOptions

# One at a time, and apart from a collection's own jobs, which end when its files change.
_JOBS = Jobs(kept=8)


def save(log: ReviewLog, format: str, path: str, options: ExportOptions) -> Job[str]:
    return _JOBS.submit(
        object(), "Saving", lambda: exporting.export(reopened(log), format, path, options).summary
    )


def download(log: ReviewLog, format: str, options: ExportOptions, click: object) -> Job[bytes]:
    """The browser asks for the file, and the page for what there is to say of it, in any order."""
    return _JOBS.submit(click, "Exporting", lambda: transfer.exported_file(log, format, options))


def embed(log: ReviewLog, options: ExportOptions) -> Job[str]:
    return _JOBS.submit(
        object(), "Writing into the photos", lambda: exporting.embed(reopened(log), options).summary
    )
