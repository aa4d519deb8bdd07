"""A .txt file of tags beside each image, as image-generation tools keep them."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from annotator.collection import Collection, ReadOptions
from annotator.errors import InputError
from annotator.formats.exporting import Export
from annotator.formats.format import Format, Writer
from annotator.formats.photos import sidecars, tag_text
from annotator.formats.photos.sidecars import ImageFiles, Slot
from annotator.formats.photos.tag_text import Dialect
from annotator.formats.reading import boxes
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.text import read_text
from annotator.formats.tag_edits import Comparison, Edit
from annotator.tags import tag_key, tag_keys
from annotator.utils.progress import track


def read(path: Path, into: Builder) -> None:
    into.lists_folder = True
    contents = []
    for pair in track(sidecars.pairs(path, ".txt", into.skip), "Reading sidecars"):
        texts = []
        try:
            for file in pair.sidecars:
                texts.append(read_text(file, into.options.encoding))
        except (InputError, OSError) as error:
            sidecars.read_failed(pair, file, error, into)
            continue
        if any(map(boxes.is_yolo, texts)):
            raise InputError(
                f"{pair.sidecars[0]}: holds YOLO boxes, not tags. "
                "Export the data set as COCO or Pascal VOC instead."
            )
        contents.append((pair, texts))
    every = [text for _, texts in contents for text in texts]
    into.may_lack_tags = not into.skipped and not any(map(str.strip, every))
    lines = (line for text in every for line in text.splitlines())
    if into.options.tag_separator is None and (box := boxes.box_among(lines, may_be_bare=True)):
        raise InputError(
            f"{path}: its .txt files hold boxes, such as '{box}', not tags. Export the data set "
            "as COCO or Pascal VOC instead. If these are tags, add --tag-separator."
        )
    dialect = Dialect(every, into.options.tag_separator)
    if sentence := dialect.describe():
        into.note(sentence)
    for pair, texts in contents:
        tags = [tag for text in texts for tag in dialect.tags(text)]
        into.add(pair.name, tags, pair.split, pair.location)
        into.sidecar_tags[sidecars.name_key(pair.name)] = tags


def write(collection: Collection, out: Path) -> Export:
    """Update the files whose tags differ. A new one is laid out like the others."""
    origins = sidecars.source_pairs(collection, ".txt")
    slots = sidecars.slots(collection, out, ".txt", origins)
    read_with = collection.origin.options
    source = _texts(origins.values(), read_with.encoding)
    is_in_place = any(slot.is_in_place for slot in slots)
    options = read_with if is_in_place else ReadOptions()
    before = dict(source) if is_in_place else {}
    for file in (file for slot in slots for file in slot.existing if file not in before):
        before[file] = read_text(file, options.encoding)
    dialect = Dialect(list(before.values()), options.tag_separator)
    edits = _edits(collection, slots, before, dialect)
    source_dialect = Dialect(list(source.values()), read_with.tag_separator)
    tags = {file: dialect.tags(text) for file, text in before.items()}
    changed = {}
    for slot, edit in zip(slots, edits, strict=True):
        if not edit and (slot.is_in_place or slot.existing or slot.place.is_file()):
            continue
        if slot.origin and not slot.existing:
            _sort_like(
                edit.added, (source.get(one, "") for one in slot.origin.sidecars), source_dialect
            )
        for target in slot.targets:
            base = target if target in before else next(iter(slot.existing), None)
            changed[target], tags[target] = dialect.edited(
                before[base] if base else "", edit, target
            )
    if changed:
        changed = tag_text.unmistakable(before, changed, tags, options.tag_separator)
    files = [
        (file, _encoded(text, file, options.encoding))
        for file, text in changed.items()
        if text != before.get(file)
    ]
    return files + sidecars.manifest(collection, out, ".txt", slots)


def _texts(pairs: Iterable[ImageFiles], encoding: str | None) -> dict[Path, str]:
    texts = {}
    for file in (file for pair in pairs for file in pair.sidecars):
        with suppress(InputError, OSError):  # reading skipped its image
            texts[file] = read_text(file, encoding)
    return texts


def _edits(
    collection: Collection, slots: list[Slot], texts: dict[Path, str], dialect: Dialect
) -> list[Edit]:
    comparison = Comparison(collection)
    present = [[tag for one in slot.existing for tag in dialect.tags(texts[one])] for slot in slots]
    edits = []
    for row, (slot, tags) in enumerate(zip(slots, present, strict=True)):
        if slot.is_in_place:
            scope = comparison.decided(row, tags)
        else:
            scope = tag_keys([*tags, *collection.tags_of(row)])
        edits.append(comparison.edit(row, tags, scope))
    comparison.keep_places(edits, comparison.renames(present, edits))
    return edits


def _sort_like(tags: list[str], texts: Iterable[str], dialect: Dialect) -> None:
    """A copy made elsewhere keeps the order of the source."""
    order = [tag_key(tag) for text in texts for tag in dialect.tags(text)]
    tags.sort(key=lambda tag: order.index(tag_key(tag)) if tag_key(tag) in order else len(order))


def _encoded(text: str, file: Path, encoding: str | None) -> bytes:
    """With the byte order, and the mark for it, that the file has now."""
    codec = encoding or "utf-8"
    if file.is_file():
        raw, old = file.read_bytes(), read_text(file, encoding)
        for exact in (codec, "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
            marks = (
                mark for mark in ("", "\ufeff") if (mark + old).encode(exact, "replace") == raw
            )
            if raw and (mark := next(marks, None)) is not None:
                codec, text = exact, mark + text
                break
    try:
        return text.encode(codec)
    except UnicodeEncodeError as error:
        raise InputError(
            f"{file}: {encoding} cannot hold '{text[error.start : error.end]}'. "
            "Rename the tag, or export to another folder, which is written as UTF-8."
        ) from error


FORMAT = Format(
    "txt",
    "A .txt file of tags beside each image.",
    read,
    writers=(Writer("txt", write, "", "A folder with a .txt file of tags for each image."),),
)
