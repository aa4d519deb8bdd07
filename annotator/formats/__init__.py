"""Reading collections from the forms people keep them in, and writing them back."""

from annotator.formats.files import read_collection, write_collection
from annotator.formats.options import ReadOptions
from annotator.formats.registry import READERS, WRITERS
from annotator.formats.spreadsheet import csv_text

__all__ = ["READERS", "WRITERS", "ReadOptions", "csv_text", "read_collection", "write_collection"]
