"""Open a collection as the user last left it, and remember which ones they opened."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from annotator.collection import Collection
from annotator.formats import ReadOptions, read_collection
from annotator.review.identity import recognise
from annotator.review.log import ReviewLog
from annotator.review.split import with_stored_split
from annotator.storage.database import transaction
from annotator.utils.resources import DEMO, absolute

_DEFAULT_OPTIONS = ReadOptions()


class Recent(NamedTuple):
    source: str
    options: ReadOptions
    features: tuple[str, ...]


def open_collection(
    source: str | Path, options: ReadOptions = _DEFAULT_OPTIONS, *, original: bool = False
) -> Collection:
    """Read a tag file, a folder or "demo", with its stored split and the saved decisions.

    `original` leaves the decisions out.

    Examples
    --------
    >>> collection = open_collection("demo")
    >>> len(collection), "animal" in collection.tags
    (1922, True)
    """
    collection = read_collection(_path(source), options)
    recognise(collection)
    collection = with_stored_split(collection)
    return collection if original else ReviewLog(collection).snapshot().collection


def remember(
    source: str | Path, options: ReadOptions = _DEFAULT_OPTIONS, features: Sequence[str] = ()
) -> None:
    """Put a collection first among the recent ones, with how it was read and described."""
    chosen = {name: value for name, value in asdict(options).items() if value is not None}
    specs = [str(absolute(spec)) if Path(spec).suffix else spec for spec in features]
    with transaction(write=True) as db:
        db.execute(
            "INSERT OR REPLACE INTO recent VALUES (?, ?, ?)",
            (
                os.fsencode("demo" if str(source) == "demo" else absolute(source)),
                json.dumps(chosen, default=lambda path: str(absolute(path))),
                json.dumps(specs),
            ),
        )


def recent_collections(limit: int = 10) -> list[Recent]:
    """The remembered collections that are still there, newest first."""
    with transaction() as db:
        rows = db.execute("SELECT * FROM recent ORDER BY rowid DESC").fetchall()
    recent = []
    for source, options, features in rows:
        chosen = json.loads(options)
        if "images" in chosen:
            chosen["images"] = Path(chosen["images"])
        recent.append(Recent(os.fsdecode(source), ReadOptions(**chosen), (*json.loads(features),)))
    return [entry for entry in recent if os.access(_path(entry.source), os.R_OK)][:limit]


def _path(source: str | Path) -> Path:
    return DEMO if str(source) == "demo" else Path(source).expanduser()
