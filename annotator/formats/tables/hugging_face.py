"""What Hugging Face says about a Parquet file: in its schema, its card or dataset_infos.json.

Labels are stored as numbers, so only these descriptions know the tags' names.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.formats.reading.splits import split_named
from annotator.formats.reading.text import read_text

# A column's name, and the keys that lead from it to a label within a struct.
Field = tuple[str, ...]
ClassNames = dict[Field, list[str]]

SCHEMA_KEY = b"huggingface"
_LEVELS = 3  # `data/train/0000.parquet` lies this far below its card
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RecursionError, InputError)
_CARD_INFO = re.compile(r"\A(---\s*\n(?:(?!---).*\n)*?)(dataset_info:.*\n(?:(?:\s|- ).*\n)*)")
_DATA_FILES = re.compile(r"^ *- split: (\w+)\s+path: (\S+)\r?\n", re.MULTILINE)


class Description(ABC):
    """One place that describes a Parquet file's columns and splits.

    `info` holds the `features` and `splits` of the file's configuration, and may be changed.
    """

    info: dict[str, Any]

    @abstractmethod
    def _labels(self) -> Iterator[tuple[Field, dict[str, Any]]]:
        """Each class label, as the object that holds its `names`."""

    @abstractmethod
    def columns(self) -> set[str]: ...

    @abstractmethod
    def make_list(self, column: str) -> None:
        """Say that a column of single values now holds lists of them."""

    @abstractmethod
    def add_column(self, column: str, dtype: str) -> None: ...

    @abstractmethod
    def rename_column(self, old: str, new: str) -> None: ...

    @abstractmethod
    def text(self) -> str: ...

    def add_examples(self, word: str, change: int) -> None:
        """Change the size of the split that `word` names, which `load_dataset` checks."""
        if not (splits := self.info.get("splits")):
            return
        entries = list(splits.values()) if isinstance(splits, dict) else splits
        same = [one for one in entries if split_named(str(one.get("name"))) == split_named(word)]
        if not same:
            entries.append({"name": word, "num_bytes": 0, "num_examples": change})
        elif isinstance(same[0].get("num_examples"), int):
            same[0]["num_examples"] += change
        entries = [one for one in entries if one.get("num_examples") != 0]
        is_keyed = isinstance(splits, dict)
        self.info["splits"] = {one["name"]: one for one in entries} if is_keyed else entries

    def class_names(self) -> ClassNames:
        return {field: _in_order(label["names"]) for field, label in self._labels()}

    def set_class_names(self, new: ClassNames) -> None:
        for field, label in self._labels():
            if field in new and new[field] != _in_order(label["names"]):
                numbered = {str(at): name for at, name in enumerate(new[field])}
                label["names"] = numbered if isinstance(label["names"], dict) else new[field]
                if "num_classes" in label:
                    label["num_classes"] = len(new[field])


def _in_order(names: list[Any] | dict[Any, Any]) -> list[str]:
    if isinstance(names, dict):
        names = [names[key] for key in sorted(names, key=int)]
    return [str(name) for name in names]


def _configuration(configurations: Mapping[str, Any], file: Path) -> Any:
    """The configuration that one of the file's folders names, or else the default one."""
    for name in (*(folder.name for folder in file.parents[:_LEVELS]), "default"):
        if name in configurations:
            return configurations[name]
    [only] = configurations.values()
    return only


class JsonDescription(Description):
    def __init__(self, text: str, file: Path) -> None:
        self._text, self.document = text, json.loads(text)
        info = self.document.get("info", self.document)
        self.info = info if "features" in info else _configuration(info, file)

    def _labels(self) -> Iterator[tuple[Field, dict[str, Any]]]:
        def within(feature: Any, field: Field) -> Iterator[tuple[Field, dict[str, Any]]]:
            if isinstance(feature, list):
                for one in feature[:1]:
                    yield from within(one, field)
            elif isinstance(feature, dict):
                if isinstance(feature.get("names"), list):
                    yield field, feature
                elif field and "feature" in feature:
                    yield from within(feature["feature"], field)
                else:
                    for key, one in feature.items():
                        yield from within(one, (*field, key))

        return within(self.info["features"], ())

    def columns(self) -> set[str]:
        return set(self.info["features"])

    def kind_of(self, column: str) -> str:
        """Such as Image or Audio; "" if that is not said."""
        feature = self.info["features"].get(column)
        return str(feature.get("_type", "")) if isinstance(feature, dict) else ""

    def make_list(self, column: str) -> None:
        features = self.info["features"]
        features[column] = {"feature": features[column], "_type": "Sequence"}

    def add_column(self, column: str, dtype: str) -> None:
        self.info["features"].setdefault(column, {"dtype": dtype, "_type": "Value"})

    def rename_column(self, old: str, new: str) -> None:
        features = self.info["features"].items()
        self.info["features"] = {new if name == old else name: one for name, one in features}

    def text(self) -> str:
        indent = re.match(r"\{\r?\n([ \t]*)", self._text)
        end = self._text[len(self._text.rstrip()) :]
        return json.dumps(self.document, indent=indent[1] if indent else None) + end


