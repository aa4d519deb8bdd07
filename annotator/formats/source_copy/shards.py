"""The Parquet files of a copy, and the data set card that describes them."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from annotator.formats.patching.grid import GridSheet
from annotator.formats.patching.shards import Shards
from annotator.formats.reading.splits import split_within
from annotator.formats.source_copy.tree import Tree
from annotator.formats.tables import hugging_face
from annotator.formats.tables.hugging_face import DatasetCard, Description
from annotator.wording import listing


def put_shards(tree: Tree, sheets: dict[str, GridSheet], renamed: Mapping[str, str]) -> None:
    """`sheets` are the patched files, by their places. One that is unchanged stays a copy."""
    shards = Shards(list(sheets.values()), renamed)
    for place, sheet in sheets.items():
        if sheet.rows.replaced or shards.changes_schema(sheet):
            tree.put(place, partial(shards.write, sheet))
    if shards.lists:
        tree.notes.append(
            f"The column {listing(sorted(shards.lists))} held one label a row. It now holds "
            "lists, since some images have several."
        )
    model = next(iter(sheets.values())).path
    for path, description in hugging_face.around(shards.schemas[model], model).items():
        if path in tree.places:
            before = description.text()
            for sheet in sheets.values():
                shards.describe(description, sheet)
            _count_rows(description, tree, sheets, path.parent)
            if description.text() != before:
                tree.put(tree.places[path], description.text().encode())


def _count_rows(
    description: Description, tree: Tree, sheets: dict[str, GridSheet], folder: Path
) -> None:
    before, after = Counter[str](), Counter[str]()
    models = {}
    for place, sheet in sheets.items():
        word, rows = split_within(place), len(sheet.trace.rows)
        before[word] += rows if tree.places[sheet.path] == place else 0
        after[word] += rows + sum(len(some) - 1 for some in sheet.rows.replaced.values())
        models[word] = sheet.path.relative_to(folder).as_posix()
    # New splits come first, since they are listed after the manner of one that may have gone.
    for word in sorted(filter(None, models), key=before.__getitem__):
        description.add_examples(word, after[word] - before[word])
        if isinstance(description, DatasetCard) and not (before[word] and after[word]):
            description.relist(models[word], word, is_kept=bool(after[word]))
