"""Choosing how and where a collection is written in the layout that it was read in."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats import in_place
from annotator.formats.files import read_collection, write_collection
from annotator.formats.patching.edits import Edits, UnwritableError, edits_between
from annotator.formats.patching.source import MisreadSplitError
from annotator.formats.protected import check_replaceable
from annotator.formats.registry import BY_SUFFIX
from annotator.formats.source_copy import output
from annotator.formats.source_copy.arff import ArffFiles
from annotator.formats.source_copy.fiftyone import FiftyOneLabels
from annotator.formats.source_copy.layout import Layout
from annotator.formats.source_copy.sidecars import Sidecars
from annotator.formats.source_copy.split_lists import check_lists, lists_of, put_lists
from annotator.formats.source_copy.tables import Tables
from annotator.formats.source_copy.tag_folders import TagFolders
from annotator.formats.source_copy.tree import Tree
from annotator.tags import tag_key
from annotator.utils import atomic
from annotator.utils.collector import collector_paused
from annotator.utils.progress import listening, say
from annotator.utils.resources import DEMO

_LAYOUTS: dict[str, type[Layout]] = {
    **dict.fromkeys(("csv", "xlsx", "parquet", "jsonl", "json", "label-studio"), Tables),
    **dict.fromkeys(in_place.SIDECAR_WRITERS, Sidecars),
    "folders": TagFolders,
    "arff": ArffFiles,
    "fiftyone": FiftyOneLabels,
}
_WITH_BOXES = ("coco", "cvat", "voc")
_CLASS_LISTS = ("data.yaml", "data.yml", "classes.txt")
_CHANGES = "The list of changes says what to correct: --format changes --out changes.csv."


def obstacle(collection: Collection) -> str:
    """Why no collection of this format can be written back, as a sentence; "" if it can."""
    if collection.format in _LAYOUTS:
        return ""
    cause = (
        ", since a tag does not say where a box goes" if collection.format in _WITH_BOXES else ""
    )
    return f"Tags cannot be written back as {collection.format}{cause}."


def write_source(wanted: Collection, out: Path, *, overwrite: bool) -> None:
    """Write a complete copy of the source, or with the source's own path update it."""
    source = wanted.source
    if sentence := obstacle(wanted):
        raise InputError(f"{source}: {sentence} Nothing was written. {_CHANGES}")
    try:
        if out.exists() and any(
            one and out.samefile(one) for one in (source, wanted.origin.tag_file)
        ):
            return _write_over(wanted, out, overwrite)
        read = read_collection(source, wanted.origin.options)
        with collector_paused():
            _write_copy(read, wanted, Path(os.path.realpath(out)), overwrite)
    except UnwritableError as error:
        raise InputError(
            f"Cannot write {source} back: {error}. Nothing was written. {_CHANGES}"
        ) from error
    except OSError as error:
        raise atomic.cannot_write(out, error) from error


def _write_over(wanted: Collection, out: Path, overwrite: bool) -> None:
    if wanted.source == DEMO or not (writer := in_place.own_writer(wanted)):
        raise InputError(
            f"{out} is the collection's source, read as {wanted.format}, which is never changed "
            "where it lies. Name a new folder for the corrected copy."
        )
    write_collection(wanted, writer, out, overwrite=overwrite)


def _write_copy(read: Collection, wanted: Collection, out: Path, overwrite: bool) -> None:
    source, kind = read.source, _LAYOUTS[read.format]
    is_alone = kind is not ArffFiles and source.is_file()
    is_file = is_alone and out.suffix.lower() == source.suffix.lower() != "" and not out.is_dir()
    _check_apart(read, out, is_file)
    tree = Tree(read, out.name if is_file else source.name)
    if source.is_file() and not is_file:
        tree.include_descriptions()
    # Where lists give the split, the moves are written into those and nowhere else.
    lists = lists_of(read, tree.root) if kind is not ArffFiles else {}
    for path in lists:
        tree.include(path)
    layout = kind(tree, read, replace(wanted, has_split=False) if lists else wanted)
    layout.plan()
    if lists:
        put_lists(tree, lists, read, wanted, layout.names)

    def check(stage: Path) -> None:
        copy = stage / tree.places[source] if source.is_file() else stage
        try:
            with listening(None):
                if lists:
                    check_lists(copy, wanted, layout.names)
                else:
                    layout.check(copy)
        except MisreadSplitError as error:
            tree.notes.append(f"This layout has no way to say every move: {error}.")

    if is_file:
        check_replaceable(read, [out])
        output.write_beside(tree, out, check, overwrite=overwrite)
    else:
        output.write_folder(tree, out, check, overwrite=overwrite)
    for note in (*tree.notes, *_outdated(tree, read, wanted)):
        say(note)


def _outdated(tree: Tree, read: Collection, wanted: Collection) -> Iterator[str]:
    """A sentence for each copied file that the decisions may have made untrue."""
    has_new_tags = set(map(tag_key, wanted.tags)) - set(map(tag_key, read.tags))
    edits = (
        edits_between(read, wanted) if any(one.endswith(".npy") for one in tree.files) else Edits()
    )
    for place in tree.files:
        if has_new_tags and place.rpartition("/")[2] in _CLASS_LISTS:
            yield f"Copied {place} as it is, so it does not name the new tags."
        elif place.endswith(".npy") and (edits.dropped or edits.moved):
            yield f"Copied {place} as it is, so its rows may no longer be in the images' order."


def _check_apart(read: Collection, out: Path, is_file: bool) -> None:
    source = read.source.resolve()
    if source.is_dir() and out.is_relative_to(source):
        raise InputError(
            f"Cannot write {out}: it lies within {source}, and would be read as a part of the "
            "collection. Name a folder outside it."
        )
    if is_file:
        return
    folders = {source, *(one.resolve() for one in {file.parent for file in read.files if file})}
    if any(folder.is_relative_to(out) for folder in folders):
        raise InputError(f"Cannot write {out}: it holds the collection. Name a new folder.")
    if not out.exists() and out.suffix.lower() in BY_SUFFIX:
        raise InputError(f"Cannot write {out}: this export is a folder, not a {out.suffix} file.")
