"""A .json file beside each image, as gallery-dl and LabelMe write them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.formats.format import Format
from annotator.formats.photos import sidecars
from annotator.formats.reading import cells
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import Cell
from annotator.formats.reading.text import parse_json, read_text
from annotator.utils.progress import track

_KEYS = ("tags", "tag_string", "keywords", "labels", "label", "hashtags", "shapes", "flags")


def read(path: Path, into: Builder) -> None:
    into.lists_folder = True
    into.options_used |= {"tag_separator", "tags_column"}
    contents = []
    for pair in track(sidecars.image_files(path, ".json", into.skip), "Reading sidecars"):
        found = []
        try:
            for file in pair.sidecars:
                found += _cells(file, into.options.encoding, into.options.tags_column)
        except (InputError, OSError) as error:
            sidecars.skip_unreadable(pair, file, error, into)
            continue
        contents.append((pair, found))
    texts = {cell: None for _, found in contents for cell in found if isinstance(cell, str)}
    if into.options.tag_separator is not None:
        separator = cells.separator_named(into.options.tag_separator)
    else:
        separator = cells.choose_separator(texts, spaces_above=-1)
        if sentence := cells.describe_separator(separator, texts):
            into.note(sentence)
    for pair, found in contents:
        lists = (cells.split_text(one, separator) if isinstance(one, str) else one for one in found)
        into.add(pair.name, [tag for tags in lists for tag in tags], pair.split, pair.location)


def holds_tags(file: Path) -> bool:
    with suppress(InputError, OSError):
        return any(_cells(file, None, None))
    return False


def _cells(file: Path, encoding: str | None, keys: str | None) -> list[Cell]:
    document = parse_json(read_text(file, encoding), file)
    if not isinstance(document, dict):
        raise InputError(f"{file}: expected an object with 'tags'.")
    if keys:
        return [_cell(key, document.get(key)) for key in map(str.strip, keys.split(","))]
    found = {key: _cell(key, document[key]) for key in _KEYS if document.get(key)}
    # LabelMe has both shapes and flags. The other keys are forms of the same tags.
    return list(found.values())[: None if "shapes" in found else 1]


def _cell(key: str, value: Any) -> Cell:
    if isinstance(value, dict) and all(isinstance(one, list) for one in value.values()):
        value = list(value.values())  # tags by kind, such as `artist` and `general`
    return value if isinstance(value, str) and key != "label" else tuple(cells.tags_within(value))


FORMAT = Format("json-sidecars", "A .json file with tags beside each image.", read)
