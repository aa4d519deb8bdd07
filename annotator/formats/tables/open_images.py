"""Open Images calls its classes by ids such as `/m/01yrx`, and names them in a file of its own."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from annotator.errors import InputError
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.text import head, read_lines
from annotator.images import walk
from annotator.tags import tag_key
from annotator.wording import listing

CLASS_ID = re.compile(r"/[mg]/\w+")
_NAMES = re.compile(r"""[^/]{0,60}/[mg]/\w+["']?[,;\t]""")


def is_class_names(file: Path, encoding: str | None) -> bool:
    is_called_so = re.search(r"class.*\.csv$", file.name, re.IGNORECASE)
    start = head(file, encoding) if is_called_so else ""
    return bool(_NAMES.match(start)) and bool(re.search(r"""(^\W*|\n"?)/[mg]/""", start))


def class_names(ids: Collection[str], into: Builder) -> dict[str, str]:
    """By id, the names that a file near the source gives. Classes that share one keep their ids."""
    folders = [*walk(into.root, 2), *walk(into.root.parent / "metadata", 0)]
    files = [folder / name for folder, names in folders for name in names if name.endswith(".csv")]
    names: dict[str, str] = {}
    for file in (files := [one for one in files if is_class_names(one, into.options.encoding)]):
        try:
            rows = csv.reader(read_lines(file, into.options.encoding))
            names |= {row[0]: row[1].strip() for row in rows if len(row) > 1 and row[1].strip()}
        except csv.Error as error:
            raise InputError(f"{file}: not a table of ids and names ({error}).") from error
    uses = Counter(map(tag_key, names.values()))
    names = {
        key: name if uses[tag_key(name)] == 1 else f"{name} ({key})"
        for key, name in names.items()
        if key in ids
    }
    if names:
        into.note(f"Named the classes from {listing(file.name for file in files)}.")
    if unnamed := [key for key in ids if key not in names]:
        into.note(
            f"Found no name for {listing(unnamed, 3)}. "
            "Put Open Images' class-descriptions.csv beside the tag file."
        )
    return names
