"""The formats by name."""

from importlib import import_module

from annotator.formats.format import Format

_MODULES = (
    *("delimited", "xlsx", "parquet", "json_lines", "json_document", "coco", "voc"),
    *("label_studio", "arff", "tagprop", "text_sidecars", "photos", "folders"),
)
_FORMATS: list[Format] = [import_module(f"annotator.formats.{name}").FORMAT for name in _MODULES]

READERS = {one.name: one for one in _FORMATS}
WRITERS = {writer.name: writer for one in _FORMATS for writer in one.writers}
BY_SUFFIX = {suffix: one.name for one in reversed(_FORMATS) for suffix in one.suffixes}
# `--input-format` also takes the names under which a format is written.
ALIASES = {"tsv": "csv"} | {writer.name: one.name for one in _FORMATS for writer in one.writers}
