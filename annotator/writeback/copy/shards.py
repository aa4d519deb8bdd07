"""The Parquet files of a copy, and the data set card that describes them."""

from collections import Counter
from functools import partial
from pathlib import Path

from annotator.formats.reading.splits import split_within
from annotator.formats.tables import hugging_face
from annotator.formats.tables.editing import EditedTable
from annotator.formats.tables.hugging_face import DatasetCard, Description
from annotator.formats.tables.parquet_editing import Shards
from annotator.utils.progress import say
from annotator.wording import listing
from annotator.writeback.changes import Changes
from annotator.writeback.copy.tree import Tree


def put_shards(tree: Tree, sheets: dict[str, EditedTable], changes: Changes) -> None:
    """Put the edited `sheets` at their places. One that is unchanged stays a copy."""
    shards = Shards(list(sheets.values()), changes.renamed, changes.source.tag_key)
    for place, sheet in sheets.items():
        if sheet.replaced or shards.changes_schema(sheet):
            tree.put(place, partial(shards.write, sheet))
    if shards.lists:
        say(
            f"The column {listing(sorted(shards.lists))} held one label a row. It now holds "
            "lists, since some images have several."
        )
    model = next(iter(sheets.values())).path
    for path, description in hugging_face.descriptions_near(shards.schemas[model], model).items():
        if path in tree.places:
            before = description.text()
            for sheet in sheets.values():
                shards.describe(description, sheet)
            _count_rows(description, tree, sheets, path.parent)
            if description.text() != before:
                tree.put(tree.places[path], description.text().encode())


def _count_rows(
    description: Description, tree: Tree, sheets: dict[str, EditedTable], folder: Path
) -> None:
    before, after = Counter[str](), Counter[str]()
    models = {}
    for place, sheet in sheets.items():
        word, rows = split_within(place), len(sheet.trace.rows)
        before[word] += rows if tree.places[sheet.path] == place else 0
        after[word] += rows + sum(len(some) - 1 for some in sheet.replaced.values())
        models[word] = sheet.path.relative_to(folder).as_posix()
    # New splits come first, since they are listed after the manner of one that may have gone.
    for word in sorted(filter(None, models), key=before.__getitem__):
        description.add_examples(word, after[word] - before[word])
        if isinstance(description, DatasetCard) and not (before[word] and after[word]):
            description.relist(models[word], word, has_rows=bool(after[word]))
