"""The images that a review has touched: which picture each is, and what the source said of it."""

import base64
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from annotator.collection import Collection
from annotator.review import edits
from annotator.review.recognition.pictures import Known, Pictures
from annotator.tags import tag_key

# A dropped image was excluded and has since left the source. An ignored one is lost, and the
# user has been told.
FOUND, DROPPED, LOST, IGNORED = "found", "dropped", "lost", "ignored"


class Tracked(NamedTuple):
    """An image that steps call `ref`, whatever its `name` becomes.

    `first_tags` and `first_split` are what the user saw before the first step on it; the steps
    are replayed over those. `tags` and `split` are what the source said when it was last read.
    """

    ref: str
    name: str
    key: str | None = None
    stamp: str | None = None
    status: str = LOST
    file: str | None = None
    first_tags: Sequence[str] | None = None
    first_split: str = ""
    tags: Sequence[str] | None = None
    split: str = ""

    @property
    def known(self) -> Known:
        return Known(self.name, self.key, self.stamp, self.tags)

    def at(self, pictures: Pictures, row: int) -> "Tracked":
        """This image as the source has it now."""
        source, now = pictures.collection, pictures.known(row)
        tags, split, file = source.tags_of(row), source.split_of(row), source.files[row]
        is_new = self.first_tags is None
        return self._replace(
            name=now.name,
            key=now.key or self.key,
            stamp=now.stamp,
            status=FOUND,
            file=str(file).removeprefix(f"{_folder(source)}{os.sep}") if file else None,
            first_tags=tags if is_new else self.first_tags,
            first_split=split if is_new else self.first_split,
            tags=tags,
            split="" if source.origin.is_split_made else split,
        )


def _folder(source: Collection) -> Path:
    return source.origin.tag_file.parent if source.origin.tag_file else source.source


def not_found(name: str) -> str:
    """What steps call an image that is not in the source, lest they reach a namesake."""
    return f"{name} (not found)"


def with_dropped(source: Collection, dropped: Sequence[Tracked]) -> Collection:
    """The source and, as excluded and without tags, the images that an export took out of it."""
    if not dropped:
        return source
    names, old = [one.name for one in dropped], source.labels
    starts = np.pad(old.indptr, (0, len(dropped)), mode="edge")
    files = [_folder(source) / one.file if one.file else None for one in dropped]
    return replace(
        source,
        images=(*source.images, *names),
        labels=sparse.csr_array((old.data, old.indices, starts), (len(starts) - 1, old.shape[1])),
        is_test=np.pad(source.is_test, (0, len(dropped))),
        files=(*source.files, *files),
        excluded=source.excluded.union(names),
    )


def before_review(source: Collection, tracked: Iterable[tuple[str, Tracked]]) -> Collection:
    """The source with these images, each under the name given, as they were before any step."""
    pairs, spellings, moves = [], set(), []
    for name, one in tracked:
        row = source.row_of[name]
        if one.first_tags is not None and one.first_tags != (tags := source.tags_of(row)):
            now = set(map(tag_key, tags))
            pairs += [(name, tag, False) for tag in tags]
            pairs += [(name, tag, True) for tag in one.first_tags]
            spellings |= {tag for tag in one.first_tags if tag_key(tag) in now and tag not in tags}
        if not source.origin.is_split_made and one.first_split not in ("", source.split_of(row)):
            moves.append((name, one.first_split))
    restored = edits.respelled(edits.with_pairs_set(source, pairs), sorted(spellings))
    restored = edits.with_splits(restored, moves)
    return edits.updated(restored, excluded=frozenset()) if source.excluded else restored


def listing(pictures: Pictures) -> str:
    """The stamps of all the images, by which a later reading tells those that are new."""
    stamps = "".join(sorted(map(pictures.stamp, range(len(pictures.collection)))))
    return base64.b64encode(bytes.fromhex(stamps)).decode()


def rows_new_since(pictures: Pictures, listed: str) -> list[int]:
    content = base64.b64decode(listed)
    stamps = set(content.hex(" ", 8).split())
    return [row for row in range(len(pictures.collection)) if pictures.stamp(row) not in stamps]
