"""A table's rows: the header, and each row's image and split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from annotator.collection import TEST, TRAIN
from annotator.errors import InputError
from annotator.formats.reading import cells
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import Cell, as_flag
from annotator.formats.reading.header import (
    Columns,
    Row,
    are_a_series,
    choose_columns,
    filled,
    find_header,
    is_folder_column,
    is_label_studio,
    is_split_flag,
    marks_train,
    may_be_split,
    names_a_file,
    plain,
    series_name,
)
from annotator.formats.reading.locate import ends_in
from annotator.formats.reading.splits import split_named
from annotator.formats.reading.trace import Trace
from annotator.formats.tables.layouts import ImageRows, read_flags, read_tag_cells
from annotator.utils import limits
from annotator.wording import counted, listing, option

Numbered = tuple[int, Row]
_SAMPLE_ROWS, _SAMPLE_CELLS = 1_000, 1_000_000
_TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass
class Table:
    """Rows with their numbers, which messages call `unit`s. A header not given is looked for.

    `delimiter` is set where an unquoted one within the tags may have cut a cell in pieces.
    """

    path: Path
    rows: Iterator[Numbered]
    header: Sequence[str] | None = None
    unit: str = "line"
    delimiter: str = ""

    def place(self, number: int) -> str:
        return f"{self.path}, {self.unit} {number}"


def read_table(table: Table, into: Builder) -> None:
    header, heading, sample = _start(table)
    if into.take_rows:
        return into.take_rows(table, header, chain(sample, table.rows))
    if [plain(name) for name in header] == ["pixelvalue", "class"]:
        raise InputError(
            f"{table.path}: this is the `Pixel Value, Class` legend of a Roboflow segmentation "
            "export, which holds no tags. Export as Multi-Label Classification or COCO instead."
        )
    columns = choose_columns(header, [row for _, row in sample], into.options, table.path)
    rows = _image_rows(table, header, columns, sample, into)
    if trace := into.trace:
        trace.header, trace.headings, trace.columns = header, heading, columns
        rows = _traced(rows, trace)
    into.options_used |= {"image_column", "tags_column", "split_column"}
    into.can_mark = bool(heading or table.header)
    into.tag_field = _tag_field(header, columns)
    into.may_lack_tags = _is_image_list(header, columns, [row for _, row in sample])
    if columns.tags:
        used = [columns.image, *columns.tags]
        if [plain(header[at]) for at in used] != ["image", "tags"]:
            tags = listing(header[at] for at in columns.tags)
            into.note(f"Read the images from column '{header[columns.image]}', tags from {tags}.")
        read_tag_cells(rows, header, columns, into)
        unused = columns.others
    elif columns.others or into.part_split or into.may_lack_tags:
        unused = read_flags(rows, header, columns, table.place, into)
    else:
        raise InputError(
            f"{table.path}: found no column of tags beside {listing(header)}. "
            "Expected a header such as image,tags,split."
        )
    if ignored := [header[at] for at in unused if header[at]]:
        names = f"{counted(len(ignored), 'column')} ({listing(ignored, 10)})"
        into.not_read(names, f"which {option('tags-column')} reads")
    _note_other_roles(header, columns, unused, [row for _, row in sample], into)


def _is_image_list(header: list[str], columns: Columns, sample: list[Row]) -> bool:
    """Whether the table, should it give no tags, is plainly a list of images that have none."""
    rows = [[*row, *[""] * (len(header) - len(row))] for row in sample]
    names = [row[columns.image] for row in rows]
    if not columns.tags and 2 * sum(map(names_a_file, names)) <= len(names):
        return False
    others = [{as_flag(row[at]) for row in rows} for at in columns.others]
    # Beside an empty column of tags, a date is no cause for doubt, but a 0/1 column is.
    return all(one <= {False} or (bool(columns.tags) and None in one) for one in others)


def _note_other_roles(
    header: list[str], columns: Columns, unused: list[int], sample: list[Row], into: Builder
) -> None:
    """Say which of the ignored columns look like a split, or like further questions."""
    values = {at: [row[at] for row in sample if at < len(row)] for at in unused if header[at]}
    if columns.split is None and not (into.part_split or into.options.split_column):
        for name in [header[at] for at in values if may_be_split(header[at], values[at])][:1]:
            into.note(f"If '{name}' holds the split, add {option('split-column')} '{name}'.")
    if is_label_studio(header) and not into.options.tags_column:
        words = [at for at, own in values.items() if any(str(one)[:1].isalpha() for one in own)]
        if others := [at for at in words if not any(map(names_a_file, values[at]))]:
            names = ",".join(header[at] for at in sorted([*columns.tags, *others]))
            into.note(
                f"If {listing(header[at] for at in others)} holds answers too, add "
                f"{option('tags-column')} '{names}'."
            )


def _tag_field(header: list[str], columns: Columns) -> str:
    """Name the place of the tags, by which a review knows its reading.

    A whole series of columns is one field however long it is, since an export may extend it.
    """
    names = [header[at].lower() for at in sorted(columns.tags)]
    if are_a_series(names):
        series = series_name(names[0])
        if list(map(series_name, header)).count(series) == len(names):
            return f"{series}#"
    return ",".join(names)


def _traced(rows: ImageRows, trace: Trace) -> ImageRows:
    for number, image, row in rows:
        trace.add(number, image)
        yield number, image, row


def _start(table: Table) -> tuple[list[str], list[int], list[Numbered]]:
    """The header, the number of its row if it has one, and the first rows below it."""
    sample: list[Numbered] = []
    for number, row in islice(filter(lambda one: filled(one[1]), table.rows), _SAMPLE_ROWS):
        limits.check(len(row), limits.TAGS, "columns", table.place(number))
        sample.append((number, row))
        if len(sample) * len(row) > _SAMPLE_CELLS:
            break
    if not sample:
        raise InputError(f"{table.path}: the table is empty.")
    if table.header is not None:
        return [name.strip() for name in table.header], [], sample
    start, has_header = find_header([row for _, row in sample])
    if not has_header:
        width = max(len(row) for _, row in sample[start:])
        return [f"column {at + 1}" for at in range(width)], [], sample[start:]
    if start + 1 == len(sample):
        raise InputError(f"{table.path}: the table has a header but no rows.")
    header = [str(cell).strip() for cell in sample[start][1]]
    return header, [sample[start][0]], sample[start + 1 :]


def _image_rows(
    table: Table, header: list[str], columns: Columns, sample: list[Numbered], into: Builder
) -> ImageRows:
    """Add each row's image and split; yield its number, the image's index and the cells."""
    width, image_at, split_at = len(header), columns.image, columns.split
    splits: dict[Cell, str] = {}
    are_files = any(map(names_a_file, sample[0][1]))
    has_folders = columns.origin is not None and is_folder_column(header[columns.origin])
    for number, row in chain(sample, table.rows):
        if len(row) != width:
            try:
                row = _rejoined(row, width, columns, table, into)
            except InputError as error:
                raise InputError(f"{table.place(number)}: {error}") from error
        name = row[image_at]
        if not isinstance(name, str) or not name.strip():
            if filled(row):
                into.skip(f"{table.path.name}, {table.unit} {number}", "the row names no image")
            continue
        if name.strip(" :").lower() in _TOTALS and (are_files or _lacks_tags(row, columns)):
            into.skip(f"{table.path.name}, {table.unit} {number}", "a row of totals")
            continue
        if name == header[image_at] and [str(cell).strip() for cell in row] == header:
            if into.trace:
                into.trace.headings.append(number)
            continue
        split = ""
        if split_at is not None and (split := splits.get(row[split_at], "?")) == "?":
            split = _split_of(row[split_at], header[split_at], table.place(number))
            splits[row[split_at]] = split
        location = "" if columns.path is None else str(row[columns.path]).strip()
        path = "" if columns.origin is None else str(row[columns.origin]).strip()
        if path and has_folders:
            path = f"{path.rstrip('/')}/{name.strip()}"
        elif path and not ends_in(path, name.strip()):
            path = ""
        image = into.add(name, (), split, location, path)
        if columns.marks is not None and row[columns.marks]:
            into.mark_machine(image, cells.marks_in(row[columns.marks]))
        yield number, image, row


def _lacks_tags(row: Row, columns: Columns) -> bool:
    return bool(columns.tags) and not filled([row[at] for at in columns.tags])


def fitted(row: Row, width: int) -> Row:
    """The row with as many cells as its header."""
    if filled(row[width:]):
        raise InputError(
            f"{len(row)} cells under a header of {width}. Put quotes around a cell that holds "
            "the column separator."
        )
    return [*row[:width], *[""] * (width - len(row))]


def _rejoined(row: Row, width: int, columns: Columns, table: Table, into: Builder) -> Row:
    """The row fitted to its header, with the tags that an unquoted delimiter cut apart joined."""
    cells, at = list(row), columns.tags[0] if len(columns.tags) == 1 else -1
    while len(cells) > width and not filled(cells[-1:]):
        cells.pop()
    end = at + len(cells) - width + 1
    is_last = at >= 0 and not set(range(at + 1, width)) - {columns.split}
    if len(cells) > width and table.delimiter and is_last:
        into.note("Some rows have more cells than the header; the extra ones were read as tags.")
        cells[at:end] = [table.delimiter.join(map(str, cells[at:end]))]
    return fitted(cells, width)


def _split_of(cell: Cell, column: str, place: str) -> str:
    text = str(cell).strip()
    if text.lower() in ("", "-", *cells.UNKNOWN):
        return ""
    if split := split_named(text):
        return split
    if (flag := as_flag(text)) is not None and (is_split_flag(column) or plain(column) != "split"):
        return TRAIN if flag == marks_train(column) else TEST
    raise InputError(
        f"{place}: '{text[:60]}' in the column '{column}' is not train, validation or test. "
        f"Correct it, or use {option('split-column', 'none')}."
    )
