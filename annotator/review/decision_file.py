"""Decisions that come in a file: a table with one a row, or an exported review."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.formats.reading.cells import UNKNOWN, as_flag
from annotator.formats.reading.header import plain
from annotator.formats.reading.splits import split_named
from annotator.formats.reading.spreadsheet import unguard
from annotator.formats.reading.text import check_size
from annotator.review.exchange import import_review
from annotator.review.log import ReviewLog
from annotator.review.recognition.pictures import loose_name
from annotator.review.snapshot import Action
from annotator.review.steps import Decide, Exclude, Move, Speller
from annotator.tags import clean_tag
from annotator.utils import limits
from annotator.utils.progress import say
from annotator.wording import counted

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
_COLUMNS = ("image", "tag", "present", "split", "exclude")
# In a column of flags these have a meaning, but as an answer they could be either.
_UNCLEAR = ("x", "-", *UNKNOWN)


def decide_from_file(log: ReviewLog, path: Path) -> Action | None:
    try:
        check_size(path, limits.DOCUMENT_BYTES)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return decide_from(log, content, str(path))


def decide_from(log: ReviewLog, content: bytes, name: str) -> Action | None:
    """Record a file's decisions as one step to undo; None if they change nothing."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not UTF-8 text. Save it as CSV UTF-8.") from error
    if text.lstrip().startswith("{") or name.lower().endswith(".json"):
        return import_review(log, text, name)
    answers = _answers(log, text, name)
    reason = f"from {Path(name).name}"

    def of(column: str) -> list[Any]:
        return [
            (*subject, answer) for (kind, *subject), answer in answers.items() if kind == column
        ]

    return log.record(
        Decide(of("present"), reason=reason),
        Move(of("split"), reason=reason),
        Exclude(of("exclude"), reason=reason),
    )


def _answers(log: ReviewLog, text: str, name: str) -> dict[tuple[str, ...], bool | str]:
    """Each answer, by its column and the image and tag that it is about."""
    collection, spell = log.snapshot().collection, log.speller()
    loose = {loose_name(image): image for image in collection.images}
    uses = Counter(map(loose_name, collection.images))
    answers: dict[tuple[str, ...], bool | str] = {}
    lines: dict[tuple[str, ...], int] = {}
    blank = 0
    for line, row in _rows(text, name):
        if not any(row[column] for column in ("present", "split", "exclude")):
            blank += 1
            continue
        try:
            if not (image := row["image"]):
                raise InputError("the row names no image.")
            if image not in collection.row_of:
                if uses[loose_name(image)] != 1:
                    raise InputError(f"{collection.source} has no image “{image}”.")
                image = loose[loose_name(image)]
            for subject, answer in _row_answers(image, row, spell):
                if answers.setdefault(subject, answer) != answer:
                    raise InputError(f"this contradicts line {lines[subject]}. Keep one of them.")
                lines.setdefault(subject, line)
        except InputError as error:
            raise InputError(f"{name}, line {line}: {error}") from error
    if blank and not answers:
        raise InputError(f"{name}: no row has an answer. Write yes or no under `present`.")
    if blank:
        say(f"Passed over {counted(blank, 'row')} with no answer.")
    return answers


def _row_answers(
    image: str, row: dict[str, str], spell: Speller
) -> Iterator[tuple[tuple[str, ...], bool | str]]:
    if row["present"]:
        yield ("present", image, spell(clean_tag(row["tag"]))), _flag(row, "present")
    if row["exclude"]:
        yield ("exclude", image), _flag(row, "exclude")
    if row["split"]:
        if not (split := split_named(row["split"])):
            raise InputError(f"“{row['split'][:60]}” is not train, validation or test.")
        yield ("split", image), split


def _flag(row: dict[str, str], column: str) -> bool:
    if row[column].lower() in _UNCLEAR or (flag := as_flag(row[column])) is None:
        raise InputError(f"`{column}` must be yes or no, not “{row[column][:60]}”.")
    return flag


def _rows(text: str, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The line and the cells of each row below the header, whatever separates them."""
    for delimiter in _DELIMITERS:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        header: list[str] = []
        try:
            for cells in reader:
                limits.check(reader.line_num - 1, limits.ROWS, "rows", name)
                if _is_header(names := [plain(cell) for cell in cells]):
                    header = names
                elif not header and reader.line_num >= _HEADER_WITHIN:
                    break
                elif header and any(map(str.strip, cells)):
                    if any(map(str.strip, cells[len(header) :])):
                        raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
                    row = zip(header, (unguard(cell).strip() for cell in cells), strict=False)
                    yield reader.line_num, dict.fromkeys(_COLUMNS, "") | dict(row)
        except csv.Error as error:
            if header:
                raise InputError(f"{name}, line {reader.line_num}: {error}.") from error
        if header:
            return
    raise InputError(
        f"{name}: expected the header image,tag,present, or image with split or exclude, or a "
        "review exported by Annotator."
    )


def _is_header(names: list[str]) -> bool:
    if ("tag" in names) != ("present" in names) or "tags" in names:
        return False
    return "image" in names and not {"present", "split", "exclude"}.isdisjoint(names)
