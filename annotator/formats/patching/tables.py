"""Applying edits to a table, in the layout that it has."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence

from annotator.collection import TRAIN, ReadOptions
from annotator.formats.patching.edits import Edits, NewImage, Retagging, UnwritableError
from annotator.formats.patching.sheets import Sheet
from annotator.formats.patching.spelling import flag_words, split_words
from annotator.formats.patching.tag_cells import TagColumn
from annotator.formats.reading import header
from annotator.formats.reading.cells import WHOLE, as_flag, is_zero
from annotator.formats.reading.splits import split_named
from annotator.tags import tag_key

_IMAGES_COMPARED = 2_000


def patch_table(sheet: Sheet, edits: Edits, options: ReadOptions, keep_order: bool) -> None:
    """`keep_order` says that the images must be first mentioned in the same order as before."""
    numbers = sheet.trace.numbers_by_image()
    _add_arriving_columns(sheet, edits)
    sample = [sheet.cells(row) for row in sheet.sample()]
    columns = [list(column) for column in zip(*sample, strict=True)]
    layout: _Layout
    if sheet.trace.columns.tags:
        layout = _TagCells(sheet, columns, edits, options, numbers, keep_order)
    else:
        layout = _Flags(sheet, columns, edits)
    splits = _Splits(sheet, columns, edits, options)

    for image in numbers.keys() & edits.splits.keys() if splits.is_new else edits.moved:
        for number in numbers[image]:
            sheet.rows.replaced[number] = [splits.with_split(sheet[number], edits.splits[image])]
    for image, name in edits.names.items():
        for number in numbers[image]:
            row = sheet.with_cells(sheet[number], {sheet.trace.columns.image: name})
            sheet.rows.replaced[number] = [row]
    for image, tags in edits.tags.items():
        rows = layout.retag([sheet[number] for number in numbers[image]], tags)
        sheet.rows.replaced.update(zip(numbers[image], rows, strict=True))
    for image in edits.dropped:
        sheet.rows.replaced.update({number: [] for number in numbers[image]})

    last = sheet.trace.numbers[-1]
    for new_image in edits.new:
        arriving = [splits.with_split(row, new_image.split) for row in layout.new_rows(new_image)]
        for added in layout.retag(arriving, new_image.tags):
            sheet.rows.replaced.setdefault(last, [sheet[last]]).extend(added)


def _add_arriving_columns(sheet: Sheet, edits: Edits) -> None:
    """Rows that come from another file keep the fields that this one lacks."""
    for other in dict.fromkeys(image.sheet for image in edits.new if image.sheet):
        rows = [other.cells(row) for one in edits.new if one.sheet is other for row in one.rows]
        names = [
            name
            for at, name in enumerate(other.header)
            if name not in sheet.header
            and at not in (*other.trace.flags, other.trace.columns.image)
            and any(row[at] for row in rows)
        ]
        sheet.add_columns(names, "", sheet.trace.columns.image)


class _Splits:
    def __init__(
        self, sheet: Sheet, columns: list[list[str]], edits: Edits, options: ReadOptions
    ) -> None:
        self._sheet, self._at = sheet, sheet.trace.columns.split
        self._words = split_words(())
        self.is_new = self._at is None and edits.needs_split
        if self._at is not None:
            name, cells = sheet.header[self._at], columns[self._at]
            self._words = split_words(cells)
            if header.plain(name) != "split" and not any(map(split_named, cells)):
                flags, is_train = flag_words(cells), header.marks_train(name)
                self._words = {one: flags[(one == TRAIN) == is_train] for one in self._words}
        elif self.is_new:
            name = options.split_column or _in_style_of(sheet.header, "split")
            [self._at] = sheet.add_columns([name], "", sheet.trace.columns.image)

    def with_split(self, row: str, split: str) -> str:
        if self._at is None or not split:
            return row
        return self._sheet.with_cells(row, {self._at: self._words[split]})


def _in_style_of(names: Sequence[str], name: str) -> str:
    names = [one for one in names if one]
    if all(one.isupper() for one in names):
        return name.upper()
    return name.title() if all(one[0].isupper() for one in names) else name


class _Layout(ABC):
    def __init__(self, sheet: Sheet, edits: Edits) -> None:
        self.sheet, self.edits, self.columns = sheet, edits, sheet.trace.columns

    def new_rows(self, image: NewImage) -> list[str]:
        sheet, name = self.sheet, {self.columns.image: image.name}
        if (other := image.sheet) is None:
            path = {} if self.columns.path is None else {self.columns.path: image.path}
            return [sheet.with_cells(sheet.blank, name | self._defaults() | path)]
        # A renamed column still has its old name in the other file.
        own = [*sheet.trace.header, *sheet.header[len(sheet.trace.header) :]]
        free = dict(enumerate(own))
        places = {}
        for there, heading in enumerate(other.header):
            if (here := next((at for at in free if free[at] == heading), None)) is not None:
                places[there] = here
                del free[here]
        rows = []
        for row in image.rows:
            cells = other.cells(row)
            values = self._defaults() | {here: cells[there] for there, here in places.items()}
            rows.append(sheet.with_cells(sheet.adopted(row, other), values | name))
        return rows

    @abstractmethod
    def _defaults(self) -> dict[int, str]: ...

    @abstractmethod
    def retag(self, rows: list[str], tags: list[str]) -> list[list[str]]:
        """For each row of one image, the rows that take its place."""


class _Flags(_Layout):
    """One 0/1 column a tag."""

    def __init__(self, sheet: Sheet, columns: list[list[str]], edits: Edits) -> None:
        super().__init__(sheet, edits)
        flags = sheet.trace.flags
        everywhere = flag_words(cell for at in flags for cell in columns[at])
        self._words = {at: flag_words(columns[at], everywhere.values()) for at in flags}
        self._untagged = header.untagged_column(sheet.header, self.columns)
        self._positions: dict[str, list[int]] = defaultdict(list)
        for at in flags:
            self._positions[tag_key(sheet.header[at])].append(at)
        for old, name in edits.renamed.items():
            is_free = tag_key(name) not in self._positions and old not in edits.shared
            if old in self._positions and (is_free or tag_key(name) == old):
                self._positions[tag_key(name)] = self._positions.pop(old)
                for at in self._positions[tag_key(name)]:
                    sheet.rename(at, name)
        lists = [*edits.tags.values(), *(image.tags for image in edits.new), edits.columns]
        wanted = {tag_key(tag): tag for tag in {tag for tags in lists for tag in tags}}
        names = sorted(tag for key, tag in wanted.items() if key not in self._positions)
        if names and sheet.trace.kind == "csv" and not sheet.trace.headings:
            raise UnwritableError(f"it has no header in which to name the tag '{names[0]}'")
        like = flags[-1] if flags else self.columns.image
        for at in sheet.add_columns(names, everywhere[False], like):
            self._positions[tag_key(sheet.header[at])].append(at)
            self._words[at] = everywhere
        self._everywhere = everywhere

    def _defaults(self) -> dict[int, str]:
        return {at: words[False] for at, words in self._words.items()}

    def retag(self, rows: list[str], tags: list[str]) -> list[list[str]]:
        wanted = set(map(tag_key, tags))
        cells = [self.sheet.cells(row) for row in rows]
        changes: list[dict[int, str]] = [{} for _ in rows]
        for key, positions in self._positions.items():
            given = [(n, at) for n, row in enumerate(cells) for at in positions if as_flag(row[at])]
            if key not in wanted:
                for n, at in given:
                    changes[n][at] = self._words[at][False]
            elif not given:
                changes[0][positions[0]] = self._words[positions[0]][True]
        if (untagged := self._untagged) is not None:
            for row, change in zip(cells, changes, strict=True):
                if as_flag(row[untagged]) == bool(tags) or not row[untagged]:
                    change[untagged] = self._everywhere[not tags]
        return [[self.sheet.with_cells(*one)] for one in zip(rows, changes, strict=True)]


class _TagCells(_Layout):
    """Tags as text: in one cell, in several columns, or in one row a tag."""

    def __init__(
        self,
        sheet: Sheet,
        columns: list[list[str]],
        edits: Edits,
        options: ReadOptions,
        numbers: dict[int, list[int]],
        keep_order: bool,
    ) -> None:
        super().__init__(sheet, edits)
        self._keep_order = keep_order
        names = [sheet.header[at] for at in self.columns.tags]
        self._is_series = header.are_a_series(names)
        spare = '{"choices": []}' if header.is_label_studio(sheet.header) else ""
        self._tags = {
            at: TagColumn(dict.fromkeys(columns[at]), sheet.trace.separator, sheet.ascii, spare)
            for at in self.columns.tags
        }
        are_single = not any(one.holds_several or one.has_lists for one in self._tags.values())
        self._is_series &= are_single
        # A row counts unless one of these columns says otherwise.
        self._counts = {
            at: flag_words(columns[at])[not void] for at, void in self.columns.void_when.items()
        }
        self._confidence = {
            at: flag_words(filter(is_zero, columns[at]))[False]
            for at, void in self.columns.void_when.items()
            if not void
        }
        self._varying = self._varying_columns(numbers)
        is_whole = options.tag_separator is not None and sheet.trace.separator == WHOLE
        has_pairs = self.columns.tags[0] in self._varying or bool(self._confidence) or is_whole
        self._is_pairs = len(names) == 1 and are_single and has_pairs and not spare
        if self._is_series and not options.tags_column:
            self._extend_series(names)

    def _varying_columns(self, numbers: dict[int, list[int]]) -> set[int]:
        """The columns that describe a row rather than its image."""
        varying = set()
        for some in [some for some in numbers.values() if len(some) > 1][:_IMAGES_COMPARED]:
            rows = [self.sheet.cells(self.sheet[number]) for number in some]
            by_column = enumerate(zip(*rows, strict=True))
            varying |= {at for at, cells in by_column if len(set(cells)) > 1}
        return varying - {self.columns.image, self.columns.split, self.columns.path}

    def _extend_series(self, names: list[str]) -> None:
        lists = [*self.edits.tags.values(), *(image.tags for image in self.edits.new)]
        new = [names[-1]]
        for _ in range(max(map(len, lists), default=0) - len(names)):
            new.append(re.sub(r"\d+(?=\W*$)", lambda n: f"{int(n[0]) + 1:0{len(n[0])}}", new[-1]))
        last = self.columns.tags[-1]
        for at in self.sheet.add_columns(new[1:], "", last):
            self._tags[at] = self._tags[last]

    def _defaults(self) -> dict[int, str]:
        return self._counts

    def _tags_in(self, cells: list[str]) -> list[str]:
        return [tag for at, column in self._tags.items() for tag in column.read(cells[at])]

    def retag(self, rows: list[str], tags: list[str]) -> list[list[str]]:
        cells = [self.sheet.cells(row) for row in rows]
        live = [n for n, row in enumerate(cells) if not self.columns.is_void(row)]
        has = [tag for n in live for tag in self._tags_in(cells[n])]
        change = Retagging(has, tags, self.edits.renamed)
        if self._is_pairs:
            return self._retag_pairs(rows, cells, live, change)
        result = [[row] for row in rows]
        for n in live:
            added = change.added if n == live[0] else []
            result[n] = [self._edited(rows[n], cells[n], change, added)]
        if change.added and not live:
            row = self._further_row(rows[-1])
            result[-1].append(self._edited(row, self.sheet.cells(row), change, change.added))
        return result

    def _edited(self, row: str, cells: list[str], change: Retagging, added: list[str]) -> str:
        extra: dict[int, list[str]] = defaultdict(list)
        free = [
            at
            for at, column in self._tags.items()
            if self._is_series and not any(map(change.kept, column.read(cells[at])))
        ]
        for tag in added:
            usual = max(self._tags, key=lambda at: self._tags[at].tags[tag_key(tag)])
            extra[free.pop(0) if free else usual].append(tag)
        values = {at: one.edit(cells[at], change.kept, extra[at]) for at, one in self._tags.items()}
        return self.sheet.with_cells(row, values)

    def _further_row(self, row: str) -> str:
        """Another row for the same image, with only what is known to hold for the whole image."""
        blanks = dict.fromkeys(self._varying | self._tags.keys(), "")
        return self.sheet.with_cells(row, blanks | self._counts)

    def _retag_pairs(
        self, rows: list[str], cells: list[list[str]], live: list[int], change: Retagging
    ) -> list[list[str]]:
        [(at, column)] = self._tags.items()
        result = [[row] for row in rows]
        added = {tag_key(tag): tag for tag in change.added}
        gone = []
        for n, (row, cell) in enumerate(zip(rows, (one[at] for one in cells), strict=True)):
            if n not in live:
                if self._confidence and tag_key(cell) in added:
                    del added[tag_key(cell)]
                    result[n] = [self.sheet.with_cells(row, self._counts)]
            elif not column.read(cell):
                if added:
                    cell = column.edit(cell, change.kept, [added.pop(next(iter(added)))])
                    result[n] = [self.sheet.with_cells(row, {at: cell})]
            elif cell := column.edit(cell, change.kept):
                result[n] = [self.sheet.with_cells(row, {at: cell})]
            elif self._confidence:
                result[n] = [self.sheet.with_cells(row, self._confidence)]
            else:
                result[n] = []
                gone.append(n)
        further = self._further_row(rows[-1])
        for tag in added.values():
            new = self.sheet.with_cells(further, {at: column.edit("", change.kept, [tag])})
            result[gone.pop(0) if gone else -1].append(new)
        if not any(result) or (self._keep_order and not result[0]):
            result[0] = [self._further_row(rows[0])]
        return result
