"""A model's probabilities for a collection's images and tags, from a file, a table or an array.

A table is long, with the columns image, tag and score, or has one column a tag.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.files import read_rows
from annotator.formats.reading.cells import as_text
from annotator.formats.reading.header import Row, filled, plain
from annotator.formats.reading.locate import image_key, loose_file_name, loose_name
from annotator.formats.tables.rows import Numbered, Table, fitted
from annotator.utils.progress import say
from annotator.wording import counted, listing

if TYPE_CHECKING:
    import pandas as pd

_IMAGE = (
    "image",
    "filename",
    "imagename",
    "imagepath",
    "filepath",
    "file",
    "path",
    "imageid",
    "id",
)
_TAG = ("tag", "label", "class", "category", "labelname", "classname")
_SCORE = ("score", "probability", "prob", "proba", "confidence")
_ASIDE = re.compile(r"(confidence|score|loss|entropy|margin)?")
_ROUNDING = 1e-4
_SAMPLE_ROWS = 100
_LAYOUTS = "Expected the columns image,tag,score, or the images and then one column a tag."


def read_predictions(
    given: str | Path | pd.DataFrame | Any,
    collection: Collection,
    needed: np.ndarray,
    *,
    any_scores: bool = False,
) -> np.ndarray:
    """Images × tags, with NaN for an image or a tag that is not mentioned at all.

    A pair that a long table leaves out is 0. The images that are True in `needed` must be there.
    An array has the rows of `collection.images` or `.listed`, and the columns of `.tags`.
    With `any_scores` they need not be probabilities, and a pair that is left out is NaN.
    """
    import pandas as pd

    name = str(given) if isinstance(given, str | Path) else "The predictions"
    scores = _Scores(collection, name, any_scores)
    if isinstance(given, str | Path):
        if not (path := Path(given).expanduser()).is_file():
            raise InputError(f"{path}: no such file of predictions.")
        read_rows(path, scores.read, collection.origin.options.encoding)
    else:
        _read_frame(given if isinstance(given, pd.DataFrame) else _frame(given, collection), scores)
    return scores.finish(needed)


def _frame(given: Any, collection: Collection) -> pd.DataFrame:
    import pandas as pd

    values = given.toarray() if sparse.issparse(given) else np.asarray(given)
    for images in (collection.images, collection.listed):
        if values.shape == (len(images), len(collection.tags)):
            return pd.DataFrame(values, images, collection.tags)
    raise InputError(
        f"The predictions have the shape {values.shape}, and the collection has "
        f"{counted(len(collection), 'image')} and {counted(len(collection.tags), 'tag')}. Give "
        "a row for each image and a column for each tag, or a DataFrame that names them."
    )


def _read_frame(frame: pd.DataFrame, scores: _Scores) -> None:
    """Take the scores from a DataFrame.

    The images are in a column or in the index; failing both, the rows are in their order.
    """
    header, images = [as_text(name) for name in frame.columns], scores.collection.images
    rows: Iterable[Sequence[Any]] = frame.itertuples(index=False, name=None)
    if scores.image_column(header) is None:
        names = [as_text(name) for name in frame.index]
        is_numbered = frame.index.dtype.kind in "iu" and not set(names) <= set(images)
        names = list(images) if is_numbered and len(frame) == len(images) else names
        header, rows = ["", *header], ((name, *row) for name, row in zip(names, rows, strict=True))
    numbered = enumerate(rows, 1)
    scores.read(Table(Path(scores.name), numbered, unit="row"), header, numbered)


class _Scores:
    def __init__(self, collection: Collection, name: str, any_scores: bool) -> None:
        self.collection, self.name, self._any_scores = collection, name, any_scores
        self._value = _score if any_scores else _probability
        self.values = np.full(collection.labels.shape, np.nan, float if any_scores else np.float32)
        self._columns = {collection.tag_key(tag): at for at, tag in enumerate(collection.tags)}
        self._foreign_tags: dict[str, None] = {}
        self._row = cache(self._find_row)
        # Images that were skipped or excluded may have predictions, and have no row.
        left_out = (*collection.listed, *(one.image for one in collection.skipped))
        self._rows = dict.fromkeys(left_out, -1) | collection.row_of
        self._spellings = cache(self._unique_spellings)

    def image_column(self, header: Sequence[str]) -> int | None:
        free = [
            None if self.collection.tag_key(name) in self._columns else plain(name)
            for name in header
        ]
        if (named := _position(free, _IMAGE)) is not None:
            return named
        return _position([plain(name) for name in header], _IMAGE[:1])

    def read(self, table: Table, header: list[str], rows: Iterator[Numbered]) -> None:
        names = [plain(name) for name in header]
        image = self.image_column(header)
        tag, score = _position(names, _TAG), _position(names, _SCORE)
        is_long = tag is not None and score is not None
        if "kind" in names and is_long:
            raise InputError(f"{self.name}: these are an audit's findings, not predictions.")
        if image is None and self.collection.tag_key(header[0]) in self._columns:
            raise InputError(f"{self.name}: no column names the images. {_LAYOUTS}")
        image = image or 0
        sample = list(islice(rows, _SAMPLE_ROWS))
        columns = {} if is_long else self._tag_columns(header, image, [row for _, row in sample])
        for number, row in chain(sample, rows):
            try:
                if len(row) != len(header):
                    row = fitted(row, len(header))
                if not (name := as_text(row[image]).strip()):
                    if filled(row):
                        raise InputError("the row names no image.")
                elif name == header[image] and list(row) == header:
                    continue
                elif tag is not None and score is not None:
                    self._set_pair(name, as_text(row[tag]), row[score])
                else:
                    self._set_row(name, row, columns)
            except InputError as error:
                raise InputError(f"{table.place(number)}: {error}") from error

    def _tag_columns(self, header: list[str], image: int, sample: list[Row]) -> dict[int, int]:
        """For each of the table's columns that holds a tag, the collection's column."""
        others = [at for at in range(len(header)) if at != image]
        if not any(self.collection.tag_key(header[at]) in self._columns for at in others):
            raise InputError(
                f"{self.name}: none of the columns {listing(header)} is a tag of the collection, "
                f"which has {listing(self.collection.tags)}. {_LAYOUTS}"
            )
        columns: dict[int, int] = {}
        ignored = []
        for at in others:
            if self.collection.tag_key(header[at]) not in self._columns:
                values = [_number(row[at]) for row in sample if at < len(row)]
                if _ASIDE.fullmatch(plain(header[at])) or not any(0 < one < 1 for one in values):
                    ignored.append(header[at])
                    continue
            try:
                column = self._column(header[at])
            except InputError as error:
                raise InputError(f"{self.name}, the header: {error}") from error
            if column in columns.values():
                raise InputError(f"{self.name}: two columns are called “{header[at]}”.")
            if column >= 0:
                columns[at] = column
        if any(ignored):
            say(f"In the predictions, ignored the columns {listing(filter(None, ignored))}.")
        return columns

    def _set_pair(self, image: str, tag: str, cell: Any) -> None:
        row, column, score = self._row(image), self._column(tag), self._value(cell)
        if min(row, column) >= 0:
            if abs(self.values[row, column] - score) > _ROUNDING:
                raise InputError(f"an earlier row has another score for “{tag}” on {image}.")
            self.values[row, column] = score

    def _set_row(self, image: str, cells: Row, columns: dict[int, int]) -> None:
        given = [cells[at] for at in columns]
        if (row := self._row(image)) < 0 or not any(map(as_text, given)):
            return
        try:
            values = np.array(given, float)
        except (TypeError, ValueError):
            values = np.array([_number(cell) for cell in given])
        is_valid = ~np.isnan(values) if self._any_scores else (values >= 0) & (values <= 1)
        for at in np.flatnonzero(~is_valid):
            tag = self.collection.tags[list(columns.values())[at]]
            values[at] = self._value(given[at], f"for “{tag}”, ")
        scores = np.full(self.values.shape[1], np.nan)
        scores[list(columns.values())] = values
        if (abs(self.values[row] - scores) > _ROUNDING).any():
            raise InputError(f"an earlier row has other scores for {image}.")
        self.values[row] = scores

    def _find_row(self, image: str) -> int:
        if image in self._rows:
            return self._rows[image]
        for spell in (image_key, loose_name):
            if (row := self._spellings(spell).get(spell(image))) is not None:
                return row
        # A model is often given whole paths, or bare file names.
        parts = loose_name(image).split("/")
        for start in range(1, len(parts)):
            if (row := self._spellings(loose_name).get("/".join(parts[start:]))) is not None:
                return row
        if len(parts) == 1 and (row := self._spellings(loose_file_name).get(parts[0])) is not None:
            return row
        raise InputError(
            f"the collection has no image “{image[:200]}”, or several of that name. Its images "
            f"are named like {listing(self.collection.images[:1])}."
        )

    def _unique_spellings(self, spell: Callable[[str], str]) -> dict[str, int]:
        forms = [spell(image) for image in self._rows]
        uses = Counter(forms)
        pairs = zip(forms, self._rows.values(), strict=True)
        return {name: row for name, row in pairs if uses[name] == 1}

    def _column(self, tag: str) -> int:
        if (column := self._columns.get(self.collection.tag_key(tag))) is not None:
            return column
        # The tag may have gone with its last image, or by a decision.
        if self.collection.skipped or self.collection.tag_key(tag) in self.collection.verdicts:
            self._foreign_tags[tag] = None
            return -1
        raise InputError(
            f"no image of the collection has the tag “{tag[:60]}”. Spell it as the collection "
            "does now, or leave it out."
        )

    def finish(self, needed: np.ndarray) -> np.ndarray:
        is_given, images = ~np.isnan(self.values), self.collection.images
        has_row, has_column = np.any(is_given, axis=1), np.any(is_given, axis=0)
        if not has_row.any():
            raise InputError(f"{self.name}: holds no score for this collection. {_LAYOUTS}")
        if len(lacking := np.flatnonzero(needed & ~has_row)):
            raise InputError(
                f"{self.name}: no row for {len(lacking):,} of the {needed.sum():,} images that "
                f"need one: {listing(images[row] for row in lacking)}."
            )
        if self._foreign_tags:
            say(f"Passed over predictions for tags not in use: {listing(self._foreign_tags)}.")
        if unscored := [self.collection.tags[at] for at in np.flatnonzero(~has_column)]:
            say(f"No predictions for {counted(len(unscored), 'tag')}: {listing(unscored)}.")
        if not self._any_scores:
            self.values[~is_given & np.expand_dims(has_row, 1) & has_column] = 0
        return self.values


def _position(names: Sequence[str | None], wanted: Sequence[str]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)


def _number(cell: Any) -> float:
    """A cell's number; NaN if it holds none."""
    text = as_text(cell).strip().replace(",", ".")
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan


def _shown(cell: Any) -> str:
    return f"“{str(cell)[:60]}”" if str(cell).strip() else "an empty cell"


def _score(cell: Any, where: str = "") -> float:
    if math.isnan(value := _number(cell)):
        raise InputError(f"{where}{_shown(cell)} is not a number.")
    return value


def _probability(cell: Any, where: str = "") -> float:
    if not -_ROUNDING <= (value := _number(cell)) <= 1 + _ROUNDING:
        advice = " Pass logits through a sigmoid or a softmax first." * math.isfinite(value)
        raise InputError(f"{where}{_shown(cell)} is not a probability from 0 to 1.{advice}")
    return min(max(value, 0), 1)
