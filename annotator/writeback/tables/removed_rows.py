"""The rows that an export takes out of tag files, which the review keeps to put them back whole."""

import time
from collections.abc import Sequence

from annotator.collection import Collection
from annotator.formats.format import Storage
from annotator.formats.reading.text import TextFile
from annotator.formats.reading.trace import Syntax, Trace
from annotator.formats.registry import format_of
from annotator.formats.tables.text_editing import TextTable
from annotator.review.tracked import Removed, RemovedRow
from annotator.writeback.changes import Changes
from annotator.writeback.checking import traces_of
from annotator.writeback.tables.tag_files import GRIDS, TagFiles
from annotator.writeback.tables.tasks import task_texts


def rows_to_remove(changes: Changes) -> dict[str, Removed]:
    """What the source's text files say of each image that is dropped."""
    source, found = changes.source, dict[str, Removed]()
    if not changes.dropped or format_of(source).storage is not Storage.ROWS:
        return found
    files, now = TagFiles(Changes(source, source), traces_of(source)), time.time_ns()
    for path, trace in files.traces.items():
        if trace.syntax in (None, *GRIDS):
            continue
        table = None if trace.syntax is Syntax.TASKS else files.table(path)
        assert table is None or isinstance(table, TextTable)
        texts = (
            table.records if table else task_texts(TextFile(path, source.origin.options.encoding))
        )
        after = ""
        for number, at in zip(trace.numbers, trace.images, strict=True):
            if (image := source.images[at]) not in changes.dropped:
                after = image
                continue
            row = RemovedRow(
                file=files.name_of(path),
                number=number,
                time=now,
                after=after,
                text=texts[number],
                cells=_named_cells(trace, table.read(number)) if table else [],
                separator=trace.separator,
            )
            found.setdefault(image, _without_rows(source, image))["rows"].append(row)
    return found


def _without_rows(source: Collection, image: str) -> Removed:
    row = source.row_of[image]
    return Removed(
        tags=source.tags_of(row),
        machine_tags=list(source.machine_tags.get(image, ())),
        split=source.split_of(row),
        rows=[],
    )


def _named_cells(trace: Trace, cells: Sequence[str]) -> list[list[str]]:
    """Less the zeros of tags' columns, of which there may be thousands."""
    flags = set(trace.flags)
    named = enumerate(zip(trace.header, cells, strict=True))
    return [[name, cell] for at, (name, cell) in named if at not in flags or cell != "0"]
