"""Exports that a page asks for. Each reads the source afresh, to keep an edit of a moment ago."""

from annotator.collection import Collection
from annotator.review.opening import open_review
from annotator.ui.session.jobs import Job, Jobs
from annotator.wording import counted
from annotator.writeback import exporting

# One at a time, and apart from a collection's own jobs, which end when its files change.
_JOBS = Jobs(kept=8)


def save(
    source: Collection, format: str, path: str, *, overwrite: bool, original: bool
) -> Job[str]:
    def work() -> str:
        log = open_review(source.source, source.origin.options)
        count = len(log.source if original else log.snapshot().included)
        exporting.export(log, format, path, overwrite=overwrite, original=original)
        return f"Saved {counted(count, 'image')} to:"

    return _JOBS.submit(object(), "Saving", work)


def embed(source: Collection, *, original: bool) -> Job[str]:
    def work() -> str:
        changed = exporting.embed(
            open_review(source.source, source.origin.options), original=original
        )
        return f"Wrote keywords into {counted(changed, 'photo')}."

    return _JOBS.submit(object(), "Writing into the photos", work)
