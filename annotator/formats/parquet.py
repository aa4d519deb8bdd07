"""Parquet tables, Hugging Face's among them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.formats.builder import Builder
from annotator.formats.format import Format
from annotator.formats.tables.cells import Cell, as_cell
from annotator.formats.tables.rows import Numbered, Table, read_table
from annotator.utils import limits


def read(path: Path, into: Builder) -> None:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            limits.check(file.metadata.num_rows, limits.ROWS, "rows", path)
            columns = _columns(file, into)
            limits.check(_unpacked(file, columns), limits.TAG_FILE_BYTES, "bytes unpacked", path)
            read_table(Table(path, _rows(file, columns), list(columns), unit="row"), into)
    except (ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}).") from error


def _columns(file: Any, into: Builder) -> dict[str, str]:
    """Each column's name and the part of it to read, which leaves out embedded pictures."""
    import pyarrow as pa

    columns = {}
    for field in file.schema_arrow:
        if pa.types.is_struct(field.type) and {"bytes", "path"} <= {one.name for one in field.type}:
            columns[field.name] = f"{field.name}.path"
            into.note("Pictures stored within the file are not read; name theirs with --images.")
        else:
            columns[field.name] = field.name
    return columns


def _unpacked(file: Any, columns: dict[str, str]) -> int:
    pictures = {f"{name}.bytes" for name, part in columns.items() if part != name}
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    return sum(one.total_uncompressed_size for one in chunks if one.path_in_schema not in pictures)


def _class_names(file: Any, column: str) -> dict[str, str]:
    """Hugging Face stores labels as numbers, and their names in the file's metadata."""
    with suppress(LookupError, TypeError, ValueError, RecursionError):
        feature = json.loads(file.schema_arrow.metadata[b"huggingface"])["info"]["features"][column]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return {"-1": ""} | {str(at): str(name) for at, name in enumerate(feature["names"])}
    return {}


def _rows(file: Any, columns: dict[str, str]) -> Iterator[Numbered]:
    class_names = [_class_names(file, column) for column in columns]
    number = 0
    for batch in file.iter_batches(4096, columns=list(columns.values())):
        values = map(_cells, batch.columns, class_names)
        for row in zip(*values, strict=True):
            number += 1
            yield number, row


def _cells(column: Any, class_names: dict[str, str]) -> list[Cell]:
    cells = [as_cell(value) for value in column.to_pylist()]
    if not class_names:
        return cells
    lists = ((cell,) if isinstance(cell, str) else cell for cell in cells)
    return [tuple(class_names.get(label, label) for label in labels) for labels in lists]


FORMAT = Format("parquet", "A Parquet table.", read, (".parquet", ".pq"))
