"""A copy of a collection whose tags are in tag files, one or several."""

import re
from collections import defaultdict
from pathlib import Path

from annotator.collection import TRAIN, Collection
from annotator.formats.in_place import found_in
from annotator.formats.patching.edits import Edits, UnwritableError
from annotator.formats.patching.grid import GRIDS, GridSheet
from annotator.formats.patching.source import Source, rereading
from annotator.formats.source_copy.file_edits import FileEdits
from annotator.formats.source_copy.layout import Layout
from annotator.formats.source_copy.tree import Tree
from annotator.tags import tag_key
from annotator.wording import listing

_BOX = re.compile(r"""(^|['"])(bbox(es)?|boxes|x_?min|bbox_x)($|['"]\s*:)""", re.IGNORECASE)
_ROWS_SEARCHED = 100


class Tables(Layout):
    def __init__(self, tree: Tree, read: Collection, wanted: Collection) -> None:
        super().__init__(tree, read, wanted)
        self._source = source = Source(wanted, found_in(read))
        self._edits = source.writable(source.edits, source.found.parts)
        self._has_edits = bool(self._edits.images or self._edits.new)
        source.note_losses(source.edits, self._edits)
        tree.notes += source.notes

    def plan(self) -> None:
        if not self._source.has_stored_pictures:
            self.tree.include_pictures(self.read)
        if self._has_edits:
            self._refuse_boxes()
            self._files = FileEdits(self.tree, self.read, self._source, self._edits)
            self._write()

    def _refuse_boxes(self) -> None:
        """Only a rename leaves every box with a label and every label with a box."""
        edits, read = self._edits, self.read
        if all(
            {tag_key(edits.renamed.get(tag_key(tag), tag)) for tag in read.tags_of(image)}
            == set(map(tag_key, tags))
            for image, tags in edits.tags.items()
        ):
            return
        for path, trace in self._source.traces.items():
            if trace.kind != "label-studio" and trace.columns.tags:
                sheet = self._source.sheet(path)
                rows = map(sheet.cells, sheet.sample()[:_ROWS_SEARCHED])
                cells = [row[at] for row in rows for at in trace.columns.tags if "{" in row[at]]
                if any(map(_BOX.search, [*trace.header, *cells])):
                    raise UnwritableError("its tags label boxes, so they cannot be written back")

    def _write(self) -> None:
        source, tree, grids = self._source, self.tree, {}
        emptied = set()
        for part, own in self._files.own.items():
            model, place = self._files.models[part], part.path.relative_to(tree.root).as_posix()
            place = place if self.read.source.is_dir() else tree.places[part.path]
            trace = source.traces[model]
            # A table with no rows cannot be read, so a split that loses all its images goes.
            if not own.new and own.dropped >= set(trace.images) and len(self._files.own) > 1:
                emptied.add(place)
            if trace.kind in GRIDS:
                grids[place] = GridSheet(model, trace)
                source.patch(grids[place], own)
            elif own.images or own.new or (trace.flags and (own.columns or own.renamed)):
                tree.put(place, source.content(model, own))
        if self.read.format == "parquet":
            from annotator.formats.source_copy.shards import put_shards

            put_shards(tree, grids, self._edits.renamed)
        elif grids:
            from annotator.formats.patching.workbook import patched_workbook

            for place, sheet in grids.items():
                if sheet.rows.replaced or sheet.header != sheet.trace.header:
                    tree.put(place, patched_workbook(sheet))
        for place in emptied:
            del tree.files[place]

    def check(self, copy: Path) -> None:
        if not self._has_edits:
            return
        with rereading():
            copied = self.wanted.with_origin(source=copy)
            after = Source(copied, found_in(copied))
        if not self._source.has_stored_pictures:
            return self._source.compare(after.collection, after.traces, self._files.expected)
        expected, found = _by_picture(self._source, self._edits), _by_picture(after, Edits())
        for key in sorted(expected.keys() | found.keys()):
            if expected.get(key) != found.get(key):
                tags = listing(sorted(expected.get(key, ()))) or "no tags"
                raise UnwritableError(f"a {key[1]} image with {tags} would not be read back so")


def _by_picture(source: Source, edits: Edits) -> dict[tuple[str, str], set[str]]:
    """The tags of each stored picture in each split. Names will not do, as they follow the rows."""
    collection, tags = source.collection, defaultdict[tuple[str, str], set[str]](set)
    for part in source.found.parts:
        trace = source.traces[part.path]
        for number, image in zip(trace.numbers, trace.images, strict=True):
            if image not in edits.dropped:
                picture = trace.pictures.get(number, collection.images[image])
                split = edits.splits[image] if image in edits.moved else collection.split_of(image)
                now = edits.tags.get(image, collection.tags_of(image))
                tags[picture, split or part.split or TRAIN].update(map(tag_key, now))
    return tags
