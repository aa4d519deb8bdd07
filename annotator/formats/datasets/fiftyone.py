"""FiftyOne's labels.json, for classification or detection, beside a `data` folder of pictures."""

from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.formats.format import Format, Storage
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import as_text
from annotator.formats.reading.text import read_json


def is_fiftyone(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("labels"), dict)


def read(path: Path, into: Builder) -> None:
    read_document(read_json(path, into.options.encoding), path, into)


def read_document(document: Any, path: Path, into: Builder) -> None:
    if not is_fiftyone(document) or not isinstance(classes := document.get("classes") or [], list):
        raise InputError(f"{path}: expected FiftyOne's list of 'classes' and object of 'labels'.")
    class_of = {str(number): as_text(name) for number, name in enumerate(classes)}
    for name, labels in document["labels"].items():
        tags = []
        for label in labels if isinstance(labels, list) else [labels]:
            into.has_boxes |= isinstance(label, dict) and "bounding_box" in label
            target = label.get("label") if isinstance(label, dict) else label
            if isinstance(target, list | dict):
                raise InputError(f"{path}, image '{name}': a label should be a name or a number.")
            is_number = isinstance(target, int | float) and as_text(target)
            if classes and is_number and as_text(target) not in class_of:
                raise InputError(f"{path}, image '{name}': there is no class {target}.")
            text, is_name = as_text(target), isinstance(target, str) and target in classes
            tags.append(text if is_name else class_of.get(text, text))
        has_data = into.locator.is_path(f"{into.part_folder or '.'}/data/{name}")
        into.add(name, tags, location=f"data/{name}" if has_data else "")


FORMAT = Format(
    "fiftyone", "FiftyOne's labels.json.", read, (".json",), storage=Storage.CLASS_INDEX
)
