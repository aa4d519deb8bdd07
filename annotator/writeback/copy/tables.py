"""A copy of a collection whose tags are in tag files, one or several."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from annotator.collection import TRAIN, Collection
from annotator.errors import UnwritableError
from annotator.formats.files import read_traced
from annotator.formats.reading.trace import Syntax, Trace
from annotator.writeback.checking import State, compare
from annotator.writeback.copy.layout import Layout
from annotator.writeback.copy.moves import Moves
from annotator.writeback.tables.tag_files import GRIDS, TagFiles

_BOX = re.compile(r"""(^|['"])(bbox(es)?|boxes|x_?min|bbox_x)($|['"]\s*:)""", re.IGNORECASE)
_ROWS_SEARCHED = 100


class Tables(Layout):
    def plan(self) -> None:
        self._holds_pictures = any(trace.pictures for trace in self.traces.values())
        if not self._holds_pictures:
            self.tree.include_pictures(self.source, self.changes.result)
        self._files = files = TagFiles(self.changes, self.traces, self.source.origin.can_mark)
        if files.images:
            self._refuse_boxes()
            self.names = Moves(self.tree, files, self._holds_pictures).names
            self._write()
            self.implied = files.taxonomy.implied
            files.report()

    def _refuse_boxes(self) -> None:
        """Only a rename leaves every box with a label and every label with a box."""
        edits = self.changes.edits.values()
        if all(
            one.removed <= one.renamed.keys() and {*one.added} <= {*one.renamed.values()}
            for one in edits
        ):
            return
        for path, trace in self.traces.items():
            if trace.syntax is not Syntax.TASKS and trace.columns.tags:
                table = self._files.table(path)
                rows = map(table.read, table.sampled[:_ROWS_SEARCHED])
                cells = [row[at] for row in rows for at in trace.columns.tags if "{" in row[at]]
                if any(map(_BOX.search, [*trace.header, *cells])):
                    raise UnwritableError("its tags label boxes, so they cannot be written back")

    def _write(self) -> None:
        files, tree, syntax = self._files, self.tree, next(iter(self.traces.values())).syntax
        edits = {tree.place_of(part.path): own for part, own in files.edits.items()}
        if syntax not in GRIDS:
            for place, own in edits.items():
                tree.put(place, files.edited_text(own))
        elif syntax is Syntax.PARQUET:
            from annotator.writeback.copy.shards import put_shards

            put_shards(
                tree, {place: files.edited_table(own) for place, own in edits.items()}, self.changes
            )
        else:
            from annotator.formats.tables.xlsx_editing import edited_workbook

            for place, own in edits.items():
                if (table := files.edited_table(own)).rows():
                    tree.put(place, edited_workbook(table))
        # A table with no rows cannot be read, so a split that loses all its images goes.
        for place, own in edits.items():
            if len(edits) > 1 and not own.arrivals and own.dropped >= own.numbers.keys():
                del tree.files[place]

    def check(self, wanted: Collection, copy: Collection) -> dict[str, list[str]]:
        if not self._holds_pictures:
            return super().check(wanted, copy)
        found = _by_picture(copy, *read_traced(copy.origin))
        return compare(_by_picture(wanted, self.source, self.traces), found, wanted.tag_key, set())


def _by_picture(tagged: Collection, listed: Collection, traces: Mapping[Path, Trace]) -> State:
    """The tags of each stored picture in each split. Names will not do, as they follow the rows."""
    tags = defaultdict[str, list[str]](list)
    for part in listed.origin.parts:
        trace = traces[part.path]
        for number, at in zip(trace.numbers, trace.images, strict=True):
            if (row := tagged.row_of.get(image := listed.images[at])) is not None:
                split = tagged.split_of(row) or part.split or TRAIN
                tags[f"{split} picture {trace.pictures.get(number, image)}"] += tagged.tags_of(row)
    return {picture: (own, "") for picture, own in tags.items()}
