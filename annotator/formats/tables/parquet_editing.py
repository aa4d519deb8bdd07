"""Writing Parquet files again with their changed cells, a batch of rows at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from annotator.errors import UnwritableError
from annotator.formats.reading.cells import as_flag, parse_list
from annotator.formats.tables import hugging_face
from annotator.formats.tables.editing import EditedRow, EditedTable, cell_text
from annotator.formats.tables.hugging_face import ClassNames, Description
from annotator.formats.tables.parquet import cells_of, opened
from annotator.formats.tables.parquet_pictures import batches
from annotator.tags import TagKey, tag_key
from annotator.utils.stopping import checkpoint

Renamer = Callable[[Sequence[str]], list[str]]
_GROUP_BYTES = 2**25


def _is_list(kind: Any) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind)


def _labels(cell: str) -> Sequence[str]:
    labels = parse_list(cell)
    return [one for one in ([cell] if labels is None else labels) if one]


class Shards:
    """The files of one data set, which must go on sharing their columns and class numbers.

    Attributes
    ----------
    schemas : by file, as they are now.
    lists : the columns of single class labels that now need lists.
    """

    def __init__(self, sheets: Sequence[EditedTable], renamed: Renamer, tag_key: TagKey) -> None:
        self._renamed, self._tag_key = renamed, tag_key
        self.schemas: dict[Path, Any] = {}
        self._old_names: dict[Path, ClassNames] = {}
        for path in {sheet.path for sheet in sheets}:
            with opened(path) as file:
                self.schemas[path] = file.schema_arrow
                self._old_names[path] = hugging_face.class_names(file.schema_arrow, path)
        self.lists: set[str] = set()
        self._used: dict[str, set[str]] = defaultdict(set)
        for sheet in sheets:
            schema, names = self.schemas[sheet.path], self._old_names[sheet.path]
            for record in (one for some in sheet.rows().values() for one in some):
                for at, cell in sheet.changed_cells(record).items():
                    if at < len(schema) and (column := schema.names[at],) in names:
                        self._used[column].update(labels := _labels(cell))
                        if len(labels) > 1 and not _is_list(schema.types[at]):
                            self.lists.add(column)

    def class_names(self, path: Path) -> ClassNames:
        """A file's classes. A renamed one keeps its number, and a new one gets the next."""
        result = {}
        for field, old in self._old_names[path].items():
            names = self._renamed(old)
            used = self._used[field[0]] if len(field) == 1 else ()
            known = set(map(self._tag_key, names))
            result[field] = names + sorted(one for one in used if self._tag_key(one) not in known)
        return result

    def changes_schema(self, sheet: EditedTable) -> bool:
        has_new_names = self.class_names(sheet.path) != self._old_names[sheet.path]
        return bool(self.lists) or has_new_names or sheet.header != sheet.trace.header

    def describe(self, description: Description, sheet: EditedTable) -> None:
        """Bring a description of the sheet's file up to date."""
        description.set_class_names(self.class_names(sheet.path))
        for column in self.lists & description.columns():
            description.make_list(column)
        old = self.schemas[sheet.path]
        for at, field in enumerate(self._fields(sheet)):
            if at >= len(old):
                description.add_column(field.name, str(field.type).replace("double", "float64"))
            elif field.name != old.names[at]:
                description.rename_column(old.names[at], field.name)

    def _fields(self, sheet: EditedTable) -> list[Any]:
        fields = []
        for at, field in enumerate(old := self.schemas[sheet.path]):
            if field.name in self.lists and not _is_list(field.type):
                field = field.with_type(pa.list_(field.type))
            is_renamed = sheet.header[at] != sheet.trace.header[at]
            fields.append(field.with_name(sheet.header[at]) if is_renamed else field)
        for at, like in sheet.like.items():
            name = sheet.header[at]
            kinds = [one.field(name).type for one in self.schemas.values() if name in one.names]
            kinds += [pa.string() if like == sheet.trace.columns.image else old.types[like]]
            fields.append(pa.field(name, kinds[0]))
        return fields

    def write(self, sheet: EditedTable, out: Path) -> None:
        old = self.schemas[sheet.path]
        metadata = dict(old.metadata or {})
        if description := hugging_face.in_schema(old, sheet.path):
            self.describe(description, sheet)
            metadata[hugging_face.SCHEMA_KEY] = description.text().encode()
        schema = pa.schema(self._fields(sheet), metadata or None)
        if schema.names != old.names or self.lists:
            metadata.pop(b"pandas", None)  # it would describe other columns
            schema = schema.with_metadata(metadata)
        with opened(sheet.path) as file:
            codec = file.metadata.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE")
        with parquet.ParquetWriter(out, schema, compression=codec) as writer:
            for batch, records in self._batches(sheet):
                checkpoint()
                writer.write_batch(self._edited(batch, records, sheet, schema))

    def _batches(self, sheet: EditedTable) -> Iterator[tuple[Any, list[EditedRow | None]]]:
        """Rows as they were, each with what it becomes, if that differs. New ones come last."""
        staying: dict[int, list[EditedRow]] = {}
        arriving: dict[Path | None, dict[int, list[EditedRow]]] = defaultdict(dict)
        for number, rows in sheet.rows().items():
            staying[number] = []
            for row in rows:
                stays = sheet.is_own(row) and row.number == number
                place = staying if stays else arriving[row.table.path if row.table else None]
                place.setdefault(row.number, []).append(row)
        yield from _taken(sheet.path, staying, keeps_others=True)
        for path, by_number in arriving.items():
            if path:
                yield from _taken(path, by_number, keeps_others=False)
            else:
                yield pa.record_batch({"": pa.nulls(len(by_number[0]))}), list(by_number[0])

    def _edited(
        self, batch: Any, records: list[EditedRow | None], sheet: EditedTable, schema: Any
    ) -> Any:
        changes: dict[int, dict[int, str]] = defaultdict(dict)
        for row, record in enumerate(records):
            for at, cell in sheet.changed_cells(record).items() if record else ():
                changes[at][row] = cell
        names, old = self.class_names(sheet.path), self.schemas[sheet.path].names
        arrays = []
        for at, field in enumerate(schema):
            name = old[at] if at < len(old) else field.name
            array = batch.column(name) if name in batch.schema.names else pa.nulls(len(batch))
            is_widened = name in self.lists and not _is_list(array.type)
            # A stored picture's name may have been made up on reading.
            if at == sheet.trace.columns.image and sheet.trace.pictures:
                changes.pop(at, None)
            if is_widened or (changes[at] and not _is_picture(field.type, sheet)):
                values = array.to_pylist()
                if is_widened:
                    values = [[] if one in (None, -1) else [one] for one in values]
                before = cells_of([values[row] for row in changes[at]], name, names)
                for (row, cell), was in zip(changes[at].items(), before, strict=True):
                    if cell != cell_text(was):
                        values[row] = _value(cell, values[row], field, names.get((name,)))
                array = _array(values, field)
            arrays.append(array if array.type == field.type else _array(array.to_pylist(), field))
        return pa.record_batch(arrays, schema=schema)


