"""The collections and features that the dashboard offers to choose from."""

import json
from collections import Counter
from collections.abc import Collection as Names
from dataclasses import replace
from functools import cache
from pathlib import Path

from annotator.collection import Collection, ReadOptions
from annotator.features import registry
from annotator.features.loading import default_specs
from annotator.review.opening import source_path
from annotator.review.recognition.earlier_reading import read_as_reviewed
from annotator.review.recognition.identity import as_known
from annotator.storage.home import data_folder
from annotator.ui.session.jobs import Job, Jobs
from annotator.ui.session.recent import Recent, recent_collections, remember
from annotator.ui.session.transfer import typed_path

DEMO = Recent("demo", ReadOptions(), ())
_OFFERED = 10
_previews = Jobs(kept=2)


def launch_arguments(arguments: str | None) -> tuple[Recent, bool]:
    """What `annotator app` was asked to open, as JSON, and whether with --original."""
    return _read_launch_arguments(arguments or "{}", data_folder())


@cache
def _read_launch_arguments(arguments: str, _store: Path) -> tuple[Recent, bool]:
    given = json.loads(arguments)
    options, source = given.get("options") or {}, given.get("collection", DEMO.source)
    if options.get("images"):
        options["images"] = Path(options["images"])
    source = source if source == DEMO.source else typed_path(source)
    entry = with_saved(source, ReadOptions(**options), tuple(given.get("features") or ()))
    remember(*entry)
    return entry, bool(given.get("original"))


def launched_methods(arguments: str | None) -> list[str]:
    """The names that `--method` and `--predictions` gave. Nothing is imported from them here."""
    return json.loads(arguments or "{}").get("methods", [])


def saved_entry(source: str) -> Recent | None:
    return next((entry for entry in recent_collections(None) if entry.source == source), None)


def with_saved(source: str, options: ReadOptions, features: tuple[str, ...] = ()) -> Recent:
    """An entry for the source, in which what is not given is as when it was last opened."""
    last = saved_entry(source) or Recent(source, options, features)
    given = {name: value for name, value in vars(options).items() if value is not None}
    options = replace(last.options, **given)
    return Recent(source, options, features or last.features)


def read_as(entry: Recent, format: str, specs: tuple[str, ...]) -> Recent:
    """The entry of a collection that now has the features `specs`, in another format."""
    return Recent(entry.source, replace(entry.options, input_format=format), specs)


def remember_features(entry: Recent, collection: Collection, specs: tuple[str, ...]) -> None:
    """Have the collection open with these, unless that would lose some that had to be typed."""
    if set(entry.features) <= {*collection.features, *registry.OFFERED}:
        remember(*entry._replace(features=specs))


def known_collections(first: Recent, asked: str) -> dict[str, Recent]:
    """The collections on offer, by source: `first`, the recent ones, `asked` and the demo.

    Each is as it was last opened.
    """
    every = recent_collections(None)
    recent = [*every[:_OFFERED], *(entry for entry in every if entry.source == asked)]
    known = {first.source: first} | dict(sorted((entry.source, entry) for entry in set(recent)))
    known.setdefault(DEMO.source, DEMO)
    return known


def by_short_name(name: str) -> str | None:
    """The recent source whose path ends in `name`, if only one does. Older bookmarks name it so."""
    names = short_names([entry.source for entry in recent_collections(None)])
    return next((source for source, short in names.items() if short == name), None)


def short_names(sources: Names[str]) -> dict[str, str]:
    """The end of each path, or all of it where two end alike."""
    ends = {source: "/".join(Path(source).parts[-2:]) for source in sources}
    uses = Counter(ends.values())
    return {source: end if uses[end] == 1 else source for source, end in ends.items()}


def feature_choices(collection: Collection, asked: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Sets of features by label, first the one that the collection was opened with."""
    first, own = asked or tuple(default_specs(collection)), tuple(collection.features)
    singles = [(spec,) for spec in (*first, *own, *registry.OFFERED)]
    choices: dict[str, tuple[str, ...]] = {}
    for specs in filter(None, (first, own, *singles)):
        names = [Path(spec).name for spec in specs]
        label = " + ".join(names if len(names) <= 3 else [names[0], f"{len(names) - 1} more"])
        choices.setdefault(label, specs)
    return choices


def preview(source: str, options: ReadOptions, attempt: object) -> Job[Collection]:
    """Read a source without storing anything about it; a new `attempt` reads it again."""
    return _previews.submit(
        (source, options, attempt),
        "Reading the collection",
        lambda: as_known(read_as_reviewed(source_path(source), options)),
        quick=True,
    )
