"""The collections that the user opened in the dashboard, and how."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from annotator.collection import ReadOptions
from annotator.features import registry
from annotator.review.opening import DEFAULT_OPTIONS, source_path
from annotator.storage.database import transaction
from annotator.storage.records import Records
from annotator.utils.resources import absolute


class Recent(NamedTuple):
    source: str
    options: ReadOptions
    features: tuple[str, ...]


def remember(
    source: str | Path, options: ReadOptions = DEFAULT_OPTIONS, features: Sequence[str] = ()
) -> None:
    """Put a collection first among the recent ones, with how it was read and described."""
    chosen = {name: value for name, value in asdict(options).items() if value is not None}
    if options.images:
        chosen["images"] = str(absolute(options.images))
    specs = [str(absolute(spec)) if registry.is_path(spec) else spec for spec in features]
    with transaction(write=True) as db:
        forget(source)
        Records("recent").refresh(db).add(db, [[_name(source), chosen, specs]])


def forget(source: str | Path) -> None:
    with transaction(write=True) as db:
        recent = Records("recent").refresh(db)
        recent.put(db, {id: None for id, one in recent.by_id.items() if one[0] == _name(source)})


def recent_collections(limit: int | None = 10) -> list[Recent]:
    """The remembered collections that are still there, newest first."""
    with transaction() as db:
        records = Records("recent").refresh(db).by_id.values()
    recent = []
    for source, chosen, features in reversed(records):
        if "images" in chosen:
            chosen["images"] = Path(chosen["images"])
        recent.append(Recent(source, ReadOptions(**chosen), tuple(features)))
    return [entry for entry in recent if os.access(source_path(entry.source), os.R_OK)][:limit]


def _name(source: str | Path) -> str:
    return "demo" if str(source) == "demo" else str(absolute(source))
