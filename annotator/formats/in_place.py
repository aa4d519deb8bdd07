"""An export over the collection's own source: patch it, convert it, or refuse."""

import os
from contextlib import suppress
from pathlib import Path

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.detect import Detected, detect, part_of
from annotator.formats.exporting import Export
from annotator.formats.format import Writer
from annotator.formats.patching.edits import UnwritableError
from annotator.formats.patching.grid import GRIDS
from annotator.formats.patching.sheets import DelimitedSheet, line_end
from annotator.formats.patching.source import Source
from annotator.formats.patching.tag_file import TagFile
from annotator.formats.reading.cells import UNKNOWN
from annotator.formats.reading.trace import Trace
from annotator.formats.registry import BY_SUFFIX, reader_named

_ELSEWHERE = "Nothing was changed. Name another file to export to."
# The writer whose files each kind of source resembles.
_WRITERS = {
    "csv": ("csv", "one-hot"),
    "jsonl": ("jsonl",),
    "json": ("label-studio",),
    "label-studio": ("label-studio",),
}
SIDECAR_WRITERS = {"txt": "txt", "photos": "xmp"}
# Formats that find their own files, and the suffixes of those.
_SCATTERED = {
    "arff": (".arff", ".xml"),
    "tagprop": (".txt", ".hvec", ".hvecs"),
    "voc": (".xml", ".txt"),
    "txt": (".txt",),
    "photos": (".xmp",),
    "folders": (),
}


def _is_same(one: Path | None, other: Path) -> bool:
    with suppress(OSError):
        return one is not None and one.samefile(other)
    return False


def _is_within(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(folder.resolve())


def found_in(collection: Collection) -> Detected:
    return detect(collection.source, reader_named(collection.origin.options))


def tag_files_at(collection: Collection, out: Path) -> list[Path]:
    """The source's tag files that `out` names: one, or all of them if it is their folder."""
    source = collection.source
    if collection.format in _SCATTERED:
        root = source if source.is_dir() else source.parent
        is_its_kind = out.suffix.lower() in _SCATTERED[collection.format]
        if out.is_file() and (_is_same(source, out) or (is_its_kind and _is_within(out, root))):
            raise InputError(f"{out} holds a part of the collection. {_ELSEWHERE}")
        return []
    if not source.is_dir():
        return [source] if _is_same(source, out) else []
    if _is_same(source, out):
        return [part.path for part in found_in(collection).parts]
    if not out.is_file():
        return []
    with suppress(InputError):
        if same := [part.path for part in found_in(collection).parts if _is_same(part.path, out)]:
            return same
    # Tag files that came into the folder since it was read may hide those that were read.
    is_a_split = out.is_relative_to(source) and part_of(source, out, True).split
    was_one_of_several = (
        not collection.origin.tag_file and is_a_split and out.suffix.lower() in BY_SUFFIX
    )
    if _is_same(collection.origin.tag_file, out) or was_one_of_several:
        raise InputError(f"{source} has gained tag files since {out.name} was read. {_ELSEWHERE}")
    return []


def write_back(
    collection: Collection, writer: Writer, paths: list[Path]
) -> tuple[Export, list[str]]:
    """The tag files among `paths` that change, and what to tell the user once they are written."""
    source = Source(collection, found_in(collection))
    place = paths[0] if len(paths) == 1 else collection.source
    trace = source.traces[paths[0]]
    if not all(writer.name in _WRITERS.get(source.traces[path].kind, ()) for path in paths):
        fitting = _WRITERS.get(trace.kind) and _layout(trace)
        advice = f" To update it, use the format {fitting}." if fitting else ""
        if trace.kind in GRIDS:
            advice = " The format source writes a corrected copy of it."
        raise InputError(
            f"{place} is the collection's source, read as {collection.format}, and writing "
            f"{writer.name} over it would lose the rest of it. {_ELSEWHERE}{advice}"
        )
    if writer.name != _layout(trace):
        if not (loss := _loss(source, paths[0])):
            with suppress(UnwritableError):
                return [(paths[0], _converted(source, writer, paths[0]))], []
        cause = f"would lose {loss}" if loss else "would not be read back the same"
        source.notes.append(f"Kept the layout of {place}, since {writer.name} {cause}.")
    try:
        return list(source.patched(paths).items()), source.notes
    except UnwritableError as error:
        raise InputError(f"Cannot update {place}: {error}. {_ELSEWHERE}") from error


def own_writer(collection: Collection) -> str:
    """The writer that updates the source where it lies; "" if there is none."""
    if collection.format in SIDECAR_WRITERS:
        return SIDECAR_WRITERS[collection.format]
    if collection.format not in _WRITERS:
        return ""
    trace = next(iter(Source(collection, found_in(collection)).traces.values()))
    return _layout(trace) if trace.kind in _WRITERS else ""


def _layout(trace: Trace) -> str:
    """The writer that leaves such a file in its own layout."""
    is_one_hot = trace.kind == "csv" and not trace.columns.tags
    return "one-hot" if is_one_hot else _WRITERS[trace.kind][0]


def _loss(source: Source, path: Path) -> str:
    """What a table holds beyond the names, tags and split of the collection's images."""
    trace, now, wanted = source.traces[path], source.collection, source.wanted
    columns = trace.columns
    if len(source.traces) > 1:
        return "the likeness to the other tag files"
    if trace.delimiter != ",":
        return "its delimiter"
    used = {columns.image, columns.path, *columns.tags, *trace.flags}
    if wanted.has_split:
        used.add(columns.split)
    file = TagFile(path, source.options.encoding)
    sheet = DelimitedSheet(file.text, trace)
    rows = [sheet.cells(sheet[number]) for number in trace.numbers]
    for at, name in enumerate(trace.header):
        if at not in used and any(row[at].strip() for row in rows):
            return f"its column '{name or at + 1}'"
    known = {tag.lower() for tag in now.tags}
    if unused := [trace.header[at] for at in trace.flags if trace.header[at].lower() not in known]:
        return f"its column '{unused[0]}'"
    if any(row[at].strip().lower() in (*UNKNOWN, "-1") for row in rows for at in trace.flags):
        return "the difference between absent and unknown"
    if len(now) - len(source.edits.dropped) > len(wanted) - len(source.edits.new):
        return "the rows of images that were skipped"
    sheet.rows.replaced = {number: [] for number in (*trace.numbers, *trace.headings)}
    return "its title, comments or other rows" if sheet.rows.text().strip(", \r\n") else ""


def _converted(source: Source, writer: Writer, path: Path) -> bytes:
    file = TagFile(path, source.options.encoding)
    [(_, content)] = writer.write(source.wanted, path)
    content = file.encode(content.decode().replace("\n", line_end(file.text)))
    source.check({path: content}, source.edits)
    return content