def _is_picture(kind: Any, sheet: EditedTable) -> bool:
    is_binary = pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
    has_bytes = pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0
    return (is_binary or has_bytes) and bool(sheet.trace.pictures)


def _taken(
    path: Path, records: Mapping[int, list[EditedRow]], *, keeps_others: bool
) -> Iterator[tuple[Any, list[EditedRow | None]]]:
    others: list[EditedRow | None] = [None] if keeps_others else []
    with opened(path) as file:
        first = 1
        for batch in batches(file, size=_GROUP_BYTES):
            rows = [
                (at, one) for at in range(len(batch)) for one in records.get(first + at, others)
            ]
            first += len(batch)
            if rows:
                yield batch.take([at for at, _ in rows]), [one for _, one in rows]


def _array(values: list[Any], field: Any) -> Any:
    try:
        return pa.array(values, field.type)
    except (pa.ArrowException, OverflowError) as error:
        raise UnwritableError(f"its column '{field.name}' cannot hold a value ({error})") from error


def _value(cell: str, old: Any, field: Any, classes: list[str] | None) -> Any:
    kind = field.type.value_type if _is_list(field.type) else field.type
    if isinstance(old, dict) and "path" in old:
        return old | {"path": cell}
    if pa.types.is_nested(kind):
        raise UnwritableError(
            f"the tags in its column '{field.name}' belong to boxes or other objects"
        )
    if _is_list(field.type):
        return [_single(label, kind, field.name, classes) for label in _labels(cell)]
    if classes is not None:
        return next((_single(label, kind, field.name, classes) for label in _labels(cell)), -1)
    return _single(cell, kind, field.name, None)


def _single(text: str, kind: Any, column: str, classes: list[str] | None) -> Any:
    if classes is not None:
        return (
            classes.index(text)
            if text in classes
            else [*map(tag_key, classes)].index(tag_key(text))
        )
    if not (pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return text
    if not text:
        return None
    if text.lstrip("-").isdecimal() and not pa.types.is_boolean(kind):
        return int(text)
    if (flag := as_flag(text)) is None:
        raise UnwritableError(f"its column '{column}' holds numbers, and '{text}' is none")
    return flag if pa.types.is_boolean(kind) else int(flag)
