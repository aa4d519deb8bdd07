"""A .json file, which shows only once parsed which tool wrote it, or that it is a table."""

from functools import partial
from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.formats.datasets import coco, fiftyone, fiftyone_samples, label_studio
from annotator.formats.format import Format, Storage
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.header import names_a_file
from annotator.formats.reading.splits import split_named
from annotator.formats.reading.text import read_json
from annotator.formats.reading.trace import Syntax
from annotator.formats.tables import json_lines
from annotator.wording import listing

_TOOLS = (
    (coco.FORMAT, coco.is_coco, coco.read_document),
    (label_studio.FORMAT, label_studio.is_label_studio, label_studio.read_document),
    (fiftyone.FORMAT, fiftyone.is_fiftyone, fiftyone.read_document),
    (fiftyone_samples.FORMAT, fiftyone_samples.has_labels, fiftyone_samples.read_document),
)


def read(path: Path, into: Builder) -> None:
    document = read_json(path, into.options.encoding, coco.without_outlines)
    for format, is_its, read_document in _TOOLS:
        if is_its(document):
            into.format = format.name
            return read_document(document, path, into)
    if isinstance(document, dict) and {"items", "categories"} <= document.keys():
        raise InputError(
            f"{path}: this is Datumaro's JSON, whose labels are not read. Convert it to COCO, "
            "CVAT or one folder a tag."
        )
    if _is_a_list_a_split(document):
        for key, items in document.items():
            into.part_split = split_named(key)
            json_lines.read_objects(partial(enumerate, items, 1), path, f"'{key}' item", into)
        return None
    is_by_name = isinstance(document, dict) and any(map(names_a_file, document))
    if trace := into.trace:
        trace.syntax = Syntax.JSON_MEMBERS if is_by_name else Syntax.JSON_LIST
        trace.writers = () if is_by_name else (label_studio.WRITER.name,)
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list)]
        if is_by_name:
            document = [{"image": image, "tags": tags} for image, tags in document.items()]
        elif len(lists) == 1:
            if others := [key for key, one in document.items() if isinstance(one, dict) and one]:
                into.not_read(f"the keys {listing(others)}")
            document = lists[0]
    if not isinstance(document, list):
        raise InputError(
            f"{path}: this JSON is not COCO, a Label Studio export, a list of objects with an "
            "image and tags, or an object from file names to tags."
        )
    json_lines.read_objects(lambda: enumerate(document, 1), path, "item", into)
    into.can_mark &= not is_by_name
    return None


def _is_a_list_a_split(document: Any) -> bool:
    if not isinstance(document, dict) or len(document) < 2:
        return False
    return all(split_named(key) and isinstance(one, list) and one for key, one in document.items())


FORMAT = Format(
    "json", "A JSON list of images with their tags.", read, (".json",), storage=Storage.ROWS
)
