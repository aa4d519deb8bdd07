"""JSON Lines, Hugging Face's metadata.jsonl among them."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.format import Format, Storage, Writer
from annotator.formats.placement import records
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import TAG_KEYS, as_cell
from annotator.formats.reading.text import parse_json, read_lines
from annotator.formats.reading.trace import Syntax
from annotator.formats.tables.rows import Table, read_table
from annotator.utils import limits
from annotator.wording import option


def read(path: Path, into: Builder) -> None:
    def objects() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(read_lines(path, into.options.encoding), 1):
            if line.lstrip().startswith("["):
                raise InputError(
                    f"{path}, line {number}: this is a list, not an object. "
                    f"If the whole file is one list, add {option('input-format', 'json')}."
                )
            if line.strip():
                yield number, parse_json(line.rstrip(), path, number)

    if into.trace:
        into.trace.syntax, into.trace.writers = Syntax.JSON_LINES, (_WRITER.name,)
    read_objects(objects, path, "line", into)


def read_objects(
    objects: Callable[[], Iterable[tuple[int, Any]]], path: Path, unit: str, into: Builder
) -> None:
    """Read numbered objects as rows. They are gone through twice, as any may bring a new key."""
    keys: dict[str, Any] = {}
    for number, one in objects():
        if not isinstance(one, dict):
            example = '{"image": "a.jpg", "tags": ["sky"]}'
            raise InputError(f"{path}, {unit} {number}: expected an object such as {example}.")
        keys |= one
        for key, value in one.items():
            if _are_nameless_objects(value):
                into.not_read(f"the objects under '{key[:60]}', which name no tag")
        limits.check(len(keys), limits.TAGS, "columns", path)
    rows = ((number, [as_cell(one.get(key)) for key in keys]) for number, one in objects())
    read_table(Table(path, rows, list(keys), unit), into)


def _are_nameless_objects(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and not (any(map(TAG_KEYS.fullmatch, first)) or as_cell(value))


def write(collection: Collection, folder: Path) -> str:
    lines = [
        json.dumps({"image": record["image"], "tags": tags, **record}, ensure_ascii=False) + "\n"
        for record, tags in zip(records(collection, folder), collection.tag_lists(), strict=True)
    ]
    return "".join(lines)


_WRITER = Writer("jsonl", "JSON Lines, as Hugging Face reads it.", ".jsonl", write)
FORMAT = Format(
    "jsonl",
    "JSON Lines, one image a line.",
    read,
    (".jsonl", ".ndjson"),
    writers=(_WRITER,),
    storage=Storage.ROWS,
)
