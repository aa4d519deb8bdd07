"""Recognise a collection by its content, since nothing is ever written into its folder."""

import heapq
import json
import os
import sqlite3
import zlib
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from annotator.collection import Collection
from annotator.storage.database import transaction
from annotator.utils.progress import say

_SAMPLED_IMAGES = 256
_SAMPLED_PICTURES = 16
_TAIL_BYTES = 2048


class _Likeness(NamedTuple):
    """How a collection compares with the sample of a known one."""

    tags: float  # mean overlap of tags, over the sampled images that are still there
    images: float  # the share that is still there
    same_pictures: bool | None  # None where there are no pictures to compare


def recognise(original: Collection) -> int:
    """The store's number for a collection as read from its source, new or met before.

    In the same place, it is the same collection while its pictures or most of its tags are.
    In a new place, names, tags and pictures must all agree: the review then moves with it, or,
    if the first still exists and this is a plain copy, both continue from the same decisions.
    """
    place = _place(original)
    fingerprint = json.dumps(_fingerprint(original))
    with transaction(write=True) as db:
        known = db.execute(
            "SELECT id, source, fingerprint FROM collections ORDER BY seen DESC"
        ).fetchall()
        here = [entry for entry in known if entry[1] == bytes(place)]
        if here and here[0][2] == fingerprint:
            return here[0][0]
        number = _still_here(original, here) or _from_elsewhere(db, original, place, known)
        number = number or max((entry[0] for entry in known), default=0) + 1
        db.execute(
            """INSERT INTO collections (id, source, fingerprint, seen)
               VALUES (?, ?, ?, (SELECT coalesce(max(seen), 0) + 1 FROM collections))
               ON CONFLICT (id) DO UPDATE SET
               source = excluded.source, fingerprint = excluded.fingerprint,
               seen = excluded.seen""",
            (number, bytes(place), fingerprint),
        )
    return number


def number_of(collection: Collection) -> int:
    """The number of a collection that has been opened, whatever was edited or skipped since."""
    with transaction() as db:
        found = db.execute(
            "SELECT id FROM collections WHERE source = ? ORDER BY seen DESC",
            (bytes(_place(collection)),),
        ).fetchone()
    return found[0] if found else recognise(collection)


def _place(collection: Collection) -> Path:
    # A linked tag file (DVC, git-annex) gets a new target with every edit.
    return collection.source.parent.resolve() / collection.source.name


def _still_here(original: Collection, known: list[tuple[int, bytes, str]]) -> int | None:
    for number, _, fingerprint in known:
        like = _compare(original, fingerprint)
        if like.same_pictures or like.tags >= (0.6 if like.same_pictures is None else 0.9):
            return number
    return None


def _from_elsewhere(
    db: sqlite3.Connection, original: Collection, place: Path, known: list[tuple[int, bytes, str]]
) -> int | None:
    copied = None
    for number, source, fingerprint in known:
        like = _compare(original, fingerprint)
        if like.same_pictures is False or like.images < 0.5 or like.tags < 0.8:
            continue
        before = Path(os.fsdecode(source))
        if not os.path.exists(before):  # noqa: PTH110 (Path.exists raises in a closed folder)
            return number
        if not copied and like[:2] == (1, 1) and (place.is_dir() or before.name == place.name):
            copied = number, before
    return _branch(db, *copied) if copied else None


def _branch(db: sqlite3.Connection, number: int, before: Path) -> int | None:
    branch = db.execute(
        """INSERT INTO collections (source, fingerprint, test_images, seen)
           SELECT source, fingerprint, test_images, seen FROM collections WHERE id = ?""",
        (number,),
    ).lastrowid
    if db.execute(
        """INSERT INTO steps (collection, action, step)
           SELECT ?, action, step FROM steps WHERE collection = ? ORDER BY id""",
        (branch, number),
    ).rowcount:
        say(f"This is a copy of {before}, so it starts with the decisions made there.")
    return branch


def _fingerprint(collection: Collection) -> list[tuple[str, list[str], int | None]]:
    """Name, tags and picture checksum of a sample that does not depend on the order of rows."""
    keys = (
        (not tagged, zlib.crc32(image.encode(errors="replace")), row)
        for row, (image, tagged) in enumerate(
            zip(collection.images, collection.is_tagged.tolist(), strict=True)
        )
    )
    return [
        (
            collection.images[row],
            _folded_tags(collection, row),
            _checksum(collection.files[row]) if rank < _SAMPLED_PICTURES else None,
        )
        for rank, (*_, row) in enumerate(heapq.nsmallest(_SAMPLED_IMAGES, keys))
    ]


def _compare(collection: Collection, fingerprint: str) -> _Likeness:
    sample = json.loads(fingerprint)
    found = [entry for entry in sample if entry[0] in collection.row_of]
    overlaps, pictures = [], []
    for image, tags, checksum in found:
        row = collection.row_of[image]
        now = set(_folded_tags(collection, row))
        if tags:
            overlaps.append(len(now.intersection(tags)) / len(now.union(tags)))
        if checksum is not None and (current := _checksum(collection.files[row])) is not None:
            pictures.append(current == checksum)
    same_pictures = fmean(pictures) > 0.5 if pictures else None
    # Where nothing was tagged, the names have to do.
    tags_agree = fmean(overlaps) if overlaps else float(bool(found) and same_pictures is not False)
    return _Likeness(tags_agree, len(found) / max(len(sample), 1), same_pictures)


def _folded_tags(collection: Collection, row: int) -> list[str]:
    return [tag.casefold() for tag in collection.tags_of(row)]


def _checksum(file: Path | None) -> int | None:
    """Of the file's end, which stays the same when a photo manager rewrites its keywords."""
    try:
        if file is None or not file.is_file():
            return None
        with file.open("rb") as stream:
            stream.seek(max(0, file.stat().st_size - _TAIL_BYTES))
            return zlib.crc32(stream.read())
    except (OSError, ValueError):
        return None
