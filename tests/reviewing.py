"""Reviews that are kept in memory, for tests of what an export writes."""

from dataclasses import replace

from annotator.review.in_memory import MemoryLog
from annotator.review.steps import Decide, Rename
from annotator.review.tracked import Tracked, with_dropped
from annotator.writeback import writing
from annotator.writeback.changes import changes_of
from annotator.writeback.sidecars.embedding import embed_keywords
from annotator.writeback.target import target_of


def after(reviewed, *steps):
    """The log of a collection, or of an earlier log, with further steps.

    An image that the source lacks is taken for one that an export dropped, and is put back.
    """
    is_log = isinstance(reviewed, MemoryLog)
    source = reviewed.source if is_log else reviewed
    steps = [*(reviewed.snapshot().steps if is_log else ()), *steps]
    named = dict.fromkeys(image for step in steps for image in step.touched())
    dropped = [Tracked("", image) for image in named if image not in source.row_of]
    log = MemoryLog(replace(with_dropped(source, dropped), excluded=frozenset()))
    log.source = source
    for step in steps:
        log._advance(log.snapshot(), [step.bound(log.snapshot().collection)])
    return log


def decided(reviewed, *verdicts):
    return after(reviewed, Decide(verdicts))


def renamed(reviewed, **names):
    return after(reviewed, *(Rename(*pair) for pair in names.items()))


def retagged(collection, tag_lists):
    """The log in which each image is given just these tags."""
    rows = list(zip(collection.images, collection.tag_lists(), tag_lists, strict=True))
    removed = [(image, tag, False) for image, old, new in rows for tag in old if tag not in new]
    added = [(image, tag, True) for image, old, new in rows for tag in new if tag not in old]
    return decided(collection, *removed, *added)


def result(reviewed):
    return changes_of(after(reviewed)).result


def write_collection(reviewed, format, out, overwrite=False):
    changes = changes_of(after(reviewed))
    return writing.write(changes, format, target_of(changes.source, out, overwrite=overwrite))


def embed(reviewed):
    """The number of photos that were written."""
    return int(embed_keywords(changes_of(after(reviewed))).split()[3])
