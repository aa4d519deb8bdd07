"""What an export is about to write, and the sentence that says what it wrote."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from annotator.tags import TagEdit
from annotator.utils.progress import say
from annotator.wording import counted, option
from annotator.writeback.changes import Changes


class Output(NamedTuple):
    """New contents of files.

    Attributes
    ----------
    as_read : the fingerprints that the files had when they were read.
    edits : by image, how the tags in these files change.
    images : those whose move, exclusion or return these files hold.
    """

    files: dict[Path, bytes]
    as_read: Mapping[Path, bytes | None]
    edits: Mapping[str, TagEdit]
    images: Iterable[str] = ()


def tally(changes: Changes, edits: Mapping[str, TagEdit], images: Iterable[str] = ()) -> str:
    """What was changed, in counts."""
    images, added, removed, renamed = set(images), 0, 0, 0
    for edit in edits.values():
        renamed += len(edit.renamed)
        added += len(set(edit.added) - set(edit.renamed.values()))
        removed += len(edit.removed - edit.renamed.keys())
    counts = {
        "added": (added, "tag"),
        "removed": (removed, "tag"),
        "renamed": (renamed, "tag"),
        "moved": (len(images & changes.moved.keys()), "image"),
        "left out": (len(images & changes.dropped), "image"),
        "put back": (len(images.intersection(changes.restored)), "image"),
    }
    return (
        ", ".join(f"{counted(*size)} {what}" for what, size in counts.items() if size[0])
        or "no tag changed"
    )


def say_guesses_withheld(changes: Changes) -> None:
    count = sum(
        len(changes.tags_of(one)) - len(changes.keywords_of(one)) for one in changes.result.images
    )
    if count:
        say(
            f"Left out {counted(count, 'tag')} that only the folders' names give. "
            f"{option('folder-tags')} writes them too."
        )
