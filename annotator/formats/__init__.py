"""Reading collections from the forms people keep them in, and writing them back."""

from annotator.formats.options import ReadOptions
from annotator.formats.registry import (
    FOLDER_WRITERS,
    READERS,
    SUFFIXES,
    WRITERS,
    read_collection,
    write_collection,
)
from annotator.formats.spreadsheet import csv_text

__all__ = [
    "FOLDER_WRITERS",
    "READERS",
    "SUFFIXES",
    "WRITERS",
    "ReadOptions",
    "csv_text",
    "read_collection",
    "write_collection",
]
