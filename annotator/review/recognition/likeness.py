"""Samples and marks of a collection, and how like a known collection it is."""

import hashlib
import heapq
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from annotator.collection import Collection
from annotator.review.recognition.pictures import Known, Pictures
from annotator.review.recognition.register import place_of
from annotator.tags import tag_key, tag_keys

_SAMPLED_IMAGES = 256
_SAMPLED_PICTURES = 16
_V1_TAIL_BYTES = 2048


class Likeness(NamedTuple):
    """How a collection compares with the sample of a known one."""

    tags: float  # mean overlap of tags, over the sampled images that are still there
    images: float  # the share that is still there
    same_pictures: bool | None  # None where there are no pictures to compare


def sample_of(pictures: Pictures) -> list[Known]:
    """Images with their tags, chosen so that the order of the rows does not matter."""
    collection = pictures.collection
    keys = (
        (not tagged, zlib.crc32(image.encode(errors="replace")), row)
        for row, (image, tagged) in enumerate(
            zip(collection.images, collection.is_tagged.tolist(), strict=True)
        )
    )
    rows = [row for *_, row in heapq.nsmallest(_SAMPLED_IMAGES, keys)]
    return [
        Known(
            collection.images[row],
            pictures.key(row) if rank < _SAMPLED_PICTURES else None,
            tags=_tags(collection, row),
        )
        for rank, row in enumerate(rows)
    ]


def marks_of(collection: Collection, sample: Sequence[Known]) -> list[str]:
    """A file's number on its disk and the time of its last change stay when its folder is renamed.

    No copy has both. Pictures may be shared, so theirs count only together with the folder's.
    """
    place, marks = place_of(collection), []
    folder, name = (place, "") if place.is_dir() else (place.parent, place.name)
    files = [collection.files[collection.row_of[one.name]] for one in sample if one.key]
    for file in filter(None, [name and place, *files]):
        with suppress(OSError):
            status = os.lstat(file)
            facts = name, folder.stat().st_ino, status.st_ino, status.st_ctime_ns
            marks.append(hashlib.blake2b(ascii(facts).encode(), digest_size=8).hexdigest())
    return marks


def compare(pictures: Pictures, sample: Sequence[Known], *, search: bool) -> Likeness:
    """With `search`, pictures are looked for under other names too, which reads every file."""
    collection = pictures.collection
    # Version 1 knew a picture by a number.
    tails = {at: one.key for at, one in enumerate(sample) if isinstance(one.key, int)}
    known = [one._replace(key=None) if at in tails else one for at, one in enumerate(sample)]
    found = pictures.match(known, search=None if search else tuple)
    same = [
        now == tail
        for at, tail in tails.items()
        if at in found and (now := _v1_key(collection.files[found[at]])) is not None
    ]
    keyed = [at for at, one in enumerate(known) if one.key] if pictures.have_content else []
    for at in keyed:
        row = found.get(at, collection.row_of.get(known[at].name))
        if row is not None and pictures.key(row):
            same.append(at in found)
    counted: Sequence[int] = range(len(known))
    if any(collection.images[found[at]] != known[at].name for at in keyed if at in found):
        counted = keyed  # Names have shifted, so only the pictures can be trusted.
    overlaps = []
    for at in counted:
        if at in found and (tags := tag_keys(known[at].tags)):
            now_tags = set(_tags(collection, found[at]))
            overlaps.append(len(now_tags & tags) / len(now_tags | tags))
    same_pictures = fmean(same) > 0.5 if same else None
    # Where nothing was tagged, the names have to do.
    tags_agree = fmean(overlaps) if overlaps else float(bool(found) and same_pictures is not False)
    share = sum(at in found for at in counted) / max(len(counted), 1)
    return Likeness(tags_agree, share, same_pictures)


def shares_vocabulary(collection: Collection, sample: Sequence[Known]) -> bool:
    tags = tag_keys(tag for one in sample for tag in one.tags or ())
    return 2 * len(tags & tag_keys(collection.tags)) >= len(tags)


def _tags(collection: Collection, row: int) -> list[str]:
    return list(map(tag_key, collection.tags_of(row)))


def _v1_key(file: Path | None) -> int | None:
    with suppress(OSError, ValueError):
        if file and file.is_file():
            with file.open("rb") as stream:
                stream.seek(max(0, file.stat().st_size - _V1_TAIL_BYTES))
                return zlib.crc32(stream.read())
    return None