class DatasetCard(Description):
    """The `dataset_info` in a README's front matter. The rest of the text is left as it is."""

    def __init__(self, text: str, file: Path) -> None:
        import yaml

        if not (found := _CARD_INFO.match(text)):
            raise ValueError("no dataset_info")
        self._before, self._after = found[1], text[found.end() :]
        self._line_end = "\r\n" if "\r\n" in found[2] else "\n"
        try:
            if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(found[2])):
                raise ValueError("aliases may expand without limit")
            self.document = yaml.safe_load(found[2])
        except yaml.YAMLError as error:
            raise ValueError(error) from error
        info = self.document["dataset_info"]
        if isinstance(info, list):
            info = _configuration({one.get("config_name"): one for one in info}, file)
        self.info = info

    def _labels(self) -> Iterator[tuple[Field, dict[str, Any]]]:
        def within(feature: Any, field: Field) -> Iterator[tuple[Field, dict[str, Any]]]:
            if isinstance(feature, list):
                for one in feature:
                    yield from within(one, (*field, str(one["name"])))
            elif isinstance(feature, dict):
                if "class_label" in feature:
                    yield field, feature["class_label"]
                for key in ("dtype", "sequence", "list", "large_list", "struct"):
                    yield from within(feature.get(key), field)

        return within(self.info["features"], ())

    def columns(self) -> set[str]:
        return {str(one["name"]) for one in self.info["features"]}

    def make_list(self, column: str) -> None:
        for feature in self.info["features"]:
            if feature["name"] == column and "dtype" in feature:
                feature["sequence"] = feature.pop("dtype")

    def add_column(self, column: str, dtype: str) -> None:
        if column not in self.columns():
            self.info["features"].append({"name": column, "dtype": dtype})

    def rename_column(self, old: str, new: str) -> None:
        for feature in self.info["features"]:
            if feature["name"] == old:
                feature["name"] = new

    def relist(self, file: str, word: str, *, has_rows: bool) -> None:
        """In `data_files`, add a split `word` like the one that has `file`, or drop that one."""

        def entry(found: re.Match[str]) -> str:
            if not fnmatch(file, found[2].strip("'\"")):
                return found[0]
            return found[0] + found[0].replace(found[1], word) if has_rows else ""

        self._before, self._after = (
            _DATA_FILES.sub(entry, one) for one in (self._before, self._after)
        )

    def text(self) -> str:
        import yaml

        info = yaml.safe_dump(
            self.document, sort_keys=False, allow_unicode=True, line_break=self._line_end
        )
        return self._before + info + self._after


_FILES: dict[str, type[DatasetCard | JsonDescription]] = {
    "README.md": DatasetCard,
    "dataset_infos.json": JsonDescription,
    "dataset_info.json": JsonDescription,
}


def in_schema(schema: Any, file: Path) -> JsonDescription | None:
    with suppress(*_MALFORMED):
        description = JsonDescription(schema.metadata[SCHEMA_KEY].decode(), file)
        description.class_names()
        description.kind_of("")
        return description
    return None


def descriptions_near(schema: Any, file: Path) -> dict[Path, Description]:
    """The files in its folder, or just above, that describe a table with these columns."""
    found: dict[Path, Description] = {}
    for path in (folder / name for folder in file.parents[:_LEVELS] for name in _FILES):
        with suppress(OSError, *_MALFORMED):
            if path.is_file():
                description = _FILES[path.name](read_text(path, None), file)
                description.class_names()
                if description.columns() and description.columns() <= set(schema.names):
                    found[path] = description
    return found


def class_names(schema: Any, file: Path) -> ClassNames:
    own = in_schema(schema, file)
    if names := own and own.class_names():
        return names
    return next(
        filter(None, (one.class_names() for one in descriptions_near(schema, file).values())), {}
    )
