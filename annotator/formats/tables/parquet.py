"""Parquet tables, Hugging Face's among them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.formats.format import Format, Storage
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import Cell, as_cell, as_flag, as_text
from annotator.formats.reading.header import names_a_file, plain
from annotator.formats.reading.locate import image_key, local_path
from annotator.formats.reading.splits import split_named
from annotator.formats.reading.trace import Syntax, Trace
from annotator.formats.tables import hugging_face, parquet_pictures
from annotator.formats.tables.hugging_face import ClassNames, Field
from annotator.formats.tables.rows import Numbered, Table, read_table
from annotator.utils import limits
from annotator.wording import option


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Open a file with a buffer, so that a column of pictures is never in memory whole."""
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}).") from error


def read(path: Path, into: Builder) -> None:
    into.options_used.discard("encoding")
    with opened(path) as file:
        limits.check(file.metadata.num_rows, limits.ROWS, "rows", path)
        header, stored = file.schema_arrow.names, _stored_files(file)
        limits.check(_unpacked(file, stored), limits.TAG_FILE_BYTES, "bytes unpacked", path)
        class_names = hugging_face.class_names(file.schema_arrow, path)
        rows = _rows(file, stored, class_names)
        if trace := into.trace:
            trace.syntax = Syntax.PARQUET
        table = Table(path, rows, header, "row")
        column = _picture_column(file, path, stored, into)
        first = next(_rows(file, stored, class_names), (0, ()))[1] if column else ()
        if column and (naming := _naming_column(header, column, first, into)) is not None:
            _read_with_pictures(file, table, column, naming, into)
        else:
            read_table(replace(table, rows=trace.recording(rows)) if trace else table, into)


def _stored_files(file: Any) -> dict[str, str]:
    """The columns that hold files, each with the part of it that holds their paths, or ""."""
    import pyarrow as pa

    stored, binary = {}, (pa.binary(), pa.large_binary())
    for field in file.schema_arrow:
        if pa.types.is_struct(field.type) and "bytes" in (keys := {one.name for one in field.type}):
            stored[field.name] = f"{field.name}.path" if "path" in keys else ""
        elif field.type in binary and parquet_pictures.holds_pictures(file, field.name):
            stored[field.name] = ""
    return stored


def _unpacked(file: Any, stored: dict[str, str]) -> int:
    contents = {*stored, *(f"{name}.bytes" for name in stored)}
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    return sum(one.total_uncompressed_size for one in chunks if one.path_in_schema not in contents)


def _position(header: list[str], wanted: str) -> int | None:
    spellings = [(name, plain(name), str(at + 1)) for at, name in enumerate(header)]
    return next((at for at, one in enumerate(spellings) if {wanted, plain(wanted)} & {*one}), None)


def _picture_column(file: Any, path: Path, stored: dict[str, str], into: Builder) -> str:
    header, features = file.schema_arrow.names, hugging_face.in_schema(file.schema_arrow, path)
    at = _position(header, into.options.image_column) if into.options.image_column else None
    if at is not None and header[at] in stored:
        return header[at]
    columns = [one for one in stored if not features or features.kind_of(one) in ("", "Image")]
    column = max(columns, key=lambda one: plain(one) == "image", default="")
    if len(columns) > 1:
        into.note(
            f"Read the pictures in '{column}'; {option('image-column')} picks another column."
        )
    return column


def _naming_column(header: list[str], pictures: str, first_row: Any, into: Builder) -> int | None:
    """The column that names the images.

    None where the option names no column, which reading the table then reports.
    """
    if into.options.image_column:
        return _position(header, into.options.image_column)
    own = header.index(pictures)
    if first_row and not first_row[own]:
        return next((at for at, cell in enumerate(first_row) if names_a_file(cell)), own)
    return own


def _read_with_pictures(file: Any, table: Table, column: str, naming: int, into: Builder) -> None:
    if into.has_pictures:
        pictures, folder = parquet_pictures.unpacked(file, table.path, column)
    else:
        pictures, folder = parquet_pictures.listing(file, table.path, column), Path()
    files = {number: one[0] for number, one in enumerate(pictures, 1) if one}
    options, given = into.options, into.trace
    trace = into.trace = given or Trace()
    rows = _named(table, naming, files, into)
    into.options = replace(options, image_column=file.schema_arrow.names[naming])
    read_table(replace(table, rows=given.recording(rows) if given else rows), into)
    into.options, into.trace, trace.pictures = options, given, files
    for number, image in zip(trace.numbers, trace.images, strict=True):
        if number in files:
            into.locations[image] = str(folder.absolute() / files[number])
    if files:
        into.note("The pictures are stored within the Parquet data.")


def _named(table: Table, at: int, files: dict[int, str], into: Builder) -> Iterator[Numbered]:
    """Rows in which each stored picture has a name of its own.

    Only rows of one file that give the same picture and path other tags are one image.
    """
    seen: dict[str, tuple[str, int]] = {}
    for number, row in table.rows:
        if file := files.get(number):
            name, place = as_text(row[at]).strip(), f"{table.path.stem}/{number}"
            this = file, hash(tuple(row))
            first = seen.get(image_key(name))
            if not name:
                into.note("A picture with no path is named by its file and its row, from 1.")
                name = place
            elif (first[0] != file or first == this) if first else into.has(name):
                into.note("A picture whose path is repeated is named by its file and row too.")
                name = f"{place}/{local_path(name).rpartition('/')[2]}"
            else:
                seen.setdefault(image_key(name), this)
            row = (*row[:at], name, *row[at + 1 :])
        yield number, row


def _rows(file: Any, stored: dict[str, str], class_names: ClassNames) -> Iterator[Numbered]:
    header = file.schema_arrow.names
    parts = [stored.get(name, name) for name in header]
    number = 0
    for batch in file.iter_batches(4096, columns=list(filter(None, parts))):
        arrays = iter(batch.columns)
        columns = [
            cells_of(next(arrays).to_pylist(), name, class_names) if part else [""] * len(batch)
            for name, part in zip(header, parts, strict=True)
        ]
        for row in zip(*columns, strict=True):
            number += 1
            yield number, row


def cells_of(values: list[Any], column: str, class_names: ClassNames) -> list[Cell]:
    """A column's values as cells, with the names of its class labels in place of their numbers."""
    names = {
        field[1:]: {"-1": "", **{str(at): name for at, name in enumerate(some)}}
        for field, some in class_names.items()
        if field[0] == column
    }
    if not names:
        return list(map(as_cell, values))
    cells = [tuple(filter(None, _labels(value, (), names))) for value in values]
    # Classes such as no and yes, or train and test, say something else than which tags apply.
    classes = class_names.get((column,), [])
    are_flags = len(classes) == 2 and {as_flag(one) for one in classes} == {False, True}
    are_splits = len(classes) > 1 and all(map(split_named, classes))
    if (are_flags or are_splits) and not any(isinstance(value, list) for value in values):
        return ["".join(cell) for cell in cells]
    return list(cells)


def _labels(value: Any, field: Field, names: dict[Field, dict[str, str]]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, one in value.items():
            yield from _labels(one, (*field, key), names)
    elif isinstance(value, list):
        for one in value:
            yield from _labels(one, field, names)
    elif field in names:
        yield names[field].get(as_text(value), as_text(value))


FORMAT = Format("parquet", "A Parquet table.", read, (".parquet", ".pq"), storage=Storage.ROWS)
